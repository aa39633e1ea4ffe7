/* The two things about a talker that the whitened decoder listens to: the envelope, and its onsets.
 * An onset is how far the envelope stands above its own last eighth of a second. */
#ifndef EAAD_ONSETS_H
#define EAAD_ONSETS_H

#include "edgeaad.h"
#include "fixed.h"

enum { N_SOUND_FEATURES = 2 };

typedef struct {
    int32_t recent_q8, usual_onset_q8;
} onsets;

/* Takes a conditioned envelope, where exactly 0 is silence. Both features have a mean near 0, and
 * about the same RMS. */
static inline void onsets_step(onsets *o, int16_t envelope, int16_t features[N_SOUND_FEATURES]) {
    int32_t rise_q8 = envelope * 256 - o->recent_q8, onset_q8 = rise_q8 > 0 ? rise_q8 : 0;
    o->recent_q8 += rise_q8 / 4;
    o->usual_onset_q8 += (onset_q8 - o->usual_onset_q8) / 32;
    features[0] = envelope;
    features[1] =
        envelope ? (int16_t)clamp32((onset_q8 - o->usual_onset_q8) / 128, EAAD_MAX_CONDITIONED) : 0;
}

#endif
