model Tanks "A pump fills an upper tank that drains into a lower one, and both can overflow"
  parameter Real pump(unit = "1/s", min = 0) = 0.04 "Rise of the upper level per volt";
  parameter Real drain(min = 0) = 0.05 "Outflow of the upper tank per root of its level";
  parameter Real feed(min = 0) = 0.05 "What that outflow adds to the lower level";
  parameter Real outlet(min = 0) = 0.05 "Outflow of the lower tank per root of its level";
  parameter Real caught(min = 0) = 0.5 "What the upper overflow adds to the lower level";
  parameter Real offset(unit = "V") = 0 "The sensor's reading with the lower tank empty";
  parameter Real upper0(min = 0, max = 10) = 5 "Upper level at the start";
  parameter Real y0(unit = "V") = 5 "The sensor's reading at the start";
  input Real u(unit = "V") "Pump voltage";
  Real upper(start = upper0, fixed = true) "Upper level, with the brim at 10";
  output Real y(unit = "V", start = y0, fixed = true) "Lower level, with the brim at 10";
  Real spill "Overflow of the upper tank";
protected
  Real upperNet = pump * u - drain * sqrt(max(upper, 0));
  Real lowerNet = feed * sqrt(max(upper, 0)) + caught * spill - outlet * sqrt(max(y - offset, 0));
equation
  spill = if upper >= 10 and upperNet > 0 then upperNet else 0;
  der(upper) = upperNet - spill;
  der(y) = if y >= 10 and lowerNet > 0 then 0 else lowerNet;
end Tanks;
