/* The ordinary rows of a text table, several times as fast as numpy.loadtxt. Part of the extension,
 * not the core. Whatever is out of the ordinary is left to Python, which can name the cause. */
#ifndef EAAD_TABLE_H
#define EAAD_TABLE_H

#include <stddef.h>
#include <stdint.h>

/* cdef begin */
typedef enum { EAAD_CELL_SKIPPED = 0, EAAD_CELL_NUMBER, EAAD_CELL_CLOCK } eaad_cell;

/* Each line of `text`, which a NUL follows, must be empty or hold the eaad_cell `cells[n_cells]`.
 * Writes those not skipped to `values`, a clock's H:M:S as seconds, which needs room for every
 * line. Returns the number of rows, or -1. The locale plays no part. */
ptrdiff_t eaad_parse_table(const char *text, size_t n_bytes, char separator, char decimal_mark,
                           const uint8_t *cells, size_t n_cells, double *values);
/* cdef end */

#endif
