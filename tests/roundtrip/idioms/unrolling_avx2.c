// builds: gcc,-O3,-m64 clang,-O2,-m64
// flags: -mavx2
// cpu: avx2
// add,scale,fill,copy,count_up,flip,sum,wide_sum,greatest,byte_sum,dot,hash,ordered_sum,globals lacks: x(2|4|8|16|32)\b|while|goto|for.*for
#include "unrolling.c"
