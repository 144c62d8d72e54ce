// What all the kernels share. The host puts its #defines before this file, and the job's
// `evaluate` function after it.

#if SINGLE_PRECISION
typedef float real;
typedef float2 real2;
typedef int ordinal;
typedef uint real_bits;
#define as_real as_float
#define as_ordinal as_int
#else
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
typedef double2 real2;
typedef long ordinal;
typedef ulong real_bits;
#define as_real as_double
#define as_ordinal as_long
#endif

#if !FAST_MATH
#pragma OPENCL FP_CONTRACT OFF
#endif

// These mirror BatchHeader, BlockRecord and StripRecord in src/engine/opencl/batch/tables.rs, which
// says what each field means.
typedef struct {
    uint block_count, strip_count, column_count, series_count, run_count, items_each;
    uint blocks_at, strips_at, columns_at, series_at, runs_at, lists_at;
    uint extents_at, sums_at, outputs_at, parsed_at, packed_at;
} Header;

typedef struct {
    uint text_at, text_length, rows;
    uint values_at, lines_at, syntax_at, inputs_at, terms_at;
    uint first_row_low, first_row_high;
} Block;

typedef struct {
    uint block, formula, each, member, output_at, axis_at, edges_at, counts_at;
} Strip;

// Every kernel but `count_lines` takes the same buffers.
#define BUFFERS \
    __global const uchar *input, __global const uint *tables, __global real *work, \
    __global uint *lines, __global uint *counts, __global const ulong *powers

#define HEADER ((__global const Header *)tables)
#define BLOCKS ((__global const Block *)(tables + HEADER->blocks_at))
#define STRIPS ((__global const Strip *)(tables + HEADER->strips_at))
#define LISTS (tables + HEADER->lists_at)

// Reads a number from a list. A list is aligned only for words, so a double is read as two.
real listed_real(__global const uint *list, uint index) {
#if SINGLE_PRECISION
    return as_float(list[index]);
#else
    return as_double(upsample(list[2 * index + 1], list[2 * index]));
#endif
}
