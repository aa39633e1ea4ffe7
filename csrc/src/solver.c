#include "solver.h"

#include "fixed.h"

enum {
    DIAGONAL_BITS = 28, /* leaves room in Q30 for the largest ridge */
    MAX_SHRINKAGE_Q30 = ONE_Q30 / 4 * 3,
    MIN_SHRINKAGE_Q30 = ONE_Q30 / 1024,
    MIN_DIAGONAL = 16, /* any less is the rounding of the means */
    MIN_PIVOT_SQUARE_Q30 = 64,
    /* Short rows move the solution by about 2^-18 of the root of their squared pivots over the
     * ridge. An allowance of 2^20 squared ridges keeps that near 0.4 %. */
    ALLOWANCE_BITS = 20,
    SILENT_SHARE = 32, /* a channel with less than this part of the mean power was mostly out */
    /* Band-passed samples are far from independent, and the textbook weight, which counts them all,
     * shrinks far too little. This many count instead: a base, and one in so many. */
    BASE_SAMPLES = 320,
    SAMPLES_PER_INDEPENDENT = 40
};

solver eaad_solver_lay_out(arena *a, const eaad_learner_config *config) {
    size_t n = config->n_channels * config->n_lags, padded = round_up(n, OCTET);
    solver s = {
        .kernels = eaad_eeg_kernels(config->isa),
        .n_all_channels = config->n_channels,
        .n_lags = config->n_lags,
        .wants_average = config->reference == EAAD_REFERENCE_AVERAGE,
        .strip_stride = OCTET + padded + OCTET,
    }; /* panels overhang both ends */
    s.strip = arena_take(a, s.n_all_channels * s.strip_stride * sizeof *s.strip);
    s.row_means = arena_take(a, s.n_all_channels * sizeof *s.row_means);
    s.column_means = arena_take(a, s.n_all_channels * sizeof *s.column_means);
    s.gathered = arena_take(a, s.n_all_channels * s.n_all_channels * sizeof *s.gathered);
    s.vector = arena_take(a, n * sizeof *s.vector);
    s.right_side = arena_take(a, n * sizeof *s.right_side);
    s.solution = arena_take(a, padded * sizeof *s.solution);
    s.factor.panels = arena_take(a, panel_offset(padded / OCTET) * sizeof(int32_t));
    size_t n_short_panels = round_up(n, PRODUCT_COLUMNS) / PRODUCT_COLUMNS;
    s.factor.short_panels = arena_take(a, short_panel_offset(n_short_panels) * sizeof(int16_t));
    s.factor.inverse_pivots = arena_take(a, padded * sizeof(reciprocal));
    return s;
}

bool eaad_invert_pivot(int32_t square_q30, reciprocal *inverse) {
    if (square_q30 < MIN_PIVOT_SQUARE_Q30) return false;
    uint32_t pivot_q30 = eaad_sqrt((uint64_t)square_q30 << 30);
    inverse->shift = bit_length(pivot_q30) - 1;
    inverse->mantissa = (int32_t)(((uint64_t)ONE_Q30 << inverse->shift) / pivot_q30);
    return true;
}

static void choose_channels(solver *s, const lagged_sums *sums, const uint8_t *health) {
    int64_t total = 0, n_all = (int64_t)s->n_all_channels;
    for (size_t c = 0; c < s->n_all_channels; c++) total += sums->covariance[c * (sums->width + 1)];
    s->n_channels = 0;
    for (size_t c = 0; c < s->n_all_channels; c++)
        if (sums->covariance[c * (sums->width + 1)] > total / n_all / SILENT_SHARE &&
            (!health || health[c] == EAAD_CHANNEL_GOOD))
            s->channels[s->n_channels++] = (uint8_t)c;
    s->average_reference = s->wants_average && (s->n_channels == s->n_all_channels ||
                                                s->n_channels >= MIN_AVERAGED_CHANNELS);
    s->factor.n = s->n_channels * s->n_lags;
    s->factor.n_panels = round_up(s->factor.n, OCTET) / OCTET;
    for (size_t row = s->factor.n; row < s->factor.n_panels * OCTET; row++)
        s->factor.inverse_pivots[row] = (reciprocal){0, 1}; /* rows that only pad come out as 0 */
}

