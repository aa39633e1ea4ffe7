/* The lagged covariance is block-Toeplitz: n_lags products of channels by channels hold all of it.
 * Every lag is formed from one and the same zero-padded run of samples, which is what keeps the
 * matrix positive semidefinite through gaps and forgetting. */
#include "learner.h"

#include "fixed.h"
#include "stream.h"

enum { BATCH = 2 * PRODUCT_STEPS, MAX_SAMPLES = 1 << 30 };
enum { QUAD = 4, N_DERIVED = 1 + QUAD }; /* see `multiply_quads` */

eaad_status eaad_learner_check(const eaad_learner_config *config) {
    if (!is_valid_channel_count(config->n_channels)) return EAAD_E_CHANNELS;
    if (config->n_talkers < 1 || config->n_talkers > EAAD_MAX_TALKERS) return EAAD_E_TALKERS;
    if (config->n_lags < 1 || config->n_lags > EAAD_MAX_LAGS ||
        (uint32_t)config->reference > EAAD_REFERENCE_AVERAGE)
        return EAAD_E_ARG;
    return eaad_isa_available(config->isa) ? EAAD_OK : EAAD_E_ISA;
}

/* Rows a power of two apart would all compete for the same few cache sets. */
static size_t pairs_in_row(const eaad_learner *l) { return l->sums.width + PRODUCT_COLUMNS / 2; }

static size_t segment_cross_bytes(const eaad_learner *l) {
    return round_up(l->sums.n_lags * l->n_talkers, PRODUCT_ROWS) * l->sums.width * sizeof(int64_t);
}

eaad_learner eaad_learner_lay_out(arena *a, const eaad_learner_config *config) {
    size_t n_lags = config->n_lags, width = round_up(config->n_channels, PRODUCT_COLUMNS);
    size_t n_rows = n_lags + BATCH, pair_bytes = 2 * sizeof(int16_t);
    eaad_learner l = {.kernels = eaad_eeg_kernels(config->isa),
                      .n_talkers = config->n_talkers,
                      .sums = {.n_channels = config->n_channels, .n_lags = n_lags, .width = width}};
    l.sums.cross = arena_take(a, n_lags * width * sizeof(int64_t));
    l.sums.covariance = arena_take(a, n_lags * width * width * sizeof(int64_t));
    l.segment_cross = arena_take(a, segment_cross_bytes(&l));
    l.eeg_pairs = arena_take(a, n_rows * pairs_in_row(&l) * pair_bytes);
    size_t n_derived = n_lags > QUAD ? N_DERIVED * n_rows / QUAD : 0;
    l.derived_pairs = arena_take(a, n_derived * width * pair_bytes);
    l.envelope_pairs = arena_take(a, (n_rows * l.n_talkers + PRODUCT_ROWS) * pair_bytes);
    l.solver = eaad_solver_lay_out(a, config);
    return l;
}

size_t eaad_learner_size(const eaad_learner_config *config) {
    if (eaad_learner_check(config) != EAAD_OK) return 0;
    arena a = {.used = sizeof(eaad_learner)};
    eaad_learner_lay_out(&a, config);
    return arena_size(&a);
}

eaad_status eaad_learner_init(eaad_learner **out, void *mem, size_t mem_bytes,
                              const eaad_learner_config *config) {
    arena a;
    eaad_status status = eaad_learner_check(config);
    if (status == EAAD_OK) status = arena_open(&a, mem, mem_bytes, eaad_learner_size(config));
    if (status != EAAD_OK) return status;
    *out = arena_take(&a, sizeof **out);
    **out = eaad_learner_lay_out(&a, config);
    return EAAD_OK;
}

static int16_t *eeg_row(const eaad_learner *l, size_t row) {
    return l->eeg_pairs + 2 * pairs_in_row(l) * row;
}

static int16_t *envelope_row(const eaad_learner *l, size_t row) {
    return l->envelope_pairs + 2 * l->n_talkers * row;
}

