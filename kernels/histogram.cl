// Counts each strip's values into its bins, by comparing with the edges as the CPU does.
// `items_each` work-items share a strip's rows.
__kernel void count_bins(BUFFERS) {
    uint items = HEADER->items_each;
    uint index = get_global_id(0) / items;
    if (index >= HEADER->strip_count) return;
    Strip strip = STRIPS[index];
    // A list of edges starts with the number of bins, which is 0 for the axis and the mask.
    __global const uint *edges = LISTS + strip.edges_at + 1;
    uint bins = edges[-1];
    uint rows = bins ? BLOCKS[strip.block].rows : 0;
    __global const real *values = work + HEADER->outputs_at + strip.output_at;
    for (uint row = get_global_id(0) % items; row < rows; row += items) {
        real value = values[row];
        if (!(value >= listed_real(edges, 0) && value <= listed_real(edges, bins))) continue;
        uint low = 0, high = bins;
        while (high - low > 1) {
            uint middle = (low + high) / 2;
            if (value >= listed_real(edges, middle)) low = middle;
            else high = middle;
        }
        // The bins follow the blocks' flags.
        atomic_inc(counts + HEADER->block_count + strip.counts_at + low);
    }
}
