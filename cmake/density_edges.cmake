# Checks the static graph of `decant density` against a run; tests/density and bench/density.py use it.
add_executable(density_edges EXCLUDE_FROM_ALL tests/density/edges.c)
target_include_directories(density_edges PRIVATE src)
target_link_libraries(density_edges PRIVATE libdecant)
add_dependencies(unit_tests density_edges)
