typedef float lanes __attribute__((vector_size(16)));
enum { TILE_ROWS = 4, TILE_VECTORS = 4 };

#define KERNELS eaad_matrix_kernels_neon
#include "kernels.inc"
