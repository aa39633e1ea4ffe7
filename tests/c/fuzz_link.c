/* Both ends of the link, on a line that damages frames, and against a peer that talks nonsense. */
#include "../../csrc/src/frame.h"
#include "fuzzing.h"

enum { CASES_PER_LINK = 5000, REMEMBERED = 8, MAX_JUNK = 300, MAX_BODY = 133 };

typedef struct {
    uint8_t bytes[EAAD_LINK_MAX_FRAME + MAX_JUNK];
    size_t length;
} message;

typedef struct {
    eaad_receiver_config config;
    eaad_receiver *receiver;
    eaad_sender *sender;
    void *receiver_memory, *sender_memory;
    uint64_t now_us;
    uint16_t last_number; /* of the last frame sent */
    eaad_receiver_gains gains;
    uint32_t gains_ms;
    int16_t sent_mb[REMEMBERED][EAAD_MAX_TALKERS]; /* the latest gains sent, within the limit */
    size_t n_sent;
} link_ends;

static long n_applied, n_answered, n_envelopes;

static uint32_t now_ms(const link_ends *l) { return (uint32_t)(l->now_us / 1000); }

static link_ends open_link(void) {
    link_ends l = {.config = {.n_talkers = (uint8_t)between(EAAD_MIN_TALKERS, EAAD_MAX_TALKERS),
                              .limit_mb = (uint16_t)between(100, EAAD_LINK_MAX_LIMIT_MB),
                              .slew_mb_per_s = UINT32_MAX >> below(32)},
                   .now_us = 1000 * (uint64_t)(UINT32_MAX - below(50000))}; /* about to wrap */
    eaad_sender_config host = {.n_talkers = l.config.n_talkers, .hold_ms = 3000};
    size_t dsp_bytes = eaad_receiver_size(&l.config), host_bytes = eaad_sender_size(&host);
    l.receiver_memory = malloc(dsp_bytes);
    l.sender_memory = malloc(host_bytes);
    REQUIRE(eaad_receiver_init(&l.receiver, l.receiver_memory, dsp_bytes, &l.config) == EAAD_OK);
    REQUIRE(eaad_sender_init(&l.sender, l.sender_memory, host_bytes, &host) == EAAD_OK);
    l.gains_ms = now_ms(&l);
    return l;
}

/* What must hold whatever arrives. Returns whether the target has changed. */
static bool check_gains(link_ends *l) {
    eaad_receiver_gains before = l->gains;
    eaad_receiver_update(l->receiver, now_ms(l), &l->gains);
    int64_t reach_mb = (int64_t)l->config.slew_mb_per_s * (now_ms(l) - l->gains_ms) / 1000 + 1;
    l->gains_ms = now_ms(l);
    for (size_t k = 0; k < EAAD_MAX_TALKERS; k++) {
        REQUIRE(l->gains.target_mb[k] <= 0 && l->gains.target_mb[k] >= -l->config.limit_mb);
        REQUIRE(l->gains.applied_mb[k] <= 0 && l->gains.applied_mb[k] >= -l->config.limit_mb);
        REQUIRE(abs(l->gains.applied_mb[k] - before.applied_mb[k]) <= reach_mb);
        REQUIRE(l->gains.linear_q15[k] <= 32768);
    }
    return memcmp(before.target_mb, l->gains.target_mb, sizeof before.target_mb) != 0;
}

static void check_only_sent_gains(link_ends *l) {
    static const int16_t neutral_mb[EAAD_MAX_TALKERS];
    const int16_t *target_mb = l->gains.target_mb;
    if (!check_gains(l) || memcmp(target_mb, neutral_mb, sizeof neutral_mb) == 0) return;
    bool was_sent = false;
    for (size_t i = 0; i < REMEMBERED; i++)
        was_sent |= memcmp(target_mb, l->sent_mb[i], sizeof neutral_mb) == 0;
    REQUIRE(was_sent);
    n_applied++;
}

static void to_sender(link_ends *l, const message *m) {
    for (size_t i = 0; i < m->length; i++) {
        eaad_link_envelopes heard;
        if (!eaad_sender_receive(l->sender, m->bytes[i], l->now_us, &heard)) continue;
        REQUIRE(heard.n_samples >= 1 && heard.n_samples <= EAAD_LINK_MAX_ENVELOPES);
        for (size_t j = 0; j < (size_t)heard.n_samples * l->config.n_talkers; j++)
            REQUIRE(heard.samples[j] >= 0 && heard.samples[j] <= EAAD_MAX_SAMPLE);
        n_envelopes++;
    }
    eaad_link_report report;
    eaad_sender_report(l->sender, l->now_us, &report);
    REQUIRE(report.round_trip_us >= -1 && report.round_trip_us < 1000 * EAAD_LINK_TIMEOUT_MS);
}

/* ---- A bad line ---- */

static void splice(message *m, size_t at, size_t n_removed, size_t n_added) {
    memmove(m->bytes + at + n_added, m->bytes + at + n_removed, m->length - at - n_removed);
    for (size_t i = 0; i < n_added; i++) m->bytes[at + i] = (uint8_t)random_bits();
    m->length += n_added - n_removed;
}

static void shift_bits(message *m, size_t from, uint32_t n_bits) {
    for (size_t i = m->length - 1; i > from; i--)
        m->bytes[i] = (uint8_t)(m->bytes[i] << n_bits | m->bytes[i - 1] >> (8 - n_bits));
}

