saltus_module(ode USES march expr linalg TEST_LINKS saltus_modelica)