static void gather_row(const solver *s, int64_t *out, const int64_t *row) {
    for (size_t i = 0; i < s->n_channels; i++) out[i] = row[s->channels[i]];
}

/* One lag's block on the chosen channels, and the distance between its rows. */
static const int64_t *gather_block(solver *s, const lagged_sums *sums, size_t lag, size_t *width) {
    const int64_t *block = sums->covariance + lag * sums->width * sums->width;
    *width = sums->width;
    if (s->n_channels == s->n_all_channels) return block;
    *width = s->n_channels;
    for (size_t i = 0; i < s->n_channels; i++)
        gather_row(s, s->gathered + i * s->n_channels, block + s->channels[i] * sums->width);
    return s->gathered;
}

static int32_t *strip_row(const solver *s, size_t channel) {
    return s->strip + channel * s->strip_stride + OCTET;
}

/* What the reference takes off a row of channels. */
static int64_t common_part(const solver *s, const int64_t *row) {
    if (!s->average_reference) return 0;
    int64_t sum = 0;
    for (size_t i = 0; i < s->n_channels; i++) sum += row[i];
    return sum / (int64_t)s->n_channels;
}

/* Re-referenced, entry (i, j) of a block loses row_means[i] + column_means[j]. */
static void find_means(solver *s, const int64_t *block, size_t width) {
    size_t n = s->n_channels;
    int64_t *restrict columns = memset(s->column_means, 0, n * sizeof *columns);
    memset(s->row_means, 0, n * sizeof *s->row_means);
    if (!s->average_reference) return;
    for (size_t i = 0; i < n; i++) {
        s->row_means[i] = common_part(s, block + i * width);
        for (size_t j = 0; j < n; j++) columns[j] += block[i * width + j];
    }
    int64_t grand_mean = common_part(s, s->row_means);
    for (size_t j = 0; j < n; j++) columns[j] = columns[j] / (int64_t)n - grand_mean;
}

/* Fills the strip, scaled to DIAGONAL_BITS. Returns the sum of the whole matrix's squares, in Q32,
 * or 0 if there is no signal. */
static int64_t fill_strip(solver *s, const lagged_sums *sums) {
    size_t n = s->n_channels, width;
    int64_t squares = 0;
    int shift = 0;
    for (size_t lag = 0; lag < s->n_lags; lag++) {
        const int64_t *block = gather_block(s, sums, lag, &width);
        find_means(s, block, width);
        if (lag == 0) {
            int64_t peak = 0;
            for (size_t i = 0; i < n; i++)
                peak = max64(peak, block[i * width + i] - s->row_means[i] - s->column_means[i]);
            if (peak < MIN_DIAGONAL) return 0;
            shift = bit_length((uint64_t)peak) - DIAGONAL_BITS;
        }
        int64_t block_squares = 0;
        for (size_t i = 0; i < n; i++)
            block_squares += s->kernels->scale_sums(strip_row(s, i) + lag * n, block + i * width,
                                                    s->row_means[i], s->column_means, n, shift);
        squares += block_squares * (int64_t)(lag == 0 ? s->n_lags : 2 * (s->n_lags - lag));
    }
    return squares;
}

/* Shrinks towards the identity by the Ledoit-Wolf weight for Gaussian data, which needs only the
 * matrix itself: (tr^2 + |S|^2) / (T (|S|^2 - tr^2 / D)). */
static void add_ridge(solver *s, int64_t squares_q32, int64_t n_samples) {
    int64_t trace_q30 = 0;
    for (size_t i = 0; i < s->n_channels; i++) trace_q30 += strip_row(s, i)[i];
    int64_t trace_q16 = trace_q30 * (int64_t)s->n_lags >> 14;
    int64_t spread_q32 = squares_q32 - trace_q16 * trace_q16 / (int64_t)s->factor.n;
    int64_t noise_q32 = (trace_q16 * trace_q16 + squares_q32) /
                        (BASE_SAMPLES + n_samples / SAMPLES_PER_INDEPENDENT);
    int64_t weight_q30 = noise_q32 < spread_q32 ? eaad_ratio(noise_q32, spread_q32, 30) : ONE_Q30;
    weight_q30 = clamp64(weight_q30, MIN_SHRINKAGE_Q30, MAX_SHRINKAGE_Q30);

    int64_t mean_q30 = max64(trace_q30 / (int64_t)s->n_channels, 1);
    s->ridge_q30 = (int32_t)(mean_q30 * weight_q30 / (ONE_Q30 - weight_q30));
    for (size_t i = 0; i < s->n_channels; i++) strip_row(s, i)[i] += s->ridge_q30;
}

