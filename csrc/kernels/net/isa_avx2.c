/* AVX2, which CPUs with AVX-512 run too. Unpacking reorders the lanes, and packing undoes that. */
#include <immintrin.h>
#include <string.h>

#include "kernels.h"

enum { LANES = 16 };
typedef __m256i vec_t;
typedef struct {
    __m256i low, high;
} pair_t;
typedef int32_t eight_sums __attribute__((vector_size(32))); /* see eeg/isa_avx2.c */
typedef struct {
    eight_sums low, high;
} acc_t;

static inline vec_t vec_load(const int16_t *p) { return _mm256_loadu_si256((const void *)p); }
static inline void vec_store(int16_t *p, vec_t a) { _mm256_storeu_si256((void *)p, a); }
static inline vec_t vec_splat(int16_t x) { return _mm256_set1_epi16(x); }
static inline vec_t vec_min(vec_t a, vec_t b) { return _mm256_min_epi16(a, b); }
static inline vec_t vec_max(vec_t a, vec_t b) { return _mm256_max_epi16(a, b); }
static inline vec_t vec_add(vec_t a, vec_t b) { return _mm256_adds_epi16(a, b); }
static inline vec_t vec_sub(vec_t a, vec_t b) { return _mm256_subs_epi16(a, b); }
static inline vec_t vec_mul(vec_t a, vec_t b) { return _mm256_mulhrs_epi16(a, b); }
static inline pair_t pair_of(vec_t a, vec_t b) {
    return (pair_t){_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)};
}
static inline acc_t acc_zero(void) { return (acc_t){{0}, {0}}; }
static inline acc_t acc_product(vec_t a, vec_t b) {
    pair_t halves = pair_of(_mm256_mullo_epi16(a, b), _mm256_mulhi_epi16(a, b));
    return (acc_t){(eight_sums)halves.low, (eight_sums)halves.high};
}
static inline acc_t acc_mac(acc_t acc, pair_t x, const int16_t *weights) {
    int32_t both;
    memcpy(&both, weights, sizeof both);
    return (acc_t){acc.low + (eight_sums)_mm256_madd_epi16(x.low, _mm256_set1_epi32(both)),
                   acc.high + (eight_sums)_mm256_madd_epi16(x.high, _mm256_set1_epi32(both))};
}
static inline vec_t acc_narrow(acc_t acc, int bits) {
    int32_t half = 1 << (bits - 1);
    return _mm256_packs_epi32((__m256i)((acc.low + half) >> bits),
                              (__m256i)((acc.high + half) >> bits));
}

#define NET_KERNELS eaad_net_avx2
#include "kernels.inc"
