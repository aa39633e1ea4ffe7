/* The reference: one lane, in plain C. */
#include "kernels.h"

enum { LANES = 1 };
typedef int32_t vec_t;
typedef int32_t acc_t;

static inline vec_t vec_load(const int16_t *p) { return *p; }
static inline void vec_store(int16_t *p, vec_t a) { *p = (int16_t)a; }
static inline vec_t vec_splat(int16_t x) { return x; }
static inline vec_t vec_add(vec_t a, vec_t b) { return a + b; }
static inline vec_t vec_sub(vec_t a, vec_t b) { return a - b; }
static inline vec_t vec_abs(vec_t a) { return a < 0 ? -a : a; }
static inline vec_t vec_shift_left(vec_t a, int bits) { return a << bits; }
static inline vec_t vec_mul(vec_t a, vec_t b) { return (a * b + (1 << 14)) >> 15; }
static inline vec_t vec_if_less(vec_t a, vec_t b, vec_t then, vec_t otherwise) {
    return a < b ? then : otherwise;
}
static inline acc_t acc_zero(void) { return 0; }
static inline acc_t acc_mac(acc_t acc, vec_t a, vec_t b) { return acc + a * b; }
static inline int32_t acc_sum(acc_t acc) { return acc; }

#define AUDIO_KERNELS eaad_audio_portable
#include "kernels.inc"
