/* The heavy part of a multiplicative NMF update under the Kullback-Leibler divergence, in floating
 * point. Part of the extension, not the core. Time comes first: V ~ H W, with V [n_frames][n_bins].
 */
#ifndef EAAD_NMF_H
#define EAAD_NMF_H

#include "edgeaad.h"

/* cdef begin */
/* Arrays are padded to multiples of these. V lies in tiles of so many frames and bins, each in one
 * piece. */
enum { EAAD_NMF_FRAMES = 64, EAAD_NMF_BINS = 32, EAAD_NMF_COMPONENTS = 16 };

typedef struct {
    size_t n_bins, n_components;
    const float *panels;     /* W as [n_bins / BINS][n_components][BINS] */
    const float *transposed; /* W as [n_bins][n_components] */
    const float *costs;      /* each component's sum in W, plus the weight of sparsity; above 0 */
    float floor;             /* of H, and added to H W */
} eaad_nmf_dictionary;

/* Updates h[n_frames][n_components], and then writes H' (V / H W) to `gradient`, which is laid out
 * as `panels`. V is read from memory once, and H W is never stored.
 *
 * - `tiles` is V as [n_frames / FRAMES][n_bins / BINS][FRAMES][BINS].
 * - `contrast` is like h: what is above 0 joins the update's numerator, the rest its divisor.
 * - `scratch` is [FRAMES][n_components]. */
void eaad_nmf_update(const eaad_nmf_dictionary *w, size_t n_frames, const float *tiles,
                     const float *contrast, float *h, float *gradient, float *scratch,
                     eaad_isa isa);
/* cdef end */

#endif
