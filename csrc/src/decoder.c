#include "decoder.h"

extern const decoder eaad_reconstruction_decoder;
extern const decoder eaad_stanet_decoder;
extern const decoder eaad_csp_decoder;
extern const decoder eaad_cca_decoder;
extern const decoder eaad_whitened_decoder;
extern const decoder eaad_self_taught_decoder;
extern const decoder eaad_music_decoder;
extern const decoder eaad_riemannian_decoder;

/* A build that defines EAAD_WITHOUT_STANET needs neither src/stanet*.c nor kernels/net. One that
 * defines EAAD_WITHOUT_RIEMANNIAN needs neither src/riemannian.c nor kernels/matrix. */
const decoder *eaad_decoder_of(uint32_t kind) {
    switch (kind) {
    case EAAD_RECONSTRUCTION:
        return &eaad_reconstruction_decoder;
#ifndef EAAD_WITHOUT_STANET
    case EAAD_STANET:
        return &eaad_stanet_decoder;
#endif
    case EAAD_CSP:
        return &eaad_csp_decoder;
    case EAAD_CCA:
        return &eaad_cca_decoder;
    case EAAD_WHITENED:
        return &eaad_whitened_decoder;
    case EAAD_SELF_TAUGHT:
        return &eaad_self_taught_decoder;
    case EAAD_MUSIC:
        return &eaad_music_decoder;
#ifndef EAAD_WITHOUT_RIEMANNIAN
    case EAAD_RIEMANNIAN:
        return &eaad_riemannian_decoder;
#endif
    default:
        return NULL;
    }
}

bool eaad_kind_hears(eaad_kind kind) {
    const decoder *found = eaad_decoder_of(kind);
    return found && found->hears;
}

bool eaad_kind_adapts(eaad_kind kind) {
    const decoder *found = eaad_decoder_of(kind);
    return found && found->learned;
}

bool eaad_weights_fit(const int16_t *weights, size_t n_filters, size_t length) {
    for (size_t f = 0; f < n_filters; f++) {
        int64_t total = 0;
        for (size_t i = 0; i < length; i++) total += abs64(weights[f * length + i]);
        if (total > EAAD_MAX_WEIGHT_SUM) return false;
    }
    return true;
}
