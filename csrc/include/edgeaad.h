/* libedgeaad: EEG and audio in, hearing-aid gains out. C11, fixed point throughout.
 *
 *   audio -> eaad_envelope -> eaad_aligner -> eaad_engine -> eaad_sender ~serial~> eaad_receiver
 *   EEG --------------------^
 *
 * Memory.  Ask `eaad_X_size`, then call `eaad_X_init` on that many bytes of your own, 8-byte
 *          aligned and never moved. There is nothing to destroy. A size of 0 means that the
 *          configuration is refused; `eaad_X_init` then says why.
 * Time.    No function allocates, locks or calls the system. Use an object from one thread at a
 *          time; separate objects share nothing.
 * Results. They are identical to the bit on every CPU and for every split of a stream into blocks.
 * Arrays.  Time first: [n_samples][n_channels].
 * Units.   In the names: _mhz is millihertz, _mb is millibels (0.01 dB), _qN has N fraction bits.
 */
#ifndef EDGEAAD_H
#define EDGEAAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(EAAD_EXPORT) && defined(_WIN32)
#define EAAD_API __declspec(dllexport)
#elif defined(EAAD_EXPORT)
#define EAAD_API __attribute__((visibility("default")))
#else
#define EAAD_API
#endif

#ifdef __cplusplus
extern "C" {
#endif
/* cdef begin */

/* ---- Limits, errors and instruction sets ---------------------------------------------------- */

enum {
    EAAD_MAX_CHANNELS = 128,
    EAAD_MIN_TALKERS = 2,
    EAAD_MAX_TALKERS = 4,
    EAAD_MIN_FS_HZ = 64,
    EAAD_MAX_FS_HZ = 2048,
    EAAD_MAX_SAMPLE = 33554431 /* 2^25 - 1: EEG and envelope samples saturate at +/- this */
};

/* The validity mask holds one byte per sample. */
enum {
    EAAD_EEG_VALID = 1,
    EAAD_AUDIO_VALID = 2,
    EAAD_BOARD_LOST = 4 /* says why the EEG is not valid: its source has stopped */
};

typedef enum {
    EAAD_OK = 0,
    EAAD_E_ARG = -1,      /* a setting outside the range stated at its field */
    EAAD_E_MEM = -2,      /* memory too small or misaligned */
    EAAD_E_ISA = -3,      /* this CPU or build lacks the instruction set */
    EAAD_E_CHANNELS = -4, /* channel count out of range */
    EAAD_E_TALKERS = -5,  /* talker count out of range */
    EAAD_E_FS = -6,       /* EEG rate out of range */
    EAAD_E_AUDIO_FS = -7, /* audio rate out of range */
    EAAD_E_BAND = -8,     /* a pass band that the working rate cannot hold */
    EAAD_E_NOT_MODEL = -9,
    EAAD_E_VERSION = -10, /* a model from a later release */
    EAAD_E_DAMAGED = -11,
    EAAD_E_SINGULAR = -12 /* the statistics determine no decoder */
} eaad_status;

EAAD_API const char *eaad_status_text(eaad_status status);

typedef enum {
    EAAD_ISA_BEST = 0,
    EAAD_ISA_PORTABLE,
    EAAD_ISA_NEON,
    EAAD_ISA_AVX2,
    EAAD_ISA_AVX512 /* with VNNI */
} eaad_isa;

EAAD_API bool eaad_isa_available(eaad_isa isa);
/* The instruction set that EAAD_ISA_BEST stands for on this CPU; any other `isa` unchanged. */
EAAD_API eaad_isa eaad_isa_resolve(eaad_isa isa);

/* cdef end */
#ifdef __cplusplus
}
#endif
#endif
