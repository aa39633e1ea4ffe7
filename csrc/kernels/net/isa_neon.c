/* NEON as on every ARMv8-A core, the Cortex-A53 included. */
#include <arm_neon.h>

#include "kernels.h"

enum { LANES = 8 };
typedef int16x8_t vec_t;
typedef struct {
    vec_t first, second;
} pair_t;
typedef struct {
    int32x4_t low, high;
} acc_t;

static inline vec_t vec_load(const int16_t *p) { return vld1q_s16(p); }
static inline void vec_store(int16_t *p, vec_t a) { vst1q_s16(p, a); }
static inline vec_t vec_splat(int16_t x) { return vdupq_n_s16(x); }
static inline vec_t vec_min(vec_t a, vec_t b) { return vminq_s16(a, b); }
static inline vec_t vec_max(vec_t a, vec_t b) { return vmaxq_s16(a, b); }
static inline vec_t vec_add(vec_t a, vec_t b) { return vqaddq_s16(a, b); }
static inline vec_t vec_sub(vec_t a, vec_t b) { return vqsubq_s16(a, b); }
static inline vec_t vec_mul(vec_t a, vec_t b) { return vqrdmulhq_s16(a, b); }
static inline pair_t pair_of(vec_t a, vec_t b) { return (pair_t){a, b}; }
static inline acc_t acc_zero(void) { return (acc_t){vdupq_n_s32(0), vdupq_n_s32(0)}; }
static inline acc_t add_product(acc_t acc, vec_t a, vec_t b) {
    return (acc_t){vmlal_s16(acc.low, vget_low_s16(a), vget_low_s16(b)),
                   vmlal_high_s16(acc.high, a, b)};
}
static inline acc_t acc_product(vec_t a, vec_t b) { return add_product(acc_zero(), a, b); }
static inline acc_t acc_mac(acc_t acc, pair_t x, const int16_t *weights) {
    acc = add_product(acc, x.first, vld1q_dup_s16(weights));
    return add_product(acc, x.second, vld1q_dup_s16(weights + 1));
}
static inline vec_t acc_narrow(acc_t acc, int bits) {
    int32x4_t down = vdupq_n_s32(-bits);
    return vqmovn_high_s32(vqmovn_s32(vrshlq_s32(acc.low, down)), vrshlq_s32(acc.high, down));
}

#define NET_KERNELS eaad_net_neon
#include "kernels.inc"
