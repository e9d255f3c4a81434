percl_suite(data)
