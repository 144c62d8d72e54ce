// Scores each row of three columns from 0 to 1, with a network of one hidden layer.
//
// --param w=@FILE gives 41 weights. Each of the 8 hidden units has five: one for each column, its
// bias, and its weight in the output. The output's bias comes last.
#define UNITS 8

__kernel void network(__global const float *a, __global const float *b, __global const float *c,
                      __global const float *w, __global float *score) {
    size_t i = get_global_id(0);
    float sum = w[5 * UNITS];
    for (int unit = 0; unit < UNITS; unit++) {
        __global const float *own = w + 5 * unit;
        sum += own[4] * tanh(own[0] * a[i] + own[1] * b[i] + own[2] * c[i] + own[3]);
    }
    score[i] = 1.0f / (1.0f + exp(-sum));
}
