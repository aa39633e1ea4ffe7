/* The envelope's three clocks. Frames of audio collect in a buffer. Every tick, the millisecond
 * just past gives each talker a level, which holds until the next. Each output sample is the
 * integral of those levels under a triangle. Ticks and samples fall at exact times, whatever the
 * blocks. */
#include "edgeaad.h"

#include "arena.h"
#include "downsampler.h"
#include "fixed.h"
#include "gammatone.h"
#include "stream.h"

enum {
    CHUNK_FRAMES = 512,
    /* Time is counted in millionths of an output period, which makes a tick fs_mhz long. */
    PERIOD = 1000 * TICK_HZ
};

typedef struct {
    gammatone filters;
    int16_t *audio_q15;
} talker;

/* For the next sample and the one after. */
typedef struct {
    int64_t closing, opening;
} integral;

_Static_assert((int)N_BANDS == EAAD_ENVELOPE_BANDS, "the header states the bank's size");

struct eaad_envelope {
    gammatone_bank bank;
    downsampler filter;
    const audio_kernels *kernels;
    talker *talkers;
    int32_t *levels;     /* [n_talkers][n_levels] */
    integral *integrals; /* of each level */
    size_t n_talkers, n_levels;
    int64_t audio_fs_hz, tick_length;
    size_t n_buffered;
    int64_t tick_start;         /* in the buffer, in frames times TICK_HZ */
    int64_t to_tick, to_sample; /* time left from where the integrals stand */
    int64_t backlog;            /* time by which the audio is ahead of them, times audio_fs_hz */
};

static const audio_kernels *choose_kernels(eaad_isa isa) {
    switch (eaad_isa_resolve(isa)) {
#ifdef EAAD_HAVE_NEON
    case EAAD_ISA_NEON:
        return &eaad_audio_neon;
#endif
#ifdef EAAD_HAVE_AVX2
    case EAAD_ISA_AVX2:
    case EAAD_ISA_AVX512:
        return &eaad_audio_avx2;
#endif
    default:
        return &eaad_audio_portable;
    }
}

static eaad_status check(const eaad_envelope_config *config) {
    if (config->audio_fs_hz < EAAD_MIN_AUDIO_FS_HZ || config->audio_fs_hz > EAAD_MAX_AUDIO_FS_HZ)
        return EAAD_E_AUDIO_FS;
    if (!is_valid_fs(config->fs_mhz)) return EAAD_E_FS;
    if (config->n_talkers < 1 || config->n_talkers > EAAD_MAX_TALKERS) return EAAD_E_TALKERS;
    return eaad_isa_available(config->isa) ? EAAD_OK : EAAD_E_ISA;
}

static eaad_envelope *lay_out(arena *a, const eaad_envelope_config *config) {
    eaad_envelope *env = arena_take(a, sizeof *env);
    talker *talkers = arena_take(a, config->n_talkers * sizeof *talkers);
    size_t n_levels = config->by_band ? N_BANDS : 1;
    int32_t *levels = arena_take(a, config->n_talkers * n_levels * sizeof *levels);
    integral *integrals = arena_take(a, config->n_talkers * n_levels * sizeof *integrals);
    downsampler filter = eaad_downsampler_plan(config->audio_fs_hz);
    filter.taps_q14 = arena_take(a, filter.n_phases * filter.n_taps * sizeof(int16_t));
    size_t capacity = filter.n_taps + config->audio_fs_hz / TICK_HZ + 1 + CHUNK_FRAMES;
    for (size_t k = 0; k < config->n_talkers; k++) {
        int16_t *audio_q15 = arena_take(a, capacity * sizeof *audio_q15);
        if (talkers) talkers[k].audio_q15 = audio_q15;
    }
    if (env)
        *env = (eaad_envelope){.filter = filter,
                               .kernels = choose_kernels(config->isa),
                               .talkers = talkers,
                               .levels = levels,
                               .integrals = integrals,
                               .n_talkers = config->n_talkers,
                               .n_levels = n_levels,
                               .audio_fs_hz = config->audio_fs_hz,
                               .tick_length = config->fs_mhz,
                               .n_buffered = filter.n_taps - 1,
                               .to_tick = config->fs_mhz,
                               .to_sample = PERIOD};
    return env;
}

size_t eaad_envelope_size(const eaad_envelope_config *config) {
    if (check(config) != EAAD_OK) return 0;
    arena a = {0};
    lay_out(&a, config);
    return arena_size(&a);
}

eaad_status eaad_envelope_init(eaad_envelope **out, void *mem, size_t mem_bytes,
                               const eaad_envelope_config *config) {
    arena a;
    eaad_status status = check(config);
    if (status == EAAD_OK) status = arena_open(&a, mem, mem_bytes, eaad_envelope_size(config));
    if (status != EAAD_OK) return status;
    *out = lay_out(&a, config);
    eaad_downsampler_design(&(*out)->filter);
    eaad_gammatone_design(&(*out)->bank);
    return EAAD_OK;
}

