typedef float lanes __attribute__((vector_size(32)));
enum { TILE_ROWS = 4, TILE_VECTORS = 2 };

#define KERNELS eaad_matrix_kernels_avx2
#include "kernels.inc"
