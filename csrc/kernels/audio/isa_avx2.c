/* AVX2. One register holds every band, so CPUs with AVX-512 run this too. */
#include <immintrin.h>

#include "kernels.h"

enum { LANES = 16 };
typedef __m256i vec_t;
typedef __m256i acc_t;

static inline vec_t vec_load(const int16_t *p) { return _mm256_loadu_si256((const void *)p); }
static inline void vec_store(int16_t *p, vec_t a) { _mm256_storeu_si256((void *)p, a); }
static inline vec_t vec_splat(int16_t x) { return _mm256_set1_epi16(x); }
static inline vec_t vec_add(vec_t a, vec_t b) { return _mm256_add_epi16(a, b); }
static inline vec_t vec_sub(vec_t a, vec_t b) { return _mm256_sub_epi16(a, b); }
static inline vec_t vec_abs(vec_t a) { return _mm256_abs_epi16(a); }
static inline vec_t vec_shift_left(vec_t a, int bits) { return _mm256_slli_epi16(a, bits); }
static inline vec_t vec_mul(vec_t a, vec_t b) { return _mm256_mulhrs_epi16(a, b); }
static inline vec_t vec_if_less(vec_t a, vec_t b, vec_t then, vec_t otherwise) {
    return _mm256_blendv_epi8(otherwise, then, _mm256_cmpgt_epi16(b, a));
}
static inline acc_t acc_zero(void) { return _mm256_setzero_si256(); }
static inline acc_t acc_mac(acc_t acc, vec_t a, vec_t b) {
    return _mm256_add_epi32(acc, _mm256_madd_epi16(a, b));
}
static inline int32_t acc_sum(acc_t acc) {
    __m128i four = _mm_add_epi32(_mm256_castsi256_si128(acc), _mm256_extracti128_si256(acc, 1));
    __m128i two = _mm_add_epi32(four, _mm_unpackhi_epi64(four, four));
    return _mm_cvtsi128_si32(_mm_add_epi32(two, _mm_srli_epi64(two, 32)));
}

#define AUDIO_KERNELS eaad_audio_avx2
#include "kernels.inc"
