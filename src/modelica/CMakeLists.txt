saltus_module(modelica USES ode)
