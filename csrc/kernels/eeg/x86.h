/* Primitives that AVX2 and AVX-512 share. */
#ifndef EAAD_EEG_X86_H
#define EAAD_EEG_X86_H

#include <immintrin.h>
#include <string.h>

#include "fixed.h"
#include "kernels.h"

static inline __m256i load_256(const void *p) { return _mm256_loadu_si256((const __m256i *)p); }
static inline void store_256(void *p, __m256i x) { _mm256_storeu_si256((__m256i *)p, x); }

static inline int32_t pair_at(const int16_t *p) {
    int32_t pair;
    memcpy(&pair, p, sizeof pair);
    return pair;
}

static inline void zip_eight(int16_t *out, const int16_t *first, const int16_t *second) {
    __m128i a = _mm_loadu_si128((const __m128i *)first),
            b = _mm_loadu_si128((const __m128i *)second);
    _mm_storeu_si128((__m128i *)out, _mm_unpacklo_epi16(a, b));
    _mm_storeu_si128((__m128i *)out + 1, _mm_unpackhi_epi16(a, b));
}

static inline void zip_bits(int16_t *out, const int32_t *first, const int32_t *second, int shift,
                            int16_t mask) {
    __m256i both = _mm256_blend_epi16(_mm256_srai_epi32(load_256(first), shift),
                                      _mm256_slli_epi32(load_256(second), 16 - shift), 0xAA);
    store_256(out, _mm256_and_si256(both, _mm256_set1_epi16(mask)));
}

static inline void add_eight_times(int32_t *sums, const int16_t *values, int16_t factor) {
    __m256i low_halves = _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)values));
    __m256i products = _mm256_madd_epi16(low_halves, _mm256_set1_epi16(factor));
    store_256(sums, _mm256_add_epi32(load_256(sums), products));
}

static inline uint32_t total_of_32s(__m256i x) {
    __m128i sum = _mm_add_epi32(_mm256_castsi256_si128(x), _mm256_extracti128_si256(x, 1));
    sum = _mm_add_epi32(sum, _mm_unpackhi_epi64(sum, sum));
    return (uint32_t)_mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_srli_epi64(sum, 32)));
}

static inline int64_t total_of_64s(__m256i x) {
    __m128i sum = _mm_add_epi64(_mm256_castsi256_si128(x), _mm256_extracti128_si256(x, 1));
    return _mm_cvtsi128_si64(_mm_add_epi64(sum, _mm_unpackhi_epi64(sum, sum)));
}

#endif
