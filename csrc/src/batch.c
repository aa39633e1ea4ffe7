/* The lagged covariance is block-Toeplitz: n_lags products of channels by channels hold all of it.
 * Every lag is formed from one and the same zero-padded run of samples, which is what keeps the
 * matrix positive semidefinite through gaps and forgetting. */
#include "batch.h"

enum { BATCH = 2 * PRODUCT_STEPS };
enum { QUAD = 4, N_DERIVED = 1 + QUAD }; /* see `multiply_quads` */

/* Rows a power of two apart would all compete for the same few cache sets. */
static size_t pairs_in_row(const batch *b) { return b->width + PRODUCT_COLUMNS / 2; }

batch eaad_batch_lay_out(arena *a, const eeg_kernels *kernels, size_t n_talkers, lagged_sums sums,
                         int64_t *cross) {
    batch b = {.kernels = kernels,
               .n_channels = sums.n_channels,
               .n_talkers = n_talkers,
               .n_lags = sums.n_lags,
               .width = sums.width,
               .covariance = sums.covariance,
               .cross = cross};
    size_t n_rows = b.n_lags + BATCH, pair_bytes = 2 * sizeof(int16_t);
    size_t n_derived = b.n_lags > QUAD ? N_DERIVED * n_rows / QUAD : 0;
    b.eeg_pairs = arena_take(a, n_rows * pairs_in_row(&b) * pair_bytes);
    b.envelope_pairs = arena_take(a, (n_rows * n_talkers + PRODUCT_ROWS) * pair_bytes);
    b.derived_pairs = arena_take(a, n_derived * b.width * pair_bytes);
    return b;
}

static int16_t *eeg_row(const batch *b, size_t row) {
    return b->eeg_pairs + 2 * pairs_in_row(b) * row;
}

static int16_t *envelope_row(const batch *b, size_t row) {
    return b->envelope_pairs + 2 * b->n_talkers * row;
}

static void queue(batch *b, const int16_t *eeg, const int16_t *envelopes, size_t n) {
    size_t row = b->n_lags + b->n_waiting;
    b->kernels->pair_up(eeg_row(b, row), 2 * pairs_in_row(b), eeg, b->n_channels, n);
    if (b->n_talkers)
        b->kernels->pair_up(envelope_row(b, row), 2 * b->n_talkers, envelopes, b->n_talkers, n);
    b->n_waiting += n;
}

/* This block is symmetric, so its rows stop at the diagonal, and are mirrored before any use. */
static void multiply_lag_zero(batch *b, pair_table now, size_t n_steps) {
    size_t width = b->width;
    for (size_t first = 0; first < width; first += PRODUCT_COLUMNS) {
        pair_table rows = {now.values + 2 * first, now.stride, PRODUCT_COLUMNS};
        pair_table columns = {now.values, now.stride, first + PRODUCT_COLUMNS};
        b->kernels->add_products(b->covariance + first * width, width, rows, columns, n_steps);
    }
}

/* Every fourth row of pairs, from `row` on. */
static pair_table quad_rows(const batch *b, size_t row, size_t n_columns) {
    return (pair_table){eeg_row(b, row), QUAD * 2 * pairs_in_row(b), n_columns};
}

static pair_table derived_rows(const batch *b, size_t kind, size_t step, size_t n_columns) {
    size_t length = 2 * b->width;
    return (pair_table){b->derived_pairs + (step * N_DERIVED + kind) * length, N_DERIVED * length,
                        n_columns};
}

/* Kind 0 is p + q. The others are what lags 1 to 4 take from y: z - y twice, and x - y twice. Ages
 * count back from q. */
static void derive_rows(batch *b, size_t first_q, size_t n_steps) {
    static const uint8_t ages[N_DERIVED][2] = {{2, 0}, {1, 3}, {2, 4}, {5, 3}, {6, 4}};
    size_t width = b->width;
    for (size_t kind = 0; kind < N_DERIVED; kind++)
        b->kernels->add_or_subtract(b->derived_pairs + kind * 2 * width, N_DERIVED * 2 * width,
                                    quad_rows(b, first_q - ages[kind][0], width),
                                    eeg_row(b, first_q - ages[kind][1]), kind ? -1 : 1, n_steps);
}

