#include "nmf.h"

#if defined(__GNUC__) && defined(__x86_64__)
typedef float lanes __attribute__((vector_size(32)));
#define TARGET __attribute__((target("avx2,fma")))
#define UPDATE eaad_nmf_update_avx2
#include "nmf.inc"
#endif
