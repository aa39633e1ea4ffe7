/* Both sides write into one ring, whose rows are the EEG's samples. Each side's clock is fitted to
 * the caller's; through the two fits an envelope sample gets a place between rows, and the rows
 * are interpolated. Times and places are in ticks, thousandths of a nominal sample. */
#include "edgeaad.h"

#include "arena.h"
#include "clock_fit.h"
#include "fixed.h"
#include "stream.h"

enum { US_PER_S = 1000000 };
enum {
    RING_MS = 2000,
    BURST_MS = 500,
    STALL_MS = 750,
    MAX_GLIDE_MS = 40, /* envelopes further than this from their place jump there */
    MAX_GAP_MS = 60000
};
/* Per sample: more than two clocks can disagree by, and little enough to keep speech's rhythm. */
enum { MAX_STRETCH_TICKS = TICKS_PER_SAMPLE / 16 };

typedef enum { AWAITED, LIVE, STALLED } side_state;

typedef struct {
    int32_t *ring; /* [capacity][width] */
    size_t width;
    uint8_t valid_bit;
    side_state state;
    uint32_t counter;    /* of the last sample taken */
    int64_t count;       /* samples so far on the side's own clock, lost ones included */
    int64_t head;        /* every earlier row is delivered or lost */
    clock_point arrival; /* the end of the latest block, taken or not */
    clock_fit clock;
} side;

/* The envelopes' way through the rows. Row r is at r + 1 samples, where it is complete. */
typedef struct {
    int64_t place; /* of the last sample taken */
    int64_t goal;  /* the place for the last sample of the block */
    bool has_last;
    int32_t *last, *between; /* a row each */
} glide;

struct eaad_aligner {
    side eeg, audio;
    glide glide;
    uint8_t *masks; /* [capacity]; zero wherever nothing waits */
    int64_t fs_mhz, capacity;
    int64_t next;   /* the row to come out next */
    int64_t latest; /* of all the times given */
    bool shared_clock, clock_runs;
};

/* ---- Time ------------------------------------------------------------------------------------ */

static int64_t ticks_in(const eaad_aligner *al, int64_t ms) { return ms * al->fs_mhz / 1000; }

static int64_t samples_in(const eaad_aligner *al, int64_t ms) {
    return ticks_in(al, ms) / TICKS_PER_SAMPLE;
}

static int64_t nearest_sample(int64_t ticks) {
    return (ticks + (ticks < 0 ? -TICKS_PER_SAMPLE : TICKS_PER_SAMPLE) / 2) / TICKS_PER_SAMPLE;
}

static void start_side(side *s, clock_point point) {
    s->arrival = point;
    eaad_clock_restart(&s->clock, point);
}

/* The first time seen starts the wait for both sides. Time cannot run far backwards, so places
 * cannot outgrow it and overflow. */
static int64_t read_clock(eaad_aligner *al, int64_t time_us) {
    int64_t us = clamp64(time_us, 0, (int64_t)1 << 52);
    int64_t now = us / US_PER_S * al->fs_mhz + us % US_PER_S * al->fs_mhz / US_PER_S;
    if (!al->clock_runs) {
        al->clock_runs = true;
        start_side(&al->eeg, (clock_point){.time = now});
        start_side(&al->audio, (clock_point){.time = now});
    }
    al->latest = max64(al->latest, now);
    return max64(now, al->latest - ticks_in(al, MAX_GAP_MS));
}

static int64_t count_at(const side *s, int64_t time) {
    return nearest_sample(eaad_clock_position(&s->clock, time));
}

/* ---- The ring -------------------------------------------------------------------------------- */

static int64_t ring_end(const eaad_aligner *al) { return al->next + al->capacity; }

static size_t slot_of(const eaad_aligner *al, int64_t row) { return (size_t)(row % al->capacity); }

