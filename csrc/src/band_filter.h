/* One pass band at the working rate, on every column of a row.
 *
 * The resampler removes mains as such. What it cannot remove is a line that the board's own
 * sampling folded down: at 125 Hz, the second harmonics land on 25 and 5 Hz. A notch inside the
 * band costs evidence, so each one is in the path only while its line outweighs the EEG. */
#ifndef EAAD_BAND_FILTER_H
#define EAAD_BAND_FILTER_H

#include "arena.h"
#include "eeg/kernels.h"

enum { N_MAINS_LINES = 4 };

typedef struct {
    biquad section;
    int64_t removed, kept; /* recent magnitudes over the EEG's columns */
    bool engaged;
} hum_notch;

typedef struct {
    size_t width, n_channels, n_sections, n_notches;
    biquad sections[EAAD_MAX_ORDER];
    hum_notch notches[N_MAINS_LINES];
    int32_t *state; /* of the sections, then of the notches */
    int32_t *notched;
} band_filter;

eaad_status eaad_front_end_check(const eaad_front_end *front_end);
band_filter eaad_band_filter_lay_out(arena *a, const eaad_conditioner_config *config, size_t band,
                                     size_t width);
void eaad_band_filter_step(band_filter *f, const eeg_kernels *kernels, int32_t *out,
                           const int32_t *row);
/* Forgets the past of `n` columns. */
void eaad_band_filter_clear(band_filter *f, size_t first, size_t n);

#endif
