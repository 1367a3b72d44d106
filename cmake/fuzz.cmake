# Each tests/fuzz/NAME.c is a libFuzzer target, fuzz_NAME. They link only with clang: see conformance/fuzz.py.
file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.c)
foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_include_directories(fuzz_${name} PRIVATE src)
  target_link_libraries(fuzz_${name} PRIVATE libdecant)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