/* `values` is NULL if they were lost. */
static void append(eaad_aligner *al, side *s, const int32_t *values) {
    int64_t row = s->head++;
    if (!values || row < al->next || row >= ring_end(al)) return;
    size_t slot = slot_of(al, row);
    memcpy(s->ring + slot * s->width, values, s->width * sizeof *values);
    al->masks[slot] |= s->valid_bit;
}

static void move_head(eaad_aligner *al, side *s, int64_t head) {
    for (int64_t row = max64(head, al->next); row < min64(s->head, ring_end(al)); row++)
        al->masks[slot_of(al, row)] &= (uint8_t)~s->valid_bit;
    s->head = head;
}

static void copy_out(const side *s, size_t slot, uint8_t mask, int32_t *rows, size_t index) {
    for (size_t i = 0; i < s->width; i++)
        rows[index * s->width + i] = mask & s->valid_bit ? s->ring[slot * s->width + i] : 0;
}

/* ---- Envelopes onto the EEG's clock ---------------------------------------------------------- */

static int64_t ticks_to_take(const side *s) {
    return s->arrival.position - s->count * TICKS_PER_SAMPLE;
}

/* Where the latest block of envelopes ends among the rows. */
static int64_t true_place(const eaad_aligner *al) {
    clock_point eeg = al->eeg.arrival, audio = al->audio.arrival;
    if (al->shared_clock)
        return eeg.position + nearest_sample(audio.time - eeg.time) * TICKS_PER_SAMPLE;
    return eaad_clock_position(&al->eeg.clock, eaad_clock_time(&al->audio.clock, audio.position));
}

/* Stretches the block towards its true place, or moves it there whole. */
static void aim(eaad_aligner *al, bool resumed) {
    glide *g = &al->glide;
    int64_t length = ticks_to_take(&al->audio), error = true_place(al) - (g->place + length);
    int64_t stretch = al->shared_clock ? 0 : length / TICKS_PER_SAMPLE * MAX_STRETCH_TICKS;
    int64_t tolerance = al->shared_clock ? 0 : ticks_in(al, MAX_GLIDE_MS);
    if (resumed || abs64(error) > stretch + tolerance) {
        g->place += error;
        g->has_last = false;
        move_head(al, &al->audio, g->place / TICKS_PER_SAMPLE - (g->place % TICKS_PER_SAMPLE < 0));
        error = 0;
    }
    g->goal = g->place + length + clamp64(error, -stretch, stretch);
}

/* Fills the rows between the last sample and this one. A row needs both, unless it is on this. */
static void interpolate(eaad_aligner *al, const int32_t *sample) {
    glide *g = &al->glide;
    side *audio = &al->audio;
    int64_t step = (g->goal - g->place) / (ticks_to_take(audio) / TICKS_PER_SAMPLE);
    g->place += step;
    for (int64_t back; (back = g->place - (audio->head + 1) * TICKS_PER_SAMPLE) >= 0;) {
        bool known = sample && (g->has_last || back == 0);
        for (size_t k = 0; known && k < audio->width; k++)
            g->between[k] = (int32_t)(sample[k] + ((int64_t)g->last[k] - sample[k]) * back / step);
        append(al, audio, known ? g->between : NULL);
    }
    g->has_last = sample != NULL;
    if (sample) memcpy(g->last, sample, audio->width * sizeof *sample);
}

/* ---- In -------------------------------------------------------------------------------------- */

static int64_t lost_between(const eaad_aligner *al, uint32_t earlier, uint32_t later) {
    uint32_t lost = later - earlier - 1;
    return lost <= samples_in(al, MAX_GAP_MS) ? lost : 0;
}

/* A side that is new or back from a stall goes where its counter says, if the time bears that out.
 * `span` is the length of its first block. */
