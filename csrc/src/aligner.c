/* Both sides write into one ring, at positions on the output's clock.
 *
 * The caller's time is kept in ticks, thousandths of a nominal sample. A side's lead is its
 * position less the time. Transport only ever delays, so the greatest recent lead is the true one,
 * and the sides are aligned when their leads agree. */
#include "edgeaad.h"

#include "arena.h"
#include "fixed.h"

enum { TICKS_PER_SAMPLE = 1000, US_PER_S = 1000000 };
enum {
    RING_MS = 2000,
    BURST_MS = 500,
    STALL_MS = 750,
    WINDOW_MS = 1000, /* long enough to hold the fresh end of a burst */
    MAX_REPEAT_MS = 40,
    MAX_GAP_MS = 60000
};
#define NO_LEAD INT64_MIN

typedef enum { AWAITED, LIVE, STALLED } side_state;

typedef struct {
    int32_t *ring; /* [capacity][width] */
    size_t width;
    uint8_t valid_bit;
    side_state state;
    uint32_t counter;    /* of the sample just before `head` */
    int64_t head;        /* every earlier position is delivered or lost */
    int64_t heard;       /* ticks */
    int64_t lead;        /* the greatest of this window and the last */
    int64_t window_lead; /* the greatest of this window */
} side;

struct eaad_aligner {
    side eeg, audio;
    uint8_t *masks; /* [capacity]; zero wherever nothing waits */
    int64_t fs_mhz, capacity;
    int64_t next; /* the position to come out next */
    bool clock_runs;
    int64_t window_end; /* ticks */
    int64_t last_skew;  /* samples by which the audio's positions were too low, a window ago */
    int32_t last_envelopes[EAAD_MAX_TALKERS];
};

/* ---- Clocks ---------------------------------------------------------------------------------- */

static int64_t ticks_in(const eaad_aligner *al, int64_t ms) { return ms * al->fs_mhz / 1000; }

static int64_t samples_in(const eaad_aligner *al, int64_t ms) {
    return ticks_in(al, ms) / TICKS_PER_SAMPLE;
}

/* The first time seen starts the wait for both sides. */
static int64_t read_clock(eaad_aligner *al, int64_t time_us) {
    int64_t us = clamp64(time_us, 0, (int64_t)1 << 60);
    int64_t now = us / US_PER_S * al->fs_mhz + us % US_PER_S * al->fs_mhz / US_PER_S;
    if (!al->clock_runs) {
        al->clock_runs = true;
        al->eeg.heard = al->audio.heard = now;
        al->eeg.lead = al->audio.lead = -now;
        al->window_end = now + ticks_in(al, WINDOW_MS);
    }
    return now;
}

/* Where a time falls in the output: by the EEG, or by the audio if that has outlasted it. */
static int64_t position_at(const eaad_aligner *al, int64_t time) {
    bool by_audio = al->eeg.state != LIVE && al->audio.heard > al->eeg.heard;
    int64_t lead = by_audio ? al->audio.lead : al->eeg.lead;
    return (time + lead + TICKS_PER_SAMPLE / 2) / TICKS_PER_SAMPLE;
}

/* ---- The ring -------------------------------------------------------------------------------- */

static int64_t ring_end(const eaad_aligner *al) { return al->next + al->capacity; }

static size_t slot_of(const eaad_aligner *al, int64_t position) {
    return (size_t)(position % al->capacity);
}

static void append(eaad_aligner *al, side *s, const int32_t *row) {
    int64_t position = s->head++;
    if (position < al->next || position >= ring_end(al)) return;
    size_t slot = slot_of(al, position);
    memcpy(s->ring + slot * s->width, row, s->width * sizeof *row);
    al->masks[slot] |= s->valid_bit;
}

static void move_head(eaad_aligner *al, side *s, int64_t head) {
    for (int64_t p = max64(head, al->next); p < min64(s->head, ring_end(al)); p++)
        al->masks[slot_of(al, p)] &= (uint8_t)~s->valid_bit;
    s->head = head;
}

static void copy_out(const side *s, size_t slot, uint8_t mask, int32_t *rows, size_t index) {
    for (size_t i = 0; i < s->width; i++)
        rows[index * s->width + i] = mask & s->valid_bit ? s->ring[slot * s->width + i] : 0;
}

/* ---- In -------------------------------------------------------------------------------------- */

static int64_t lost_between(const eaad_aligner *al, uint32_t earlier, uint32_t later) {
    uint32_t lost = later - earlier - 1;
    return lost <= samples_in(al, MAX_GAP_MS) ? lost : 0;
}

/* Dates a block, and places it by that time if its side is new or back from a stall. */
static void hear(eaad_aligner *al, side *s, const uint32_t *counters, size_t n, int64_t time) {
    if (s->state != LIVE) s->counter = counters[0] - 1;
    int64_t span = 0;
    for (size_t i = 0; i < n; i++)
        span += 1 + lost_between(al, i ? counters[i - 1] : s->counter, counters[i]);

    if (s->state != LIVE) {
        bool opens_stream = al->eeg.state == AWAITED;
        move_head(al, s, opens_stream ? 0 : position_at(al, time) - span);
        s->lead = s->window_lead = NO_LEAD;
        s->state = LIVE;
        al->last_skew = 0;
    }
    s->heard = time;
    s->window_lead = max64(s->window_lead, (s->head + span) * TICKS_PER_SAMPLE - time);
    s->lead = max64(s->lead, s->window_lead);
}

