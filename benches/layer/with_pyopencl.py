"""Multiplies a file's two columns through PyOpenCL, and prints the products' count and sum."""

import sys

import numpy as np
import pyopencl as cl

KERNEL = """
__kernel void multiply(__global const double *a, __global const double *b, __global double *c) {
    size_t i = get_global_id(0);
    c[i] = a[i] * b[i];
}"""


def rank(device: cl.Device) -> tuple[bool, bool, bool, int]:
    """In floatmill's order of preference."""
    is_cpu = bool(device.type & cl.device_type.CPU)
    shares_memory = bool(device.host_unified_memory)
    return is_cpu, not device.double_fp_config, shares_memory, -device.max_compute_units


a, b = np.ascontiguousarray(np.loadtxt(sys.argv[1], ndmin=2).T)
devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
context = cl.Context([min(devices, key=rank)])
queue = cl.CommandQueue(context)
kernel = cl.Kernel(cl.Program(context, KERNEL).build(), "multiply")
flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
inputs = [cl.Buffer(context, flags, hostbuf=column) for column in (a, b)]
output = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, a.nbytes)
kernel(queue, a.shape, None, *inputs, output)
products = np.empty_like(a)
cl.enqueue_copy(queue, products, output)
print(len(products), products.sum())
