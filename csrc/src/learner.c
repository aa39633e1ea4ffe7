/* The sums that a decoder is solved from: labelled, faded, saved and restored. */
#include "learner.h"

#include "fixed.h"
#include "stream.h"

enum { MAX_SAMPLES = 1 << 30 };

eaad_status eaad_learner_check(const eaad_learner_config *config) {
    if (!is_valid_channel_count(config->n_channels)) return EAAD_E_CHANNELS;
    if (config->n_talkers < 1 || config->n_talkers > EAAD_MAX_TALKERS) return EAAD_E_TALKERS;
    if (config->n_lags < 1 || config->n_lags > EAAD_MAX_LAGS ||
        (uint32_t)config->reference > EAAD_REFERENCE_AVERAGE)
        return EAAD_E_ARG;
    return eaad_isa_available(config->isa) ? EAAD_OK : EAAD_E_ISA;
}

static size_t segment_cross_bytes(const eaad_learner *l) {
    return round_up(l->sums.n_lags * l->n_talkers, PRODUCT_ROWS) * l->sums.width * sizeof(int64_t);
}

eaad_learner eaad_learner_lay_out(arena *a, const eaad_learner_config *config) {
    size_t n_lags = config->n_lags, width = round_up(config->n_channels, PRODUCT_COLUMNS);
    eaad_learner l = {.kernels = eaad_eeg_kernels(config->isa),
                      .n_talkers = config->n_talkers,
                      .sums = {.n_channels = config->n_channels, .n_lags = n_lags, .width = width}};
    l.sums.cross = arena_take(a, n_lags * width * sizeof(int64_t));
    l.sums.covariance = arena_take(a, n_lags * width * width * sizeof(int64_t));
    l.segment_cross = arena_take(a, segment_cross_bytes(&l));
    l.batch = eaad_batch_lay_out(a, l.kernels, l.n_talkers, l.sums, l.segment_cross);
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

void eaad_learner_add(eaad_learner *l, const int16_t *eeg, const int16_t *envelopes,
                      size_t n_samples) {
    l->sums.n_samples += (int64_t)n_samples;
    eaad_batch_add(&l->batch, eeg, envelopes, n_samples);
}

void eaad_learner_gap(eaad_learner *l) { eaad_batch_end(&l->batch); }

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
    eaad_batch_mirror(&l->batch);
    eaad_solver_start(&l->solver, &l->sums, health);
}

void eaad_learner_start_factoring(eaad_learner *l, const uint8_t *health) {
    eaad_batch_mirror(&l->batch);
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
    eaad_batch_mirror(&l->batch);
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
