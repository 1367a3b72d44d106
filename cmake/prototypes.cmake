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

# The same for src/facts/windows_prototypes.h, from MinGW's headers.
find_path(MINGW_HEADERS winnt.h PATHS /usr/share/mingw-w64/include REQUIRED)
foreach(word 4 8)
  set(table ${PROJECT_BINARY_DIR}/windows_table${word}.c)
  add_custom_command(
    OUTPUT ${table}
    COMMAND ${PYTHON_PROGRAM} -B ${PROJECT_SOURCE_DIR}/tools/prototypes/windows.py ${CLANG_PROGRAM} ${MINGW_HEADERS}
            ${word} ${table}
    DEPENDS ${prototype_generator}
    COMMENT "Reading MinGW's headers for ${word}-byte pointers")
  target_sources(libdecant PRIVATE ${table})
endforeach()
