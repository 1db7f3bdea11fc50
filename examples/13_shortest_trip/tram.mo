model Tram "A tram whose rails turn from dry to wet"
  parameter Real dry(unit = "m/s2") = 4 "Grip on dry rails";
  parameter Real wet(unit = "m/s2") = 2 "Grip on wet rails";
  parameter Real border(unit = "m") = 20 "Where they meet";
  input Real pedal "Share of the grip in use; negative brakes";
  Real x(unit = "m", start = 0) "Position";
  Real v(unit = "m/s", start = 0) "Speed";
equation
  der(x) = v;
  der(v) = pedal * (if x < border then dry else wet);
end Tram;
