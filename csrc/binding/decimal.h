/* Decimal text to the nearest double, whatever the locale. Each step takes a place in the text and
 * returns the place after what it read, or NULL. */
#ifndef EAAD_DECIMAL_H
#define EAAD_DECIMAL_H

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_DIGITS = 19, MAX_EXPONENT_DIGITS = 3, MAX_EXACT_POWER = 22 };

static inline const char *append_digits(const char *at, uint64_t *digits) {
    uint64_t all = *digits;
    for (unsigned digit; (digit = (unsigned)(*at - '0')) < 10; at++) all = 10 * all + digit;
    *digits = all;
    return at;
}

static inline const char *read_sign(const char *at, bool *negative) {
    *negative = *at == '-';
    return at + (*negative | (*at == '+'));
}

static const char *add_exponent(const char *at, int *exponent) {
    bool negative;
    uint64_t size = 0;
    const char *start = read_sign(at, &negative);
    at = append_digits(start, &size);
    if (at == start || at - start > MAX_EXPONENT_DIGITS) return NULL;
    *exponent += negative ? -(int)size : (int)size;
    return at;
}

static ptrdiff_t count_leading_zeros(const char *at, char mark) {
    ptrdiff_t n = 0;
    for (; *at == '0' || *at == mark; at++) n += *at == '0';
    return n;
}

static double by_strtod(uint64_t digits, int exponent) {
    char plain[40];
    snprintf(plain, sizeof plain, "%" PRIu64 "e%d", digits, exponent);
    return strtod(plain, NULL);
}

/* The double nearest to digits * 10^exponent. */
static inline double to_double(uint64_t digits, int exponent) {
    static const double POWERS_OF_TEN[MAX_EXACT_POWER + 1] = {
        1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
        1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (exponent > 0 || exponent < -MAX_EXACT_POWER) return by_strtod(digits, exponent);
    double power = POWERS_OF_TEN[-exponent];
    if (digits >> 53 == 0) return (double)(int64_t)digits / power;
    /* Too wide for a double, so the quotient of its top is corrected by the exact remainder. */
    double rounded = (double)digits, quotient = rounded / power;
    double rest = (double)(int64_t)(digits - (uint64_t)rounded);
    return quotient + (fma(-quotient, power, rounded) + rest) / power;
}

/* Digits with perhaps a decimal `mark` and an exponent. `as_json` has digits on both sides of a
 * mark, and no needless zero in front. */
static inline const char *read_unsigned(const char *start, char mark, bool as_json, double *value) {
    uint64_t digits = 0;
    const char *point = append_digits(start, &digits);
    const char *at = *point == mark ? append_digits(point + 1, &digits) : point;
    ptrdiff_t n_whole = point - start, n_decimals = at - point - (*point == mark);
    ptrdiff_t n_digits = n_whole + n_decimals;
    if (as_json ? !n_whole | (at == point + 1) | ((n_whole > 1) & (*start == '0')) : !n_digits)
        return NULL;
    if (n_digits > MAX_DIGITS && n_digits - count_leading_zeros(start, mark) > MAX_DIGITS)
        return NULL;
    int exponent = -(int)n_decimals;
    if (*at == 'e' || *at == 'E') at = add_exponent(at + 1, &exponent);
    *value = to_double(digits, exponent);
    return at;
}

#endif
