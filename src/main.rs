//! The `floatmill` command.

/// Each file's results are allocated by a worker and freed by the merge. With glibc's allocator
/// that makes the merge the bottleneck for small files on many cores.
// With the `python` feature, the library has named this allocator already.
#[cfg(not(feature = "python"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    floatmill::run_command_line()
}
