/* Vectors of 128 bits are NEON on 64-bit ARM and SSE on x86. */
#ifdef __GNUC__
typedef float lanes __attribute__((vector_size(16)));
#else
typedef float lanes;
#endif
#define TARGET
#define UPDATE eaad_nmf_update_baseline
#include "nmf.inc"

void eaad_nmf_update_avx2(const eaad_nmf_dictionary *w, size_t n_frames, const float *tiles,
                          const float *contrast, float *h, float *gradient, float *scratch);

void eaad_nmf_update(const eaad_nmf_dictionary *w, size_t n_frames, const float *tiles,
                     const float *contrast, float *h, float *gradient, float *scratch,
                     eaad_isa isa) {
#if defined(__GNUC__) && defined(__x86_64__)
    if (eaad_isa_resolve(isa) >= EAAD_ISA_AVX2 && __builtin_cpu_supports("fma")) {
        eaad_nmf_update_avx2(w, n_frames, tiles, contrast, h, gradient, scratch);
        return;
    }
#endif
    (void)isa;
    eaad_nmf_update_baseline(w, n_frames, tiles, contrast, h, gradient, scratch);
}
