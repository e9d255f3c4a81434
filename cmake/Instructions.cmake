# The host's forward pass, built once for each instruction set. host/serve/predict/packed.c chooses at run
# time. Without the last flag, GCC will not vectorise a loop that compares floats.
set(vectorised -O3 -ffp-contract=fast -fno-trapping-math)
set_source_files_properties(host/serve/predict/portable.c PROPERTIES COMPILE_OPTIONS "${vectorised}")

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  target_sources(percl_objects PRIVATE host/serve/predict/x86/avx2.c host/serve/predict/x86/avx512.c)
  set_source_files_properties(host/serve/predict/packed.c PROPERTIES COMPILE_DEFINITIONS PERCL_X86_64)
  set_source_files_properties(host/serve/predict/x86/avx2.c PROPERTIES
    COMPILE_OPTIONS "${vectorised};-mavx2;-mfma")
  set_source_files_properties(host/serve/predict/x86/avx512.c PROPERTIES
    COMPILE_OPTIONS "${vectorised};-mavx512f;-mfma;-mprefer-vector-width=512")
endif()
