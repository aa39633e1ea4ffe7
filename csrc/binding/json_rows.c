#include "json_rows.h"

#include <string.h>

#include "decimal.h"

static inline const char *skip_blanks(const char *at) {
    while (*at <= ' ' && (*at == ' ' || *at == '\t' || *at == '\r')) at++;
    return at;
}

static inline const char *expect(const char *at, char mark) {
    if (*at != mark && *(at = skip_blanks(at)) != mark) return NULL;
    return skip_blanks(at + 1);
}

static inline const char *read_value(const char *at, double *value) {
    bool negative = *at == '-';
    const char *after = read_unsigned(at + negative, '.', true, value);
    if (after) {
        *value = copysign(*value, 0.5 - negative);
        return after;
    }
    *value = NAN;
    return !strncmp(at, "null", 4) ? at + 4 : !strncmp(at, "NaN", 3) ? at + 3 : NULL;
}

size_t eaad_parse_json_rows(const char *line, size_t *place, size_t width, double *values) {
    const char *at = line + *place;
    size_t n_rows = 0;
    do {
        if (!(at = expect(at, n_rows++ ? ',' : '['))) return 0;
        for (size_t i = 0; i < width; i++)
            if (!(at = expect(at, i ? ',' : '[')) || !(at = read_value(at, values++))) return 0;
        if (!(at = expect(at, ']'))) return 0;
    } while (*at != ']');
    *place = (size_t)(at + 1 - line);
    return n_rows;
}
