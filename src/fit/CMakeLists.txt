saltus_module(fit USES march LINKS Threads::Threads)
