//! Multiplies a file's two columns through floatmill, and prints the products' count and sum.

use floatmill::Job;

const KERNEL: &str = "
__kernel void multiply(__global const double *a, __global const double *b, __global double *c) {
    size_t i = get_global_id(0);
    c[i] = a[i] * b[i];
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: layer_floatmill FILE")?;
    let report = Job::new([path]).kernel(KERNEL).stats(&["count", "sum"], |summary| {
        println!("{} {}", summary.values[0], summary.values[1]);
    })?;
    if report.files_failed > 0 {
        return Err(format!("{:?}", report.problems).into());
    }
    Ok(())
}
