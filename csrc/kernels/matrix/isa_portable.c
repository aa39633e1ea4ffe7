#ifdef __GNUC__
typedef float lanes __attribute__((vector_size(16)));
#else
typedef float lanes;
#endif
enum { TILE_ROWS = 4, TILE_VECTORS = 2 };

#define KERNELS eaad_matrix_kernels_portable
#include "kernels.inc"
