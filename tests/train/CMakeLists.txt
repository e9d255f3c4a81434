percl_suite(train)
