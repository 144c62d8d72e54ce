// The product of two columns, in double precision.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

__kernel void multiply(__global const double *a, __global const double *b,
                       __global double *product) {
    size_t i = get_global_id(0);
    product[i] = a[i] * b[i];
}