/* Lags 1 to 4 * n_quads, by Karatsuba's three products in place of four. If p and q are rows t and
 * t + 2, and x, y and z are rows t - lag - 2, t - lag and t - lag + 2, then
 *     at this lag:   y p + z q = y (p + q) + (z - y) q
 *     two lags on:   x p + y q = y (p + q) + (x - y) p */
static void multiply_quads(batch *b, size_t first, size_t n_quads) {
    size_t n = b->n_channels, width = b->width, n_steps = b->n_waiting / QUAD;
    size_t n_earlier = n_quads - 1; /* steps, which the later quads reach back to */
    derive_rows(b, first + 2 - QUAD * n_earlier, n_earlier + n_steps);
    pair_table now[] = {quad_rows(b, first + 2, width), quad_rows(b, first, width),
                        derived_rows(b, 0, n_earlier, width)};
    for (size_t quad = 0; quad < n_quads; quad++) {
        for (size_t kind = 1; kind <= 2; kind++) {
            size_t lag = QUAD * quad + kind;
            pair_table earlier[] = {derived_rows(b, kind, n_earlier - quad, n),
                                    derived_rows(b, kind + 2, n_earlier - quad, n),
                                    quad_rows(b, first - lag, n)};
            int64_t *block = b->covariance + lag * width * width;
            int64_t *blocks[] = {block, block + 2 * width * width};
            b->kernels->add_products_twice(blocks, width, earlier, now, n_steps);
        }
    }
}

/* Samples wait in fours, so every second row of pairs covers them all. */
static void multiply_waiting(batch *b) {
    size_t n_lags = b->n_lags, width = b->width, n_steps = b->n_waiting / 2;
    size_t first = n_lags + 1;
    pair_table now = {eeg_row(b, first), 4 * pairs_in_row(b), width};
    multiply_lag_zero(b, now, n_steps);
    size_t n_quads = (n_lags - 1) / QUAD;
    if (n_quads) multiply_quads(b, first, n_quads);
    for (size_t lag = 1 + QUAD * n_quads; lag < n_lags; lag++) {
        pair_table earlier = {eeg_row(b, first - lag), 4 * pairs_in_row(b), b->n_channels};
        b->kernels->add_products(b->covariance + lag * width * width, width, earlier, now, n_steps);
    }
    pair_table heard = {envelope_row(b, first - (n_lags - 1)), 4 * b->n_talkers,
                        n_lags * b->n_talkers};
    b->kernels->add_products(b->cross, width, heard, now, n_steps);
    b->n_waiting = 0;
}

void eaad_batch_add(batch *b, const int16_t *eeg, const int16_t *envelopes, size_t n_samples) {
    size_t history_bytes = b->n_lags * 2 * sizeof(int16_t);
    for (size_t t = 0, n; t < n_samples; t += n) {
        n = n_samples - t < BATCH - b->n_waiting ? n_samples - t : BATCH - b->n_waiting;
        queue(b, eeg + t * b->n_channels, envelopes + t * b->n_talkers, n);
        if (b->n_waiting < BATCH) break;
        multiply_waiting(b);
        memcpy(b->eeg_pairs, eeg_row(b, BATCH), pairs_in_row(b) * history_bytes);
        memcpy(b->envelope_pairs, envelope_row(b, BATCH), b->n_talkers * history_bytes);
    }
}

void eaad_batch_end(batch *b) {
    static const int16_t zeros[EAAD_MAX_CHANNELS] = {0};
    size_t history_bytes = b->n_lags * 2 * sizeof(int16_t);
    while (b->n_waiting % QUAD) queue(b, zeros, zeros, 1);
    if (b->n_waiting) multiply_waiting(b);
    memset(b->eeg_pairs, 0, pairs_in_row(b) * history_bytes);
    memset(b->envelope_pairs, 0, b->n_talkers * history_bytes);
}

void eaad_batch_mirror(const batch *b) {
    for (size_t i = PRODUCT_COLUMNS; i < b->n_channels; i++)
        for (size_t j = 0; j < i - i % PRODUCT_COLUMNS; j++)
            b->covariance[j * b->width + i] = b->covariance[i * b->width + j];
}
