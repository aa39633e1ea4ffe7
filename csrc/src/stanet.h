/* What the engine's STAnet decoder needs of the network, besides its public functions. */
#ifndef EAAD_STANET_H
#define EAAD_STANET_H

#include "arena.h"

/* As `measure` and `accepts` in decoder.h. */
bool eaad_stanet_measure(const eaad_branch *branch, size_t n_channels, eaad_model_lengths *lengths);
bool eaad_stanet_accepts(const eaad_model *model);

/* NULL while measuring. The model and the instruction set have been checked. */
eaad_stanet *eaad_stanet_lay_out(arena *a, const eaad_model *model, eaad_isa isa);

#endif