/* In the units of `backlog`. */
static int64_t duration(const eaad_envelope *env, size_t n_frames) {
    return (int64_t)n_frames * TICK_HZ * env->tick_length;
}

size_t eaad_envelope_count(const eaad_envelope *env, size_t n_frames) {
    int64_t reach = (env->backlog + duration(env, n_frames)) / env->audio_fs_hz;
    return (size_t)((PERIOD - env->to_sample + reach) / PERIOD);
}

static inline void take_column(int16_t *restrict column, const int16_t *rows, size_t n_rows,
                               size_t stride) {
    for (size_t t = 0; t < n_rows; t++) column[t] = rows[t * stride];
}

/* Drops the frames that no tick will read again, and appends new ones. */
static void buffer_frames(eaad_envelope *env, const int16_t *audio_q15, size_t n_frames) {
    size_t n_spent = (size_t)(env->tick_start / TICK_HZ), n_kept = env->n_buffered - n_spent;
    for (size_t k = 0; k < env->n_talkers; k++) {
        int16_t *buffer = env->talkers[k].audio_q15;
        memmove(buffer, buffer + n_spent, n_kept * sizeof *buffer);
        if (env->n_talkers == 2) /* the usual case; a constant stride vectorises */
            take_column(buffer + n_kept, audio_q15 + k, n_frames, 2);
        else
            take_column(buffer + n_kept, audio_q15 + k, n_frames, env->n_talkers);
    }
    env->tick_start %= TICK_HZ;
    env->n_buffered = n_kept + n_frames;
    env->backlog += duration(env, n_frames);
}

static void measure_levels(eaad_envelope *env) {
    uint32_t start_q16 = (uint32_t)(env->tick_start * ONE_Q16 / TICK_HZ);
    int32_t audio_q29[EAAD_MAX_TALKERS][TICK_SAMPLES];
    talker *t = env->talkers;
    /* Step by step, not talker by talker, so that the CPU has work while it waits for a result. */
    for (size_t k = 0; k < env->n_talkers; k++)
        env->kernels->downsample(&env->filter, t[k].audio_q15, start_q16, audio_q29[k]);
    int16_t samples[EAAD_MAX_TALKERS][TICK_SAMPLES];
    for (size_t k = 0; k < env->n_talkers; k++)
        eaad_gammatone_scale(&t[k].filters, audio_q29[k], samples[k]);
    for (size_t k = 0; k < env->n_talkers; k++)
        eaad_gammatone_tick(&t[k].filters, &env->bank, env->kernels, samples[k],
                            env->levels + k * env->n_levels, env->n_levels);
    env->tick_start += env->audio_fs_hz;
    env->to_tick = env->tick_length;
}

/* The area under the triangle's side up to `time` from its foot, scaled to fit 28 bits. */
static int64_t area(int64_t time) { return time * time >> 12; }

static void integrate(eaad_envelope *env, int64_t span) {
    int64_t left = env->to_sample, past = PERIOD - left;
    int64_t falling = area(left) - area(left - span), rising = area(past + span) - area(past);
    for (size_t i = 0, n = env->n_talkers * env->n_levels; i < n; i++) {
        env->integrals[i].closing += env->levels[i] * falling;
        env->integrals[i].opening += env->levels[i] * rising;
    }
    env->to_tick -= span;
    env->to_sample -= span;
    env->backlog -= span * env->audio_fs_hz;
}

static void emit_sample(eaad_envelope *env, int32_t *envelopes) {
    for (size_t i = 0, n = env->n_talkers * env->n_levels; i < n; i++) {
        envelopes[i] = (int32_t)(env->integrals[i].closing / (2 * area(PERIOD)));
        env->integrals[i] = (integral){.closing = env->integrals[i].opening};
    }
    env->to_sample = PERIOD;
}

size_t eaad_envelope_process(eaad_envelope *env, const int16_t *audio_q15, size_t n_frames,
                             int32_t *envelopes) {
    size_t n_samples = 0;
    for (size_t first = 0; first < n_frames; first += CHUNK_FRAMES) {
        size_t n_left = n_frames - first;
        buffer_frames(env, audio_q15 + first * env->n_talkers,
                      n_left < CHUNK_FRAMES ? n_left : CHUNK_FRAMES);
        for (;;) {
            int64_t span = min64(env->to_tick, env->to_sample);
            if (span * env->audio_fs_hz > env->backlog) break;
            integrate(env, span);
            if (env->to_tick == 0) measure_levels(env);
            if (env->to_sample == 0)
                emit_sample(env, envelopes + n_samples++ * env->n_talkers * env->n_levels);
        }
    }
    return n_samples;
}
