#include "eeg/kernels.h"

extern const eeg_kernels eaad_eeg_kernels_portable, eaad_eeg_kernels_neon, eaad_eeg_kernels_avx2,
    eaad_eeg_kernels_avx512;

const eeg_kernels *eaad_eeg_kernels(eaad_isa isa) {
    if (!eaad_isa_available(isa)) return NULL;
    switch (eaad_isa_resolve(isa)) {
#ifdef EAAD_HAVE_NEON
    case EAAD_ISA_NEON:
        return &eaad_eeg_kernels_neon;
#endif
#ifdef EAAD_HAVE_AVX2
    case EAAD_ISA_AVX2:
        return &eaad_eeg_kernels_avx2;
#endif
#ifdef EAAD_HAVE_AVX512
    case EAAD_ISA_AVX512:
        return &eaad_eeg_kernels_avx512;
#endif
    default:
        return &eaad_eeg_kernels_portable;
    }
}
