// Sums the arguments of whole-file terms, as src/expr/passes.rs does: in runs of the values that are
// not missing. The host merges the sums of the runs.

// Copies a series with its missing values moved to the end, where they add nothing to a run. A
// work-group takes a series, and each of its work-items a stretch of it.
__kernel void pack_series(BUFFERS) {
    __local uint found[LARGEST_GROUP];
    uint item = get_local_id(0), items = get_local_size(0);
    uint2 series = vload2(get_group_id(0), tables + HEADER->series_at);
    __global const real *values = work + HEADER->outputs_at + series.x;
    __global real *packed = work + HEADER->packed_at + series.x;
    uint share = (series.y + items - 1) / items;
    uint first = min(item * share, series.y), last = min(first + share, series.y);

    uint count = 0;
    for (uint row = first; row < last; row++) count += !isnan(values[row]);
    found[item] = count;
    barrier(CLK_LOCAL_MEM_FENCE);

    uint present = 0, missing = first;
    for (uint other = 0; first < last && other < items; other++) {
        if (other < item) present += found[other];
        else missing += found[other];
    }
    for (uint row = first; row < last; row++) {
        real value = values[row];
        packed[isnan(value) ? missing++ : present++] = value;
    }
}

// Writes the first RUN_SUMS_LENGTH numbers of a `Sums` for each run.
__kernel void reduce_runs(BUFFERS) {
    __local real2 shared[LARGEST_GROUP];
    uint index = get_global_id(0) / LANES;
    // Work-items past the last run still have to reach every barrier.
    bool spare = index >= HEADER->run_count;
    uint2 run = vload2(spare ? 0 : index, tables + HEADER->runs_at);
    uint rows = spare ? 0 : run.y;
    __global const real *values = work + HEADER->packed_at + run.x;

    Moments all = moments(shared, values, values, rows, true, true);
    if (get_local_id(0) % LANES == 0 && !spare) {
        real2 ends = (real2)(values[0], values[max((uint)all.count, 1U) - 1]);
        put(put(put_moments(work + RUN_SUMS_LENGTH * index, &all), ends), (real2)0);
    }
}
