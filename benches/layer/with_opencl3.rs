//! Multiplies a file's two columns through bare opencl3, and prints the products' count and sum.
#![allow(unsafe_code)]

use std::cmp::Reverse;
use std::ptr;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, Device};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY};
use opencl3::platform::get_platforms;
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

const KERNEL: &str = "
__kernel void multiply(__global const double *a, __global const double *b, __global double *c) {
    size_t i = get_global_id(0);
    c[i] = a[i] * b[i];
}";

/// In floatmill's order of preference.
fn best_device() -> Option<Device> {
    let platforms = get_platforms().ok()?.into_iter();
    let ids =
        platforms.flat_map(|platform| platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default());
    ids.map(Device::new).min_by_key(|device| {
        (
            device.dev_type().is_ok_and(|kind| kind & CL_DEVICE_TYPE_CPU != 0),
            device.double_fp_config().unwrap_or(0) == 0,
            device.host_unified_memory().unwrap_or(false),
            Reverse(device.max_compute_units().unwrap_or(0)),
        )
    })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: layer_opencl3 FILE")?;
    let (mut a, mut b) = (Vec::<f64>::new(), Vec::<f64>::new());
    for line in std::fs::read_to_string(path)?.lines() {
        let (left, right) = line.split_once(' ').ok_or("expected two columns")?;
        a.push(left.parse()?);
        b.push(right.parse()?);
    }

    let context = Context::from_device(&best_device().ok_or("no OpenCL device")?)?;
    let queue = CommandQueue::create_default(&context, 0)?;
    let program = Program::create_and_build_from_source(&context, KERNEL, "")?;
    let kernel = Kernel::create(&program, "multiply")?;
    let rows = a.len();
    let mut products = vec![0.0; rows];
    // SAFETY: every buffer and vector holds `rows` doubles, and the read blocks until it is done.
    unsafe {
        let input = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
        let a = Buffer::<f64>::create(&context, input, rows, a.as_mut_ptr().cast())?;
        let b = Buffer::<f64>::create(&context, input, rows, b.as_mut_ptr().cast())?;
        let c = Buffer::<f64>::create(&context, CL_MEM_WRITE_ONLY, rows, ptr::null_mut())?;
        ExecuteKernel::new(&kernel)
            .set_arg(&a)
            .set_arg(&b)
            .set_arg(&c)
            .set_global_work_size(rows)
            .enqueue_nd_range(&queue)?;
        queue.enqueue_read_buffer(&c, CL_BLOCKING, 0, &mut products, &[])?;
    }
    println!("{rows} {}", products.iter().sum::<f64>());
    Ok(())
}
