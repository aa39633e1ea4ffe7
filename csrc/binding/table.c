#include "table.h"

#include "decimal.h"
#include "unroll.h"

enum { VECTOR_BYTES = 16 };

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
    *seconds = 0;
    for (int part = 0; part < 3; part++) {
        double count;
        if ((part > 0 && *at++ != ':') || !(at = read_number(at, mark, &count))) return NULL;
        *seconds = 60 * *seconds + count;
    }
    return at;
}

static inline const char *skip_spaces(const char *at) {
    while (*at == ' ') at++;
    return at;
}

static inline const char *read_cell(const char *at, uint8_t cell, char mark, double *value) {
    bool quoted = false;
    if (*at <= '"') { /* a branch, so that the next cell's start need not wait for it */
        at = skip_spaces(at);
        at += quoted = *at == '"';
    }
    at = cell == EAAD_CELL_CLOCK ? read_clock(at, mark, value) : read_number(at, mark, value);
    return !at || (quoted && *at != '"') ? NULL : skip_spaces(at + quoted);
}

static inline const char *skip_cells(const char *at, const char *end, size_t n_cells,
                                     char separator) {
    for (; end - at >= VECTOR_BYTES; at += VECTOR_BYTES) {
        uint8_t n_separators = 0, any_end = 0;
        UNROLL(1) /* or GCC unrolls it before it can vectorise it */
        for (int i = 0; i < VECTOR_BYTES; i++) {
            n_separators = (uint8_t)(n_separators + (at[i] == separator));
            any_end |= (at[i] == '\n') | !at[i];
        }
        if (n_separators >= n_cells || any_end) break;
        n_cells -= n_separators;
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
