/* The host's end of the link. It keeps one set of gains, the newest, and never a queue. */
#include "arena.h"
#include "frame.h"

enum {
    REPEAT_US = 1000 * EAAD_LINK_REPEAT_MS,
    TIMEOUT_US = 1000 * EAAD_LINK_TIMEOUT_MS,
    WINDOW = 4,     /* with this many frames unanswered, new gains wait for an answer or a repeat */
    REMEMBERED = 16 /* frames whose times are kept: more than a window and a timeout of repeats */
};

struct eaad_sender {
    eaad_sender_config config;
    eaad_link_report report;

    int16_t gains_mb[EAAD_MAX_TALKERS];
    uint64_t gains_set_us;
    bool gains_unsent;
    size_t frames_with_gains; /* how many of the latest frames carried these gains */

    uint16_t number;   /* of the last frame sent */
    size_t unanswered; /* how many of the latest frames still await an answer */
    uint64_t sent_us[REMEMBERED];
    uint64_t repeat_us; /* when the next frame is due */
    uint64_t lapse_us;  /* a timeout after the last answered frame was sent */
    frame_collector input;
};

static eaad_status validate(const eaad_sender_config *config) {
    if (config->n_talkers < EAAD_MIN_TALKERS || config->n_talkers > EAAD_MAX_TALKERS)
        return EAAD_E_TALKERS;
    return config->hold_ms > 0 ? EAAD_OK : EAAD_E_ARG;
}

size_t eaad_sender_size(const eaad_sender_config *config) {
    return validate(config) == EAAD_OK ? arena_size(&(arena){.used = sizeof(eaad_sender)}) : 0;
}

eaad_status eaad_sender_init(eaad_sender **out, void *mem, size_t mem_bytes,
                             const eaad_sender_config *config) {
    arena memory;
    eaad_status status = validate(config);
    if (status == EAAD_OK) status = arena_open(&memory, mem, mem_bytes, eaad_sender_size(config));
    if (status != EAAD_OK) return status;
    *out = arena_take(&memory, sizeof **out);
    (*out)->config = *config;
    (*out)->report.round_trip_us = -1;
    return EAAD_OK;
}

static bool in_session(const eaad_sender *s) {
    return s->report.state == EAAD_LINK_CONNECTING || s->report.state == EAAD_LINK_CONNECTED;
}

static void replace_gains(eaad_sender *s, const int16_t *gains_mb) {
    size_t bytes = s->config.n_talkers * sizeof *gains_mb;
    if (memcmp(s->gains_mb, gains_mb, bytes) == 0) return;
    memcpy(s->gains_mb, gains_mb, bytes);
    s->gains_unsent = true;
    s->frames_with_gains = 0;
}

static void advance(eaad_sender *s, uint64_t now_us) {
    static const int16_t neutral_mb[EAAD_MAX_TALKERS] = {0};
    if (now_us >= s->gains_set_us + (uint64_t)s->config.hold_ms * 1000)
        replace_gains(s, neutral_mb);
    if (now_us >= s->lapse_us) s->report.state = EAAD_LINK_NO_ANSWER;
}

eaad_status eaad_sender_set_gains(eaad_sender *sender, const int16_t *gains_mb, uint64_t now_us) {
    for (size_t k = 0; k < sender->config.n_talkers; k++)
        if (gains_mb[k] > 0) return EAAD_E_ARG;
    replace_gains(sender, gains_mb);
    sender->gains_set_us = now_us;
    sender->gains_unsent = true;
    return EAAD_OK;
}

static size_t one_more(size_t n_frames) { return n_frames < REMEMBERED ? n_frames + 1 : n_frames; }

static size_t write_frame(eaad_sender *s, uint8_t *frame) {
    frame_writer out = frame_begin(frame, in_session(s) ? FRAME_GAINS : FRAME_HOST_HELLO);
    frame_put(&out, s->number, 2);
    if (in_session(s)) {
        for (size_t k = 0; k < s->config.n_talkers; k++)
            frame_put(&out, (uint16_t)s->gains_mb[k], 2);
        s->gains_unsent = false;
        s->frames_with_gains = one_more(s->frames_with_gains);
    } else {
        frame_put(&out, EAAD_LINK_VERSION, 1);
        frame_put(&out, s->config.n_talkers, 1);
    }
    return frame_end(&out);
}

