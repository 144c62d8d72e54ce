// Sums the periodograms of runs of segments. A work-group takes one run, a segment at a time.
//
// The host puts the sizes, the list of PASSES and the arithmetic of src/math/fourier/steps.rs before
// this file. All that is decided here is which work-item takes which step.

#define POINTS (LENGTH / 2)
#define FENCES (CLK_LOCAL_MEM_FENCE | (POINTS_ARE_LOCAL ? 0 : CLK_GLOBAL_MEM_FENCE))
#define FOR_EACH(index, count) \
    for (uint index = get_local_id(0); index < (count); index += get_local_size(0))

// A gap after every eighth point spreads the last pass over the banks of local memory.
#define POINT(index) points[(index) + (index) / 8]

#define PASS(radix, stride, first_twiddle) \
    FOR_EACH(set, POINTS / radix) { \
        uint offset = set % stride, first = set / stride * stride * radix + offset; \
        real2 x[radix]; \
        _Pragma("unroll") for (uint k = 0; k < radix; k++) x[k] = POINT(first + k * stride); \
        butterfly_##radix(x); \
        _Pragma("unroll") for (uint k = 0; k < radix; k++) { \
            if (k > 0 && stride > 1) \
                x[k] = turn(x[k], twiddles[first_twiddle + (k - 1) * stride + offset]); \
            POINT(first + k * stride) = x[k]; \
        } \
    } \
    barrier(FENCES);

// In digit-reversed order, opposite frequencies mirror each other within each pass's range.
#define MIRROR(radix, stride, first_twiddle) \
    if (at >= stride && at < stride * radix) mirror = stride + stride * radix - 1 - at;

// A run is the place of its first value, and its number of segments. Its sum is the number of those
// that have no missing value, and then a power for each point and for the highest bin.
__kernel void spectra(__global const real *values, __global const uint2 *runs,
                      __global const real2 *weights, __global const real2 *twiddles,
                      __global const real2 *roots, __global real2 *scratch, __global real *sums) {
    __local real lanes[MEAN_LANES];
#if POINTS_ARE_LOCAL
    __local real2 points[PADDED_POINTS];
#else
    __global real2 *points = scratch + get_group_id(0) * PADDED_POINTS;
#endif
    uint2 run = runs[get_group_id(0)];
    __global real *sum = sums + get_group_id(0) * (POINTS + 2);
    FOR_EACH(at, POINTS + 1) sum[1 + at] = 0;
    uint count = 0;

    for (uint index = 0; index < run.y; index++) {
        __global const real *segment = values + run.x + (size_t)index * STEP;
        real origin = segment[0];
        FOR_EACH(lane, MEAN_LANES) {
            real total = 0;
            for (uint at = lane; at < LENGTH; at += MEAN_LANES) total += segment[at] - origin;
            lanes[lane] = total;
        }
        barrier(FENCES);
        for (uint others = MEAN_LANES / 2; others > 0; others /= 2) {
            FOR_EACH(lane, others) lanes[lane] += lanes[lane + others];
            barrier(FENCES);
        }
        real mean = lanes[0] / LENGTH;

        FOR_EACH(at, POINTS) {
            real2 weight = weights[at];
            POINT(at) = (real2)(tapered(segment[2 * at], origin, mean, weight.x),
                                tapered(segment[2 * at + 1], origin, mean, weight.y));
        }
        barrier(FENCES);
        PASSES(PASS)

        // Every work-item must meet the barriers, so a segment is left out only here.
        if (isfinite(mean)) {
            count++;
            FOR_EACH(at, POINTS + 1) {
                uint mirror = 0;
                PASSES(MIRROR)
                real2 root = at < POINTS ? roots[at] : (real2)(-1, 0);
                sum[1 + at] += power(POINT(at % POINTS), POINT(mirror), root);
            }
        }
    }
    if (get_local_id(0) == 0) sum[0] = count;
}
