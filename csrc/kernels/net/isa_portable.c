/* The reference: one lane, in plain C. */
#include "fixed.h"
#include "kernels.h"

enum { LANES = 1 };
typedef int32_t vec_t;
typedef int32_t acc_t;
typedef struct {
    vec_t first, second;
} pair_t;

static inline vec_t vec_load(const int16_t *p) { return *p; }
static inline void vec_store(int16_t *p, vec_t a) { *p = (int16_t)a; }
static inline vec_t vec_splat(int16_t x) { return x; }
static inline vec_t vec_min(vec_t a, vec_t b) { return a < b ? a : b; }
static inline vec_t vec_max(vec_t a, vec_t b) { return a > b ? a : b; }
static inline vec_t saturated(int32_t x) { return vec_max(vec_min(x, INT16_MAX), INT16_MIN); }
static inline vec_t vec_add(vec_t a, vec_t b) { return saturated(a + b); }
static inline vec_t vec_sub(vec_t a, vec_t b) { return saturated(a - b); }
static inline vec_t vec_mul(vec_t a, vec_t b) { return (vec_t)round_shift(a * b, 15); }
static inline pair_t pair_of(vec_t a, vec_t b) { return (pair_t){a, b}; }
static inline acc_t acc_zero(void) { return 0; }
static inline acc_t acc_product(vec_t a, vec_t b) { return a * b; }
static inline acc_t acc_mac(acc_t acc, pair_t x, const int16_t *weights) {
    return acc + x.first * weights[0] + x.second * weights[1];
}
static inline vec_t acc_narrow(acc_t acc, int bits) {
    return saturated((int32_t)round_shift(acc, bits));
}

#define NET_KERNELS eaad_net_portable
#include "kernels.inc"
