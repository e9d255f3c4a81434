# The host's forward pass, built once for each instruction set. host/serve/predict/packed.c chooses at
# run time. Without the last flag, GCC will not vectorise a loop that compares floats.
set(vectorised -O3 -ffp-contract=fast -fno-trapping-math)

# Takes a file of host/serve/predict/, and then its own flags.
function(percl_instructions file)
  target_sources(percl_objects PRIVATE host/serve/predict/${file})
  set_property(SOURCE host/serve/predict/${file} PROPERTY COMPILE_OPTIONS ${vectorised} ${ARGN})
endfunction()

percl_instructions(portable.c)

include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" PERCL_X86_64)
check_symbol_exists(__aarch64__ "" PERCL_ARM_64)
if(PERCL_X86_64)
  if(WIN32 AND CMAKE_C_COMPILER_ID STREQUAL GNU)
    # On Windows GCC aligns the stack to only 16 bytes, yet saves wider vectors there with
    # instructions that need more (its bug 54412). The assembler can replace those instructions.
    list(APPEND vectorised -Wa,-muse-unaligned-vector-move)
  endif()
  percl_instructions(x86/avx2.c -mavx2 -mfma)
  percl_instructions(x86/avx512.c -mavx512f -mfma -mprefer-vector-width=512)
elseif(PERCL_ARM_64)
  # GCC would load all of a block's inputs first, and so run out of registers for its sums.
  percl_instructions(arm/neon.c $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)
endif()
