/* Ends each isa_*.c file, which has defined `lanes`, the tile's size and the name KERNELS. */
#include <string.h>

#include "kernels.h"

enum {
    LANES = sizeof(lanes) / sizeof(float),
    TILE_COLUMNS = TILE_VECTORS * LANES,
    MAX_OCTAVES = 26
};

/* One tile's sums stay in registers over all the rows. */
static inline void multiply_tile(float *out, const float *a, const float *b, size_t n) {
    size_t width = matrix_width(n);
    lanes tile[TILE_ROWS][TILE_VECTORS], row[TILE_VECTORS];
    for (size_t i = 0; i < TILE_ROWS; i++)
        for (size_t v = 0; v < TILE_VECTORS; v++) tile[i][v] = (lanes){0};
    for (size_t k = 0; k < n; k++, a += width, b += width) {
        for (size_t v = 0; v < TILE_VECTORS; v++) memcpy(&row[v], b + v * LANES, sizeof(lanes));
        for (size_t i = 0; i < TILE_ROWS; i++)
            for (size_t v = 0; v < TILE_VECTORS; v++) tile[i][v] += a[i] * row[v];
    }
    for (size_t i = 0; i < TILE_ROWS; i++)
        for (size_t v = 0; v < TILE_VECTORS; v++)
            memcpy(out + i * width + v * LANES, &tile[i][v], sizeof(lanes));
}

static void multiply(float *out, const float *a, const float *b, size_t n) {
    size_t width = matrix_width(n);
    for (size_t j = 0; j < n; j += TILE_COLUMNS)
        for (size_t i = 0; i < n; i += TILE_ROWS)
            multiply_tile(out + i * width + j, a + i, b + j, n);
}

static float trace(const float *x, size_t n) {
    float sum = 0;
    for (size_t i = 0; i < n; i++) sum += x[i * (matrix_width(n) + 1)];
    return sum;
}

/* Copies the upper triangle to the lower. */
static void mirror(float *x, size_t n) {
    size_t width = matrix_width(n);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++) x[i * width + j] = x[j * width + i];
}

/* Of a symmetric x, so the tiles below the diagonal need no sums. */
static void square_of(float *out, const float *x, size_t n) {
    size_t width = matrix_width(n);
    for (size_t j = 0; j < n; j += TILE_COLUMNS)
        for (size_t i = 0; i < n && i < j + TILE_COLUMNS; i += TILE_ROWS)
            multiply_tile(out + i * width + j, x + i, x + j, n);
    mirror(out, n);
}

/* Scales x and its square so that its Frobenius norm, which bounds every eigenvalue, is above 1/8
 * and up to 1/4. Returns by how many octaves x came down. */
static int normalise(float *x, float *square, size_t n) {
    float power = trace(square, n), scale = 1;
    int octaves = 0;
    for (; power * scale * scale > 0x1p-4f; octaves++) scale /= 2;
    for (; power * scale * scale <= 0x1p-6f; octaves--) scale *= 2;
    for (size_t i = 0; i < n * matrix_width(n); i++) {
        x[i] *= scale;
        square[i] *= scale * scale;
    }
    return octaves;
}

/* The step x <- 1 - (1 - x)^2 doubles a small x and settles at 1, so the sum of 1 - x over all the
 * steps counts the octaves from x up to 1:
 *
 *     log2 x = OFFSET + LINEAR x + QUADRATIC x^2 - sum (1 - x_k),   to 2e-4 for 0 < x <= 1/4.
 *
 * It holds for every eigenvalue at once, and so takes one matrix product an octave and no
 * eigenvectors. The constants follow from the sum's expansion at 0. */
static void logarithm(float *out, float *x, float *square, size_t n) {
    const float OFFSET = -0.332746f; /* 1/2 - Euler's constant / ln 2 */
    const float LINEAR = 0.278652f, QUADRATIC = 0.032772f, SETTLED = 1e-2f;
    size_t width = matrix_width(n), length = n * width;
    mirror(x, n); /* each step would double a skew */
    square_of(square, x, n);
    int octaves = normalise(x, square, n), n_steps = 0;
    for (size_t i = 0; i < length; i++) out[i] = (1 + LINEAR) * x[i] + QUADRATIC * square[i];
    for (;;) {
        for (size_t i = 0; i < length; i++) {
            x[i] = 2 * x[i] - square[i];
            out[i] += x[i];
        }
        if (++n_steps == MAX_OCTAVES || (float)n - trace(x, n) < SETTLED) break;
        square_of(square, x, n);
    }
    for (size_t i = 0; i < n; i++) out[i * (width + 1)] += OFFSET + (float)(octaves - n_steps - 1);
}

const matrix_kernels KERNELS = {.multiply = multiply, .logarithm = logarithm};
