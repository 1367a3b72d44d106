# Compiles the algebraic rules into the library.
add_custom_command(
  OUTPUT ${PROJECT_BINARY_DIR}/fold_rules.c
  COMMAND python3 -B ${PROJECT_SOURCE_DIR}/tools/rules/generate.py ${PROJECT_BINARY_DIR}/fold_rules.c
  DEPENDS src/ir/rules.txt src/ir/ops.h tools/rules/generate.py tools/rules/language.py)
target_sources(libdecant PRIVATE ${PROJECT_BINARY_DIR}/fold_rules.c)
