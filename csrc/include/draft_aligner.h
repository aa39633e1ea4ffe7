#include "edgeaad.h"

/* cdef begin */
/* ---- Aligner: two live streams in, one clock out --------------------------------------------- */

/* EEG and envelopes arrive apart, in bursts, with losses, and on clocks that disagree. Push what
 * each side has delivered, then pull until nothing comes. Pull at least ten times a second, also
 * when nothing has arrived: that is how a stall is noticed.
 *
 * Start.   The output begins with the EEG's first sample; the envelopes are placed by their times.
 * Losses.  A gap in a side's counters comes out as that many invalid samples.
 * Bursts.  A side is waited for, so bursts of up to 500 ms change nothing in the output.
 * Stalls.  After 750 ms of silence the output goes on without that side, on the caller's clock if
 *          both are silent. A side that returns is placed by its time again.
 * Drift.   The output keeps the EEG's clock. When the envelopes have been a sample or more early or
 *          late for two seconds running, some are dropped or repeated.
 *
 * Times are microseconds, 0 to 2^60, on any one monotonic clock. */
typedef struct eaad_aligner eaad_aligner;

typedef struct {
    uint32_t fs_mhz;     /* the EEG's nominal rate, and the envelopes' */
    uint32_t n_channels; /* 1 to EAAD_MAX_CHANNELS */
    uint32_t n_talkers;  /* EAAD_MIN_TALKERS to EAAD_MAX_TALKERS, or 0 for no audio */
} eaad_aligner_config;

EAAD_API size_t eaad_aligner_size(const eaad_aligner_config *config);
EAAD_API eaad_status eaad_aligner_init(eaad_aligner **out, void *mem, size_t mem_bytes,
                                       const eaad_aligner_config *config);

/* `counters[n_samples]` rise by one a sample, modulo 2^32, from any start; one that does not rise,
 * or leaps more than a minute, is taken to have restarted. `time_us` is when the last sample was
 * complete, or failing that when it arrived: it may be late, but never early.
 * Returns how many samples were taken. A side holds two seconds; if some are left over, push the
 * other side, pull, and offer the rest with the same time. */
EAAD_API size_t eaad_aligner_push_eeg(eaad_aligner *aligner, const int32_t *eeg,
                                      const uint32_t *counters, size_t n_samples, int64_t time_us);
EAAD_API size_t eaad_aligner_push_envelopes(eaad_aligner *aligner, const int32_t *envelopes,
                                            const uint32_t *counters, size_t n_samples,
                                            int64_t time_us);

/* Writes up to `max_samples` rows and their masks, and returns how many. Invalid rows are zero.
 * Read `now_us` before polling the devices, so that a pause of your own is not taken for theirs.
 * Without audio, `envelopes` may be NULL. */
EAAD_API size_t eaad_aligner_pull(eaad_aligner *aligner, int64_t now_us, int32_t *eeg,
                                  int32_t *envelopes, uint8_t *mask, size_t max_samples);
/* cdef end */
