// The kernels of `floatmill bench`. They use no doubles, so that they run on any device.

// Word i should be `first + i`. Sets verdict[0] if one is not, and verdict[1] to the last word.
__kernel void read_all(__global const uint4 *words, __global uint *verdict, uint first) {
    uint i = get_global_id(0);
    uint4 found = words[i];
    if (any(found != first + 4 * i + (uint4)(0, 1, 2, 3))) {
        verdict[0] = 1;
    }
    if (i == get_global_size(0) - 1) {
        verdict[1] = found.w;
    }
}

__kernel void multiply(__global const float *a, __global const float *b, __global float *product) {
    size_t i = get_global_id(0);
    product[i] = a[i] * b[i];
}