static void resume(eaad_aligner *al, side *s, uint32_t first_counter, int64_t span, int64_t time) {
    int64_t by_counter = s->count + lost_between(al, s->counter, first_counter);
    int64_t by_time = count_at(s, time) - span;
    bool counted = s->count > 0 && abs64(by_counter - by_time) <= samples_in(al, BURST_MS);
    if (s->state == STALLED) s->count = counted ? by_counter : max64(by_time, s->count);
    if (!counted) start_side(s, (clock_point){time, (s->count + span) * TICKS_PER_SAMPLE});
    s->counter = first_counter - 1;
    s->state = LIVE;
}

/* Dates a block, and says whether its side has resumed with it. */
static bool hear(eaad_aligner *al, side *s, const uint32_t *counters, size_t n, int64_t time_us) {
    int64_t time = read_clock(al, time_us), span = 1;
    for (size_t i = 1; i < n; i++) span += 1 + lost_between(al, counters[i - 1], counters[i]);
    bool resumed = s->state != LIVE;
    if (resumed) resume(al, s, counters[0], span, time);
    int64_t end = s->count + lost_between(al, s->counter, counters[0]) + span;
    s->arrival = (clock_point){time, end * TICKS_PER_SAMPLE};
    eaad_clock_observe(&s->clock, s->arrival);
    return resumed;
}

/* False if there is no room. An envelope sample may complete two rows. */
static bool take_sample(eaad_aligner *al, side *s, const int32_t *sample) {
    if (s->head + 2 > ring_end(al)) return false;
    if (s == &al->audio)
        interpolate(al, sample);
    else
        append(al, s, sample);
    s->count++;
    s->counter++;
    return true;
}

static size_t take_block(eaad_aligner *al, side *s, const int32_t *samples,
                         const uint32_t *counters, size_t n) {
    for (size_t i = 0; i < n; i++) {
        for (int64_t lost = lost_between(al, s->counter, counters[i]); lost > 0; lost--)
            if (!take_sample(al, s, NULL)) return i;
        if (!take_sample(al, s, samples + i * s->width)) return i;
        s->counter = counters[i];
    }
    return n;
}

size_t eaad_aligner_push_eeg(eaad_aligner *al, const int32_t *eeg, const uint32_t *counters,
                             size_t n_samples, int64_t time_us) {
    if (n_samples == 0) return 0;
    if (hear(al, &al->eeg, counters, n_samples, time_us)) move_head(al, &al->eeg, al->eeg.count);
    return take_block(al, &al->eeg, eeg, counters, n_samples);
}

size_t eaad_aligner_push_envelopes(eaad_aligner *al, const int32_t *envelopes,
                                   const uint32_t *counters, size_t n_samples, int64_t time_us) {
    if (n_samples == 0 || al->audio.width == 0 || al->eeg.state == AWAITED) return n_samples;
    aim(al, hear(al, &al->audio, counters, n_samples, time_us));
    return take_block(al, &al->audio, envelopes, counters, n_samples);
}

/* ---- Out ------------------------------------------------------------------------------------- */

static void notice_silence(const eaad_aligner *al, side *s, int64_t now) {
    int64_t silence = now - s->arrival.time;
    eaad_clock_wait(&s->clock, silence);
    if (silence > ticks_in(al, STALL_MS)) s->state = STALLED;
}

/* The row up to which there is nothing more to wait for. */
static int64_t settled(const eaad_aligner *al, int64_t now) {
    int64_t eeg = min64(al->eeg.head, ring_end(al)), audio = min64(al->audio.head, ring_end(al));
    int64_t complete = min64(eeg, audio);
    if (al->eeg.state == STALLED)
        complete = al->audio.state == LIVE ? audio : count_at(&al->eeg, now);
    else if (al->audio.state == STALLED)
        complete = eeg;
    int64_t longest_wait = al->capacity - samples_in(al, BURST_MS); /* a burst must still fit */
    return max64(complete, max64(eeg, audio) - longest_wait);
}