/* Scales `vector` into `right_side`. No eigenvalue is below the ridge, so a right-hand side no
 * longer than the ridge's root keeps a triangular solve within 1. */
static void scale_right_side(solver *s, int64_t peak) {
    uint32_t limit_q30 = eaad_sqrt(((uint64_t)s->ridge_q30 << 30) / s->factor.n);
    int shift = bit_length(limit_q30) - 1 - bit_length((uint64_t)peak);
    for (size_t i = 0; i < s->factor.n; i++)
        s->right_side[i] = (int32_t)scale_pow2(s->vector[i], shift);
    memset(s->solution, 0, s->factor.n_panels * OCTET * sizeof *s->solution);
}

/* False if `vector` is all zeros. */
static bool fit_right_side(solver *s) {
    int64_t peak = 0;
    for (size_t i = 0; i < s->factor.n; i++) peak = max64(peak, abs64(s->vector[i]));
    scale_right_side(s, peak);
    return peak > 0;
}

void eaad_solver_start_factoring(solver *s, const lagged_sums *sums, const uint8_t *health) {
    choose_channels(s, sums, health);
    int64_t squares_q32 = s->n_channels ? fill_strip(s, sums) : 0;
    if (squares_q32) add_ridge(s, squares_q32, sums->n_samples);
    s->factor.allowance_q30 = (int64_t)s->ridge_q30 * s->ridge_q30 >> (30 - ALLOWANCE_BITS);
    s->factor.n_short = s->n_factored = s->n_forward = s->n_backward = 0;
    s->state = squares_q32 ? SOLVER_BUSY : SOLVER_FAILED;
}

void eaad_solver_start(solver *s, const lagged_sums *sums, const uint8_t *health) {
    eaad_solver_start_factoring(s, sums, health);
    if (s->state != SOLVER_FAILED) eaad_solver_aim(s, sums->cross, sums->width);
}

void eaad_solver_aim(solver *s, const int64_t *crosses, size_t width) {
    for (size_t lag = 0; lag < s->n_lags; lag++) {
        int64_t *cross = s->vector + lag * s->n_channels;
        gather_row(s, cross, crosses + lag * width);
        int64_t common = common_part(s, cross);
        for (size_t i = 0; i < s->n_channels; i++) cross[i] -= common;
    }
    s->n_forward = s->n_backward = 0;
    s->state = fit_right_side(s) ? SOLVER_BUSY : SOLVER_FAILED;
}

bool eaad_solver_factor(solver *s) {
    if (s->state != SOLVER_BUSY || s->n_factored >= s->factor.n) return false;
    size_t first = s->n_factored;
    const int32_t *rows[FACTOR_ROWS];
    for (size_t r = 0; r < FACTOR_ROWS; r++) {
        size_t row = first + r < s->factor.n ? first + r : first, channel = row % s->n_channels;
        rows[r] = strip_row(s, channel) + channel - row % OCTET;
    }
    s->n_factored += FACTOR_ROWS;
    if (!s->kernels->factor_rows(&s->factor, first, rows)) s->state = SOLVER_FAILED;
    return true;
}

static void solve_row(solver *s, size_t row, int64_t known_q30) {
    reciprocal inverse = s->factor.inverse_pivots[row];
    int64_t rest_q30 = saturate(s->right_side[row] - known_q30, ONE_Q30);
    s->solution[row] = saturate(round_shift(rest_q30 * inverse.mantissa, inverse.shift), ONE_Q30);
}

