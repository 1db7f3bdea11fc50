model Flow "Unsteady strip theory, with Wagner's lag in the form of R. T. Jones"
  // Strip i has the points 2i - 1 at a quarter of the chord, and 2i at three quarters.
  parameter Integer n = 4 "Strips";
  parameter Real chord(unit = "m") = 0.12, width(unit = "m") = 0.1 "Of one strip";
  parameter Real rho(unit = "kg/m3") = 1000, U(unit = "m/s") = 1.5;
  parameter Real gust(unit = "m/s") = 0.15 "Peak of the upward gust";
  parameter Real flap_gain = 0.5 "Angle of attack per angle of the flap";
  parameter Real settling(unit = "s") = 2e-4 "Of the pressure, after a jolt";
  input Real displacement[2 * n, 3](each unit = "m"), velocity[2 * n, 3](each unit = "m/s");
  input Real flap(unit = "rad");
  Real lift(unit = "N"), upwash(unit = "m/s");
  Real force[2 * n, 3](each unit = "N");
  Real inflow[n](each unit = "m/s") "Through the plate, at three quarters of the chord";
  Real slow[n](each start = 0), fast[n](each start = 0) "The wake's memory";
  Real carried[n](each start = 0, each unit = "m/s") "Velocity of the added mass";
equation
  upwash = if time < 0.2 then gust * sin(3.141592653589793 * time / 0.2)^2 else 0;
  for i in 1:n loop
    inflow[i] = upwash - velocity[2 * i, 3] + U * flap_gain * flap
      + U * (displacement[2 * i - 1, 3] - displacement[2 * i, 3]) / (chord / 2);
    der(slow[i]) = 0.0455 * 2 * U / chord * (inflow[i] - slow[i]);
    der(fast[i]) = 0.3 * 2 * U / chord * (inflow[i] - fast[i]);
    settling * der(carried[i]) = (velocity[2 * i - 1, 3] + velocity[2 * i, 3]) / 2 - carried[i];
    force[2 * i, 3] = -rho * 3.141592653589793 * chord^2 / 8 * width * der(carried[i]);
    force[2 * i - 1, 3] = force[2 * i, 3] + 3.141592653589793 * rho * U * chord * width
      * (0.5 * inflow[i] + 0.165 * slow[i] + 0.335 * fast[i]);
    for k in 1:2 loop
      force[2 * i - 1, k] = 0;
      force[2 * i, k] = 0;
    end for;
  end for;
  lift = sum(force[:, 3]);
end Flow;
