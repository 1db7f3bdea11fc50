model Fluid "Water that has to move with the body"
  parameter Real added(unit = "kg") = 5, drag(unit = "N.s/m") = 0.6;
  input Real v(unit = "m/s"), a(unit = "m/s2");
  Real force(unit = "N");
equation
  force = -added * a - drag * v;
end Fluid;
