/* A recursive CSP that needs no calibration: the envelope decoders' labels teach it which rhythms
 * grow while each talker is attended.
 *
 * A talker's contrast is the sum of each second's covariance times how much likelier that talker
 * was than lately. So a slow drift of the EEG cancels, and only changes of attention teach. */
#include "decoder.h"
#include "eigen.h"
#include "learner.h"
#include "running_mean.h"

enum {
    PER_TALKER = EAAD_SELF_TAUGHT_FILTERS,
    MAX_FILTERS = EAAD_MAX_TALKERS * PER_TALKER,
    LABEL_TREND_S = 300,
    MAX_SECONDS = 1 << 20,
    TRACE_BITS = 30, /* each second weighs the same, however loud */
    SNAPSHOT_BITS = 24
};

typedef struct {
    const eeg_kernels *kernels;
    const uint8_t *channel_health;
    size_t n_channels, n_talkers;
    uint32_t rate_hz;
    int16_t *weights; /* [MAX_FILTERS][n_channels] */
    int32_t shares_q16[MAX_FILTERS];
    bool has_weights;
    int64_t energies[MAX_FILTERS], n_samples; /* in this window */

    eaad_learner second; /* holds one, and lends its solver */
    int64_t *second_sums;
    running_mean label_trends_q16[EAAD_MAX_TALKERS];
    int64_t *statistics; /* the seconds, the covariance, and each talker's contrast */

    size_t n_done, n_steps; /* of a solve, after its factoring */
    int32_t *contrasts;     /* a snapshot */
    int64_t row_peak, column_peak;
    eigen eigen;
    int32_t values[MAX_FILTERS], *filters;
} self_taught;

static bool measure(const eaad_branch *b, size_t n, eaad_model_lengths *lengths) {
    lengths->weights = MAX_FILTERS * n;
    lengths->classifier = MAX_FILTERS;
    lengths->statistics = 1 + (1 + EAAD_MAX_TALKERS) * n * n;
    return b->front_end.n_bands == 1 && b->n_classes == EAAD_MAX_TALKERS;
}

static bool accepts(const eaad_model *m) {
    size_t n = m->n_channels;
    bool fits = !m->weights || (m->classifier && eaad_weights_fit(m->weights, MAX_FILTERS, n));
    for (size_t i = 0; i < MAX_FILTERS && m->classifier; i++)
        fits &= m->classifier[i] >= 0 && m->classifier[i] <= ONE_Q16;
    return fits && (!m->statistics ||
                    (m->statistics[0] >= 0 && m->statistics[0] <= MAX_SECONDS &&
                     eaad_sums_possible(m->statistics + 1, (1 + EAAD_MAX_TALKERS) * n * n)));
}

static void *lay_out(arena *a, const eaad_engine_config *config, const uint8_t *channel_health) {
    const eaad_model *model = config->model;
    size_t n = model->n_channels;
    eaad_learner_config second = {.n_channels = model->n_channels, .n_lags = 1, .isa = config->isa};
    eaad_model_lengths lengths;
    measure(&model->branch, n, &lengths);
    self_taught s = {.kernels = eaad_eeg_kernels(config->isa),
                     .channel_health = channel_health,
                     .n_channels = n,
                     .n_talkers = config->steering.n_talkers,
                     .rate_hz = model->branch.front_end.rate_hz,
                     .has_weights = model->weights != NULL};
    if (model->classifier) memcpy(s.shares_q16, model->classifier, sizeof s.shares_q16);
    s.weights = arena_copy(a, model->weights, lengths.weights * sizeof *s.weights);
    s.second = eaad_learner_lay_out(a, &second);
    s.second_sums = arena_take(a, eaad_statistics_length(1, n) * sizeof *s.second_sums);
    s.statistics = arena_copy(a, model->statistics, lengths.statistics * sizeof *s.statistics);
    s.contrasts = arena_take(a, s.n_talkers * n * n * sizeof *s.contrasts);
    s.eigen = eaad_eigen_lay_out(a, s.kernels, n);
    s.filters = arena_take(a, lengths.weights * sizeof *s.filters);
    return arena_copy(a, &s, sizeof s);
}

/* ---- Learning ---- */

static int64_t trace_of(const int64_t *matrix, size_t n) {
    int64_t trace = 0;
    for (size_t i = 0; i < n; i++) trace += matrix[i * (n + 1)];
    return trace;
}