static void queue(eaad_learner *l, const int16_t *eeg, const int16_t *envelopes, size_t n) {
    size_t row = l->sums.n_lags + l->n_waiting;
    l->kernels->pair_up(eeg_row(l, row), 2 * pairs_in_row(l), eeg, l->sums.n_channels, n);
    l->kernels->pair_up(envelope_row(l, row), 2 * l->n_talkers, envelopes, l->n_talkers, n);
    l->n_waiting += n;
}

/* This block is symmetric, so its rows stop at the diagonal, and are mirrored before any use. */
static void multiply_lag_zero(eaad_learner *l, pair_table now, size_t n_steps) {
    size_t width = l->sums.width;
    for (size_t first = 0; first < width; first += PRODUCT_COLUMNS) {
        pair_table rows = {now.values + 2 * first, now.stride, PRODUCT_COLUMNS};
        pair_table columns = {now.values, now.stride, first + PRODUCT_COLUMNS};
        l->kernels->add_products(l->sums.covariance + first * width, width, rows, columns, n_steps);
    }
}

static void mirror_lag_zero(const lagged_sums *sums) {
    for (size_t i = PRODUCT_COLUMNS; i < sums->n_channels; i++)
        for (size_t j = 0; j < i - i % PRODUCT_COLUMNS; j++)
            sums->covariance[j * sums->width + i] = sums->covariance[i * sums->width + j];
}

/* Every fourth row of pairs, from `row` on. */
static pair_table quad_rows(const eaad_learner *l, size_t row, size_t n_columns) {
    return (pair_table){eeg_row(l, row), QUAD * 2 * pairs_in_row(l), n_columns};
}

static pair_table derived_rows(const eaad_learner *l, size_t kind, size_t step, size_t n_columns) {
    size_t length = 2 * l->sums.width;
    return (pair_table){l->derived_pairs + (step * N_DERIVED + kind) * length, N_DERIVED * length,
                        n_columns};
}

/* Kind 0 is p + q. The others are what lags 1 to 4 take from b: c - b twice, and a - b twice. Ages
 * count back from q. */
static void derive_rows(eaad_learner *l, size_t first_q, size_t n_steps) {
    static const uint8_t ages[N_DERIVED][2] = {{2, 0}, {1, 3}, {2, 4}, {5, 3}, {6, 4}};
    size_t width = l->sums.width;
    for (size_t kind = 0; kind < N_DERIVED; kind++)
        l->kernels->add_or_subtract(l->derived_pairs + kind * 2 * width, N_DERIVED * 2 * width,
                                    quad_rows(l, first_q - ages[kind][0], width),
                                    eeg_row(l, first_q - ages[kind][1]), kind ? -1 : 1, n_steps);
}

/* Lags 1 to 4 * n_quads, by Karatsuba's three products in place of four. If p and q are rows t and
 * t + 2, and a, b and c are rows t - lag - 2, t - lag and t - lag + 2, then
 *     at this lag:   b p + c q = b (p + q) + (c - b) q
 *     two lags on:   a p + b q = b (p + q) + (a - b) p */
static void multiply_quads(eaad_learner *l, size_t first, size_t n_quads) {
    size_t n = l->sums.n_channels, width = l->sums.width, n_steps = l->n_waiting / QUAD;
    size_t n_earlier = n_quads - 1; /* steps, which the later quads reach back to */
    derive_rows(l, first + 2 - QUAD * n_earlier, n_earlier + n_steps);
    pair_table now[] = {quad_rows(l, first + 2, width), quad_rows(l, first, width),
                        derived_rows(l, 0, n_earlier, width)};
    for (size_t quad = 0; quad < n_quads; quad++) {
        for (size_t kind = 1; kind <= 2; kind++) {
            size_t lag = QUAD * quad + kind;
            pair_table earlier[] = {derived_rows(l, kind, n_earlier - quad, n),
                                    derived_rows(l, kind + 2, n_earlier - quad, n),
                                    quad_rows(l, first - lag, n)};
            int64_t *block = l->sums.covariance + lag * width * width;
            int64_t *blocks[] = {block, block + 2 * width * width};
            l->kernels->add_products_twice(blocks, width, earlier, now, n_steps);
        }
    }
}

