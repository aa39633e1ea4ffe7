/* What a decoder's correlations are worth, judged without labels: their RMS, and their mean in
 * units of it. The mean is above 0 as far as the EEG follows the talkers, whoever is attended. */
#ifndef EAAD_METER_H
#define EAAD_METER_H

#include "edgeaad.h"
#include "running_mean.h"

typedef struct {
    int64_t memory; /* in windows */
    running_mean power_q32, level_q32;
    int32_t rms_q16; /* above 0 */
    int32_t root_hop_q16;
} meter;

/* Starts from the level and the RMS of 1 s windows, each 0 if it is unknown. */
meter eaad_meter(uint32_t hop_ms, uint32_t level_q16, uint32_t rms_q16);
/* Where it stands now, in the form that `eaad_meter` takes. */
void eaad_meter_read(const meter *m, uint32_t *level_q16, uint32_t *rms_q16);
/* Takes a window's scores, within +/- 3 or EAAD_NO_SCORE. */
void eaad_meter_add(meter *m, const int32_t *scores_q16, size_t n_talkers);
/* From 0 to 1. */
int32_t eaad_meter_level_q16(const meter *m);
/* A score over the RMS. No outlier gets further than a few times that. */
int32_t eaad_meter_standardise_q16(const meter *m, int32_t score_q16);

#endif
