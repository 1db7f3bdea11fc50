model LotkaVolterra
  parameter Real a = 1.5, b = 1, c = 3, d = 1;
  Real x(start = 1, fixed = true), y(start = 1, fixed = true);
equation
  der(x) = (a - b * y) * x;
  der(y) = (d * x - c) * y;
end LotkaVolterra;
