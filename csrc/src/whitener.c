/* Canonical correlation between the sound's recent past and what is new in the EEG: the residual of
 * its vector autoregression.
 *
 * That regression is never solved as such. With the lags oldest first, the last block of a forward
 * substitution through the EEG's Cholesky factor is the whitened residual, and a back substitution
 * from that block alone gives the filter that extracts it. */
#include "whitener.h"

#include "decoder.h"

enum {
    SNAPSHOT_BITS = 24,
    MAX_RECENT = 2 * PRODUCT_STEPS,
    SOUND_SUMS = SOUND_TAPS * N_SOUND_FEATURES,
    USUAL_LATENCY = 4, /* in samples: 125 ms at 32 Hz */
    LATENCY_SPREAD = 5,
    PRIOR_SAMPLES = 4800,
    SOUND_RIDGE_SHARE = 10 /* speech is far more alike from lag to lag than any response to it */
};

static size_t cross_length(size_t n_lags, size_t n_channels) {
    return (SOUND_LAGS + n_lags - 1) * N_SOUND_FEATURES * n_channels;
}

static size_t sums_length(const eaad_whitener *w) {
    return cross_length(w->n_lags, w->n_channels) + SOUND_SUMS;
}

size_t eaad_whitener_statistics_length(size_t n_lags, size_t n_channels) {
    return eaad_statistics_length(n_lags, n_channels) + cross_length(n_lags, n_channels) +
           SOUND_SUMS;
}

bool eaad_whitener_statistics_possible(const int64_t *statistics, size_t n_lags, size_t n) {
    return eaad_statistics_possible(statistics, n_lags, n) &&
           eaad_sums_possible(statistics, eaad_whitener_statistics_length(n_lags, n));
}

eaad_whitener eaad_whitener_lay_out(arena *a, const eaad_learner_config *config) {
    size_t n = config->n_channels, n_lags = config->n_lags;
    eaad_learner_config eeg = *config;
    eaad_learner_config sound = {.n_channels = SOUND_TAPS, .n_lags = 1, .isa = config->isa};
    eeg.n_talkers = 0;
    eeg.reference = EAAD_REFERENCE_RECORDED;
    eaad_whitener w = {.n_channels = n,
                       .n_talkers = config->n_talkers,
                       .n_lags = n_lags,
                       .n_cross_lags = SOUND_LAGS + n_lags - 1,
                       .phase = NOT_SOLVING};
    w.learner = eaad_learner_lay_out(a, &eeg);
    w.eeg = arena_take(a, n_lags * n * sizeof *w.eeg);
    w.sound = arena_take(a, w.n_cross_lags * N_SOUND_FEATURES * sizeof *w.sound);
    w.sums = arena_take(a, sums_length(&w) * sizeof *w.sums);
    w.sound_matrix = arena_take(a, SOUND_TAPS * SOUND_TAPS * sizeof *w.sound_matrix);
    w.recent_sums = arena_take(a, sums_length(&w) * sizeof *w.recent_sums);
    w.sound_solver = eaad_solver_lay_out(a, &sound);
    w.cross = arena_take(a, cross_length(n_lags, n) * sizeof *w.cross);
    w.coupling = arena_take(a, SOUND_TAPS * n * sizeof *w.coupling);
    w.eigen = eaad_eigen_lay_out(a, w.learner.kernels, SOUND_TAPS);
    w.eeg_filters = arena_take(a, N_PAIRS * n_lags * n * sizeof *w.eeg_filters);
    w.sound_filters = arena_take(a, N_PAIRS * SOUND_TAPS * sizeof *w.sound_filters);
    return w;
}

size_t eaad_whitener_size(const eaad_whitener_config *config) {
    if (eaad_learner_check(config) != EAAD_OK) return 0;
    arena a = {.used = sizeof(eaad_whitener)};
    eaad_whitener_lay_out(&a, config);
    return arena_size(&a);
}

eaad_status eaad_whitener_init(eaad_whitener **out, void *mem, size_t mem_bytes,
                               const eaad_whitener_config *config) {
    arena a;
    eaad_status status = eaad_learner_check(config);
    if (status == EAAD_OK) status = arena_open(&a, mem, mem_bytes, eaad_whitener_size(config));
    if (status != EAAD_OK) return status;
    *out = arena_take(&a, sizeof **out);
    **out = eaad_whitener_lay_out(&a, config);
    return EAAD_OK;
}

