percl_suite(model)