size_t eaad_aligner_pull(eaad_aligner *al, int64_t now_us, int32_t *eeg, int32_t *envelopes,
                         uint8_t *mask, size_t max_samples) {
    int64_t now = read_clock(al, now_us);
    notice_silence(al, &al->eeg, now);
    notice_silence(al, &al->audio, now);

    size_t n = 0;
    for (int64_t end = settled(al, now); n < max_samples && al->next < end; n++, al->next++) {
        size_t slot = slot_of(al, al->next);
        mask[n] = al->masks[slot];
        al->masks[slot] = 0;
        copy_out(&al->eeg, slot, mask[n], eeg, n);
        copy_out(&al->audio, slot, mask[n], envelopes, n);
        if (al->eeg.state == STALLED && al->next >= al->eeg.head) mask[n] |= EAAD_BOARD_LOST;
    }
    return n;
}

static eaad_clock report(const eaad_aligner *al, const side *s) {
    int64_t burst = min64(eaad_clock_burst(&s->clock), ticks_in(al, MAX_GAP_MS));
    return (eaad_clock){.ppm = s->clock.ppm, .burst_ms = (uint32_t)(burst * 1000 / al->fs_mhz)};
}

void eaad_aligner_clocks(const eaad_aligner *al, eaad_clock *eeg, eaad_clock *audio) {
    *eeg = report(al, &al->eeg);
    *audio = report(al, &al->audio);
}

/* ---- Set-up ---------------------------------------------------------------------------------- */

static eaad_status check(const eaad_aligner_config *config) {
    uint32_t n_talkers = config->n_talkers;
    if (!is_valid_channel_count(config->n_channels)) return EAAD_E_CHANNELS;
    if (n_talkers && (n_talkers < EAAD_MIN_TALKERS || n_talkers > EAAD_MAX_TALKERS))
        return EAAD_E_TALKERS;
    if (!is_valid_fs(config->fs_mhz)) return EAAD_E_FS;
    return config->n_features <= EAAD_MAX_FEATURES ? EAAD_OK : EAAD_E_ARG;
}

static void lay_out_side(arena *a, const eaad_aligner *al, side *s, size_t width, uint8_t bit) {
    s->ring = arena_take(a, (size_t)al->capacity * width * sizeof *s->ring);
    s->width = width;
    s->valid_bit = bit;
    s->state = width ? AWAITED : STALLED;
    s->clock.second = ticks_in(al, 1000);
}

static eaad_aligner *lay_out(arena *a, const eaad_aligner_config *config) {
    eaad_aligner *placed = arena_take(a, sizeof *placed);
    eaad_aligner al = {.fs_mhz = config->fs_mhz, .shared_clock = config->shared_clock};
    al.capacity = samples_in(&al, RING_MS);
    al.masks = arena_take(a, (size_t)al.capacity);
    lay_out_side(a, &al, &al.eeg, config->n_channels, EAAD_EEG_VALID);
    size_t n_envelopes = config->n_talkers * envelopes_per_talker(config->n_features);
    lay_out_side(a, &al, &al.audio, n_envelopes, EAAD_AUDIO_VALID);
    al.glide.last = arena_take(a, n_envelopes * sizeof *al.glide.last);
    al.glide.between = arena_take(a, n_envelopes * sizeof *al.glide.between);
    if (placed) *placed = al;
    return placed;
}

size_t eaad_aligner_size(const eaad_aligner_config *config) {
    if (check(config) != EAAD_OK) return 0;
    arena a = {0};
    lay_out(&a, config);
    return arena_size(&a);
}

eaad_status eaad_aligner_init(eaad_aligner **out, void *mem, size_t mem_bytes,
                              const eaad_aligner_config *config) {
    arena a;
    eaad_status status = check(config);
    if (status == EAAD_OK) status = arena_open(&a, mem, mem_bytes, eaad_aligner_size(config));
    if (status == EAAD_OK) *out = lay_out(&a, config);
    return status;
}
