/* The reference for every primitive. Sums are unsigned so that, on input outside a kernel's stated
 * range, they wrap as vector lanes do, and are never undefined. */
#include <string.h>

#include "fixed.h"
#include "kernels.h"

typedef struct {
    int32_t lane[OCTET];
} octet;
typedef struct {
    uint64_t lane[OCTET];
} wide;

static inline octet octet_load(const int32_t *p) {
    octet x;
    memcpy(x.lane, p, sizeof x.lane);
    return x;
}
static inline void octet_store(int32_t *p, octet x) { memcpy(p, x.lane, sizeof x.lane); }
static inline octet octet_splat(int32_t value) {
    octet x;
    for (int i = 0; i < OCTET; i++) x.lane[i] = value;
    return x;
}
static inline octet octet_add(octet a, octet b) {
    for (int i = 0; i < OCTET; i++) a.lane[i] += b.lane[i];
    return a;
}
static inline octet octet_subtract(octet a, octet b) {
    for (int i = 0; i < OCTET; i++) a.lane[i] -= b.lane[i];
    return a;
}
static inline octet octet_unless_lost(octet sample, octet x, octet otherwise) {
    for (int i = 0; i < OCTET; i++)
        if (sample.lane[i] == EAAD_LOST_VALUE) x.lane[i] = otherwise.lane[i];
    return x;
}
/* Sets the bits in which `a` and `b` differ. */
static inline octet octet_mark_changes(octet marks, octet a, octet b) {
    for (int i = 0; i < OCTET; i++) marks.lane[i] |= a.lane[i] ^ b.lane[i];
    return marks;
}
/* To the nearest multiple of `last_bit`, a power of two. */
static inline octet octet_round(octet x, int32_t last_bit) {
    for (int i = 0; i < OCTET; i++)
        x.lane[i] = (int32_t)((uint32_t)x.lane[i] + (uint32_t)last_bit / 2) & -last_bit;
    return x;
}
static inline octet octet_clamp(octet x, int32_t limit) {
    for (int i = 0; i < OCTET; i++) x.lane[i] = saturate(x.lane[i], limit);
    return x;
}
static inline wide wide_zero(void) { return (wide){{0}}; }
static inline wide wide_mac(wide sum, octet a, octet b) {
    for (int i = 0; i < OCTET; i++) sum.lane[i] += (uint64_t)((int64_t)a.lane[i] * b.lane[i]);
    return sum;
}
/* The low 32 bits of sum / 2^shift, rounded; shift is 1 to 32. */
static inline octet wide_narrow(wide sum, int shift) {
    octet x;
    uint64_t half = (uint64_t)1 << (shift - 1);
    for (int i = 0; i < OCTET; i++) x.lane[i] = (int32_t)(uint32_t)((sum.lane[i] + half) >> shift);
    return x;
}
static inline int64_t wide_total(wide sum) {
    uint64_t total = 0;
    for (int i = 0; i < OCTET; i++) total += sum.lane[i];
    return (int64_t)total;
}

enum { PAIR_LANES = 1, TILE_ROWS = 4, TILE_VECTORS = 2 };
typedef const int16_t *pairs;
typedef uint32_t pair_sums;

static inline pairs pairs_load(const int16_t *p) { return p; }
/* The one pair at `p`, in every lane. */
static inline pairs pairs_splat(const int16_t *p) { return p; }
static inline void zip_eight(int16_t *out, const int16_t *first, const int16_t *second) {
    for (int i = 0; i < 8; i++) out[2 * i] = first[i], out[2 * i + 1] = second[i];
}
/* The same with 16 bits of each value, from `shift` up, and masked. */
static inline void zip_bits(int16_t *out, const int32_t *first, const int32_t *second, int shift,
                            int16_t mask) {
    for (int i = 0; i < 16; i++)
        out[i] = (int16_t)((i % 2 ? second : first)[i / 2] >> shift & mask);
}
static inline void add_eight_times(int32_t *sums, const int16_t *values, int16_t factor) {
    for (int i = 0; i < 8; i++)
        sums[i] = (int32_t)((uint32_t)sums[i] + (uint32_t)(values[i] * factor));
}
static inline pair_sums sums_zero(void) { return 0; }
static inline pair_sums sums_mac(pair_sums sums, pairs a, pairs b) {
    return sums + (uint32_t)(a[0] * b[0]) + (uint32_t)(a[1] * b[1]);
}
static inline uint32_t sums_total(pair_sums sums) { return sums; }
static inline void sums_store(int32_t *p, pair_sums sums) { *p = (int32_t)sums; }
static inline void sums_add_to(int64_t *totals, pair_sums sums) { *totals += (int32_t)sums; }

#define KERNELS eaad_eeg_kernels_portable
#include "kernels.inc"
