// Computes every strip with `evaluate`, which the host writes from the job's expressions. A block's
// values come from the parsing kernels, or straight from the input if the host parsed it.
// `items_each` work-items share a strip's rows.
__kernel void evaluate_strips(BUFFERS) {
    uint items = HEADER->items_each;
    uint index = get_global_id(0) / items;
    if (index >= HEADER->strip_count) return;
    Strip strip = STRIPS[index];
    Block block = BLOCKS[strip.block];
    __global const real *values = block.text_length ? work + HEADER->parsed_at
                                                    : (__global const real *)input;
    __global real *output = work + HEADER->outputs_at + strip.output_at;
    ulong first_row = upsample(block.first_row_high, block.first_row_low);
    for (uint row = get_global_id(0) % items; row < block.rows; row += items) {
        output[row] = evaluate(strip.formula, values + block.values_at, block.rows,
                               LISTS + block.inputs_at, strip.each, row, (real)(first_row + row),
                               LISTS + block.terms_at, strip.member);
    }
}
