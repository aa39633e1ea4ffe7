#include "filter_set.h"

filter_set eaad_filter_set_lay_out(arena *a, const eaad_engine_config *config,
                                   const uint8_t *channel_health, size_t n_filters, size_t pace) {
    const eaad_model *model = config->model;
    size_t n_lags = model->branch.n_lags, n = model->n_channels, length = n_lags * n;
    eaad_learner_config shape = {.n_channels = model->n_channels,
                                 .n_lags = model->branch.n_lags,
                                 .reference = (eaad_reference)model->branch.reference,
                                 .isa = config->isa};
    filter_set s = {.channel_health = channel_health,
                    .n_filters = n_filters,
                    .length = length,
                    .sums = {n, n_lags, n, model->statistics[0], NULL, NULL},
                    .solver = eaad_solver_lay_out(a, &shape),
                    .solving = n_filters - 1};
    s.solver_steps =
        pace * eaad_solver_steps_per_sample(&s.solver, model->branch.front_end.rate_hz);
    s.weights = arena_take(a, n_filters * length * sizeof *s.weights);
    s.crosses = arena_take(a, n_filters * length * sizeof *s.crosses);
    s.sums.cross = arena_take(a, length * sizeof(int64_t));
    s.sums.covariance = arena_copy(a, model->statistics + 1 + length, length * n * sizeof(int64_t));
    return s;
}

void eaad_filter_set_load(filter_set *s, size_t first, size_t n, const int16_t *weights,
                          const int32_t *crosses) {
    if (!s->weights) return;
    memcpy(s->weights + first * s->length, weights, n * s->length * sizeof *weights);
    memcpy(s->crosses + first * s->length, crosses, n * s->length * sizeof *crosses);
}

void eaad_filter_set_apply(const filter_set *s, int32_t *outputs, const int16_t *eeg) {
    s->solver.kernels->dots(outputs, s->weights, s->length, s->n_filters, eeg, s->length);
}

void eaad_filter_set_solve_from(filter_set *s, size_t first) {
    for (size_t i = 0; i < s->length; i++) s->sums.cross[i] = s->crosses[first * s->length + i];
    eaad_solver_start(&s->solver, &s->sums, s->channel_health);
    s->solving = first;
}

void eaad_filter_set_step(filter_set *s) {
    int16_t *weights = s->weights + s->solving * s->length;
    if (eaad_solver_continue(&s->solver, s->solver_steps, weights) != SOLVER_BUSY &&
        s->solving + 1 < s->n_filters)
        eaad_filter_set_solve_from(s, s->solving + 1);
}
