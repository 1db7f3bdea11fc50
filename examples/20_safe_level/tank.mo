model Tank "A surge of water runs into a tank that drains through a hole"
  parameter Real surge = 4, outlet = 0.8;
  Real level(start = 2, unit = "m");
equation
  der(level) = surge * exp(-time / 4) + 1 - outlet * sqrt(level);
end Tank;
