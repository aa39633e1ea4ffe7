#ifndef EAAD_CONDITIONER_H
#define EAAD_CONDITIONER_H

#include "band_filter.h"
#include "health.h"
#include "intake.h"
#include "leveller.h"

enum { MAX_GROUPS = 1 + EAAD_MAX_TALKERS };

/* Columns that are scaled together: the EEG, or one talker's envelopes. */
typedef struct {
    size_t first, n;
    bool is_audio;
    bool alive;        /* its side is present, and it is not still */
    uint32_t n_fresh;  /* rows until it counts as still, unless its input changes */
    uint32_t settling; /* rows until the filters have got over a start */
} column_group;

typedef struct {
    band_filter filter;
    leveller levellers[MAX_GROUPS];
} conditioner_band;

struct eaad_conditioner {
    const eeg_kernels *kernels;
    eaad_conditioner_config config;
    size_t n_envelopes, row_length;
    intake *intake; /* its own, or that of the branch before */
    column_group groups[MAX_GROUPS];
    health health;
    conditioner_band *bands;
    int32_t *filtered; /* a row */
};

eaad_status eaad_conditioner_check(const eaad_conditioner_config *config);
/* Whoever laid out the intake feeds it. */
eaad_conditioner eaad_conditioner_lay_out(arena *a, const eaad_conditioner_config *config,
                                          intake *in);
/* Makes a row of the output of `in`, which serves it, and returns the row's mask. */
uint8_t eaad_conditioner_finish(eaad_conditioner *c, const intake *in, int16_t *row);

#endif
