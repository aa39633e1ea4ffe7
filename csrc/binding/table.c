#include "table.h"

#include "decimal.h"

static const char *read_nan(const char *at, double *value) {
    for (const char *letter = "nan"; *letter; letter++)
        if ((*at++ | 0x20) != *letter) return NULL;
    *value = NAN;
    return at;
}

static inline const char *read_number(const char *at, char mark, double *value) {
    bool negative;
    const char *start = read_sign(at, &negative);
    if (!(at = read_unsigned(start, mark, false, value))) return read_nan(start, value);
    *value = copysign(*value, 0.5 - negative);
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

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* Eight characters, the first lowest. Compilers make one load of this. */
static inline uint64_t word_at(const char *at) {
    const uint8_t *b = (const uint8_t *)at;
    return (uint64_t)b[0] | (uint64_t)b[1] << 8 | (uint64_t)b[2] << 16 | (uint64_t)b[3] << 24 |
           (uint64_t)b[4] << 32 | (uint64_t)b[5] << 40 | (uint64_t)b[6] << 48 |
           (uint64_t)b[7] << 56;
}

/* How many of a word's bytes have their top bit set. */
static inline size_t count_flagged(uint64_t word) {
    return (size_t)((word >> 7 & EACH_BYTE(1)) * EACH_BYTE(1) >> 56);
}

/* Sets the top bit of each byte that is `c`. */
static inline uint64_t flag(uint64_t word, char c) {
    word ^= EACH_BYTE((uint8_t)c);
    return ~(((word & EACH_BYTE(0x7f)) + EACH_BYTE(0x7f)) | word) & EACH_BYTE(0x80);
}

/* A word at a time, as far as the last cell. */
static inline const char *skip_cells(const char *at, const char *end, size_t n_cells,
                                     char separator) {
    for (; end - at >= 8; at += 8) {
        uint64_t word = word_at(at);
        size_t n_ended = count_flagged(flag(word, separator));
        if (n_ended >= n_cells || flag(word, '\n') | flag(word, 0)) break;
        n_cells -= n_ended;
    }
    for (; *at != '\n' && *at; at++)
        if (*at == separator && --n_cells == 0) return at;
    return n_cells == 1 ? at : NULL;
}

ptrdiff_t eaad_parse_table(const char *text, size_t n_bytes, char separator, char decimal_mark,
                           const uint8_t *cells, size_t n_cells, double *values) {
    ptrdiff_t n_rows = 0;
    for (const char *at = text, *end = text + n_bytes; at < end; at++) {
        if (*at == '\n') continue;
        for (size_t i = 0; i < n_cells;) {
            if (i > 0 && *at++ != separator) return -1;
            size_t first = i;
            while (i < n_cells && cells[i] == EAAD_CELL_SKIPPED) i++;
            at = i > first ? skip_cells(at, end, i - first, separator)
                           : read_cell(at, cells[i++], decimal_mark, values++);
            if (!at) return -1;
        }
        if (*at != '\n' && at != end) return -1;
        n_rows++;
    }
    return n_rows;
}
