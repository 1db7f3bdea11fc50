model Controller "Turns the flap against the tip's rise"
  parameter Real rest(unit = "m") = 0.008 "Height of the tip without load";
  parameter Real gain(unit = "rad/m") = 5, lead(unit = "s") = 0.03;
  parameter Real servo(unit = "s") = 0.02 "Time constant of the flap's drive";
  input Real height(unit = "m");
  Real rise(unit = "m"), lagged(start = 0, unit = "m"), flap(unit = "rad");
equation
  rise = height - rest;
  servo * der(lagged) = rise - lagged;
  flap = -gain * (lagged + lead * der(lagged));
end Controller;
