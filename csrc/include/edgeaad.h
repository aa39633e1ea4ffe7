/* libedgeaad: EEG and audio in, hearing-aid gains out. C11, in fixed point but for one
 * optional decoder, EAAD_RIEMANNIAN.
 *
 *   audio -> eaad_envelope -> eaad_aligner -> eaad_engine -> eaad_sender ~serial~> eaad_receiver
 *   EEG --------------------^
 *
 * Memory.  Ask `eaad_X_size`, then call `eaad_X_init` on that many bytes of your own, 8-byte
 *          aligned and never moved. There is nothing to destroy. A size of 0 means that the
 *          configuration is refused; `eaad_X_init` then says why.
 * Time.    No function allocates, locks or calls the system. Use an object from one thread at a
 *          time; separate objects share nothing.
 * Results. They are identical to the bit on every CPU and for every split of a stream into blocks.
 * Arrays.  Time first: [n_samples][n_channels].
 * Units.   In the names: _mhz is millihertz, _mb is millibels (0.01 dB), _qN has N fraction bits.
 */
#ifndef EDGEAAD_H
#define EDGEAAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Structs are yours to hold, so a new MAJOR or MINOR needs a recompile; a new PATCH never does.
 * Fill a struct from its `_defaults` function, or zero it, and then set its fields by name. */
#define EAAD_VERSION_MAJOR 0
#define EAAD_VERSION_MINOR 1
#define EAAD_VERSION_PATCH 0
#define EAAD_VERSION (EAAD_VERSION_MAJOR * 10000 + EAAD_VERSION_MINOR * 100 + EAAD_VERSION_PATCH)

#if defined(EAAD_EXPORT) && defined(_WIN32)
#define EAAD_API __declspec(dllexport)
#elif defined(EAAD_EXPORT)
#define EAAD_API __attribute__((visibility("default")))
#else
#define EAAD_API
#endif