/* Samples wait in fours, so every second row of pairs covers them all. */
static void multiply_waiting(eaad_learner *l) {
    size_t n_lags = l->sums.n_lags, width = l->sums.width, n_steps = l->n_waiting / 2;
    size_t first = n_lags + 1;
    pair_table now = {eeg_row(l, first), 4 * pairs_in_row(l), width};
    multiply_lag_zero(l, now, n_steps);
    size_t n_quads = (n_lags - 1) / QUAD;
    if (n_quads) multiply_quads(l, first, n_quads);
    for (size_t lag = 1 + QUAD * n_quads; lag < n_lags; lag++) {
        pair_table earlier = {eeg_row(l, first - lag), 4 * pairs_in_row(l), l->sums.n_channels};
        l->kernels->add_products(l->sums.covariance + lag * width * width, width, earlier, now,
                                 n_steps);
    }
    pair_table heard = {envelope_row(l, first - (n_lags - 1)), 4 * l->n_talkers,
                        n_lags * l->n_talkers};
    l->kernels->add_products(l->segment_cross, width, heard, now, n_steps);
    l->n_waiting = 0;
}

void eaad_learner_add(eaad_learner *l, const int16_t *eeg, const int16_t *envelopes,
                      size_t n_samples) {
    size_t history_bytes = l->sums.n_lags * 2 * sizeof(int16_t);
    l->sums.n_samples += (int64_t)n_samples;
    for (size_t t = 0, n; t < n_samples; t += n) {
        n = n_samples - t < BATCH - l->n_waiting ? n_samples - t : BATCH - l->n_waiting;
        queue(l, eeg + t * l->sums.n_channels, envelopes + t * l->n_talkers, n);
        if (l->n_waiting < BATCH) break;
        multiply_waiting(l);
        memcpy(l->eeg_pairs, eeg_row(l, BATCH), pairs_in_row(l) * history_bytes);
        memcpy(l->envelope_pairs, envelope_row(l, BATCH), l->n_talkers * history_bytes);
    }
}

void eaad_learner_gap(eaad_learner *l) {
    static const int16_t zeros[EAAD_MAX_CHANNELS] = {0};
    size_t history_bytes = l->sums.n_lags * 2 * sizeof(int16_t);
    while (l->n_waiting % QUAD) queue(l, zeros, zeros, 1);
    if (l->n_waiting) multiply_waiting(l);
    memset(l->eeg_pairs, 0, pairs_in_row(l) * history_bytes);
    memset(l->envelope_pairs, 0, l->n_talkers * history_bytes);
}

void eaad_learner_label(eaad_learner *l, int talker) {
    size_t n_lags = l->sums.n_lags, width = l->sums.width;
    eaad_learner_gap(l);
    for (size_t k = 0; k < l->n_talkers; k++) {
        if (talker != EAAD_ALL_TALKERS && (size_t)talker != k) continue;
        int32_t share_q30 = talker == EAAD_ALL_TALKERS ? ONE_Q30 / (int32_t)l->n_talkers : ONE_Q30;
        for (size_t lag = 0; lag < n_lags; lag++) {
            const int64_t *row = l->segment_cross + ((n_lags - 1 - lag) * l->n_talkers + k) * width;
            for (size_t i = 0; i < width; i++)
                l->sums.cross[lag * width + i] += scale_q30(row[i], share_q30);
        }
    }
    memset(l->segment_cross, 0, segment_cross_bytes(l));
}

void eaad_learner_forget(eaad_learner *l, int32_t keep_q30) {
    size_t n_cross = l->sums.n_lags * l->sums.width;
    keep_q30 = (int32_t)clamp64(keep_q30, 0, ONE_Q30);
    l->sums.n_samples = scale_q30(l->sums.n_samples, keep_q30);
    l->kernels->decay(l->sums.cross, n_cross, keep_q30);
    l->kernels->decay(l->sums.covariance, n_cross * l->sums.width, keep_q30);
}