static size_t push(eaad_aligner *al, side *s, const int32_t *rows, const uint32_t *counters,
                   size_t n, int64_t time_us) {
    if (n == 0) return 0;
    hear(al, s, counters, n, read_clock(al, time_us));
    for (size_t i = 0; i < n; i++) {
        int64_t room = max64(ring_end(al) - s->head, 0);
        int64_t lost = min64(lost_between(al, s->counter, counters[i]), room);
        s->head += lost;
        s->counter += (uint32_t)lost;
        if (lost == room) return i;
        append(al, s, rows + i * s->width);
        s->counter = counters[i];
    }
    return n;
}

size_t eaad_aligner_push_eeg(eaad_aligner *al, const int32_t *eeg, const uint32_t *counters,
                             size_t n_samples, int64_t time_us) {
    return push(al, &al->eeg, eeg, counters, n_samples, time_us);
}

size_t eaad_aligner_push_envelopes(eaad_aligner *al, const int32_t *envelopes,
                                   const uint32_t *counters, size_t n_samples, int64_t time_us) {
    size_t width = al->audio.width;
    if (width == 0 || al->eeg.state == AWAITED) return n_samples;
    size_t taken = push(al, &al->audio, envelopes, counters, n_samples, time_us);
    if (taken)
        memcpy(al->last_envelopes, envelopes + (taken - 1) * width, width * sizeof *envelopes);
    return taken;
}

/* ---- Drift ----------------------------------------------------------------------------------- */

/* Moves the audio later by `samples`, or earlier. A short hole is bridged; a long one is a loss. */
static void slip_audio(eaad_aligner *al, int64_t samples) {
    side *audio = &al->audio;
    int64_t head = audio->head + samples;
    if (samples <= samples_in(al, MAX_REPEAT_MS))
        while (audio->head < head) append(al, audio, al->last_envelopes);
    move_head(al, audio, head);
    audio->lead += samples * TICKS_PER_SAMPLE;
}

/* Starts a side's next window, and says whether it delivered in the one that ended. */
static bool turn_window(side *s) {
    bool delivered = s->window_lead != NO_LEAD;
    if (delivered) s->lead = s->window_lead;
    s->window_lead = NO_LEAD;
    return delivered && s->state == LIVE;
}

static void follow_drift(eaad_aligner *al, int64_t now) {
    if (now < al->window_end) return;
    al->window_end = now + ticks_in(al, WINDOW_MS);
    bool eeg_delivered = turn_window(&al->eeg), audio_delivered = turn_window(&al->audio);
    int64_t skew = 0;
    if (eeg_delivered && audio_delivered) skew = (al->eeg.lead - al->audio.lead) / TICKS_PER_SAMPLE;
    /* One window may have been late throughout, so correct only what two agree on. */
    int64_t agreed = clamp64(skew, min64(al->last_skew, 0), max64(al->last_skew, 0));
    slip_audio(al, agreed);
    al->last_skew = skew - agreed;
}

/* ---- Out ------------------------------------------------------------------------------------- */

static void notice_stall(const eaad_aligner *al, side *s, int64_t now) {
    if (now - s->heard > ticks_in(al, STALL_MS)) s->state = STALLED;
}

/* The position up to which there is nothing more to wait for. */
static int64_t settled(const eaad_aligner *al, int64_t now) {
    int64_t eeg = min64(al->eeg.head, ring_end(al)), audio = min64(al->audio.head, ring_end(al));
    int64_t complete = min64(eeg, audio);
    if (al->eeg.state == STALLED)
        complete = al->audio.state == LIVE ? audio : position_at(al, now);
    else if (al->audio.state == STALLED)
        complete = eeg;
    int64_t longest_wait = al->capacity - samples_in(al, BURST_MS); /* a burst must still fit */
    return max64(complete, max64(eeg, audio) - longest_wait);
}

size_t eaad_aligner_pull(eaad_aligner *al, int64_t now_us, int32_t *eeg, int32_t *envelopes,
                         uint8_t *mask, size_t max_samples) {
    int64_t now = read_clock(al, now_us);
    notice_stall(al, &al->eeg, now);
    notice_stall(al, &al->audio, now);
    follow_drift(al, now);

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

/* ---- Set-up ---------------------------------------------------------------------------------- */

static eaad_status check(const eaad_aligner_config *config) {
    uint32_t n_talkers = config->n_talkers;
    if (config->n_channels < 1 || config->n_channels > EAAD_MAX_CHANNELS) return EAAD_E_CHANNELS;
    if (n_talkers && (n_talkers < EAAD_MIN_TALKERS || n_talkers > EAAD_MAX_TALKERS))
        return EAAD_E_TALKERS;
    if (config->fs_mhz < EAAD_MIN_FS_HZ * 1000 || config->fs_mhz > EAAD_MAX_FS_HZ * 1000)
        return EAAD_E_FS;
    return EAAD_OK;
}

static side new_side(arena *a, size_t capacity, size_t width, uint8_t valid_bit) {
    return (side){.ring = arena_take(a, capacity * width * sizeof(int32_t)),
                  .width = width,
                  .valid_bit = valid_bit,
                  .state = width ? AWAITED : STALLED,
                  .window_lead = NO_LEAD};
}

static eaad_aligner *lay_out(arena *a, const eaad_aligner_config *config) {
    eaad_aligner *placed = arena_take(a, sizeof *placed);
    eaad_aligner al = {.fs_mhz = config->fs_mhz};
    al.capacity = samples_in(&al, RING_MS);
    al.masks = arena_take(a, (size_t)al.capacity);
    al.eeg = new_side(a, (size_t)al.capacity, config->n_channels, EAAD_EEG_VALID);
    al.audio = new_side(a, (size_t)al.capacity, config->n_talkers, EAAD_AUDIO_VALID);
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
