saltus_module(ode USES march expr linalg)
