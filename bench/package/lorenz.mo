model Lorenz
  parameter Real sigma = 10, rho = 21, beta = 8 / 3;
  Real x(start = 1), y(start = 0), z(start = 0);
equation
  der(x) = sigma * (y - x);
  der(y) = x * (rho - z) - y;
  der(z) = x * y - beta * z;
end Lorenz;
