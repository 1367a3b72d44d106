cmake_minimum_required(VERSION 3.20)
project(decant VERSION 0.1.0 LANGUAGES C)

option(DECANT_WERROR "Treat compiler warnings as errors" OFF)
option(DECANT_LTO "Optimise the library across files" ON)
option(DECANT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
add_compile_definitions(_GNU_SOURCE)
if(DECANT_WERROR)
  add_compile_options(-Werror)
endif()
if(DECANT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(Threads REQUIRED)
find_package(Zydis REQUIRED)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/cli/[^/]*$")
add_library(libdecant STATIC ${library_sources})
set_source_files_properties(src/api/decant.c PROPERTIES COMPILE_DEFINITIONS DECANT_VERSION="${PROJECT_VERSION}")
target_include_directories(libdecant PUBLIC include PRIVATE src)
include(cmake/prototypes.cmake)
target_link_libraries(libdecant PUBLIC Zydis::Zydis elf dw z md sqlite3 xxhash m Threads::Threads)

include(cmake/rules.cmake)
include(cmake/library.cmake)

# The program sees include/ and not src/, which keeps it a client of the public header.
file(GLOB program_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(decant ${program_sources})
target_link_libraries(decant PRIVATE decant_static jansson)
# The prototype table holds tens of thousands of pointers, which each start of the program relocates.
include(CheckLinkerFlag)
check_linker_flag(C LINKER:--fatal-warnings,-z,pack-relative-relocs LINKER_PACKS_RELOCATIONS)
if(LINKER_PACKS_RELOCATIONS)
  target_link_options(decant PRIVATE LINKER:-z,pack-relative-relocs)
endif()

include(cmake/install.cmake)

# Each tests/unit/NAME.c is one cmocka program; tests/support holds what they share.
enable_testing()
file(GLOB support_sources CONFIGURE_DEPENDS tests/support/*.c)
add_library(test_support STATIC EXCLUDE_FROM_ALL ${support_sources})
target_include_directories(test_support PUBLIC src tests)
target_link_libraries(test_support PUBLIC libdecant cmocka ${CMAKE_DL_LIBS})
add_custom_target(unit_tests)
file(GLOB unit_sources CONFIGURE_DEPENDS tests/unit/*.c)
foreach(source ${unit_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

include(cmake/reference_ssa.cmake)
include(cmake/density_edges.cmake)
include(cmake/obfuscator.cmake)

# Each tests/**/test_NAME.py is a unittest file, which finds the program in $DECANT and may import its neighbours.
file(GLOB_RECURSE script_tests RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS tests/test_*.py)
foreach(script ${script_tests})
  get_filename_component(folder ${script} DIRECTORY)
  get_filename_component(file ${script} NAME)
  add_test(NAME ${script} COMMAND python3 -B -m unittest discover -s ${folder} -p ${file}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${script} PROPERTIES ENVIRONMENT DECANT=${PROJECT_BINARY_DIR}/decant)
endforeach()
