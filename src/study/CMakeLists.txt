saltus_module(study INTERNAL USES modelica fit report)
