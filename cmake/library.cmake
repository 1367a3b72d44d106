# The library as users get it. The engine is first linked into one object in which only decant_* is global, so that its
# inner names cannot clash with theirs.
set(library_object ${PROJECT_BINARY_DIR}/decant.o)
set_target_properties(libdecant PROPERTIES OUTPUT_NAME decant_engine POSITION_INDEPENDENT_CODE ON)
target_compile_options(libdecant PRIVATE -fno-semantic-interposition)
set(engine libdecant)
# The tests keep the plain objects: optimising again for each would take minutes, and some stand in for inner functions.
if(DECANT_LTO AND CMAKE_C_COMPILER_ID STREQUAL Clang AND NOT DECANT_SANITIZE)
  set(engine whole_engine)
  set(across_files -flto=thin -O2 -fuse-ld=lld -Wl,--thinlto-cache-dir=${PROJECT_BINARY_DIR}/lto-cache)
  add_library(whole_engine OBJECT $<TARGET_PROPERTY:libdecant,SOURCES>)
  set_target_properties(whole_engine PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(whole_engine PRIVATE $<TARGET_PROPERTY:libdecant,INCLUDE_DIRECTORIES>)
  target_compile_options(whole_engine PRIVATE $<TARGET_PROPERTY:libdecant,COMPILE_OPTIONS> -flto=thin)
  set_target_properties(whole_engine PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  set_target_properties(libdecant PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
add_custom_command(
  OUTPUT ${library_object}
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib ${across_files} $<TARGET_OBJECTS:${engine}> -o ${library_object}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=decant_* ${library_object}
  DEPENDS ${engine} $<TARGET_OBJECTS:${engine}>
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(library_object DEPENDS ${library_object})

get_target_property(library_dependencies libdecant INTERFACE_LINK_LIBRARIES)
add_library(decant_static STATIC ${library_object})
add_library(decant_shared SHARED ${library_object})
foreach(target decant_static decant_shared)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME decant LINKER_LANGUAGE C)
  target_include_directories(${target} INTERFACE include)
  target_link_libraries(${target} PRIVATE ${library_dependencies})
  add_dependencies(${target} library_object)
endforeach()
set_target_properties(decant_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# The tests build the examples against an installed copy. These targets give the linter their flags.
file(GLOB example_sources CONFIGURE_DEPENDS examples/*.c)
foreach(source ${example_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(example_${name} PRIVATE decant_shared)
endforeach()