size_t eaad_sender_poll(eaad_sender *sender, uint64_t now_us, uint8_t frame[EAAD_LINK_MAX_FRAME]) {
    advance(sender, now_us);
    bool due = now_us >= sender->repeat_us;
    bool news = in_session(sender) && sender->gains_unsent && sender->unanswered < WINDOW;
    if (!due && !news) return 0;

    /* A poll that comes a little late does not slow the beat; one that misses it starts anew. */
    bool on_beat = due && now_us - sender->repeat_us < REPEAT_US / 2;
    sender->repeat_us = (on_beat ? sender->repeat_us : now_us) + REPEAT_US;
    sender->number++;
    sender->sent_us[sender->number % REMEMBERED] = now_us;
    sender->unanswered = one_more(sender->unanswered);
    return write_frame(sender, frame);
}

/* An answer counts once, and only if the frame it names was sent within the timeout. It settles
 * the frames before that one too. Returns the round trip, or -1. */
static int32_t accept_answer(eaad_sender *s, uint32_t number, uint64_t now_us) {
    uint16_t sent_since = (uint16_t)(s->number - number);
    uint64_t sent_us = s->sent_us[number % REMEMBERED];
    if (sent_since >= s->unanswered || now_us - sent_us >= TIMEOUT_US) return -1;
    s->unanswered = sent_since;
    s->lapse_us = sent_us + TIMEOUT_US;
    return (int32_t)(now_us - sent_us);
}

static void on_hello(eaad_sender *s, frame_reader *in, uint64_t now_us) {
    if (in_session(s) || in->left < 3) return;
    uint32_t number = frame_take(in, 2);
    uint8_t version = (uint8_t)frame_take(in, 1);
    if (version == EAAD_LINK_VERSION && in->left != 1 + 2 + 4 + 4) return;
    if (accept_answer(s, number, now_us) < 0) return;

    eaad_link_report *report = &s->report;
    report->dsp_version = version;
    report->dsp = (eaad_receiver_config){0};
    report->state = EAAD_LINK_WRONG_VERSION;
    if (version != EAAD_LINK_VERSION) return;

    report->dsp.n_talkers = (uint8_t)frame_take(in, 1);
    report->dsp.limit_mb = (uint16_t)frame_take(in, 2);
    report->dsp.slew_mb_per_s = frame_take(in, 4);
    report->dsp.envelope_fs_mhz = frame_take(in, 4);
    report->state = EAAD_LINK_WRONG_TALKERS;
    if (report->dsp.n_talkers != s->config.n_talkers) return;

    report->state = EAAD_LINK_CONNECTING;
    s->unanswered = s->frames_with_gains = 0; /* only gains sent from now on can be acknowledged */
    s->gains_unsent = true;
}

static void on_ack(eaad_sender *s, frame_reader *in, uint64_t now_us) {
    if (!in_session(s) || in->left != 2) return;
    int32_t round_trip_us = accept_answer(s, frame_take(in, 2), now_us);
    if (round_trip_us < 0) return;
    s->report.round_trip_us = round_trip_us;
    s->report.state = EAAD_LINK_CONNECTED;
}

static bool on_envelopes(const eaad_sender *s, frame_reader *in, eaad_link_envelopes *envelopes) {
    if (!in_session(s) || in->left <= 4) return false;
    envelopes->counter = frame_take(in, 4);
    size_t row_bytes = 4 * (size_t)s->config.n_talkers;
    if (in->left % row_bytes != 0 || in->left / row_bytes > EAAD_LINK_MAX_ENVELOPES) return false;
    envelopes->n_samples = (uint8_t)(in->left / row_bytes);
    for (size_t i = 0; in->left > 0; i++) {
        uint32_t sample = frame_take(in, 4);
        if (sample > EAAD_MAX_SAMPLE) return false;
        envelopes->samples[i] = (int32_t)sample;
    }
    return true;
}

bool eaad_sender_receive(eaad_sender *sender, uint8_t byte, uint64_t now_us,
                         eaad_link_envelopes *envelopes) {
    frame_reader in;
    if (!frame_collect(&sender->input, byte, &in)) return false;
    advance(sender, now_us);
    uint32_t type = frame_take(&in, 1);
    if (type == FRAME_DSP_HELLO) on_hello(sender, &in, now_us);
    if (type == FRAME_ACK) on_ack(sender, &in, now_us);
    return type == FRAME_ENVELOPES && on_envelopes(sender, &in, envelopes);
}

void eaad_sender_report(eaad_sender *sender, uint64_t now_us, eaad_link_report *report) {
    advance(sender, now_us);
    *report = sender->report;
    report->delivered =
        report->state == EAAD_LINK_CONNECTED && sender->unanswered < sender->frames_with_gains;
}