static void add_recent(const eaad_whitener *w, int64_t *sums) {
    for (size_t i = 0, n = sums_length(w); i < n; i++) sums[i] += w->recent_sums[i];
}

static void settle(eaad_whitener *w) {
    add_recent(w, w->sums);
    memset(w->recent_sums, 0, sums_length(w) * sizeof *w->recent_sums);
    w->n_recent = 0;
}

void eaad_whitener_learn(eaad_whitener *w, const int16_t *row, const belief *label) {
    int16_t each[N_SOUND_FEATURES][EAAD_MAX_TALKERS], attended[N_SOUND_FEATURES];
    for (size_t k = 0; k < w->n_talkers; k++) {
        onsets_step(&w->onsets[k], row[w->n_channels + k], attended);
        for (size_t f = 0; f < N_SOUND_FEATURES; f++) each[f][k] = attended[f];
    }
    for (size_t f = 0; f < N_SOUND_FEATURES; f++)
        attended[f] = eaad_belief_mix(label, each[f], w->n_talkers);
    slide(w->eeg, w->n_lags, row, w->n_channels);
    slide(w->sound, w->n_cross_lags, attended, N_SOUND_FEATURES);

    size_t n_sound = w->n_cross_lags * N_SOUND_FEATURES;
    learner_add_eeg(&w->learner, row);
    w->learner.kernels->add_outer(w->recent_sums, w->sound, n_sound, w->eeg, w->n_channels);
    w->learner.kernels->add_outer(w->recent_sums + n_sound * w->n_channels,
                                  w->sound + n_sound - SOUND_TAPS, SOUND_TAPS, attended,
                                  N_SOUND_FEATURES);
    if (++w->n_recent == MAX_RECENT) settle(w);
}

void eaad_whitener_gap(eaad_whitener *w) {
    eaad_learner_gap(&w->learner);
    memset(w->onsets, 0, sizeof w->onsets);
    memset(w->eeg, 0, w->n_lags * w->n_channels * sizeof *w->eeg);
    memset(w->sound, 0, w->n_cross_lags * N_SOUND_FEATURES * sizeof *w->sound);
}

void eaad_whitener_add(eaad_whitener *w, const int16_t *rows, size_t n_samples, size_t talker) {
    belief label = {{0}};
    if (talker >= w->n_talkers) return;
    label.p_q30[talker] = ONE_Q30;
    for (size_t t = 0; t < n_samples; t++)
        eaad_whitener_learn(w, rows + t * (w->n_channels + w->n_talkers), &label);
    eaad_whitener_gap(w);
}

void eaad_whitener_forget(eaad_whitener *w, int32_t keep_q30) {
    eaad_learner_forget(&w->learner, keep_q30);
    settle(w);
    w->learner.kernels->decay(w->sums, sums_length(w), keep_q30);
}

void eaad_whitener_statistics(const eaad_whitener *w, int64_t *statistics) {
    eaad_learner_statistics(&w->learner, statistics);
    int64_t *sums = statistics + eaad_statistics_length(w->n_lags, w->n_channels);
    add_recent(w, memcpy(sums, w->sums, sums_length(w) * sizeof *sums));
}

eaad_status eaad_whitener_restore(eaad_whitener *w, const int64_t *statistics) {
    if (!eaad_whitener_statistics_possible(statistics, w->n_lags, w->n_channels))
        return EAAD_E_DAMAGED;
    settle(w);
    memcpy(w->sums, statistics + eaad_statistics_length(w->n_lags, w->n_channels),
           sums_length(w) * sizeof *w->sums);
    return eaad_learner_restore(&w->learner, statistics);
}

/* The ridge of a tap, in 256ths of the mean power. Responses gather about one latency, so taps far
 * from it must earn their weight, until there is data enough to outweigh that. */
static int64_t ridge_q8(size_t tap, int64_t n_samples) {
    int64_t off = (int64_t)(SOUND_LAGS - 1 - tap / N_SOUND_FEATURES) - USUAL_LATENCY;
    int64_t prior_q8 = 256 * 4 * PRIOR_SAMPLES / (n_samples + PRIOR_SAMPLES);
    return 256 / SOUND_RIDGE_SHARE + prior_q8 * off * off / (LATENCY_SPREAD * LATENCY_SPREAD);
}

