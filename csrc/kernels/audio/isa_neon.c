/* NEON as on every ARMv8-A core, the Cortex-A53 included. */
#include <arm_neon.h>

#include "kernels.h"

enum { LANES = 8 };
typedef int16x8_t vec_t;
typedef int32x4_t acc_t;

static inline vec_t vec_load(const int16_t *p) { return vld1q_s16(p); }
static inline void vec_store(int16_t *p, vec_t a) { vst1q_s16(p, a); }
static inline vec_t vec_splat(int16_t x) { return vdupq_n_s16(x); }
static inline vec_t vec_add(vec_t a, vec_t b) { return vaddq_s16(a, b); }
static inline vec_t vec_sub(vec_t a, vec_t b) { return vsubq_s16(a, b); }
static inline vec_t vec_abs(vec_t a) { return vabsq_s16(a); }
static inline vec_t vec_shift_left(vec_t a, int bits) {
    return vshlq_s16(a, vdupq_n_s16((int16_t)bits));
}
static inline vec_t vec_mul(vec_t a, vec_t b) { return vqrdmulhq_s16(a, b); }
static inline vec_t vec_if_less(vec_t a, vec_t b, vec_t then, vec_t otherwise) {
    return vbslq_s16(vcltq_s16(a, b), then, otherwise);
}
static inline acc_t acc_zero(void) { return vdupq_n_s32(0); }
static inline acc_t acc_mac(acc_t acc, vec_t a, vec_t b) {
    return vmlal_high_s16(vmlal_s16(acc, vget_low_s16(a), vget_low_s16(b)), a, b);
}
static inline int32_t acc_sum(acc_t acc) { return vaddvq_s32(acc); }

#define AUDIO_KERNELS eaad_audio_neon
#include "kernels.inc"
