saltus_module(expr USES base ad LINKS asmjit::asmjit)