/* With that ridge the matrix is not Toeplitz, so the solver takes each tap for a channel. */
static void start_factoring_sound(eaad_whitener *w) {
    int32_t by_lag[SOUND_LAGS][N_SOUND_FEATURES][N_SOUND_FEATURES];
    eaad_narrow(&by_lag[0][0][0], w->sums + cross_length(w->n_lags, w->n_channels), SOUND_SUMS,
                SNAPSHOT_BITS);
    int64_t *matrix = w->sound_matrix, power = 0;
    for (size_t f = 0; f < N_SOUND_FEATURES; f++)
        power += by_lag[SOUND_LAGS - 1][f][f] / N_SOUND_FEATURES;
    for (size_t i = 0; i < SOUND_TAPS; i++) {
        for (size_t j = i; j < SOUND_TAPS; j++) {
            size_t lag = j / N_SOUND_FEATURES - i / N_SOUND_FEATURES;
            matrix[i * SOUND_TAPS + j] = matrix[j * SOUND_TAPS + i] =
                by_lag[SOUND_LAGS - 1 - lag][i % N_SOUND_FEATURES][j % N_SOUND_FEATURES];
        }
        matrix[i * (SOUND_TAPS + 1)] += power * ridge_q8(i, w->learner.sums.n_samples) / 256;
    }
    lagged_sums sums = {.n_channels = SOUND_TAPS,
                        .n_lags = 1,
                        .width = SOUND_TAPS,
                        .n_samples = INT32_MAX, /* so that the solver adds no ridge to speak of */
                        .covariance = matrix};
    eaad_solver_start_factoring(&w->sound_solver, &sums, NULL);
}

void eaad_whitener_start_solving(eaad_whitener *w, const uint8_t *health) {
    settle(w);
    eaad_learner_start_factoring(&w->learner, health);
    start_factoring_sound(w);
    eaad_narrow(w->cross, w->sums, cross_length(w->n_lags, w->n_channels), SNAPSHOT_BITS);
    w->phase = FACTORING_EEG;
    w->n_done = 0;
    w->coupling_peak = 0;
}

/* The solver leaves out those that are next to silent. */
static size_t n_taps(const eaad_whitener *w) { return w->sound_solver.factor.n; }

/* One tap's covariance with each lag of the EEG becomes that with its whitened residual. */
static void whiten_eeg(eaad_whitener *w, size_t tap) {
    solver *s = &w->learner.solver;
    size_t n = s->n_channels;
    for (size_t lag = 0; lag < w->n_lags; lag++) {
        size_t row = w->sound_solver.channels[tap] + (w->n_lags - 1 - lag) * N_SOUND_FEATURES;
        for (size_t i = 0; i < n; i++)
            s->vector[lag * n + i] = w->cross[row * w->n_channels + s->channels[i]];
    }
    eaad_solver_whiten(s, (int64_t)1 << SNAPSHOT_BITS);
    const int32_t *residual = s->solution + (w->n_lags - 1) * n;
    memcpy(w->coupling + tap * n, residual, n * sizeof *residual);
    w->coupling_peak = max64(w->coupling_peak, peak_of(residual, n));
}

static void whiten_sound(eaad_whitener *w, size_t channel) {
    solver *s = &w->sound_solver;
    size_t n = w->learner.solver.n_channels;
    for (size_t tap = 0; tap < n_taps(w); tap++) s->vector[tap] = w->coupling[tap * n + channel];
    eaad_solver_whiten(s, w->coupling_peak);
    for (size_t tap = 0; tap < n_taps(w); tap++) w->coupling[tap * n + channel] = s->solution[tap];
}

/* The pairs' sound sides are the eigenvectors of the coupling times its transpose. */
static void square_coupling(eaad_whitener *w) {
    size_t n = w->learner.solver.n_channels, m = w->eigen.n = n_taps(w);
    int shift = EIGEN_ENTRY_BITS - bit_length((uint64_t)peak_of(w->coupling, m * n));
    for (size_t i = 0; i < m * n; i++) w->coupling[i] = (int32_t)scale_pow2(w->coupling[i], shift);
    int64_t peak = 0;
    for (size_t i = 0; i < m; i++)
        peak = max64(peak, inner_product(w->coupling + i * n, w->coupling + i * n, n));
    shift = EIGEN_ENTRY_BITS - bit_length((uint64_t)peak);
    for (size_t i = 0; i < m; i++)
        for (size_t j = 0; j <= i; j++)
            w->eigen.matrix[i * m + j] = w->eigen.matrix[j * m + i] = (int32_t)scale_pow2(
                inner_product(w->coupling + i * n, w->coupling + j * n, n), shift);
}

