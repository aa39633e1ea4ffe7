/* What the engine and the model file ask of each kind of decoder. */
#ifndef EAAD_DECODER_H
#define EAAD_DECODER_H

#include "arena.h"
#include "belief.h"
#include "fixed.h"

typedef struct {
    /* It correlates the EEG with each talker. Otherwise it gives a log-likelihood for each
     * direction, from the EEG alone. */
    bool hears;
    /* False if the branch's own settings are unsound. Channel count and front end are checked. */
    bool (*measure)(const eaad_branch *branch, size_t n_channels, eaad_model_lengths *lengths);
    /* Whether the arrays, which are of those lengths, are the ones it needs and cannot overflow. */
    bool (*accepts)(const eaad_model *model);

    /* Returns its state, or NULL while measuring. `channel_health` stays up to date. */
    void *(*lay_out)(arena *a, const eaad_engine_config *config, const uint8_t *channel_health);
    /* Takes one conditioned row: for each band, the EEG and then the envelopes. */
    void (*step)(void *state, const int16_t *row, bool usable);
    void (*health_changed)(void *state);
    /* Scores the window and starts the next; EAAD_NO_SCORE stands for no answer. False if the
     * scores are not to be steered by. */
    bool (*score)(void *state, int32_t *scores_q16);
    /* For a kind that can be taught. Takes a past row and who was attended in it, or NULL for a
     * break in the rows. A review fades what was learned, and starts to solve. */
    void (*learn)(void *state, const int16_t *row, const belief *label);
    void (*review)(void *state);
    /* As `eaad_engine_learned`; NULL if this kind cannot adapt. */
    void (*learned)(const void *state, eaad_model *model, int64_t *statistics);
} decoder;

/* NULL for a kind that this build lacks. */
const decoder *eaad_decoder_of(uint32_t kind);

/* Whether each filter's weights stay within EAAD_MAX_WEIGHT_SUM. */
bool eaad_weights_fit(const int16_t *weights, size_t n_filters, size_t length);

/* What to keep at a review: all, so a plain mean, until the memory is full. */
static inline int32_t memory_keep_q30(int64_t n_samples, uint32_t rate_hz) {
    int64_t full = (int64_t)EAAD_MEMORY_S * rate_hz;
    return n_samples > full ? (int32_t)(full * ONE_Q30 / n_samples) : ONE_Q30;
}

/* Drops the oldest of `n_rows` rows, and appends `row`. */
static inline void slide(int16_t *rows, size_t n_rows, const int16_t *row, size_t width) {
    memmove(rows, rows + width, (n_rows - 1) * width * sizeof *rows);
    memcpy(rows + (n_rows - 1) * width, row, width * sizeof *rows);
}

#endif