/* U'z = r, a panel at a time. */
static void forward_step(solver *s) {
    size_t first = s->n_forward;
    const int32_t *panel = s->factor.panels + panel_offset(first / OCTET);
    int32_t above_q30[OCTET];
    s->kernels->panel_times(above_q30, &s->factor, first / OCTET, s->solution);
    for (size_t i = 0; i < OCTET && s->n_forward < s->factor.n; i++) {
        int64_t known_q30 = above_q30[i];
        for (size_t k = first; k < first + i; k++)
            known_q30 += mul_q30(panel[k * OCTET + i], s->solution[k]);
        solve_row(s, s->n_forward++, known_q30);
    }
}

/* U d = z. Entries not yet solved are 0, so a whole row can be multiplied. */
static void backward_step(solver *s) {
    for (size_t i = 0; i < OCTET && s->n_backward < s->factor.n; i++) {
        size_t row = s->factor.n - ++s->n_backward;
        solve_row(s, row, s->kernels->row_times(&s->factor, row, s->solution) >> 30);
    }
}

void eaad_solver_whiten(solver *s, int64_t peak) {
    scale_right_side(s, peak);
    for (s->n_forward = 0; s->n_forward < s->factor.n;) forward_step(s);
}

void eaad_solver_unwhiten(solver *s, int64_t peak) {
    scale_right_side(s, peak);
    for (s->n_backward = 0; s->n_backward < s->factor.n;) backward_step(s);
}

void eaad_solver_scatter(const solver *s, int32_t *filter) {
    memset(filter, 0, s->n_lags * s->n_all_channels * sizeof *filter);
    for (size_t lag = 0; lag < s->n_lags; lag++)
        for (size_t i = 0; i < s->n_channels; i++)
            filter[lag * s->n_all_channels + s->channels[i]] = s->solution[lag * s->n_channels + i];
}

bool eaad_weights_from(int16_t *weights, const int32_t *filters, size_t n_filters, size_t length) {
    int64_t peak = peak_of(filters, n_filters * length), most = 0;
    if (peak == 0) return false;
    for (size_t f = 0; f < n_filters; f++) {
        int64_t total = 0;
        for (size_t i = 0; i < length; i++) total += abs64(filters[f * length + i]);
        most = max64(most, total);
    }
    int64_t total_limit = EAAD_MAX_WEIGHT_SUM - (int64_t)length; /* rounding may add */
    int64_t gain_q40 = min64(((int64_t)INT16_MAX << 40) / peak, (total_limit << 40) / most);
    for (size_t i = 0; i < n_filters * length; i++)
        weights[i] = (int16_t)round_shift(filters[i] * gain_q40, 40);
    return true;
}

/* Between the two substitutions, z becomes the right-hand side. */
static solver_state solve_step(solver *s, int16_t *weights) {
    if (eaad_solver_factor(s)) return s->state;
    if (s->n_forward < s->factor.n) {
        forward_step(s);
        if (s->n_forward < s->factor.n) return SOLVER_BUSY;
        for (size_t i = 0; i < s->factor.n; i++) s->vector[i] = s->solution[i];
        return fit_right_side(s) ? SOLVER_BUSY : SOLVER_FAILED;
    }
    if (s->n_backward < s->factor.n) {
        backward_step(s);
        return SOLVER_BUSY;
    }
    eaad_solver_scatter(s, s->right_side);
    bool any = eaad_weights_from(weights, s->right_side, 1, s->n_lags * s->n_all_channels);
    return any ? SOLVER_DONE : SOLVER_FAILED;
}

size_t eaad_solver_steps_per_sample(const solver *s, uint32_t rate_hz) {
    size_t padded = round_up(s->n_all_channels * s->n_lags, OCTET);
    size_t n_steps = padded / FACTOR_ROWS + 2 * padded / OCTET + 1;
    return steps_per_sample(n_steps, rate_hz);
}

solver_state eaad_solver_continue(solver *s, size_t n_steps, int16_t *weights) {
    for (; n_steps > 0 && s->state == SOLVER_BUSY; n_steps--) s->state = solve_step(s, weights);
    solver_state reached = s->state;
    if (reached != SOLVER_BUSY) s->state = SOLVER_IDLE;
    return reached;
}