static void end_second(self_taught *s, const belief *label) {
    size_t n = s->n_channels, area = n * n;
    const int64_t *covariance = s->second_sums + 1 + n;
    eaad_learner_gap(&s->second);
    eaad_learner_statistics(&s->second, s->second_sums);
    eaad_learner_forget(&s->second, 0);
    int64_t trace = trace_of(covariance, n) + 1, changes_q16[EAAD_MAX_TALKERS];
    for (size_t k = 0; k < s->n_talkers; k++) {
        running_mean_add(&s->label_trends_q16[k], label->p_q30[k] >> 14, LABEL_TREND_S);
        changes_q16[k] = (label->p_q30[k] >> 14) - s->label_trends_q16[k].value;
    }
    int64_t gain_q30 = ((int64_t)1 << (TRACE_BITS + 30)) / trace, *sums = s->statistics + 1;
    for (size_t i = 0; i < area; i++) {
        int64_t entry = covariance[i] * gain_q30 >> 30;
        sums[i] += entry;
        for (size_t k = 0; k < s->n_talkers; k++)
            sums[(1 + k) * area + i] += entry * changes_q16[k] >> 16;
    }
    s->statistics[0]++;
}

static void learn(void *state, const int16_t *row, const belief *label) {
    self_taught *s = state;
    if (!row) return;
    learner_add_eeg(&s->second, row);
    if (s->second.sums.n_samples == s->rate_hz) end_second(s, label);
}

/* ---- Solving: whiten every contrast's rows, then its columns, and then find the filters ---- */

static size_t solve_length(const self_taught *s, size_t n_channels) {
    return s->n_talkers * (2 * n_channels + PER_TALKER);
}

static void start_solving(void *state) {
    self_taught *s = state;
    size_t n = s->n_channels;
    lagged_sums sums = {.n_channels = n,
                        .n_lags = 1,
                        .width = n,
                        .n_samples = s->statistics[0] * s->rate_hz,
                        .covariance = s->statistics + 1};
    eaad_solver_start_factoring(&s->second.solver, &sums, s->channel_health);
    eaad_narrow(s->contrasts, s->statistics + 1 + n * n, s->n_talkers * n * n, SNAPSHOT_BITS);
    s->n_done = 0;
    s->n_steps = solve_length(s, s->second.solver.n_channels);
    s->row_peak = s->column_peak = 0;
}

/* A talker who was likelier than lately more often than not would have every rhythm to their name.
 * Each second has the same trace, so a contrast's trace says how much of that there is. */
static void balance(self_taught *s, int64_t *contrast) {
    size_t n = s->n_channels;
    const int64_t *covariance = s->statistics + 1;
    int64_t whole = trace_of(covariance, n);
    if (whole <= 0) return;
    int64_t excess = clamp64(trace_of(contrast, n), -whole, whole);
    int32_t share_q30 = saturate(eaad_ratio(abs64(excess), whole, 30), ONE_Q30);
    for (size_t i = 0; i < n * n; i++)
        contrast[i] -= scale_q30(excess < 0 ? -covariance[i] : covariance[i], share_q30);
}

static void review(void *state) {
    self_taught *s = state;
    size_t length = 1 + (1 + EAAD_MAX_TALKERS) * s->n_channels * s->n_channels;
    s->kernels->decay(s->statistics, length, memory_keep_q30(s->statistics[0], 1));
    for (size_t k = 0; k < s->n_talkers; k++)
        balance(s, s->statistics + 1 + (1 + k) * s->n_channels * s->n_channels);
    start_solving(s);
}

/* Whitens, in place, the good channels' entries of one row or column. Returns their new peak. */
static int64_t whiten_line(self_taught *s, size_t index, bool is_row, int64_t peak) {
    solver *by = &s->second.solver;
    size_t n = s->n_channels, along = is_row ? 1 : n,
           channel = by->channels[index % by->n_channels];
    int32_t *line = s->contrasts + index / by->n_channels * n * n + channel * (is_row ? n : 1);
    for (size_t i = 0; i < by->n_channels; i++) by->vector[i] = line[by->channels[i] * along];
    eaad_solver_whiten(by, peak);
    for (size_t i = 0; i < by->n_channels; i++) line[by->channels[i] * along] = by->solution[i];
    return peak_of(by->solution, by->n_channels);
}

/* The scale is the same for every talker, so that their eigenvalues can be compared. */
static void load_contrast(self_taught *s, size_t talker) {
    const solver *by = &s->second.solver;
    size_t n = s->eigen.n = by->n_channels;
    int shift = EIGEN_ENTRY_BITS - bit_length((uint64_t)s->column_peak);
    for (size_t i = 0; i < n; i++) {
        const int32_t *row =
            s->contrasts + (talker * s->n_channels + by->channels[i]) * s->n_channels;
        for (size_t j = 0; j < n; j++)
            s->eigen.matrix[i * n + j] = (int32_t)scale_pow2(row[by->channels[j]], shift);
    }
}