void eaad_learner_start_solving(eaad_learner *l, const uint8_t *health) {
    mirror_lag_zero(&l->sums);
    eaad_solver_start(&l->solver, &l->sums, health);
}

void eaad_learner_start_factoring(eaad_learner *l, const uint8_t *health) {
    mirror_lag_zero(&l->sums);
    eaad_solver_start_factoring(&l->solver, &l->sums, health);
}

eaad_status eaad_learner_solve(eaad_learner *l, int16_t *weights) {
    eaad_learner_start_solving(l, NULL);
    solver_state reached = eaad_solver_continue(&l->solver, SIZE_MAX, weights);
    return reached == SOLVER_DONE ? EAAD_OK : EAAD_E_SINGULAR;
}

eaad_status eaad_learner_solve_each(eaad_learner *l, const int64_t *crosses, size_t n,
                                    int16_t *weights) {
    size_t length = l->sums.n_lags * l->sums.n_channels;
    if (!eaad_sums_possible(crosses, n * length)) return EAAD_E_ARG;
    eaad_learner_start_factoring(l, NULL);
    bool solved = l->solver.state != SOLVER_FAILED;
    for (size_t i = 0; i < n && solved; i++) {
        eaad_solver_aim(&l->solver, crosses + i * length, l->sums.n_channels);
        solved = eaad_solver_continue(&l->solver, SIZE_MAX, weights + i * length) == SOLVER_DONE;
    }
    return solved ? EAAD_OK : EAAD_E_SINGULAR;
}

size_t eaad_statistics_length(size_t n_lags, size_t n_channels) {
    return 1 + n_lags * n_channels * (1 + n_channels);
}

/* Where the statistics' row `index`, counted after their sample count, is kept. */
static int64_t *padded_row(const lagged_sums *sums, size_t index) {
    if (index < sums->n_lags) return sums->cross + index * sums->width;
    size_t lag = (index - sums->n_lags) / sums->n_channels;
    size_t channel = (index - sums->n_lags) % sums->n_channels;
    return sums->covariance + (lag * sums->width + channel) * sums->width;
}

void eaad_learner_statistics(const eaad_learner *l, int64_t *statistics) {
    size_t n = l->sums.n_channels;
    mirror_lag_zero(&l->sums);
    statistics[0] = l->sums.n_samples;
    for (size_t row = 0; row < l->sums.n_lags * (1 + n); row++)
        memcpy(statistics + 1 + row * n, padded_row(&l->sums, row), n * sizeof *statistics);
}

bool eaad_sums_possible(const int64_t *sums, size_t n) {
    int64_t limit = (int64_t)MAX_SAMPLES * EAAD_MAX_CONDITIONED * EAAD_MAX_CONDITIONED;
    bool possible = true;
    for (size_t i = 0; i < n; i++) possible &= sums[i] >= -limit && sums[i] <= limit;
    return possible;
}

bool eaad_statistics_possible(const int64_t *statistics, size_t n_lags, size_t n_channels) {
    return statistics[0] >= 0 && statistics[0] <= MAX_SAMPLES &&
           eaad_sums_possible(statistics, eaad_statistics_length(n_lags, n_channels));
}

eaad_status eaad_learner_restore(eaad_learner *l, const int64_t *statistics) {
    size_t n = l->sums.n_channels;
    if (!eaad_statistics_possible(statistics, l->sums.n_lags, n)) return EAAD_E_DAMAGED;
    eaad_learner_label(l, EAAD_ALL_TALKERS); /* to be rid of an open segment */
    l->sums.n_samples = statistics[0];
    for (size_t row = 0; row < l->sums.n_lags * (1 + n); row++)
        memcpy(padded_row(&l->sums, row), statistics + 1 + row * n, n * sizeof *statistics);
    return EAAD_OK;
}
