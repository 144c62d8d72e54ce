// Sums each strip, which is one column of one block. It takes the steps of src/reduce/sums.rs in
// the same order, so that the bits are equal. LANES neighbouring work-items share a strip, and fold
// their lanes through local memory.

// A running sum, and the sum of the rounding errors made in it.
typedef real2 Sum;

typedef struct {
    real count, min, max, shift, scale;
    Sum sum, squares, cubes, fourths;
} Moments;

// A lane's sums are one serial chain, so it fetches DEPTH rows together and waits for memory only
// once. The compiler's options define that.

// A lane's next values from `row` on. Past the end, or where `partner` is missing, they are NaN.
void fetch(real *fetched, __global const real *values, __global const real *partner, uint row,
           uint rows) {
#pragma unroll
    for (uint step = 0; step < DEPTH; step++) {
        uint at = row + step * LANES;
        fetched[step] = at < rows && !(NEEDS_CURVE && isnan(partner[at])) ? values[at] : (real)NAN;
    }
}

// Takes the values that were fetched `ahead` for `row`, and asks for the next while those are summed.
void advance(real *fetched, real *ahead, __global const real *values, __global const real *partner,
             uint row, uint rows) {
#pragma unroll
    for (uint step = 0; step < DEPTH; step++) fetched[step] = ahead[step];
    fetch(ahead, values, partner, row + DEPTH * LANES, rows);
}

Sum add(Sum sum, Sum term) {
    real total = sum.x + term.x;
    real from_term = total - sum.x;
    real error = (sum.x - (total - from_term)) + (term.x - from_term);
    return (Sum)(total, sum.y + (error + term.y));
}

// Adds a single number. Its low part is -0, since adding that changes nothing and the compiler
// drops it.
Sum add_term(Sum sum, real term) { return add(sum, (Sum)(term, (real)-0.0f)); }

// Shows each lane's pair to the others of its strip. The whole group must call this together.
__local const real2 *share(__local real2 *shared, real2 own) {
    barrier(CLK_LOCAL_MEM_FENCE);
    shared[get_local_id(0)] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    return shared + get_local_id(0) / LANES * LANES;
}

Sum fold(__local real2 *shared, Sum own) {
    __local const real2 *lanes = share(shared, own);
    Sum sum = 0;
    for (uint lane = 0; lane < LANES; lane++) sum = add(sum, lanes[lane]);
    return sum;
}

// Turns the bits of a number into an integer that sorts as it does, with -0 below 0, and back.
ordinal flipped(ordinal bits) {
    return bits ^ (ordinal)((real_bits)(bits >> (8 * sizeof(real) - 1)) >> 1);
}

ordinal rank(real value) { return flipped(as_ordinal(value)); }

real2 widest(real2 range, real2 other) {
    return (real2)(rank(other.x) < rank(range.x) ? other.x : range.x,
                   rank(other.y) > rank(range.y) ? other.y : range.y);
}

// The moments of `values`, over the rows where neither it nor `partner` is missing.
Moments moments(__local real2 *shared, __global const real *values, __global const real *partner,
                uint rows, bool spread, bool shape) {
    uint lane = get_local_id(0) % LANES, count = 0;
    ordinal least = rank(INFINITY), greatest = rank(-INFINITY);
    Sum sum = 0;
    real fetched[DEPTH], ahead[DEPTH];
    fetch(ahead, values, partner, lane, rows);
    for (uint row = lane; row < rows; row += DEPTH * LANES) {
        advance(fetched, ahead, values, partner, row, rows);
#pragma unroll
        for (uint step = 0; step < DEPTH; step++) {
            real value = fetched[step];
            bool present = !isnan(value);
            ordinal own = rank(value);
            count += present;
            least = present & (own < least) ? own : least;
            greatest = present & (own > greatest) ? own : greatest;
            sum = add_term(sum, present ? value : 0);
        }
    }
    real2 range = (real2)(as_real(flipped(least)), as_real(flipped(greatest)));
    Moments result;
    result.count = fold(shared, (Sum)((real)count, (real)0)).x;
    result.sum = fold(shared, sum);
    __local const real2 *ranges = share(shared, range);
    for (uint other = 0; other < LANES; other++) range = widest(range, ranges[other]);
    result.min = range.x;
    result.max = range.y;
    real mean = (result.sum.x + result.sum.y) / result.count;
    real above_min = mean > range.x ? mean : range.x;
    result.shift = above_min < range.y ? above_min : range.y;
#if SINGLE_PRECISION
    result.scale = ldexp(1.0f, -clamp(ilogb(range.y - range.x), -120, 120));
#else
    result.scale = 1;
#endif

    Sum squares = 0, cubes = 0, fourths = 0;
    fetch(ahead, values, partner, lane, spread ? rows : 0);
    for (uint row = lane; spread && row < rows; row += DEPTH * LANES) {
        advance(fetched, ahead, values, partner, row, rows);
#pragma unroll
        for (uint step = 0; step < DEPTH; step++) {
            real value = fetched[step];
            real deviation = isnan(value) ? 0 : (value - result.shift) * result.scale;
            real square = deviation * deviation;
            squares = add_term(squares, square);
            if (shape) {
                cubes = add_term(cubes, square * deviation);
                fourths = add_term(fourths, square * square);
            }
        }
    }
    result.squares = fold(shared, squares);
    result.cubes = fold(shared, cubes);
    result.fourths = fold(shared, fourths);
    return result;
}

