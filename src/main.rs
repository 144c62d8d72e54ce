//! The `floatmill` command.

fn main() {
    floatmill::run_command_line()
}
