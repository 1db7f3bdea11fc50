saltus_module(ad)
