model Tank
  parameter Real k = 0.5, h0 = 2;
  input Real inflow;
  Real h(start = h0, unit = "m");
equation
  der(h) = (if h < 2 then inflow else 0) - k * h;
end Tank;
