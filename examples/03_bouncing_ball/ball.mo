model Ball "A ball dropped on a floor"
  parameter Real g(unit = "m/s2") = 9.81 "Gravity";
  parameter Real e = 0.8 "Restitution";
  parameter Real h0(unit = "m") = 1 "Height of release";
  Real h(unit = "m", start = h0, fixed = true) "Height";
  Real v(unit = "m/s", start = 0, fixed = true) "Upward speed";
equation
  der(h) = v;
  der(v) = -g;
  when h < 0 then
    reinit(v, -e * pre(v));
  end when;
end Ball;
