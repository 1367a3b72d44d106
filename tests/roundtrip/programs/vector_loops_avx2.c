/* The loops of vector_loops.c, for AVX2. */
// flags: -O3 -mavx2 -mfma -mbmi2
// cpu: avx2 fma bmi2
#include "vector_loops.c"
