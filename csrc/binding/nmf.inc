/* The including file has defined `lanes`, the attributes TARGET and the name UPDATE. */
#include <string.h>

#include "nmf.h"

enum {
    FRAMES = EAAD_NMF_FRAMES,
    BINS = EAAD_NMF_BINS,
    LANES = sizeof(lanes) / sizeof(float),
    ROWS = 4,
    COLUMNS = EAAD_NMF_COMPONENTS,
    VECTORS = COLUMNS / LANES
};

typedef struct {
    const float *first;
    size_t row_step, column_step;
} matrix;

TARGET static inline lanes load(const float *values) {
    lanes loaded;
    memcpy(&loaded, values, sizeof loaded);
    return loaded;
}

TARGET static inline void store(float *values, lanes stored) {
    memcpy(values, &stored, sizeof stored);
}

/* Adds ROWS rows of `a` times COLUMNS columns of `b` to sums that stay in registers. */
TARGET static inline void multiply(lanes sums[ROWS][VECTORS], matrix a, const float *b,
                                   size_t b_width, size_t depth) {
    for (size_t k = 0; k < depth; k++, a.first += a.column_step, b += b_width)
        for (size_t i = 0; i < ROWS; i++)
            for (size_t v = 0; v < VECTORS; v++)
                sums[i][v] += a.first[i * a.row_step] * load(b + v * LANES);
}

/* out[n_rows][width] += a[n_rows][depth] b[depth][width] */
TARGET static inline void add_product(float *out, matrix a, const float *b, size_t n_rows,
                                      size_t depth, size_t width) {
    for (size_t row = 0; row < n_rows; row += ROWS, a.first += ROWS * a.row_step) {
        for (size_t column = 0; column < width; column += COLUMNS) {
            float *corner = out + row * width + column;
            lanes sums[ROWS][VECTORS];
            for (size_t i = 0; i < ROWS; i++)
                for (size_t v = 0; v < VECTORS; v++) sums[i][v] = (lanes){0};
            multiply(sums, a, b + column, width, depth);
            for (size_t i = 0; i < ROWS; i++) {
                for (size_t v = 0; v < VECTORS; v++) {
                    float *at = corner + i * width + v * LANES;
                    store(at, load(at) + sums[i][v]);
                }
            }
        }
    }
}

/* One tile of V / H W. */
TARGET static inline void divide(float *ratio, const float *tile, const float *h, size_t n_rows,
                                 const eaad_nmf_dictionary *w, size_t first_bin) {
    size_t n = w->n_components;
    for (size_t row = 0; row < n_rows; row += ROWS) {
        for (size_t column = 0; column < BINS; column += COLUMNS) {
            lanes sums[ROWS][VECTORS];
            for (size_t i = 0; i < ROWS; i++)
                for (size_t v = 0; v < VECTORS; v++) sums[i][v] = (lanes){0} + w->floor;
            multiply(sums, (matrix){h + row * n, n, 1}, w->panels + first_bin * n + column, BINS,
                     n);
            for (size_t i = 0; i < ROWS; i++) {
                for (size_t v = 0; v < VECTORS; v++) {
                    size_t at = (row + i) * BINS + column + v * LANES;
                    store(ratio + at, load(tile + at) / sums[i][v]);
                }
            }
        }
    }
}

TARGET static inline float at_least(float x, float floor) { return x > floor ? x : floor; }

TARGET static inline void update_frame(float *restrict h, const float *gains, const float *contrast,
                                       const eaad_nmf_dictionary *w) {
    const float *costs = w->costs, floor = w->floor;
    for (size_t k = 0, n = w->n_components; k < n; k++) {
        float push = contrast[k], reward = at_least(push, 0);
        h[k] = at_least(h[k] * (gains[k] + reward) / (costs[k] + (reward - push)), floor);
    }
}

TARGET void UPDATE(const eaad_nmf_dictionary *w, size_t n_frames, const float *tiles,
                   const float *contrast, float *h, float *gradient, float *gains) {
    _Alignas(64) float ratio[FRAMES * BINS];
    size_t n = w->n_components;
    memset(gradient, 0, n * w->n_bins * sizeof *gradient);
    for (size_t first = 0; first < n_frames; first += FRAMES) {
        const float *v = tiles + first * w->n_bins;
        float *block = h + first * n;
        size_t n_left = (n_frames - first + ROWS - 1) / ROWS * ROWS;
        size_t n_rows = n_left < FRAMES ? n_left : FRAMES;
        memset(gains, 0, FRAMES * n * sizeof *gains);
        for (size_t bin = 0; bin < w->n_bins; bin += BINS) {
            divide(ratio, v + bin * FRAMES, block, n_rows, w, bin);
            add_product(gains, (matrix){ratio, BINS, 1}, w->transposed + bin * n, n_rows, BINS, n);
        }
        for (size_t t = 0; t < n_rows; t++)
            update_frame(block + t * n, gains + t * n, contrast + (first + t) * n, w);
        for (size_t bin = 0; bin < w->n_bins; bin += BINS) {
            divide(ratio, v + bin * FRAMES, block, n_rows, w, bin);
            add_product(gradient + bin * n, (matrix){block, 1, n}, ratio, n, n_rows, BINS);
        }
    }
}
