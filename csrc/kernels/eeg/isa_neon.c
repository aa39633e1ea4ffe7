#include <arm_neon.h>
#include <string.h>

#include "fixed.h"
#include "kernels.h"

typedef struct {
    int32x4_t low, high;
} octet;
typedef struct {
    int64x2_t a, b, c, d;
} wide;

static inline octet octet_load(const int32_t *p) { return (octet){vld1q_s32(p), vld1q_s32(p + 4)}; }
static inline void octet_store(int32_t *p, octet x) {
    vst1q_s32(p, x.low);
    vst1q_s32(p + 4, x.high);
}
static inline octet octet_splat(int32_t value) {
    return (octet){vdupq_n_s32(value), vdupq_n_s32(value)};
}
static inline int32x4_t clamp_four(int32x4_t x, int32_t limit) {
    return vmaxq_s32(vminq_s32(x, vdupq_n_s32(limit)), vdupq_n_s32(-limit));
}
static inline octet octet_add(octet a, octet b) {
    return (octet){vaddq_s32(a.low, b.low), vaddq_s32(a.high, b.high)};
}
static inline octet octet_subtract(octet a, octet b) {
    return (octet){vsubq_s32(a.low, b.low), vsubq_s32(a.high, b.high)};
}
static inline octet octet_unless_lost(octet sample, octet x, octet otherwise) {
    int32x4_t lost = vdupq_n_s32(EAAD_LOST_VALUE);
    return (octet){vbslq_s32(vceqq_s32(sample.low, lost), otherwise.low, x.low),
                   vbslq_s32(vceqq_s32(sample.high, lost), otherwise.high, x.high)};
}
static inline octet octet_mark_changes(octet marks, octet a, octet b) {
    return (octet){vorrq_s32(marks.low, veorq_s32(a.low, b.low)),
                   vorrq_s32(marks.high, veorq_s32(a.high, b.high))};
}
static inline octet octet_round(octet x, int32_t last_bit) {
    x = octet_add(x, octet_splat(last_bit / 2));
    return (octet){vandq_s32(x.low, vdupq_n_s32(-last_bit)),
                   vandq_s32(x.high, vdupq_n_s32(-last_bit))};
}
static inline octet octet_clamp(octet x, int32_t limit) {
    return (octet){clamp_four(x.low, limit), clamp_four(x.high, limit)};
}
static inline wide wide_zero(void) {
    int64x2_t zero = vdupq_n_s64(0);
    return (wide){zero, zero, zero, zero};
}
static inline wide wide_mac(wide sum, octet x, octet y) {
    return (wide){vmlal_s32(sum.a, vget_low_s32(x.low), vget_low_s32(y.low)),
                  vmlal_high_s32(sum.b, x.low, y.low),
                  vmlal_s32(sum.c, vget_low_s32(x.high), vget_low_s32(y.high)),
                  vmlal_high_s32(sum.d, x.high, y.high)};
}
static inline int32x4_t narrow_four(int64x2_t low, int64x2_t high, int shift) {
    int64x2_t right = vdupq_n_s64(-shift);
    return vuzp1q_s32(vreinterpretq_s32_s64(vrshlq_s64(low, right)),
                      vreinterpretq_s32_s64(vrshlq_s64(high, right)));
}
static inline octet wide_narrow(wide sum, int shift) {
    return (octet){narrow_four(sum.a, sum.b, shift), narrow_four(sum.c, sum.d, shift)};
}
static inline int64_t wide_total(wide sum) {
    return vaddvq_s64(vaddq_s64(vaddq_s64(sum.a, sum.b), vaddq_s64(sum.c, sum.d)));
}

/* The two products of a pair are summed apart, and meet only at the end. */
enum { PAIR_LANES = 4, TILE_ROWS = 4, TILE_VECTORS = 2 };
typedef int16x8_t pairs;
typedef struct {
    int32x4_t low, high;
} pair_sums;

static inline pairs pairs_load(const int16_t *p) { return vld1q_s16(p); }
static inline pairs pairs_splat(const int16_t *p) {
    int32_t pair;
    memcpy(&pair, p, sizeof pair);
    return vreinterpretq_s16_s32(vdupq_n_s32(pair));
}
static inline void zip_eight(int16_t *out, const int16_t *first, const int16_t *second) {
    vst2q_s16(out, ((int16x8x2_t){{vld1q_s16(first), vld1q_s16(second)}}));
}
static inline void zip_bits(int16_t *out, const int32_t *first, const int32_t *second, int shift,
                            int16_t mask) {
    for (int i = 0; i < 8; i += 4) {
        int32x4_t both = vsliq_n_s32(vshlq_s32(vld1q_s32(first + i), vdupq_n_s32(-shift)),
                                     vshlq_s32(vld1q_s32(second + i), vdupq_n_s32(-shift)), 16);
        vst1q_s16(out + 2 * i, vandq_s16(vreinterpretq_s16_s32(both), vdupq_n_s16(mask)));
    }
}
static inline void add_eight_times(int32_t *sums, const int16_t *values, int16_t factor) {
    int16x8_t eight = vld1q_s16(values);
    vst1q_s32(sums, vmlal_n_s16(vld1q_s32(sums), vget_low_s16(eight), factor));
    vst1q_s32(sums + 4, vmlal_high_n_s16(vld1q_s32(sums + 4), eight, factor));
}
static inline pair_sums sums_zero(void) { return (pair_sums){vdupq_n_s32(0), vdupq_n_s32(0)}; }
static inline pair_sums sums_mac(pair_sums sums, pairs a, pairs b) {
    return (pair_sums){vmlal_s16(sums.low, vget_low_s16(a), vget_low_s16(b)),
                       vmlal_high_s16(sums.high, a, b)};
}
static inline uint32_t sums_total(pair_sums sums) {
    return (uint32_t)vaddvq_s32(vpaddq_s32(sums.low, sums.high));
}
static inline void sums_store(int32_t *p, pair_sums sums) {
    vst1q_s32(p, vpaddq_s32(sums.low, sums.high));
}
static inline void sums_add_to(int64_t *totals, pair_sums sums) {
    vst1q_s64(totals, vpadalq_s32(vld1q_s64(totals), sums.low));
    vst1q_s64(totals + 2, vpadalq_s32(vld1q_s64(totals + 2), sums.high));
}

#define KERNELS eaad_eeg_kernels_neon
#include "kernels.inc"