/* Both filters of a pair are scaled by its correlation, so its product counts by the square. */
static void find_pair(eaad_whitener *w, size_t pair) {
    solver *eeg = &w->learner.solver, *sound = &w->sound_solver;
    size_t n = eeg->n_channels;
    if (pair == 0) square_coupling(w);
    int64_t correlation = eaad_sqrt((uint64_t)eaad_eigen_take(&w->eigen, false));
    const int32_t *v_q30 = w->eigen.vector_q30;

    int64_t *residual = eeg->vector + (w->n_lags - 1) * n;
    memset(eeg->vector, 0, eeg->factor.n * sizeof *eeg->vector);
    for (size_t tap = 0; tap < n_taps(w); tap++) {
        for (size_t i = 0; i < n; i++)
            residual[i] += (int64_t)w->coupling[tap * n + i] * v_q30[tap];
        sound->vector[tap] = correlation * v_q30[tap];
    }
    /* A row of the coupling is at most 2^3 times its largest entry long, and an eigenvalue 2^5. */
    eaad_solver_unwhiten(eeg, (int64_t)1 << (30 + EIGEN_ENTRY_BITS + 3));
    eaad_solver_unwhiten(sound, (int64_t)1 << (30 + (EIGEN_ENTRY_BITS + 5) / 2));
    eaad_solver_scatter(eeg, w->eeg_filters + pair * w->n_lags * w->n_channels);
    eaad_solver_scatter(sound, w->sound_filters + pair * SOUND_TAPS);
}

/* True when the phase is over. */
static bool solve_step(eaad_whitener *w) {
    size_t index = w->n_done++;
    switch (w->phase) {
    case FACTORING_EEG:
        return !eaad_solver_factor(&w->learner.solver);
    case FACTORING_SOUND:
        return !eaad_solver_factor(&w->sound_solver);
    case WHITENING_EEG:
        whiten_eeg(w, index);
        return w->n_done == n_taps(w);
    case WHITENING_SOUND:
        whiten_sound(w, index);
        return w->n_done == w->learner.solver.n_channels;
    default:
        find_pair(w, index);
        return w->n_done == N_PAIRS;
    }
}

static bool write_weights(const eaad_whitener *w, int16_t *weights) {
    size_t length = w->n_lags * w->n_channels;
    return w->coupling_peak > 0 && eaad_weights_from(weights, w->eeg_filters, N_PAIRS, length) &&
           eaad_weights_from(weights + N_PAIRS * length, w->sound_filters, N_PAIRS, SOUND_TAPS);
}

size_t eaad_whitener_steps_per_sample(const eaad_whitener *w, uint32_t rate_hz) {
    size_t n_factoring = (w->n_lags * w->n_channels + SOUND_TAPS) / FACTOR_ROWS + 4;
    return steps_per_sample(n_factoring + SOUND_TAPS + w->n_channels + N_PAIRS, rate_hz);
}

solver_state eaad_whitener_continue(eaad_whitener *w, size_t n_steps, int16_t *weights) {
    if (w->phase == NOT_SOLVING) return SOLVER_IDLE;
    for (; n_steps > 0; n_steps--) {
        if (!solve_step(w)) continue;
        bool failed =
            w->learner.solver.state == SOLVER_FAILED || w->sound_solver.state == SOLVER_FAILED;
        w->phase = failed ? NOT_SOLVING : w->phase + 1;
        w->n_done = 0;
        if (w->phase == NOT_SOLVING)
            return !failed && write_weights(w, weights) ? SOLVER_DONE : SOLVER_FAILED;
    }
    return SOLVER_BUSY;
}

eaad_status eaad_whitener_solve(eaad_whitener *w, int16_t *weights) {
    eaad_whitener_start_solving(w, NULL);
    return eaad_whitener_continue(w, SIZE_MAX, weights) == SOLVER_DONE ? EAAD_OK : EAAD_E_SINGULAR;
}
