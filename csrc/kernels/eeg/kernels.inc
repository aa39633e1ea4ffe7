/* Ends each isa_*.c file, which has defined the primitives and named its table KERNELS. */
#include "intake.inc"
#include "filter.inc"
#include "products.inc"
#include "cholesky.inc"

const eeg_kernels KERNELS = {
    .remove_offsets = remove_offsets,
    .halve = halve,
    .split = split,
    .combine = combine,
    .filter = filter,
    .distance = distance,
    .weigh = weigh,
    .narrow = narrow,
    .dots = dots,
    .energy = energy,
    .pair_up = pair_up,
    .add_products = add_products,
    .add_products_twice = add_products_twice,
    .add_or_subtract = add_or_subtract,
    .add_outer = add_outer,
    .decay = decay,
    .scale_sums = scale_sums,
    .factor_rows = factor_rows,
    .panel_times = panel_times,
    .row_times = row_times,
    .matrix_times = matrix_times,
};
