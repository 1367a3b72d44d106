# The workbench is part of the program. Its page, with Debian's build of the layout library, is built in.
find_file(DAGRE_SCRIPT dagre.min.js PATHS /usr/share/nodejs/dagre/dist /usr/share/javascript/dagre REQUIRED)
file(GLOB workbench_assets CONFIGURE_DEPENDS src/web/page/*)
list(APPEND workbench_assets ${DAGRE_SCRIPT})

set(contents "")
set(rows "")
foreach(path ${workbench_assets})
  get_filename_component(name ${path} NAME)
  string(MAKE_C_IDENTIFIER asset_${name} symbol)
  string(APPEND contents "EMBED(${symbol}, \"${path}\");\n")
  string(APPEND rows "    {\"${name}\", ${symbol}},\n")
endforeach()
set(asset_table ${PROJECT_BINARY_DIR}/workbench_assets.c)
file(CONFIGURE OUTPUT ${asset_table} CONTENT "#include \"assets.h\"\n${contents}const Asset assets[] = {\n${rows}    {0},\n};\n")
set_source_files_properties(${asset_table} PROPERTIES OBJECT_DEPENDS "${workbench_assets}"
                                                      INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/src/web)

file(GLOB workbench_sources CONFIGURE_DEPENDS src/web/*.c)
target_sources(decant PRIVATE ${workbench_sources} ${asset_table})
target_link_libraries(decant PRIVATE microhttpd)
