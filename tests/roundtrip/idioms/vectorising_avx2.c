// builds: gcc,-O3,-m64 clang,-O2,-m64
// flags: -mavx2
// cpu: avx2
// back_map,back_fill,back_copy,back_sum,range_map,range_sum,up_to,line_of,sum_to,widen,narrow,least,add_fresh,scale_in_place lacks: x(2|4|8|16|32)\b|goto|(for|while) .*(for|while) \(
// fill_to lacks gcc: x[248]\b|goto
#include "vectorising.c"
