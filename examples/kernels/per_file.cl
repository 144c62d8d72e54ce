// Each value less the first value of its file.
//
// Asking for `offsets` puts whole files in each batch. File f holds the rows from offsets[f] up
// to offsets[f + 1].
__kernel void per_file(__global const float *x, uint rows, uint files,
                       __global const uint *offsets, __global float *change) {
    uint i = get_global_id(0);
    if (i >= rows) {
        return;
    }
    // The row belongs to the last file that starts at or before it.
    uint file = 0, end = files;
    while (end - file > 1) {
        uint middle = file + (end - file) / 2;
        if (offsets[middle] <= i) {
            file = middle;
        } else {
            end = middle;
        }
    }
    change[i] = x[i] - x[offsets[file]];
}
