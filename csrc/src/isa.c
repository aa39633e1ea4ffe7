/* Which instruction sets this build holds and this CPU runs. */
#include "edgeaad.h"

bool eaad_isa_available(eaad_isa isa) {
    switch (isa) {
    case EAAD_ISA_BEST:
    case EAAD_ISA_PORTABLE:
#ifdef EAAD_HAVE_NEON
    case EAAD_ISA_NEON:
#endif
        return true;
#ifdef EAAD_HAVE_AVX2
    case EAAD_ISA_AVX2:
        return __builtin_cpu_supports("avx2");
#endif
#ifdef EAAD_HAVE_AVX512
    case EAAD_ISA_AVX512:
        return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512vnni");
#endif
    default:
        return false;
    }
}

eaad_isa eaad_isa_resolve(eaad_isa isa) {
    if (isa != EAAD_ISA_BEST) return isa;
    if (eaad_isa_available(EAAD_ISA_AVX512)) return EAAD_ISA_AVX512;
    if (eaad_isa_available(EAAD_ISA_AVX2)) return EAAD_ISA_AVX2;
    if (eaad_isa_available(EAAD_ISA_NEON)) return EAAD_ISA_NEON;
    return EAAD_ISA_PORTABLE;
}