static void damage(message *m) {
    size_t at = below(m->length - 1), run = between(1, (uint32_t)(m->length - at));
    switch (below(8)) {
    case 0:
        for (uint32_t n = between(1, 5); n > 0; n--) {
            uint32_t bit = below(8 * m->length);
            m->bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
        }
        break;
    case 1:
        splice(m, at, run, run);
        break;
    case 2:
        splice(m, at, run, 0);
        break;
    case 3:
        splice(m, at, 0, between(1, one_in(50) ? MAX_JUNK : 3));
        break;
    case 4:
        splice(m, 0, at + 1, 0);
        break;
    case 5:
        m->length = at + 1;
        break;
    case 6:
        memset(m->bytes + at, one_in(2) ? 0 : 0xFF, run);
        break;
    default:
        shift_bits(m, at, between(1, 7));
    }
}

static message send_new_gains(link_ends *l) {
    int16_t gains_mb[EAAD_MAX_TALKERS], *sent_mb = l->sent_mb[l->n_sent++ % REMEMBERED];
    for (size_t k = 0; k < l->config.n_talkers; k++) {
        gains_mb[k] = (int16_t)(0 - (int32_t)below(l->config.limit_mb * 9u / 8));
        sent_mb[k] = gains_mb[k] < -l->config.limit_mb ? (int16_t)-l->config.limit_mb : gains_mb[k];
    }
    REQUIRE(eaad_sender_set_gains(l->sender, gains_mb, l->now_us) == EAAD_OK);
    message m;
    while ((m.length = eaad_sender_poll(l->sender, l->now_us, m.bytes)) == 0) l->now_us += 25000;
    l->last_number++;
    return m;
}

static void exchange(link_ends *l, bool damaged) {
    l->now_us += below(20000);
    message m = send_new_gains(l), reply;
    if (damaged) damage(&m);
    for (size_t i = 0; i < m.length; i++) {
        reply.length = eaad_receiver_receive(l->receiver, m.bytes[i], now_ms(l), reply.bytes);
        if (reply.length == 0) continue;
        check_only_sent_gains(l);
        if (damaged && one_in(2)) damage(&reply);
        to_sender(l, &reply);
    }
    check_only_sent_gains(l);
}

/* Intact frames in between keep the session open, or nothing would be listening. */
static void run_bad_line(link_ends *l) {
    for (int i = 0; i < CASES_PER_LINK; i++) {
        if (one_in(2)) exchange(l, false);
        exchange(l, true);
    }
    for (int i = 0; i < 20; i++) exchange(l, false);
    const int16_t *newest_mb = l->sent_mb[(l->n_sent - 1) % REMEMBERED];
    REQUIRE(memcmp(l->gains.target_mb, newest_mb, sizeof l->gains.target_mb) == 0);
}

/* ---- A mad peer ---- */

/* A sound CRC around random contents, often close enough to the protocol to get past a check. */
static message nonsense(const link_ends *l) {
    static const uint8_t types[] = {FRAME_HOST_HELLO, FRAME_GAINS, FRAME_DSP_HELLO, FRAME_ACK,
                                    FRAME_ENVELOPES};
    size_t n = l->config.n_talkers, kind = below(sizeof types);
    size_t proper[] = {5, 3 + 2 * n, 15, 3, 5 + 4 * n * between(1, EAAD_LINK_MAX_ENVELOPES)};
    size_t length = one_in(3) ? between(1, one_in(2) ? 16 : MAX_BODY) : proper[kind];
    uint16_t number = (uint16_t)(l->last_number + within(2));
    uint8_t body[MAX_BODY] = {types[kind], (uint8_t)number, (uint8_t)(number >> 8),
                              EAAD_LINK_VERSION, (uint8_t)n};
    size_t n_kept = below(8);
    uint8_t high_bits = one_in(2) ? 0x80 : 0, mask = one_in(2) ? 0xFF : 1;
    for (size_t i = n_kept < 5 ? n_kept : 5; i < length; i++)
        body[i] = (uint8_t)(random_bits() & mask) | high_bits;

    message m;
    frame_writer out = frame_begin(m.bytes, body[0]);
    for (size_t i = 1; i < length; i++) frame_put(&out, body[i], 1);
    m.length = frame_end(&out);
    return m;
}

static void run_mad_peer(link_ends *l) {
    for (int i = 0; i < CASES_PER_LINK / 5; i++) {
        l->now_us += below(one_in(20) ? 600000 : 5000);
        send_new_gains(l);
        message m = nonsense(l), reply;
        to_sender(l, &m);
        for (size_t j = 0; j < m.length; j++)
            n_answered +=
                eaad_receiver_receive(l->receiver, m.bytes[j], now_ms(l), reply.bytes) > 0;
        check_gains(l);
    }
    static const int16_t neutral_mb[EAAD_MAX_TALKERS];
    l->now_us += 1000 * EAAD_LINK_TIMEOUT_MS;
    check_gains(l);
    REQUIRE(memcmp(l->gains.target_mb, neutral_mb, sizeof neutral_mb) == 0);
}

int main(int argc, char **argv) {
    long count = start_fuzzing(argc, argv, 1000000), n_damaged = 0;
    for (; n_damaged < count; n_damaged += CASES_PER_LINK) {
        link_ends l = open_link();
        run_bad_line(&l);
        run_mad_peer(&l);
        free(l.receiver_memory);
        free(l.sender_memory);
    }
    REQUIRE(n_applied > n_damaged / 10 && n_answered > 0 && n_envelopes > 0);
    printf("%ld damaged frames among intact ones: %ld gains applied, all of them sent\n", n_damaged,
           n_applied);
    printf("%ld frames of nonsense with a sound CRC: %ld answered, %ld taken as envelopes\n",
           n_damaged / 5, n_answered, n_envelopes);
    return 0;
}