#ifdef __cplusplus
extern "C" {
#endif
/* cdef begin */

/* ---- Limits, errors and instruction sets ---------------------------------------------------- */

/* The EAAD_VERSION that the library was built as. It fits this header if the two agree to the
 * hundreds. */
EAAD_API uint32_t eaad_version(void);

enum {
    EAAD_MAX_CHANNELS = 128,
    EAAD_MIN_TALKERS = 2,
    EAAD_MAX_TALKERS = 4,
    /* A music model hears each talker as `eaad_branch_features` envelopes, such as one a band.
     * They lie side by side wherever others have one: [n_samples][n_talkers][n_features]. */
    EAAD_MAX_FEATURES = 48,
    EAAD_MIN_FS_HZ = 64,
    EAAD_MAX_FS_HZ = 2048,
    EAAD_MAX_SAMPLE = 33554431 /* 2^25 - 1: EEG and envelope samples saturate at +/- this */
};

/* In place of one channel's value in a sample that is otherwise valid. */
enum { EAAD_LOST_VALUE = -2147483647 };

/* The validity mask holds one byte per sample. */
enum {
    EAAD_EEG_VALID = 1,
    EAAD_AUDIO_VALID = 2,
    EAAD_BOARD_LOST = 4 /* says why the EEG is not valid: its source has stopped */
};

typedef enum {
    EAAD_OK = 0,
    EAAD_E_ARG = -1,      /* a setting outside the range stated at its field */
    EAAD_E_MEM = -2,      /* memory too small or misaligned */
    EAAD_E_ISA = -3,      /* this CPU or build lacks the instruction set */
    EAAD_E_CHANNELS = -4, /* channel count out of range */
    EAAD_E_TALKERS = -5,  /* talker count out of range */
    EAAD_E_FS = -6,       /* EEG rate out of range */
    EAAD_E_AUDIO_FS = -7, /* audio rate out of range */
    EAAD_E_BAND = -8,     /* a pass band that the working rate cannot hold */
    EAAD_E_NOT_MODEL = -9,
    EAAD_E_VERSION = -10, /* a model from a later release */
    EAAD_E_DAMAGED = -11,
    EAAD_E_KIND = -12,    /* a model of a kind that this build lacks */
    EAAD_E_SINGULAR = -13 /* the statistics determine no decoder */
} eaad_status;

EAAD_API const char *eaad_status_text(eaad_status status);

typedef enum {
    EAAD_ISA_BEST = 0,
    EAAD_ISA_PORTABLE,
    EAAD_ISA_NEON,
    EAAD_ISA_AVX2,
    EAAD_ISA_AVX512 /* with VNNI */
} eaad_isa;

EAAD_API bool eaad_isa_available(eaad_isa isa);
/* The instruction set that EAAD_ISA_BEST stands for on this CPU; any other `isa` unchanged. */
EAAD_API eaad_isa eaad_isa_resolve(eaad_isa isa);

/* ---- Envelope: each talker's audio to what the cortex follows, at the EEG's rate --------------
 *
 * The envelope of Biesmans et al. (2017): audio at 8 kHz passes through 15 fourth-order gammatone
 * filters, 1.5 ERB apart from 179 to 3703 Hz, and the envelope is the sum of |band|^0.6.
 * It departs from that definition in two ways:
 *   - Each |band| is averaged over 1 ms before the power is taken. With rounding, that reads about
 *     5 % high on speech and noise, and up to 25 % on a pure tone.
 *   - It is causal: later by each filter's own delay (1 to 10 ms), and by 1.75 ms for resampling
 *     and that average. */

enum {
    EAAD_MIN_AUDIO_FS_HZ = 8000,
    EAAD_MAX_AUDIO_FS_HZ = 96000,
    EAAD_ENVELOPE_BANDS = 15,
    EAAD_ENVELOPE_ONE = 2097152 /* 2^21: what one band adds while it stands at full scale */
};

typedef struct eaad_envelope eaad_envelope;

typedef struct {
    uint32_t audio_fs_hz; /* 8000 to 96000, else EAAD_E_AUDIO_FS */
    uint32_t fs_mhz;      /* of the envelopes: 64 to 2048 Hz, else EAAD_E_FS */
    uint32_t n_talkers;   /* 1 to 4, else EAAD_E_TALKERS */
    eaad_isa isa;
    bool by_band; /* in place of each sum, its EAAD_ENVELOPE_BANDS terms, lowest first */
} eaad_envelope_config;

/* Under 16 KiB for every configuration. */
EAAD_API size_t eaad_envelope_size(const eaad_envelope_config *config);
EAAD_API eaad_status eaad_envelope_init(eaad_envelope **out, void *mem, size_t mem_bytes,
                                        const eaad_envelope_config *config);

/* How many samples the next `n_frames` will yield: at most 1 + n_frames * fs / audio_fs. */
EAAD_API size_t eaad_envelope_count(const eaad_envelope *env, size_t n_frames);

/* Takes audio_q15[n_frames][n_talkers], writes envelopes[count][n_talkers] and returns the count.
 * Sample i is a triangular average from time (i - 1) / fs to (i + 1) / fs, and is written as soon
 * as the audio reaches its end, so the first m frames yield floor(m * fs / audio_fs) samples.
 * Range: 0 to EAAD_MAX_SAMPLE. Full-scale uniform noise at 16 kHz reads 3 * EAAD_ENVELOPE_ONE, and
 * digital silence reads exactly 0 within 0.6 s. Overflow: none, for any input. */
EAAD_API size_t eaad_envelope_process(eaad_envelope *env, const int16_t *audio_q15, size_t n_frames,
                                      int32_t *envelopes);

/* ---- Aligner: two live streams in, one clock out --------------------------------------------- */

/* EEG and envelopes arrive apart, in bursts, with losses, and on clocks that disagree. Push what
 * each side has delivered, then pull until nothing comes. Pull at least ten times a second, also
 * when nothing has arrived: that is how a stall is noticed.
 *
 * Start.   The output begins with the EEG's first sample; the envelopes are placed by their times.
 * Losses.  A gap in a side's counters comes out as that many invalid samples.
 * Bursts.  A side is waited for, so bursts of up to 500 ms change nothing in the output.
 * Stalls.  After 750 ms of silence the output goes on without that side, on the caller's clock if
 *          both are silent. A side that returns is placed by its counter if its time agrees to
 *          within 500 ms, and otherwise by its time.
 * Drift.   Each side's rate, within 3 % of nominal, is fitted to its promptest arrivals. The output
 *          keeps the EEG's clock and its values; the envelopes are interpolated linearly onto it.
 *          A loss that a counter hides is made up for within five seconds.
 *
 * Times are microseconds, 0 to 2^52, on any one monotonic clock. */
typedef struct eaad_aligner eaad_aligner;

typedef struct {
    uint32_t fs_mhz;     /* the EEG's nominal rate, and the envelopes' */
    uint32_t n_channels; /* 1 to EAAD_MAX_CHANNELS */
    uint32_t n_talkers;  /* EAAD_MIN_TALKERS to EAAD_MAX_TALKERS, or 0 for no audio */
    /* The envelopes are read in step with the EEG, as from a file, and dated from its latest block.
     * They are then never resampled, however fast or unevenly the EEG comes. */
    bool shared_clock;
    uint32_t n_features; /* for each talker, up to EAAD_MAX_FEATURES; 0 means 1 */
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

/* What a side's arrivals show. Both are 0 for the first four seconds. */
typedef struct {
    int32_t ppm;       /* how much faster than nominal it samples, over the last minute */
    uint32_t burst_ms; /* how long pulls have found it silent, in each of the last four seconds */
} eaad_clock;

EAAD_API void eaad_aligner_clocks(const eaad_aligner *aligner, eaad_clock *eeg, eaad_clock *audio);

/* ---- Models ---------------------------------------------------------------------------------- */

enum {
    EAAD_MAX_BANDS = 16,
    EAAD_MAX_ORDER = 4,
    EAAD_MAX_LAGS = 32,
    EAAD_MAX_FILTERS = 48,
    EAAD_MAX_DIRECTIONS = 8,
    EAAD_MAX_BRANCHES = 3,
    EAAD_CCA_PAIRS = 3,
    EAAD_WHITENED_PAIRS = 6,
    EAAD_WHITENED_SOUND_LAGS = 13,
    EAAD_SELF_TAUGHT_FILTERS = 2, /* for each talker */
    EAAD_MEMORY_S = 1200,         /* of the branches that the tracker teaches */
    EAAD_MAX_INSTRUMENTS = 16,
    EAAD_INSTRUMENT_NAME_BYTES = 32,
    EAAD_INSTRUMENT_ATOMS = 16, /* spectra that separation starts from */
    EAAD_ATOM_BANDS = 384,
    EAAD_MAX_RATE_HZ = 64,
    EAAD_MAX_DELAY_MS = 2000,
    /* Conditioned samples have 13 bits, and the magnitudes of a filter's weights add up to 2^19 at
     * most, so a filter's output fits an int32. */
    EAAD_MAX_CONDITIONED = 4095,
    EAAD_MAX_WEIGHT_SUM = 524288
};

typedef struct {
    uint32_t low_mhz, high_mhz;
} eaad_band;

/* What is done to the signals before a decoder sees them. It does not depend on the input rate. */
typedef struct {
    uint32_t rate_hz; /* the working rate, 8 to EAAD_MAX_RATE_HZ */
    uint32_t order;   /* of each edge's Butterworth filter: 2 or 4 */
    uint32_t n_bands;
    eaad_band bands[EAAD_MAX_BANDS];
    /* How much later the EEG reaches the engine than the audio does, besides the brain's own delay;
     * negative if it is earlier. Within +/- EAAD_MAX_DELAY_MS. */
    int32_t delay_ms;
} eaad_front_end;

/* docs/model-format.md gives each kind's settings and arrays. */
typedef enum {
    EAAD_RECONSTRUCTION = 1,
    EAAD_CSP = 2,
    EAAD_CCA = 3,
    EAAD_RIEMANNIAN = 4,
    EAAD_STANET = 5,
    EAAD_WHITENED = 6,
    EAAD_MUSIC = 7,
    EAAD_SELF_TAUGHT = 8
} eaad_kind;

/* Whether it correlates the EEG with each talker's envelope. The others need no audio, and tell the
 * attended direction. */
EAAD_API bool eaad_kind_hears(eaad_kind kind);
EAAD_API bool eaad_kind_adapts(eaad_kind kind);

typedef enum { EAAD_REFERENCE_RECORDED = 0, EAAD_REFERENCE_AVERAGE = 1 } eaad_reference;

/* One decoder's settings. Fields that its kind does not use are 0. */
typedef struct {
    uint32_t kind; /* eaad_kind */
    eaad_front_end front_end;
    uint32_t reference; /* eaad_reference */
    uint32_t n_lags;    /* EEG samples from the sound's own onwards */
    uint32_t n_filters; /* spatial filters per band; for music, features */
    uint32_t n_classes; /* directions; for music, instruments */
    /* Mean over RMS of `evidence_q16` in held-out 1 s windows, 0 to 1; 0 if not measured. */
    uint32_t strength_q16;
    /* Direction: 1 if it did no better than chance on held-out trials. It then scores but never
     * steers, because no live test tells a classifier's bias from lasting attention. */
    uint32_t unproven;
    /* Yours: what an adapting engine saves keeps it. Python puts the seeding model's CRC here. */
    uint32_t origin;
    /* The steering that follows a switch soonest at this model's held-out accuracy; 0 if unknown.
     */
    uint32_t best_hop_ms, best_n_states;
    /* This branch's own scores in held-out 1 s windows: their mean over their RMS, and that RMS.
     * Each is 0 to 1, and 0 if unknown. They are where its weight among its companions starts. */
    uint32_t level_q16, rms_q16;
} eaad_branch;

/* How many envelopes it takes of each talker: 1, except for music. */
EAAD_API uint32_t eaad_branch_features(const eaad_branch *branch);

typedef struct {
    eaad_branch branch;
    const int16_t *weights;
    const int32_t *classifier;
    const int64_t *statistics;
} eaad_companion;

/* A model points to its arrays and owns none; one that it lacks is NULL. With statistics, the
 * engine solves afresh whenever an electrode fails or recovers. */
typedef struct {
    uint32_t n_channels;
    const char *channel_names; /* UTF-8, each ending in a NUL, in the order of the EEG's columns */
    eaad_branch branch;
    const int16_t *weights;
    const int32_t *classifier;
    const int64_t *statistics;
    /* More branches, for an EAAD_RECONSTRUCTION: an EAAD_WHITENED, then perhaps an
     * EAAD_SELF_TAUGHT, which counts only while the engine adapts. */
    uint32_t n_companions;
    eaad_companion companions[EAAD_MAX_BRANCHES - 1];
} eaad_model;

/* One branch as a model of its own. 0 is the first, and the companions follow. */
EAAD_API eaad_model eaad_model_part(const eaad_model *model, size_t index);
EAAD_API void eaad_model_set_part(eaad_model *model, size_t index, const eaad_model *part);
/* An EAAD_MUSIC model's name for an instrument, in UTF-8; NULL if it has no such instrument. */
EAAD_API const char *eaad_model_instrument(const eaad_model *model, uint32_t index);
/* The default for learning a listener: all three branches, knowing nothing. */
EAAD_API eaad_model eaad_model_blank(uint32_t n_channels, const char *channel_names);

/* Before adapting from a trained `whitened` model, call this to add the branch that only adapting
 * can teach. It leaves any other model as it is. */
EAAD_API void eaad_model_add_self_taught(eaad_model *model);
typedef struct {
    size_t weights, classifier, statistics;
} eaad_model_lengths;

/* How many values each array has with these settings. */
EAAD_API eaad_status eaad_model_measure(const eaad_branch *branch, uint32_t n_channels,
                                        eaad_model_lengths *lengths);
EAAD_API eaad_status eaad_model_check(const eaad_model *model);
/* Checks a model file and points `model` into it. `file` is 8-byte aligned. */
EAAD_API eaad_status eaad_model_read(eaad_model *model, const void *file, size_t file_bytes);
/* Returns the file's size, or 0 if `eaad_model_check` fails; writes it if `capacity` suffices. */
EAAD_API size_t eaad_model_write(const eaad_model *model, void *file, size_t capacity);

/* ---- The engine: samples in, decisions out --------------------------------------------------- */

enum {
    EAAD_MIN_HOP_MS = 100,
    EAAD_MAX_HOP_MS = 600000,
    EAAD_MIN_DWELL_MS = 2000,
    EAAD_MAX_DWELL_MS = 3600000,
    EAAD_MAX_STATES = 1000,
    EAAD_MAX_LIMIT_MB = 6000,
    EAAD_NO_SCORE = -2147483647,
    EAAD_NO_TALKER = -1
};

/* Unless the state is EAAD_STATE_OK there is no talker, and the gains glide to 0 dB. */
typedef enum {
    EAAD_STATE_OK = 0,
    EAAD_STATE_LEARNING,    /* started from nothing, and there has been no evidence yet */
    EAAD_STATE_NO_EVIDENCE, /* the EEG does not measurably follow the talkers */
    EAAD_STATE_BAD_EEG,     /* missing, full of artefacts, or without a good channel */
    EAAD_STATE_NO_AUDIO,    /* missing or silent */
    EAAD_STATE_BOARD_LOST
} eaad_state;

/* A channel that is not good is left out of the evidence and the learning. */
typedef enum {
    EAAD_CHANNEL_GOOD = 0,
    EAAD_CHANNEL_FLAT,   /* unchanged, or lost, for a quarter of a second */
    EAAD_CHANNEL_RAILED, /* the same, at 2^22 or beyond */
    EAAD_CHANNEL_NOISY   /* far louder than its past or its peers for two seconds */
} eaad_health;

typedef struct {
    uint64_t t_ms; /* the window's end, from the start of the stream */
    eaad_state state;
    int32_t talker; /* or EAAD_NO_TALKER */
    /* This window alone: correlations or centred log-likelihoods, or EAAD_NO_SCORE. */
    int32_t scores_q16[EAAD_MAX_TALKERS];
    int32_t evidence_q16;            /* what the gate saw; its mean is 0 if the scores are noise */
    int32_t p_q16[EAAD_MAX_TALKERS]; /* the tracked belief */
    /* Each branch's say: the envelope branches' add up to 1; the self-taught one's is 0 or 1. */
    int32_t shares_q16[EAAD_MAX_BRANCHES];
    /* Direction models: this window's likeliest one, or EAAD_NO_TALKER, and its posterior. */
    int32_t direction, p_direction_q16[EAAD_MAX_DIRECTIONS];
    int16_t gains_mb[EAAD_MAX_TALKERS]; /* never above 0 */
    uint8_t health[EAAD_MAX_CHANNELS];  /* each channel's eaad_health, at t_ms */
} eaad_decision;

typedef enum {
    EAAD_BAYES = 0, /* a hidden Markov model on the scores, which it calibrates without labels */
    EAAD_MARKOV     /* the published gain chain, on each window's winner */
} eaad_method;

/* How scores become gains. Talker k gets -limit * (max p - p[k]). */
typedef struct {
    uint32_t n_talkers;
    uint32_t hop_ms; /* a decision on each window of this length; windows do not overlap */
    eaad_method method;
    /* Each method has one setting, of which more is steadier and slower. */
    uint32_t dwell_ms; /* how long attention is expected to stay with a talker */
    uint32_t n_states; /* of the chain, from 2 */
    uint32_t limit_mb;
    uint32_t slew_mb_per_s;               /* above 0 */
    uint8_t directions[EAAD_MAX_TALKERS]; /* each talker's class: their direction or instrument */
} eaad_steering;

/* A decision a second by EAAD_BAYES, with a dwell of 95 s, or 16 states; 12 dB at most, 6 dB a
 * second; talker k in direction k. */
EAAD_API eaad_steering eaad_steering_defaults(uint32_t n_talkers);

typedef struct eaad_engine eaad_engine;
typedef struct {
    const eaad_model *model; /* copied: needed only during `eaad_engine_init` */
    uint32_t fs_mhz;
    eaad_steering steering;
    bool adapt; /* learn without labels; a blank model always does */
    eaad_isa isa;
} eaad_engine_config;

EAAD_API size_t eaad_engine_size(const eaad_engine_config *config);
EAAD_API eaad_status eaad_engine_init(eaad_engine **out, void *mem, size_t mem_bytes,
                                      const eaad_engine_config *config);
/* The number of decisions that the next `n_samples` will give. */
EAAD_API size_t eaad_engine_decisions_due(const eaad_engine *engine, size_t n_samples);
/* Takes any number of samples on one clock, and returns the number of decisions written.
 *   eeg        [n_samples][n_channels], offsets and all, in units near 1/64 uV, such as a Cyton's
 *              counts. Values and swings beyond EAAD_MAX_SAMPLE saturate; nothing wraps.
 *   envelopes  [n_samples][n_talkers], unfiltered, with peaks from 2^14 up; NULL for no audio
 *   mask       [n_samples]; NULL if every sample is valid
 * A solve is spread over a quarter second of samples, so no call on a short block takes long. */
EAAD_API size_t eaad_engine_process(eaad_engine *engine, const int32_t *eeg,
                                    const int32_t *envelopes, const uint8_t *mask, size_t n_samples,
                                    eaad_decision *decisions);
/* The same for engines that compare hops, settings or models on one stream. The first conditions it
 * for all, so they must take every sample together, in the same order. Each `decisions[k]` moves
 * past what engine k wrote. EAAD_E_ARG, with nothing done, if their front ends differ. */
EAAD_API eaad_status eaad_engines_process(eaad_engine *const *engines, size_t n_engines,
                                          const int32_t *eeg, const int32_t *envelopes,
                                          const uint8_t *mask, size_t n_samples,
                                          eaad_decision **decisions);
/* Drops the unfinished window, so that the next one starts now, say with a trial. `t_ms` counts
 * whole windows only. */
EAAD_API void eaad_engine_start_window(eaad_engine *engine);
/* The same, and the filters start afresh, as after a gap. What was learned stays. */
EAAD_API void eaad_engine_start_trial(eaad_engine *engine);
/* Points the arrays of `model`, a copy of the one given at init, at what an adapting engine knows
 * now, ready for `eaad_model_write`. They last until the next `eaad_engine_process`. `statistics`
 * is yours, of this length. Any other engine leaves `model` as it is. */
EAAD_API size_t eaad_engine_statistics_length(const eaad_engine *engine);
EAAD_API void eaad_engine_learned(const eaad_engine *engine, eaad_model *model,
                                  int64_t *statistics);

/* ---- The link to the DSP -------------------------------------------------------------------- */

/* Both ends are state machines on your clock: you move the bytes. docs/link-protocol.md defines
 * them. A frame that is written in part, or not at all, is simply lost; never queue one. */
enum {
    EAAD_LINK_VERSION = 1,
    EAAD_LINK_REPEAT_MS = 100,
    EAAD_LINK_TIMEOUT_MS = 500,
    EAAD_LINK_MAX_FRAME = 140,   /* bytes on the wire */
    EAAD_LINK_MAX_ENVELOPES = 8, /* samples in a frame */
    EAAD_LINK_MAX_LIMIT_MB = 6000
};

/* Consecutive samples of the talkers' envelopes, measured by the DSP. */
typedef struct {
    uint32_t counter;  /* of the first sample; it wraps */
    uint8_t n_samples; /* 1 to EAAD_LINK_MAX_ENVELOPES */
    /* 0 to EAAD_MAX_SAMPLE; [n_samples][n_talkers], with no gaps */
    int32_t samples[EAAD_LINK_MAX_ENVELOPES * EAAD_MAX_TALKERS];
} eaad_link_envelopes;

/* ---- Receiver: the DSP's end ---------------------------------------------------------------- */

/* Firmware needs only csrc/src/receiver.c and the headers it includes. `now_ms` may start anywhere
 * and wrap; a step backwards counts as no time. */
typedef struct eaad_receiver eaad_receiver;

enum {
    EAAD_RECEIVER_BYTES = 320, /* at least eaad_receiver_size, for static memory */
    EAAD_RECEIVER_DEFAULT_LIMIT_MB = 1200,
    EAAD_RECEIVER_DEFAULT_SLEW_MB_PER_S = 600
};

typedef struct {
    uint8_t n_talkers;
    uint16_t limit_mb;        /* the deepest attenuation, up to EAAD_LINK_MAX_LIMIT_MB */
    uint32_t slew_mb_per_s;   /* the fastest change, above 0 */
    uint32_t envelope_fs_mhz; /* the rate of the envelopes that this DSP sends; 0 for none */
} eaad_receiver_config;

typedef struct {
    int16_t target_mb[EAAD_MAX_TALKERS];  /* the newest gains accepted, within the limit */
    int16_t applied_mb[EAAD_MAX_TALKERS]; /* how far the ramp has come */
    uint16_t
        linear_q15[EAAD_MAX_TALKERS]; /* the same as a factor; 32768 is neutral, and the most */
} eaad_receiver_gains;

EAAD_API size_t eaad_receiver_size(const eaad_receiver_config *config);
EAAD_API eaad_status eaad_receiver_init(eaad_receiver **out, void *mem, size_t mem_bytes,
                                        const eaad_receiver_config *config);
/* Takes a byte from the host. Returns the length of the reply to write back, mostly 0. */
EAAD_API size_t eaad_receiver_receive(eaad_receiver *receiver, uint8_t byte, uint32_t now_ms,
                                      uint8_t reply[EAAD_LINK_MAX_FRAME]);
/* The gains for the mixer. Call it for every audio block, whether bytes arrive or not. */
EAAD_API void eaad_receiver_update(eaad_receiver *receiver, uint32_t now_ms,
                                   eaad_receiver_gains *gains);
/* Returns the length of a frame that carries `envelopes`, saturated to their range. It is 0 if no
 * host is listening, or if n_samples is out of range. */
EAAD_API size_t eaad_receiver_send_envelopes(const eaad_receiver *receiver,
                                             const eaad_link_envelopes *envelopes,
                                             uint8_t frame[EAAD_LINK_MAX_FRAME]);

/* ---- Sender: the host's end ----------------------------------------------------------------- */

/* `now_us` is any clock that never runs backwards. */
typedef struct eaad_sender eaad_sender;

typedef struct {
    uint8_t n_talkers;
    uint32_t hold_ms; /* gains that are not set again within this time, above 0, become neutral */
} eaad_sender_config;

typedef enum {
    EAAD_LINK_NO_ANSWER,
    EAAD_LINK_CONNECTING, /* the DSP has said hello, but has acknowledged no gains yet */
    EAAD_LINK_CONNECTED,
    EAAD_LINK_WRONG_VERSION, /* no gains are sent in this state, or the next */
    EAAD_LINK_WRONG_TALKERS
} eaad_link_state;

typedef struct {
    eaad_link_state state;
    bool delivered;           /* connected, and the newest gains are acknowledged */
    int32_t round_trip_us;    /* of the last gains acknowledged; -1 before any */
    uint8_t dsp_version;      /* from the DSP's last hello; 0 before any */
    eaad_receiver_config dsp; /* likewise, and 0 if the version is wrong */
} eaad_link_report;

EAAD_API size_t eaad_sender_size(const eaad_sender_config *config);
EAAD_API eaad_status eaad_sender_init(eaad_sender **out, void *mem, size_t mem_bytes,
                                      const eaad_sender_config *config);
/* Replaces the gains, sent or not, by gains_mb[n_talkers]. EAAD_E_ARG, and no change, if one is
 * above 0. */
EAAD_API eaad_status eaad_sender_set_gains(eaad_sender *sender, const int16_t *gains_mb,
                                           uint64_t now_us);
/* Takes a byte from the DSP. Returns true if it completed a frame of envelopes, which is then in
 * `envelopes`. */
EAAD_API bool eaad_sender_receive(eaad_sender *sender, uint8_t byte, uint64_t now_us,
                                  eaad_link_envelopes *envelopes);
/* Returns the length of the frame to write now, or 0. Call it after setting gains, after
 * receiving, and several times in every EAAD_LINK_REPEAT_MS. */
EAAD_API size_t eaad_sender_poll(eaad_sender *sender, uint64_t now_us,
                                 uint8_t frame[EAAD_LINK_MAX_FRAME]);
EAAD_API void eaad_sender_report(eaad_sender *sender, uint64_t now_us, eaad_link_report *report);

/* ---- The engine's stages on their own, for training and for other decoders ------------------- */

/* Conditioning: removes offsets, resamples, band-passes, rejects mains and scales to 13 bits with
 * an RMS near 128. Every filter is causal, and EEG and envelopes pass the same ones. */
enum { EAAD_SETTLED = 8 /* in a conditioned mask: the filters have got over a start or a gap */ };

typedef struct eaad_conditioner eaad_conditioner;
typedef struct {
    eaad_front_end front_end;
    uint32_t fs_mhz;
    uint32_t n_channels;
    uint32_t n_talkers; /* may be 0 */
    eaad_isa isa;
    uint32_t n_features; /* for each talker, up to EAAD_MAX_FEATURES; 0 means 1 */
} eaad_conditioner_config;

EAAD_API size_t eaad_conditioner_size(const eaad_conditioner_config *config);
EAAD_API eaad_status eaad_conditioner_init(eaad_conditioner **out, void *mem, size_t mem_bytes,
                                           const eaad_conditioner_config *config);
/* Input as for `eaad_engine_process`. Writes m <= n_samples * rate / fs + 1 samples and returns m:
 * `rows` is [m][n_bands][n_channels + n_talkers], and `row_mask` is [m]. Zeros stand for a bad
 * channel, an artefact, and a signal that is lost, settling or has been constant for a second. */
EAAD_API size_t eaad_conditioner_process(eaad_conditioner *conditioner, const int32_t *eeg,
                                         const int32_t *envelopes, const uint8_t *mask,
                                         size_t n_samples, int16_t *rows, uint8_t *row_mask);

/* The same for several, whose configurations may differ in their bands and order; if they differ in
 * more, EAAD_E_ARG. The first resamples for all, so pass the same ones, in the same order, every
 * time. Each gets `n_rows` rows. */
EAAD_API eaad_status eaad_conditioners_process(eaad_conditioner *const *conditioners,
                                               size_t n_conditioners, const int32_t *eeg,
                                               const int32_t *envelopes, const uint8_t *mask,
                                               size_t n_samples, int16_t *const *rows,
                                               uint8_t *const *row_masks, size_t *n_rows);

/* Scores such rows with an engine's first branch, as scores_q16[n_windows][n_talkers]. Nothing is
 * tracked, and no bad channel is solved around. EAAD_E_ARG for a direction model. */
EAAD_API eaad_status eaad_engine_score_rows(eaad_engine *engine, const int16_t *rows,
                                            const uint8_t *row_mask, size_t n_windows,
                                            size_t window_rows, int32_t *scores_q16);

/* Each channel's eaad_health, now. */
EAAD_API const uint8_t *eaad_conditioner_health(const eaad_conditioner *conditioner);

/* The learner: least squares from lagged, conditioned EEG to an envelope, a segment at a time. */
enum { EAAD_ALL_TALKERS = -1 };

typedef struct eaad_learner eaad_learner;
typedef struct {
    uint32_t n_channels;
    uint32_t n_lags;
    uint32_t n_talkers; /* candidates for a segment's label; may be 1 */
    eaad_reference reference;
    eaad_isa isa;
} eaad_learner_config;

EAAD_API size_t eaad_learner_size(const eaad_learner_config *config);
EAAD_API eaad_status eaad_learner_init(eaad_learner **out, void *mem, size_t mem_bytes,
                                       const eaad_learner_config *config);
/* Adds consecutive samples to the open segment: eeg [n][n_channels] and envelopes [n][n_talkers],
 * within +/- EAAD_MAX_CONDITIONED. Sums are exact, and hold 2^30 samples. */
EAAD_API void eaad_learner_add(eaad_learner *learner, const int16_t *eeg, const int16_t *envelopes,
                               size_t n_samples);
/* Ends the segment: `talker` was attended. EAAD_ALL_TALKERS teaches the envelopes' mean. */
EAAD_API void eaad_learner_label(eaad_learner *learner, int talker);
/* Scales all that was learned by 0 to 1. Call it between segments. */
EAAD_API void eaad_learner_forget(eaad_learner *learner, int32_t keep_q30);
/* Applies the reference and automatic shrinkage, and solves for weights [n_lags][n_channels].
 * A channel that was next to silent gets none. EAAD_E_SINGULAR leaves them as they were. */
EAAD_API eaad_status eaad_learner_solve(eaad_learner *learner, int16_t *weights);
/* The same for each of `crosses`, [n][n_lags][n_channels], in place of the learner's own cross
 * sums. They share one factorisation, which is nearly all the work. It stops at the first that
 * fails. */
EAAD_API eaad_status eaad_learner_solve_each(eaad_learner *learner, const int64_t *crosses,
                                             size_t n, int16_t *weights);

/* Statistics are sums in the recorded reference, so those of separate recordings add:
 * the number of samples; then s(t - l) x_c(t) as [n_lags][n_channels]; then x_i(t - l) x_j(t) as
 * [n_lags][n_channels][n_channels]. */
EAAD_API size_t eaad_statistics_length(size_t n_lags, size_t n_channels);
EAAD_API void eaad_learner_statistics(const eaad_learner *learner, int64_t *statistics);
/* Replaces what was learned. EAAD_E_DAMAGED: no 2^30 conditioned samples have such sums. */
EAAD_API eaad_status eaad_learner_restore(eaad_learner *learner, const int64_t *statistics);

/* The whitener: the statistics and the weights of an EAAD_WHITENED branch, whose lengths
 * `eaad_model_measure` gives. It takes the EEG as recorded, whatever the reference is set to. */
typedef struct eaad_whitener eaad_whitener;
typedef eaad_learner_config eaad_whitener_config;

EAAD_API size_t eaad_whitener_size(const eaad_whitener_config *config);
EAAD_API eaad_status eaad_whitener_init(eaad_whitener **out, void *mem, size_t mem_bytes,
                                        const eaad_whitener_config *config);
/* Adds one unbroken run of conditioned rows, [n][n_channels + n_talkers], spent on `talker`. */
EAAD_API void eaad_whitener_add(eaad_whitener *whitener, const int16_t *rows, size_t n_samples,
                                size_t talker);
/* These three are as the learner's. */
EAAD_API eaad_status eaad_whitener_solve(eaad_whitener *whitener, int16_t *weights);
EAAD_API void eaad_whitener_statistics(const eaad_whitener *whitener, int64_t *statistics);
EAAD_API eaad_status eaad_whitener_restore(eaad_whitener *whitener, const int64_t *statistics);

/* CSP features of a window of conditioned EEG, [n_samples][n_bands][n_channels] with n_samples
 * from 1 to 2^16: log2 of the mean square of each filter's output / 256, [n_bands][n_filters]. */
EAAD_API eaad_status eaad_csp_features(const int16_t *weights, size_t n_bands, size_t n_filters,
                                       size_t n_channels, const int16_t *eeg, size_t n_samples,
                                       eaad_isa isa, int32_t *features_q16);

/* STAnet: the network of an EAAD_STANET model, on one second of conditioned EEG. */
enum {
    EAAD_STANET_SAMPLES = 64,
    EAAD_STANET_ONE = 1024, /* of activations and biases, which saturate at 32 times this */
    EAAD_STANET_MAX_WEIGHT_SUM = 65535, /* of the magnitudes of one output's weights */
    EAAD_STANET_MAX_SHIFT = 15          /* a layer's weights have 1 to this many fraction bits */
};

typedef struct eaad_stanet eaad_stanet;
typedef struct {
    const eaad_model *model; /* copied; EAAD_E_KIND if it is of another kind */
    eaad_isa isa;
} eaad_stanet_config;

EAAD_API size_t eaad_stanet_size(const eaad_stanet_config *config);
EAAD_API eaad_status eaad_stanet_init(eaad_stanet **out, void *mem, size_t mem_bytes,
                                      const eaad_stanet_config *config);
/* Takes window[EAAD_STANET_SAMPLES][n_channels], where a bad channel is all zeros, and writes
 * logits_q16[n_classes], the outputs before their sigmoids. Overflow: none, for any input. */
EAAD_API void eaad_stanet_process(eaad_stanet *net, const int16_t *window, int32_t *logits_q16);
/* The mean magnitude of the factor that each channel was multiplied by in the last window. */
EAAD_API void eaad_stanet_attention(const eaad_stanet *net, int32_t *attention_q16);

/* The tangent space of covariance matrices, as an EAAD_RIEMANNIAN model sees it. This and that kind
 * are the library's only floating point; a build with -DEAAD_FLOAT=OFF lacks both. Their results
 * too are the same on every CPU, given IEEE 754 arithmetic in its default mode, evaluated in each
 * type's own precision and never contracted (-ffp-contract=off, which CMakeLists.txt sets). */
typedef struct eaad_tangent eaad_tangent;
typedef struct {
    uint32_t n_channels;
    const int32_t *whitener_q30; /* W, the reference point to the power -1/2; copied */
    eaad_isa isa;
} eaad_tangent_config;

EAAD_API size_t eaad_tangent_size(const eaad_tangent_config *config);
EAAD_API eaad_status eaad_tangent_init(eaad_tangent **out, void *mem, size_t mem_bytes,
                                       const eaad_tangent_config *config);
/* Takes a window of conditioned EEG, [n_samples][n_channels] with n_samples from 1 to 2^16, whose
 * shrunk covariance is P. Writes the upper triangle of log2(W P W) row by row, with the entries off
 * the diagonal times sqrt(2): n_channels (n_channels + 1) / 2 features. A channel of zeros is done
 * without. EAAD_E_SINGULAR: all are zeros, or W P W has no logarithm. */
EAAD_API eaad_status eaad_tangent_features(eaad_tangent *tangent, const int16_t *eeg,
                                           size_t n_samples, int32_t *features_q16);

/* The tracker: the evidence gate, the belief and the gain law. */
enum { EAAD_MAX_SMOOTHED = 4194304 };

typedef struct eaad_tracker eaad_tracker;
typedef struct {
    eaad_steering steering;
    bool log_likelihoods;  /* the scores are natural log-likelihoods, not correlations */
    uint32_t strength_q16; /* as in eaad_branch */
} eaad_tracker_config;

EAAD_API size_t eaad_tracker_size(const eaad_tracker_config *config);
EAAD_API eaad_status eaad_tracker_init(eaad_tracker **out, void *mem, size_t mem_bytes,
                                       const eaad_tracker_config *config);
/* Reads `scores_q16` and `state` of consecutive windows, and fills in the rest. A window whose
 * state is not EAAD_STATE_OK on entry keeps it, and counts as no evidence. */
EAAD_API void eaad_tracker_process(eaad_tracker *tracker, eaad_decision *decisions, size_t n);
/* The same offline, for labelling a recording of up to EAAD_MAX_SMOOTHED windows: each belief is
 * EAAD_BAYES's, given all the windows, and spans those without evidence. The gate judges the
 * recording as a whole. */
EAAD_API eaad_status eaad_smooth(const eaad_tracker_config *config, eaad_decision *decisions,
                                 size_t n);

/* cdef end */
#ifdef __cplusplus
}
#endif
#endif
