/* One of a model's decoders, with its own front end: conditioner -> decoder.
 *
 * A branch that is taught also keeps its rows until the teacher has labelled them. They take far
 * less room than each talker's sums for every second would. */
#ifndef EAAD_BRANCH_H
#define EAAD_BRANCH_H

#include "conditioner.h"
#include "decoder.h"

typedef struct {
    uint32_t all, with_eeg, with_audio, usable;
} row_counts;

typedef struct {
    const decoder *decoder;
    void *decoder_state;
    eaad_conditioner conditioner;
    bool owns_intake; /* or else it reads that of the branch before */
    uint8_t usable_mask;
    uint8_t *known_health; /* what the decoder was last solved for */
    row_counts counts;     /* in this window */

    size_t n_rows, newest;
    int16_t *rows; /* a ring */
    bool *usable;
    bool in_gap;
    uint32_t until_review, review_rows;
} branch;

/* In these, `config->model` is the branch's own. */
eaad_status eaad_branch_check(const eaad_engine_config *config);
/* Taught branches take their turns to solve by `index`, so that no sample has all the work.
 * `before` is the branch laid out last, or NULL. */
branch eaad_branch_lay_out(arena *a, const eaad_engine_config *config, bool taught, size_t index,
                           const branch *before);
/* Takes `n` samples, within its `intake_room`. If they complete a row, returns it, for
 * `eaad_branch_decode`. */
const int16_t *eaad_branch_condition(branch *b, const stream *input, size_t first, size_t n,
                                     uint8_t *row_mask);
/* Takes the row that `source` has just conditioned: itself, or a branch with the same front end.
 * `label` is the teacher's latest. */
void eaad_branch_decode(branch *b, const branch *source, const int16_t *row, uint8_t row_mask,
                        const belief *label);
/* Whether it can decode the rows of `source`. */
bool eaad_branch_can_follow(const branch *b, const branch *source);
/* Scores the window, starts the next, and says whether its signals were good enough. `trusted` is
 * false if the scores are not to be steered by even so. */
eaad_state eaad_branch_end_window(branch *b, int32_t scores_q16[EAAD_MAX_DIRECTIONS],
                                  bool *trusted);

#endif
