# Apple's linker cannot wrap a call, and MinGW's would also wrap those inside printf.
if(APPLE OR WIN32)
  return()
endif()

percl_suite(failures)

# The linker sends each call that saboteur.c wraps through it.
file(READ saboteur.c text)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS saboteur.c)
string(REGEX MATCHALL "\nWRAP\\([A-Za-z_]+" calls "${text}")
list(TRANSFORM calls REPLACE ".*\\(" "LINKER:--wrap=")
target_link_options(test_failures PRIVATE ${calls})
