model Structure "A mass on a spring"
  parameter Real m(unit = "kg") = 1, k(unit = "N/m") = 24;
  input Real force(unit = "N");
  Real x(start = 1, unit = "m"), v(start = 0, unit = "m/s"), a(unit = "m/s2");
equation
  der(x) = v;
  der(v) = a;
  m * a = force - k * x;
end Structure;
