model Pelts "Lynx and snowshoe hare as predator and prey"
  parameter Real birth(unit = "1/year") = 0.5 "Hares born per hare";
  parameter Real predation(unit = "1/year") = 0.02 "Hares eaten per hare and thousand lynx";
  parameter Real death(unit = "1/year") = 0.8 "Lynx dying per lynx";
  parameter Real growth(unit = "1/year") = 0.02 "Lynx born per lynx and thousand hares";
  parameter Real hare0(unit = "thousands") = 30 "Hares in 1900";
  parameter Real lynx0(unit = "thousands") = 4 "Lynx in 1900";
  Real hare(unit = "thousands", start = hare0, fixed = true) "Hare pelts";
  Real lynx(unit = "thousands", start = lynx0, fixed = true) "Lynx pelts";
equation
  der(hare) = (birth - predation * lynx) * hare;
  der(lynx) = (growth * hare - death) * lynx;
end Pelts;
