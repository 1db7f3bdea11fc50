saltus_module(base LINKS Threads::Threads ${CMAKE_DL_LIBS})
