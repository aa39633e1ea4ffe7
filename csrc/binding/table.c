/* Each step takes a place in the text and returns the place after what it read, or NULL. */
#include "table.h"

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_DIGITS = 19, MAX_EXPONENT_DIGITS = 3, MAX_EXACT_POWER = 22 };

static const double POWERS_OF_TEN[MAX_EXACT_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* The double nearest to digits * 10^exponent. */
static inline double to_double(uint64_t digits, int exponent) {
    if (exponent > 0 || exponent < -MAX_EXACT_POWER) {
        char plain[40];
        snprintf(plain, sizeof plain, "%" PRIu64 "e%d", digits, exponent);
        return strtod(plain, NULL);
    }
    double power = POWERS_OF_TEN[-exponent];
    if (digits >> 53 == 0) return (double)(int64_t)digits / power;
    /* Too wide for a double, so the quotient of its top is corrected by the exact remainder. */
    double rounded = (double)digits, quotient = rounded / power;
    double rest = (double)(int64_t)(digits - (uint64_t)rounded);
    return quotient + (fma(-quotient, power, rounded) + rest) / power;
}

static inline const char *append_digits(const char *at, uint64_t *digits) {
    for (; *at >= '0' && *at <= '9'; at++) *digits = 10 * *digits + (uint64_t)(*at - '0');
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

static const char *read_nan(const char *at, double *value) {
    for (const char *letter = "nan"; *letter; letter++)
        if ((*at++ | 0x20) != *letter) return NULL;
    *value = NAN;
    return at;
}

static ptrdiff_t count_leading_zeros(const char *at, char mark) {
    ptrdiff_t n = 0;
    for (; *at == '0' || *at == mark; at++) n += *at == '0';
    return n;
}

static inline const char *read_number(const char *at, char mark, double *value) {
    bool negative;
    uint64_t digits = 0;
    const char *start = read_sign(at, &negative), *point = append_digits(start, &digits);
    at = *point == mark ? append_digits(point + 1, &digits) : point;
    ptrdiff_t n_decimals = at - point - (*point == mark), n_digits = point - start + n_decimals;
    if (n_digits == 0) return read_nan(start, value);
    if (n_digits > MAX_DIGITS && n_digits - count_leading_zeros(start, mark) > MAX_DIGITS)
        return NULL;
    int exponent = -(int)n_decimals;
    if (*at == 'e' || *at == 'E') at = add_exponent(at + 1, &exponent);
    *value = copysign(to_double(digits, exponent), 0.5 - negative);
    return at;
}

static const char *read_clock(const char *at, char mark, double *seconds) {
    double hours, minutes;
    if (!(at = read_number(at, mark, &hours)) || *at++ != ':') return NULL;
    if (!(at = read_number(at, mark, &minutes)) || *at++ != ':') return NULL;
    if ((at = read_number(at, mark, seconds))) *seconds += 3600 * hours + 60 * minutes;
    return at;
}

static inline const char *skip_spaces(const char *at) {
    while (*at == ' ') at++;
    return at;
}

static inline const char *read_cell(const char *at, uint8_t cell, char mark, double *value) {
    at = skip_spaces(at);
    bool quoted = *at == '"';
    at += quoted;
    at = cell == EAAD_CELL_CLOCK ? read_clock(at, mark, value) : read_number(at, mark, value);
    return !at || (quoted && *at != '"') ? NULL : skip_spaces(at + quoted);
}

static inline const char *skip_cell(const char *at, char separator) {
    while (*at != separator && *at != '\n' && *at) at++;
    return at;
}

ptrdiff_t eaad_parse_table(const char *text, size_t n_bytes, char separator, char decimal_mark,
                           const uint8_t *cells, size_t n_cells, double *values) {
    ptrdiff_t n_rows = 0;
    for (const char *at = text, *end = text + n_bytes; at < end; at++) {
        if (*at == '\n') continue;
        for (size_t i = 0; i < n_cells; i++) {
            if (i > 0 && *at++ != separator) return -1;
            at = cells[i] == EAAD_CELL_SKIPPED ? skip_cell(at, separator)
                                               : read_cell(at, cells[i], decimal_mark, values++);
            if (!at) return -1;
        }
        if (*at != '\n' && at != end) return -1;
        n_rows++;
    }
    return n_rows;
}
