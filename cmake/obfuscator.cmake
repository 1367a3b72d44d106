# The obfuscator that the tests and benchmarks load into clang, which supplies LLVM itself.
set(llvm_headers /usr/lib/llvm-14/include)
set(plugin ${PROJECT_SOURCE_DIR}/tools/obfuscator/plugin.cpp)
set(plugin_object ${PROJECT_BINARY_DIR}/obfuscator_plugin.o)
add_custom_command(OUTPUT ${plugin_object} DEPENDS ${plugin} tools/obfuscator/obfuscator.h
                   COMMAND clang++-14 -std=c++17 -fPIC -fno-rtti -isystem ${llvm_headers} -c ${plugin} -o ${plugin_object})
file(GLOB obfuscator_sources CONFIGURE_DEPENDS tools/obfuscator/*.c)
add_library(obfuscator MODULE EXCLUDE_FROM_ALL ${obfuscator_sources} ${plugin_object})
target_include_directories(obfuscator SYSTEM PRIVATE ${llvm_headers})
# clang cannot load a sanitised library.
target_compile_options(obfuscator PRIVATE -fno-sanitize=all)
target_link_options(obfuscator PRIVATE -fno-sanitize=all)
add_dependencies(unit_tests obfuscator)
