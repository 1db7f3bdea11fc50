saltus_module(linalg USES base LINKS saltus_external::klu)
