#include "x86.h"

/* The widening multiply reads even lanes only, so an octet keeps a copy with its odd lanes down. */
typedef struct {
    __m256i all, odd;
} octet;
typedef struct {
    __m256i even, odd;
} wide;

static inline octet octet_of(__m256i x) { return (octet){x, _mm256_srli_epi64(x, 32)}; }
static inline octet octet_load(const int32_t *p) { return octet_of(load_256(p)); }
static inline void octet_store(int32_t *p, octet x) { store_256(p, x.all); }
static inline octet octet_splat(int32_t value) {
    return (octet){_mm256_set1_epi32(value), _mm256_set1_epi32(value)};
}
static inline octet octet_add(octet a, octet b) { return octet_of(_mm256_add_epi32(a.all, b.all)); }
static inline octet octet_subtract(octet a, octet b) {
    return octet_of(_mm256_sub_epi32(a.all, b.all));
}
static inline octet octet_unless_lost(octet sample, octet x, octet otherwise) {
    __m256i lost = _mm256_cmpeq_epi32(sample.all, _mm256_set1_epi32(EAAD_LOST_VALUE));
    return octet_of(_mm256_blendv_epi8(x.all, otherwise.all, lost));
}
static inline octet octet_mark_changes(octet marks, octet a, octet b) {
    return octet_of(_mm256_or_si256(marks.all, _mm256_xor_si256(a.all, b.all)));
}
static inline octet octet_round(octet x, int32_t last_bit) {
    __m256i raised = _mm256_add_epi32(x.all, _mm256_set1_epi32(last_bit / 2));
    return octet_of(_mm256_and_si256(raised, _mm256_set1_epi32(-last_bit)));
}
static inline octet octet_clamp(octet x, int32_t limit) {
    __m256i below = _mm256_min_epi32(x.all, _mm256_set1_epi32(limit));
    return octet_of(_mm256_max_epi32(below, _mm256_set1_epi32(-limit)));
}
static inline wide wide_zero(void) {
    return (wide){_mm256_setzero_si256(), _mm256_setzero_si256()};
}
static inline wide wide_mac(wide sum, octet a, octet b) {
    return (wide){_mm256_add_epi64(sum.even, _mm256_mul_epi32(a.all, b.all)),
                  _mm256_add_epi64(sum.odd, _mm256_mul_epi32(a.odd, b.odd))};
}
static inline octet wide_narrow(wide sum, int shift) {
    __m256i half = _mm256_set1_epi64x((int64_t)1 << (shift - 1));
    __m256i even = _mm256_srl_epi64(_mm256_add_epi64(sum.even, half), _mm_cvtsi32_si128(shift));
    __m256i odd = _mm256_srl_epi64(_mm256_add_epi64(sum.odd, half), _mm_cvtsi32_si128(shift));
    return (octet){_mm256_blend_epi32(even, _mm256_slli_epi64(odd, 32), 0xAA), odd};
}
static inline int64_t wide_total(wide sum) {
    return total_of_64s(_mm256_add_epi64(sum.even, sum.odd));
}

enum { PAIR_LANES = 8, TILE_ROWS = 4, TILE_VECTORS = 2 };
typedef __m256i pairs;
/* Not __m256i: GCC would copy each sum to convert it, at every step of the loop. */
typedef uint32_t pair_sums __attribute__((vector_size(32)));

static inline pairs pairs_load(const int16_t *p) { return load_256(p); }
static inline pairs pairs_splat(const int16_t *p) { return _mm256_set1_epi32(pair_at(p)); }
static inline pair_sums sums_zero(void) { return (pair_sums){0}; }
static inline pair_sums sums_mac(pair_sums sums, pairs a, pairs b) {
    return sums + (pair_sums)_mm256_madd_epi16(a, b);
}
static inline uint32_t sums_total(pair_sums sums) { return total_of_32s((__m256i)sums); }
static inline void sums_store(int32_t *p, pair_sums sums) { store_256(p, (__m256i)sums); }
static inline void add_four(int64_t *totals, __m128i sums) {
    store_256(totals, _mm256_add_epi64(load_256(totals), _mm256_cvtepi32_epi64(sums)));
}
static inline void sums_add_to(int64_t *totals, pair_sums sums) {
    add_four(totals, _mm256_castsi256_si128((__m256i)sums));
    add_four(totals + 4, _mm256_extracti128_si256((__m256i)sums, 1));
}

#define KERNELS eaad_eeg_kernels_avx2
#include "kernels.inc"
