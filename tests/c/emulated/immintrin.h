/* Stands in for the compiler's header, so that the x86 kernels run unchanged on any CPU. */
#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#ifndef _mm512_cvtepi32_epi64 /* absent from SIMDe 0.7 */
static inline __m512i _mm512_cvtepi32_epi64(__m256i x) {
    __m256i low = _mm256_cvtepi32_epi64(_mm256_castsi256_si128(x));
    __m256i high = _mm256_cvtepi32_epi64(_mm256_extracti128_si256(x, 1));
    return _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}
#endif
