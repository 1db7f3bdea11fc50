saltus_module(march USES base ad)
