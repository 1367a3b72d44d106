/* The loops of vector_loops.c, for SSE4.2. */
// flags: -O3 -msse4.2 -mfpmath=sse
// cpu: sse4_2
#include "vector_loops.c"
