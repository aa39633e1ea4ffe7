#include "correlation.h"

/* ab - a b / n, though a b itself may not fit. */
static int64_t centred(int64_t ab, int64_t a, int64_t b, int64_t n) {
    return ab - a / n * b - a % n * b / n;
}

int32_t eaad_correlation_q16(const correlation *c, size_t k) {
    if (c->n < 2) return EAAD_NO_SCORE;
    int64_t yy = centred(c->yy, c->y, c->y, c->n), ss = centred(c->ss[k], c->s[k], c->s[k], c->n);
    if (yy <= 0 || ss <= 0) return EAAD_NO_SCORE;
    int64_t norms_q10 = (int64_t)eaad_sqrt((uint64_t)yy) * eaad_sqrt((uint64_t)ss << 20);
    return saturate(eaad_ratio(centred(c->ys[k], c->y, c->s[k], c->n), norms_q10, 26), ONE_Q16);
}
