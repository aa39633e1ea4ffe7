typedef float lanes __attribute__((vector_size(64)));
enum { TILE_ROWS = 8, TILE_VECTORS = 1 };

#define KERNELS eaad_matrix_kernels_avx512
#include "kernels.inc"
