saltus_module(report INTERNAL USES fit)
