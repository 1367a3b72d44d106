# Generates the table behind src/facts/prototypes.h from the platform's headers, and adds it to the library.
find_program(PYTHON_PROGRAM python3 REQUIRED)
find_program(CLANG_PROGRAM clang REQUIRED)
file(GLOB prototype_generator CONFIGURE_DEPENDS tools/prototypes/*.py tools/prototypes/*.h)
add_custom_command(
  OUTPUT ${PROJECT_BINARY_DIR}/prototype_table.c
  COMMAND ${PYTHON_PROGRAM} -B ${PROJECT_SOURCE_DIR}/tools/prototypes/generate.py ${CLANG_PROGRAM}
          ${PROJECT_BINARY_DIR}/prototype_table.c
  DEPENDS ${prototype_generator}
  COMMENT "Reading the platform's headers")
target_sources(libdecant PRIVATE ${PROJECT_BINARY_DIR}/prototype_table.c)
