model Brusselator "Reaction and diffusion on a periodic square, with a source in a disc from time 1.1"
  constant Integer n = 32;
  constant Real dx = 1 / (n - 1);
  parameter Real a = 3.4, b = 1, alpha = 10, source = 5;
  Real u[n, n](start = {{22 * ((j - 1) * dx * (1 - (j - 1) * dx))^1.5 for j in 1:n} for i in 1:n});
  Real v[n, n](start = {{27 * ((i - 1) * dx * (1 - (i - 1) * dx))^1.5 for j in 1:n} for i in 1:n});
equation
  for i in 1:n, j in 1:n loop
    der(u[i, j]) = b + u[i, j]^2 * v[i, j] - (a + 1) * u[i, j]
      + alpha / dx^2 * (u[mod(i, n) + 1, j] + u[mod(i - 2, n) + 1, j]
                        + u[i, mod(j, n) + 1] + u[i, mod(j - 2, n) + 1] - 4 * u[i, j])
      + (if ((i - 1) * dx - 0.3)^2 + ((j - 1) * dx - 0.6)^2 <= 0.01 and time >= 1.1 then source else 0);
    der(v[i, j]) = a * u[i, j] - u[i, j]^2 * v[i, j]
      + alpha / dx^2 * (v[mod(i, n) + 1, j] + v[mod(i - 2, n) + 1, j]
                        + v[i, mod(j, n) + 1] + v[i, mod(j - 2, n) + 1] - 4 * v[i, j]);
  end for;
  annotation(experiment(StopTime = 11.5));
end Brusselator;