__global real *put(__global real *out, real2 pair) {
    out[0] = pair.x;
    out[1] = pair.y;
    return out + 2;
}

__global real *put_moments(__global real *out, const Moments *moments) {
    *out++ = moments->count;
    out = put(put(out, (real2)(moments->min, moments->max)), moments->sum);
    out = put(out, (real2)(moments->shift, moments->scale));
    return put(put(put(out, moments->squares), moments->cubes), moments->fourths);
}

// The first row that has both an axis value and a value, as a point. NaN if there is none.
real2 first_point(__global const real *values, __global const real *axis, uint rows) {
    uint row = 0;
    while (row < rows && (isnan(values[row]) || isnan(axis[row]))) row++;
    return row < rows ? (real2)(axis[row], values[row]) : (real2)((real)NAN);
}

// The last such point before row `end`. This is a function of its own, because NVIDIA's compiler
// miscompiled one that took a signed step to search in either direction.
real2 last_point(__global const real *values, __global const real *axis, uint end) {
    while (end > 0 && (isnan(values[end - 1]) || isnan(axis[end - 1]))) end--;
    return end > 0 ? (real2)(axis[end - 1], values[end - 1]) : (real2)((real)NAN);
}

// The axis values at the first rows that hold the least and the greatest value. The two zeros are
// equal here, so the first of either is taken, as in NumPy.
real2 places(__local real2 *shared, __global const real *values, __global const real *axis,
             uint rows, const Moments *of) {
    uint lane = get_local_id(0) % LANES;
    uint2 first = rows;
    for (uint row = lane; row < rows; row += LANES) {
        if (values[row] == of->min) first.x = min(first.x, row);
        if (values[row] == of->max) first.y = min(first.y, row);
    }
    __local const real2 *lanes = share(shared, (real2)((real)first.x, (real)first.y));
    for (uint other = 0; other < LANES; other++) first = min(first, convert_uint2(lanes[other]));
    return (real2)(first.x < rows ? axis[first.x] : 0, first.y < rows ? axis[first.y] : 0);
}

// Writes the first SUMS_LENGTH numbers of a `Sums` for each strip.
__kernel void reduce_strips(BUFFERS) {
    __local real2 shared[LARGEST_GROUP];
    uint index = get_global_id(0) / LANES, lane = get_local_id(0) % LANES;
    // Work-items past the last strip still have to reach every barrier.
    bool spare = index >= HEADER->strip_count;
    Strip strip = STRIPS[spare ? 0 : index];
    uint rows = spare ? 0 : BLOCKS[strip.block].rows;
    __global const real *values = work + HEADER->outputs_at + strip.output_at;
    __global const real *axis = work + HEADER->outputs_at + strip.axis_at;

    Moments all = moments(shared, values, values, rows, NEEDS_SPREAD, NEEDS_SHAPE);
    real2 ends = 0, at_extremes = 0;
#if NEEDS_ENDS
    ends = (real2)(first_point(values, values, rows).y, last_point(values, values, rows).y);
#endif
#if NEEDS_PLACES
    at_extremes = places(shared, values, axis, rows, &all);
#endif
#if NEEDS_CURVE
    Moments t = moments(shared, axis, values, rows, true, false);
    Moments y = moments(shared, values, axis, rows, true, false);
    Sum products = 0, area = 0;
    for (uint row = lane; row < rows; row += LANES) {
        if (isnan(values[row]) || isnan(axis[row])) continue;
        real product = ((axis[row] - t.shift) * t.scale) * ((values[row] - y.shift) * y.scale);
        products = add_term(products, product);
        real2 before = last_point(values, axis, row);
        if (!isnan(before.x)) {
            area = add_term(area, (axis[row] - before.x) * (values[row] + before.y));
        }
    }
    products = fold(shared, products);
    area = fold(shared, area);
#endif

    if (lane == 0 && !spare) {
        __global real *out = work + HEADER->sums_at + SUMS_LENGTH * index;
        out = put(put(put_moments(out, &all), ends), at_extremes);
#if NEEDS_CURVE
        out = put(put(put_moments(put_moments(out, &t), &y), products), area);
        out = put(out, first_point(values, axis, rows));
        put(out, last_point(values, axis, rows));
#endif
    }
}