static void find_filter(self_taught *s, size_t filter) {
    solver *by = &s->second.solver;
    if (filter % PER_TALKER == 0) load_contrast(s, filter / PER_TALKER);
    s->values[filter] = eaad_eigen_take(&s->eigen, true);
    for (size_t i = 0; i < by->n_channels; i++) by->vector[i] = s->eigen.vector_q30[i];
    eaad_solver_unwhiten(by, ONE_Q30);
    eaad_solver_scatter(by, s->filters + filter * s->n_channels);
}

/* Squares, since chance alone gives the weaker filters some contrast. */
static void adopt_filters(self_taught *s) {
    int64_t total = inner_product(s->values, s->values, MAX_FILTERS);
    if (total == 0 || !eaad_weights_from(s->weights, s->filters, MAX_FILTERS, s->n_channels))
        return;
    for (size_t i = 0; i < MAX_FILTERS; i++)
        s->shares_q16[i] =
            saturate(eaad_ratio((int64_t)s->values[i] * s->values[i], total, 16), ONE_Q16);
    s->has_weights = true;
}

static void solve_step(self_taught *s) {
    solver *by = &s->second.solver;
    if (eaad_solver_factor(by)) return;
    if (by->state == SOLVER_FAILED) {
        s->n_steps = 0;
        return;
    }
    size_t n_lines = s->n_talkers * by->n_channels, done = s->n_done;
    if (done < n_lines)
        s->row_peak = max64(s->row_peak, whiten_line(s, done, true, (int64_t)1 << SNAPSHOT_BITS));
    else if (done < 2 * n_lines)
        s->column_peak = max64(s->column_peak, whiten_line(s, done - n_lines, false, s->row_peak));
    else
        find_filter(s, done - 2 * n_lines);
    if (++s->n_done == s->n_steps) adopt_filters(s);
}

/* ---- Scoring ---- */

static void step(void *state, const int16_t *row, bool usable) {
    self_taught *s = state;
    size_t n = s->n_channels, all_steps = n / FACTOR_ROWS + 1 + solve_length(s, n);
    for (size_t i = 0; s->n_done < s->n_steps && i < steps_per_sample(all_steps, s->rate_hz); i++)
        solve_step(s);
    if (!usable) return;
    int32_t outputs[MAX_FILTERS];
    s->kernels->dots(outputs, s->weights, n, s->n_talkers * PER_TALKER, row, n);
    for (size_t i = 0; i < s->n_talkers * PER_TALKER; i++)
        s->energies[i] += (int64_t)outputs[i] * outputs[i];
    s->n_samples++;
}

/* A talker's score is how far their filters' log energies stand above those of all the filters. */
static bool score(void *state, int32_t *scores_q16) {
    self_taught *s = state;
    size_t n_filters = s->n_talkers * PER_TALKER;
    int64_t logs_q16[MAX_FILTERS], mean_q32 = 0;
    bool scored = s->has_weights && s->n_samples > 0;
    for (size_t i = 0; i < n_filters; i++) {
        logs_q16[i] = eaad_log2_q16((uint64_t)s->energies[i] + 1);
        mean_q32 += s->shares_q16[i] * logs_q16[i];
    }
    for (size_t k = 0; k < s->n_talkers; k++) {
        int64_t sum_q32 = 0;
        for (size_t i = k * PER_TALKER; i < (k + 1) * PER_TALKER; i++)
            sum_q32 += s->shares_q16[i] * (logs_q16[i] - (mean_q32 >> 16));
        scores_q16[k] = scored ? (int32_t)(sum_q32 >> 16) : EAAD_NO_SCORE;
    }
    memset(s->energies, 0, sizeof s->energies);
    s->n_samples = 0;
    return true;
}

static void learned(const void *state, eaad_model *model, int64_t *statistics) {
    const self_taught *s = state;
    (void)statistics;
    model->statistics = s->statistics;
    model->weights = s->has_weights ? s->weights : NULL;
    model->classifier = s->has_weights ? s->shares_q16 : NULL;
}

const decoder eaad_self_taught_decoder = {.measure = measure,
                                          .accepts = accepts,
                                          .lay_out = lay_out,
                                          .step = step,
                                          .health_changed = start_solving,
                                          .score = score,
                                          .learn = learn,
                                          .review = review,
                                          .learned = learned};
