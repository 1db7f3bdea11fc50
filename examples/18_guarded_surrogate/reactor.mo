model Reactor "A cooled batch reactor, in which a reactant turns into a product and then into waste"
  parameter Real jacket(unit = "K") = 335 "Temperature of the coolant";
  parameter Real cooling(unit = "1/s", min = 0) = 0.05;
  parameter Real charge(min = 0) = 1 "Reactant at the start";
  Real reactant(start = charge), product(start = 0), T(unit = "K", start = 320);
protected
  Real first = 2e5 * exp(-5500 / T) * reactant, second = 4e8 * exp(-8800 / T) * product;
equation
  der(reactant) = -first;
  der(product) = first - second;
  der(T) = 40 * first - cooling * (T - jacket);
end Reactor;
