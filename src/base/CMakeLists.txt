saltus_module(base)
