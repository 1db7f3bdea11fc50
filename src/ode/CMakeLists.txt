saltus_module(ode USES march expr linalg LINKS ${SALTUS_SUNDIALS} TEST_LINKS saltus_modelica)
