model Tanks "Two tanks that can overflow, with a term for what Torricelli's law leaves out"
  parameter Real pump(unit = "1/s", min = 0) = 0.04 "Rise of the upper level per volt";
  parameter Real drain(min = 0) = 0.05 "Outflow of the upper tank per root of its level";
  parameter Real feed(min = 0) = 0.05 "What that outflow adds to the lower level";
  parameter Real outlet(min = 0) = 0.05 "Outflow of the lower tank per root of its level";
  parameter Real caught(min = 0) = 0.5 "What the upper overflow adds to the lower level";
  parameter Real upper0(min = 0, max = 10) = 5 "Upper level at the start";
  parameter Real y0(unit = "V") = 5 "The sensor's reading at the start";
  input Real u(unit = "V") "Pump voltage";
  input Real unknown(unit = "V/s") "The network's term";
  Real upper(start = upper0, fixed = true) "Upper level, with the brim at 10";
  output Real y(unit = "V", start = y0, fixed = true) "Lower level, with the brim at 10";
protected
  Real upperNet = pump * u - drain * sqrt(max(upper, 0));
  Real spill = if upper >= 10 and upperNet > 0 then upperNet else 0;
  Real lowerNet = feed * sqrt(max(upper, 0)) + caught * spill - outlet * sqrt(max(y, 0)) + unknown;
equation
  der(upper) = upperNet - spill;
  der(y) = if y >= 10 and lowerNet > 0 then 0 else lowerNet;
end Tanks;
