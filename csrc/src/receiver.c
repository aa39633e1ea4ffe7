/* The DSP's end of the link. It trusts nothing on the wire: whatever arrives, the gains stay
 * between the limit and neutral, move no faster than the slew, and return to neutral in silence. */
#include "arena.h"
#include "fixed.h"
#include "frame.h"

enum { UB_PER_MB = 1000 }; /* in microbels, a millisecond of any slew is a whole number */

struct eaad_receiver {
    eaad_receiver_config config;
    uint32_t now_ms;
    uint32_t session_left_ms; /* 0 outside a session, when only a hello is heard */
    uint16_t number;          /* of the last frame accepted */
    int16_t target_mb[EAAD_MAX_TALKERS];
    int32_t applied_ub[EAAD_MAX_TALKERS];
    frame_collector input;
};

_Static_assert(sizeof(eaad_receiver) + ARENA_ALIGNMENT <= EAAD_RECEIVER_BYTES, "raise the bound");

static eaad_status validate(const eaad_receiver_config *config) {
    if (config->n_talkers < EAAD_MIN_TALKERS || config->n_talkers > EAAD_MAX_TALKERS)
        return EAAD_E_TALKERS;
    if (config->limit_mb > EAAD_LINK_MAX_LIMIT_MB || config->slew_mb_per_s == 0) return EAAD_E_ARG;
    return EAAD_OK;
}

size_t eaad_receiver_size(const eaad_receiver_config *config) {
    return validate(config) == EAAD_OK ? arena_size(&(arena){.used = sizeof(eaad_receiver)}) : 0;
}

eaad_status eaad_receiver_init(eaad_receiver **out, void *mem, size_t mem_bytes,
                               const eaad_receiver_config *config) {
    arena memory;
    eaad_status status = validate(config);
    if (status == EAAD_OK) status = arena_open(&memory, mem, mem_bytes, eaad_receiver_size(config));
    if (status != EAAD_OK) return status;
    *out = arena_take(&memory, sizeof **out);
    (*out)->config = *config;
    return EAAD_OK;
}

static void end_session(eaad_receiver *r) {
    r->session_left_ms = 0;
    memset(r->target_mb, 0, sizeof r->target_mb);
}

static void ramp(eaad_receiver *r, uint32_t elapsed_ms) {
    int64_t reach_ub = (int64_t)r->config.slew_mb_per_s * elapsed_ms; /* below 2^32 * 2^31 */
    for (size_t k = 0; k < r->config.n_talkers; k++) {
        int32_t gap_ub = (int32_t)r->target_mb[k] * UB_PER_MB - r->applied_ub[k];
        r->applied_ub[k] += (int32_t)clamp64(gap_ub, -reach_ub, reach_ub);
    }
}

/* Splits the interval where the session ends, so that it does not matter how often this runs. */
static void advance(eaad_receiver *r, uint32_t now_ms) {
    uint32_t elapsed_ms = now_ms - r->now_ms;
    r->now_ms = now_ms;
    if (elapsed_ms > INT32_MAX) return; /* the clock stepped back */
    if (elapsed_ms < r->session_left_ms) {
        r->session_left_ms -= elapsed_ms;
    } else {
        ramp(r, r->session_left_ms);
        elapsed_ms -= r->session_left_ms;
        end_session(r);
    }
    ramp(r, elapsed_ms);
}

static size_t on_hello(eaad_receiver *r, frame_reader *in, uint8_t *reply) {
    if (in->left < 3) return 0;
    end_session(r);
    r->number = (uint16_t)frame_take(in, 2);
    if (frame_take(in, 1) == EAAD_LINK_VERSION && in->left == 1 &&
        frame_take(in, 1) == r->config.n_talkers)
        r->session_left_ms = EAAD_LINK_TIMEOUT_MS;

    /* A host that does not match is answered too, so that it can say what is wrong. */
    frame_writer out = frame_begin(reply, FRAME_DSP_HELLO);
    frame_put(&out, r->number, 2);
    frame_put(&out, EAAD_LINK_VERSION, 1);
    frame_put(&out, r->config.n_talkers, 1);
    frame_put(&out, r->config.limit_mb, 2);
    frame_put(&out, r->config.slew_mb_per_s, 4);
    frame_put(&out, r->config.envelope_fs_mhz, 4);
    return frame_end(&out);
}

