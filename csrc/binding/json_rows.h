/* The samples in a request to `edgeaad serve`, many times as fast as Python's json. Part of the
 * extension, not the core. Whatever else the JSON holds is left to Python. */
#ifndef EAAD_JSON_ROWS_H
#define EAAD_JSON_ROWS_H

#include <stddef.h>

/* cdef begin */
/* Reads an array of arrays, each of `width` numbers, from `line[*place]`, and moves `place` past
 * it. A NUL ends the line. Both null and NaN give NaN. `values` needs room for one in every two
 * bytes. Returns the number of rows, or 0. */
size_t eaad_parse_json_rows(const char *line, size_t *place, size_t width, double *values);
/* cdef end */

#endif
