# Generates the tables behind src/cache/layout.h from the library's own headers, and adds them to the library.
file(GLOB layout_generator CONFIGURE_DEPENDS tools/layouts/*.py)
set(layout_tables ${PROJECT_BINARY_DIR}/layouts_of_phases.c ${PROJECT_BINARY_DIR}/layouts_of_traces.c
                  ${PROJECT_BINARY_DIR}/layouts_of_density.c ${PROJECT_BINARY_DIR}/layouts_of_whole.c)
add_custom_command(
  OUTPUT ${layout_tables}
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tools/prototypes ${PYTHON_PROGRAM} -B
          ${PROJECT_SOURCE_DIR}/tools/layouts/describe.py ${CLANG_PROGRAM} ${PROJECT_SOURCE_DIR}/src
          ${PROJECT_BINARY_DIR}
  DEPENDS ${layout_generator}
  DEPFILE ${PROJECT_BINARY_DIR}/layouts.d
  COMMENT "Describing the structs that the cache reads")
target_sources(libdecant PRIVATE ${layout_tables})
# A cache holds for one build, which it knows by this.
target_link_options(libdecant INTERFACE LINKER:--build-id)
