percl_suite(base)