static size_t on_gains(eaad_receiver *r, frame_reader *in, uint8_t *reply) {
    if (r->session_left_ms == 0 || in->left != 2 + 2 * (size_t)r->config.n_talkers) return 0;
    uint16_t number = (uint16_t)frame_take(in, 2);
    uint16_t ahead = (uint16_t)(number - r->number);
    if (ahead == 0 || ahead > INT16_MAX) return 0; /* a stuck buffer must not hold a gain */

    int16_t target_mb[EAAD_MAX_TALKERS] = {0};
    for (size_t k = 0; k < r->config.n_talkers; k++) {
        int32_t gain_mb = (int32_t)(frame_take(in, 2) ^ 0x8000) - 0x8000; /* extends the sign */
        if (gain_mb > 0) return 0;
        target_mb[k] = (int16_t)saturate(gain_mb, r->config.limit_mb);
    }
    memcpy(r->target_mb, target_mb, sizeof target_mb);
    r->number = number;
    r->session_left_ms = EAAD_LINK_TIMEOUT_MS;

    frame_writer out = frame_begin(reply, FRAME_ACK);
    frame_put(&out, number, 2);
    return frame_end(&out);
}

size_t eaad_receiver_receive(eaad_receiver *receiver, uint8_t byte, uint32_t now_ms,
                             uint8_t reply[EAAD_LINK_MAX_FRAME]) {
    frame_reader in;
    if (!frame_collect(&receiver->input, byte, &in)) return 0;
    advance(receiver, now_ms);
    switch (frame_take(&in, 1)) {
    case FRAME_HOST_HELLO:
        return on_hello(receiver, &in, reply);
    case FRAME_GAINS:
        return on_gains(receiver, &in, reply);
    default:
        return 0;
    }
}

/* 10^(-attenuation / 2000), as the product of a factor for each bit of the attenuation. */
static uint16_t linear_q15(int32_t attenuation_mb) {
    static const int32_t of_bit_q30[] = {1072506344, 1071272286, 1068808428, 1063897700, 1054143827,
                                         1034903534, 997470063,  926616160,  799649868,  595524825,
                                         330293380,  101601442,  9613906};
    _Static_assert(EAAD_LINK_MAX_LIMIT_MB >> sizeof of_bit_q30 / sizeof *of_bit_q30 == 0,
                   "the table must cover the limit");
    int64_t factor_q30 = ONE_Q30;
    for (int bit = 0; attenuation_mb >> bit; bit++)
        if (attenuation_mb >> bit & 1) factor_q30 = mul_q30(factor_q30, of_bit_q30[bit]);
    return (uint16_t)round_shift(factor_q30, 15);
}

void eaad_receiver_update(eaad_receiver *receiver, uint32_t now_ms, eaad_receiver_gains *gains) {
    advance(receiver, now_ms);
    for (size_t k = 0; k < EAAD_MAX_TALKERS; k++) {
        gains->target_mb[k] = receiver->target_mb[k];
        gains->applied_mb[k] = (int16_t)(receiver->applied_ub[k] / UB_PER_MB);
        gains->linear_q15[k] = linear_q15(-gains->applied_mb[k]);
    }
}

size_t eaad_receiver_send_envelopes(const eaad_receiver *receiver,
                                    const eaad_link_envelopes *envelopes,
                                    uint8_t frame[EAAD_LINK_MAX_FRAME]) {
    size_t n_samples = envelopes->n_samples;
    if (receiver->session_left_ms == 0 || n_samples == 0 || n_samples > EAAD_LINK_MAX_ENVELOPES)
        return 0;
    frame_writer out = frame_begin(frame, FRAME_ENVELOPES);
    frame_put(&out, envelopes->counter, 4);
    for (size_t i = 0; i < n_samples * receiver->config.n_talkers; i++)
        frame_put(&out, (uint32_t)clamp64(envelopes->samples[i], 0, EAAD_MAX_SAMPLE), 4);
    return frame_end(&out);
}
