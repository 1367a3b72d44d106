# Lets tests/support/reference_ssa.c stand in for each function of src/ssa/ssa.h, in the tests that compare the two.
file(STRINGS src/ssa/ssa.h ssa_functions REGEX "^[A-Za-z0-9_]+ [*]?ssa_[a-z_]+\\(")
string(REGEX MATCHALL "ssa_[a-z_]+\\(" ssa_functions "${ssa_functions}")
list(TRANSFORM ssa_functions REPLACE "(.+)\\(" "LINKER:--wrap=\\1")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/ssa/ssa.h)
foreach(name ssa_test ssa_real_test)
  target_link_options(${name} PRIVATE ${ssa_functions})
endforeach()
