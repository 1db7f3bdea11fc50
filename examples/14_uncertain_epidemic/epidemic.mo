model Epidemic "Shares of a population, with time in days"
  parameter Real contact = 0.35 "Infectious contacts a day";
  parameter Real recovery = 0.125 "Share that recovers each day";
  parameter Real first = 1e-4 "Share that is ill at the start";
  Real susceptible(start = 1 - first), ill(start = first);
equation
  der(susceptible) = -contact * susceptible * ill;
  der(ill) = (contact * susceptible - recovery) * ill;
end Epidemic;
