#include "x86.h"

typedef __m512i octet; /* each value in the low half of a 64-bit lane, as the multiply wants it */
typedef __m512i wide;

static inline octet octet_load(const int32_t *p) { return _mm512_cvtepi32_epi64(load_256(p)); }
static inline void octet_store(int32_t *p, octet x) { store_256(p, _mm512_cvtepi64_epi32(x)); }
static inline octet octet_splat(int32_t value) { return _mm512_set1_epi32(value); }
static inline octet octet_add(octet a, octet b) { return _mm512_add_epi32(a, b); }
static inline octet octet_subtract(octet a, octet b) { return _mm512_sub_epi32(a, b); }
static inline octet octet_unless_lost(octet sample, octet x, octet otherwise) {
    octet lost = octet_splat(EAAD_LOST_VALUE);
    return _mm512_mask_blend_epi32(_mm512_cmpeq_epi32_mask(sample, lost), x, otherwise);
}
static inline octet octet_mark_changes(octet marks, octet a, octet b) {
    return _mm512_or_si512(marks, _mm512_xor_si512(a, b));
}
static inline octet octet_round(octet x, int32_t last_bit) {
    return _mm512_and_si512(octet_add(x, octet_splat(last_bit / 2)), octet_splat(-last_bit));
}
static inline octet octet_clamp(octet x, int32_t limit) {
    return _mm512_max_epi32(_mm512_min_epi32(x, octet_splat(limit)), octet_splat(-limit));
}
static inline wide wide_zero(void) { return _mm512_setzero_si512(); }
static inline wide wide_mac(wide sum, octet a, octet b) {
    return _mm512_add_epi64(sum, _mm512_mul_epi32(a, b));
}
static inline octet wide_narrow(wide sum, int shift) {
    __m512i half = _mm512_set1_epi64((int64_t)1 << (shift - 1));
    return _mm512_srl_epi64(_mm512_add_epi64(sum, half), _mm_cvtsi32_si128(shift));
}
static inline __m256i low_half(__m512i x) { return _mm512_castsi512_si256(x); }
static inline __m256i high_half(__m512i x) { return _mm512_extracti64x4_epi64(x, 1); }
static inline int64_t wide_total(wide sum) {
    return total_of_64s(_mm256_add_epi64(low_half(sum), high_half(sum)));
}

/* Eight sums in flight hide the latency of the fused multiply-add. */
enum { PAIR_LANES = 16, TILE_ROWS = 8, TILE_VECTORS = 1 };
typedef __m512i pairs;
typedef int32_t pair_sums __attribute__((vector_size(64))); /* see isa_avx2.c */

static inline pairs pairs_load(const int16_t *p) { return _mm512_loadu_si512(p); }
static inline pairs pairs_splat(const int16_t *p) { return _mm512_set1_epi32(pair_at(p)); }
static inline pair_sums sums_zero(void) { return (pair_sums){0}; }
static inline pair_sums sums_mac(pair_sums sums, pairs a, pairs b) {
    return (pair_sums)_mm512_dpwssd_epi32((__m512i)sums, a, b);
}
static inline uint32_t sums_total(pair_sums sums) {
    return total_of_32s(_mm256_add_epi32(low_half((__m512i)sums), high_half((__m512i)sums)));
}
static inline void sums_store(int32_t *p, pair_sums sums) { _mm512_storeu_si512(p, (__m512i)sums); }
static inline void add_eight(int64_t *totals, __m256i sums) {
    __m512i sum = _mm512_add_epi64(_mm512_loadu_si512(totals), _mm512_cvtepi32_epi64(sums));
    _mm512_storeu_si512(totals, sum);
}
static inline void sums_add_to(int64_t *totals, pair_sums sums) {
    add_eight(totals, low_half((__m512i)sums));
    add_eight(totals + 8, high_half((__m512i)sums));
}

#define KERNELS eaad_eeg_kernels_avx512
#include "kernels.inc"
