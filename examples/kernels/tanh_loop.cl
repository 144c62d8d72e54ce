// Applies tanh again and again: as much arithmetic for each value as --param rounds=N asks for.
__kernel void tanh_loop(__global const float *x, uint rounds, __global float *squashed) {
    size_t i = get_global_id(0);
    float value = x[i];
    for (uint done = 0; done < rounds; done++) {
        value = tanh(value);
    }
    squashed[i] = value;
}
