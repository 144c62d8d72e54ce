// Takes the sums of src/fit/sums.rs in their defined order, and fits groups with them.
//
// A work-group goes through its rows a tile at a time. First each work-item evaluates a row into
// local memory. Then each adds the tile to the sums that it owns, whose eight lanes it keeps in
// registers. So no sum is shared, and neither GROUP nor TILE changes a bit.

// An odd distance between the columns of a tile puts them in different banks.
#define STRIDE (TILE + 1)
// The sums that a work-group holds at once. A small one goes through its rows again for the others.
#define SUMS_AT_ONCE (GROUP * OWNED)
#define ITEM ((int)get_local_id(0))
#define EACH_OWNED(k) _Pragma("unroll") for (int k = 0; k < OWNED; k++)

// Adds the rows from `start` to `end` to `totals`, which are the sums from `first` on, GROUP apart.
void add_chunk(__global const double *columns, ulong rows, ulong start, ulong end, int first,
               __local const double *parameters, __local double *tile, double *totals) {
    double8 lanes[OWNED];
    int left[OWNED], right[OWNED];
    EACH_OWNED(k) {
        // PoCL 3.1 miscompiles a loop that searches for the row, so PLACE is inverted instead.
        int sum = min(first + k * GROUP, SUMS - 1);
        int i = ((int)sqrt(8.0 * sum + 1.0) - 1) / 2;
        left[k] = i * STRIDE;
        right[k] = (sum - PLACE(i, 0)) * STRIDE;
        lanes[k] = 0.0;
    }
    for (; start < end; start += TILE) {
        int count = (int)min((ulong)TILE, end - start);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int row = ITEM; row < TILE; row += GROUP) {
            if (row < count) {
                evaluate_row(columns, rows, start + row, parameters, tile + row, STRIDE);
            } else {
                for (int i = 0; i <= COUNT; i++) tile[i * STRIDE + row] = 0.0;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_OWNED(k) {
            if (first + k * GROUP < SUMS) {
                for (int row = 0; row < count; row += 8) {
                    double8 a = vload8(0, tile + left[k] + row), b = vload8(0, tile + right[k] + row);
                    lanes[k] = fma(a, b, lanes[k]);
                }
            }
        }
    }
    EACH_OWNED(k) {
        double4 four = lanes[k].lo + lanes[k].hi;
        double2 two = four.lo + four.hi;
        totals[k] += two.lo + two.hi;
    }
}

// A work-group fits one group from its start to its end. `places` has, for each group, where its
// values start, its rows, and the rows of a chunk.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void fit_groups(__global const double *values, __global const ulong *places,
                __global const double *limits, __global double *solutions,
                __global Solver *solvers, ulong first_group) {
    __local double tile[(COUNT + 1) * STRIDE], parameters[COUNT];
    __local int ending;
#if SOLVER_IS_LOCAL
    __local Solver own;
    STATE Solver *solver = &own;
#else
    STATE Solver *solver = solvers + get_group_id(0);
#endif
    ulong group = first_group + get_group_id(0);
    __global const double *columns = values + places[3 * group];
    ulong rows = places[3 * group + 1], chunk_rows = places[3 * group + 2];
    __global double *solution = solutions + group * (VALUES + 2 * COUNT);

    if (ITEM == 0) {
        begin(solver, rows, solution, limits);
        EACH(i) parameters[i] = solver->trial[i];
    }
    do {
        for (int round = 0; round < SUMS; round += SUMS_AT_ONCE) {
            int first = round + ITEM;
            double totals[OWNED];
            EACH_OWNED(k) totals[k] = 0.0;
            for (ulong start = 0; start < rows; start += chunk_rows) {
                ulong end = min(rows, start + chunk_rows);
                add_chunk(columns, rows, start, end, first, parameters, tile, totals);
            }
            EACH_OWNED(k) {
                if (first + k * GROUP < SUMS) solver->trial_sums[first + k * GROUP] = totals[k];
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (ITEM == 0) {
            ending = advance(solver);
            EACH(i) parameters[i] = solver->trial[i];
            if (ending != RUNNING) finish(solver, ending, solution);
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    } while (ending == RUNNING);
}

// A work-group takes the sums of one chunk of a large group.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void sum_chunks(__global const double *columns, __global const double *trial,
                __global double *of_chunks, ulong rows, ulong chunk_rows) {
    __local double tile[(COUNT + 1) * STRIDE], parameters[COUNT];
    ulong start = get_group_id(0) * chunk_rows, end = min(rows, start + chunk_rows);
    __global double *sums = of_chunks + get_group_id(0) * SUMS;
    for (int i = ITEM; i < COUNT; i += GROUP) parameters[i] = trial[i];
    for (int round = 0; round < SUMS; round += SUMS_AT_ONCE) {
        int first = round + ITEM;
        double totals[OWNED];
        EACH_OWNED(k) totals[k] = 0.0;
        add_chunk(columns, rows, start, end, first, parameters, tile, totals);
        EACH_OWNED(k) {
            if (first + k * GROUP < SUMS) sums[first + k * GROUP] = totals[k];
        }
    }
}

// A work-item adds up one sum over all chunks.
__kernel void add_chunks(__global const double *of_chunks, __global double *sums, ulong chunks) {
    size_t sum = get_global_id(0);
    if (sum < SUMS) {
        double total = 0.0;
        for (ulong chunk = 0; chunk < chunks; chunk++) total += of_chunks[chunk * SUMS + sum];
        sums[sum] = total;
    }
}
