#ifndef EAAD_WHITENER_H
#define EAAD_WHITENER_H

#include "belief.h"
#include "eigen.h"
#include "learner.h"
#include "onsets.h"

enum {
    N_PAIRS = EAAD_WHITENED_PAIRS,
    SOUND_LAGS = EAAD_WHITENED_SOUND_LAGS,
    SOUND_TAPS = SOUND_LAGS * N_SOUND_FEATURES
};

typedef enum {
    FACTORING_EEG,
    FACTORING_SOUND,
    WHITENING_EEG,
    WHITENING_SOUND,
    PAIRING,
    NOT_SOLVING
} whitener_phase;

struct eaad_whitener {
    size_t n_channels, n_talkers, n_lags;
    size_t n_cross_lags;  /* from the sound's lags and the EEG's together */
    eaad_learner learner; /* of the EEG with itself */
    onsets onsets[EAAD_MAX_TALKERS];
    int16_t *eeg, *sound; /* the last n_lags and n_cross_lags rows, oldest first */
    /* The oldest EEG row with each sound row, [n_cross_lags][N_SOUND_FEATURES][n_channels]; then
     * the sound with itself, [SOUND_LAGS][N_SOUND_FEATURES][N_SOUND_FEATURES]. */
    int64_t *sums;
    int32_t *recent_sums; /* of the last n_recent rows, which `sums` lacks */
    size_t n_recent;

    whitener_phase phase;
    size_t n_done;         /* in this phase */
    int64_t *sound_matrix; /* [SOUND_TAPS][SOUND_TAPS] */
    solver sound_solver;
    int32_t *cross;    /* a snapshot */
    int32_t *coupling; /* [SOUND_TAPS][n_channels]: of whitened sound with whitened EEG */
    int64_t coupling_peak;
    eigen eigen;
    int32_t *eeg_filters, *sound_filters; /* a row for each pair */
};

/* Weights are [N_PAIRS][n_lags][n_channels], and then [N_PAIRS][SOUND_LAGS][N_SOUND_FEATURES]. */
static inline size_t whitener_weights_length(size_t n_lags, size_t n_channels) {
    return N_PAIRS * (n_lags * n_channels + SOUND_TAPS);
}

size_t eaad_whitener_statistics_length(size_t n_lags, size_t n_channels);
bool eaad_whitener_statistics_possible(const int64_t *statistics, size_t n_lags, size_t n_channels);
eaad_whitener eaad_whitener_lay_out(arena *a, const eaad_learner_config *config);
/* Adds one conditioned row, the EEG and then the envelopes. */
void eaad_whitener_learn(eaad_whitener *w, const int16_t *row, const belief *label);
/* The next row will not follow on from the last. */
void eaad_whitener_gap(eaad_whitener *w);
void eaad_whitener_forget(eaad_whitener *w, int32_t keep_q30);
/* These three are as the solver's. */
void eaad_whitener_start_solving(eaad_whitener *w, const uint8_t *health);
size_t eaad_whitener_steps_per_sample(const eaad_whitener *w, uint32_t rate_hz);
solver_state eaad_whitener_continue(eaad_whitener *w, size_t n_steps, int16_t *weights);

#endif
