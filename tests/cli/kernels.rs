//! `--kernel`, with every kernel in examples/kernels.

use crate::support::{Ran, Scratch, assert_close, has_opencl, parse, table};

/// Files of three columns: one of several blocks, an empty one, and short ones.
struct KernelInputs {
    scratch: Scratch,
    texts: Vec<String>,
}

impl KernelInputs {
    fn new() -> Option<Self> {
        has_opencl().then(|| {
            let scratch = Scratch::like_checkout();
            let lengths = (0..).zip([5, 15_000, 0, 1, 257]);
            let texts: Vec<_> = lengths.map(|(seed, rows)| table(seed, rows, 3)).collect();
            (0..).zip(&texts).for_each(|(file, text)| scratch.write(format!("d/{file}"), text));
            Self { scratch, texts }
        })
    }

    fn run(&self, command: &str, kernel: &str, flags: &str) -> Ran {
        let job = format!("floatmill {command} d --kernel examples/kernels/{kernel}.cl {flags}");
        self.scratch.run(&job)
    }

    /// What a kernel that takes floats should give for each row.
    fn expect(&self, kernel: impl Fn(&[f32]) -> f32) -> Vec<f64> {
        parse(&self.texts.concat()).iter().map(|row| f64::from(kernel(row))).collect()
    }
}

fn floats(ran: Ran, column: &str) -> Vec<f64> {
    ran.clean().numbers(column).iter().map(|&value| f64::from(value as f32)).collect()
}

#[test]
fn opencl_add_takes_columns_or_expressions() {
    let Some(inputs) = KernelInputs::new() else { return };
    let sums = inputs.expect(|row| row[0] + row[1]);
    for flags in ["-c 1,2", "-e y -e x --batch-size 64K --transfer pageable --work-group 3"] {
        assert_close(&floats(inputs.run("map", "add", flags), "c"), &sums, 0.0);
    }
    let stats = inputs.run("stats", "add", "-c 1,2 --by all -s count,sum").clean();
    assert_eq!(stats.numbers("count"), [sums.len() as f64]);
    assert_close(&stats.numbers("sum"), &[sums.iter().sum()], 1e-6);
}

#[test]
fn opencl_multiply_works_in_double_precision_on_the_kept_rows() {
    let Some(inputs) = KernelInputs::new() else { return };
    let rows: Vec<Vec<f64>> = parse(&inputs.texts.concat());
    let products: Vec<_> =
        rows.iter().filter(|row| row[2] > 0.0).map(|row| row[0] * row[1]).collect();
    let ran = inputs.run("map", "multiply", "-c 1,2 --where 'z > 0'").clean();
    assert_close(&ran.numbers("product"), &products, 0.0);
}

#[test]
fn opencl_tanh_loop_takes_a_number() {
    let Some(inputs) = KernelInputs::new() else { return };
    let expected = inputs.expect(|row| (0..20).fold(row[0], |value, _| value.tanh()));
    let ran = inputs.run("map", "tanh_loop", "-c 1 --param rounds=20");
    assert_close(&floats(ran, "squashed"), &expected, 1e-5);
    inputs.run("map", "tanh_loop", "-c 1").exits(2).says("--param rounds=NUMBER");
}

#[test]
fn opencl_per_file_sees_whole_files_at_any_batch_size() {
    let Some(inputs) = KernelInputs::new() else { return };
    let changes = |text: &String| {
        let rows: Vec<Vec<f32>> = parse(text);
        rows.iter().map(|row| f64::from(row[0] - rows[0][0])).collect::<Vec<_>>()
    };
    let expected: Vec<_> = inputs.texts.iter().flat_map(changes).collect();
    for flags in ["-c 1", "-c 1 --batch-size 1K -j 3"] {
        assert_close(&floats(inputs.run("map", "per_file", flags), "change"), &expected, 0.0);
    }
}

#[test]
fn opencl_score_takes_its_weights_from_a_file() {
    let Some(inputs) = KernelInputs::new() else { return };
    let weights: Vec<Vec<f32>> = parse(&inputs.scratch.read("examples/kernels/weights.txt"));
    let (bias, units) = weights.split_last().unwrap();
    let expected = inputs.expect(|row| {
        let unit =
            |w: &Vec<f32>| w[4] * (w[0] * row[0] + w[1] * row[1] + w[2] * row[2] + w[3]).tanh();
        1.0 / (1.0 + (-bias[0] - units.iter().map(unit).sum::<f32>()).exp())
    });
    let ran = inputs.run("map", "score", "--param w=@examples/kernels/weights.txt");
    assert_close(&floats(ran, "score"), &expected, 1e-5);
    inputs.run("map", "score", "--param w=@absent").exits(2).says("absent");
}

#[test]
fn opencl_constant_arguments_take_columns_offsets_and_arrays() {
    if !has_opencl() {
        return;
    }
    let source = "__kernel void k(__constant float *a, __constant uint *offsets, __constant float *w, \
        __global float *b) { int i = get_global_id(0); b[i] = a[i] * w[15999] + offsets[1]; }";
    // The array takes 64,000 bytes, just within the 64 KiB that every full-profile device allows.
    let weights = "0\n".repeat(15_999) + "10\n";
    let scratch = Scratch::with(&[("file", "1\n2\n"), ("k.cl", source), ("w", &weights)]);
    // Each run after the first has the signature from the cache.
    for transfer in ["pinned", "pageable", "zero-copy"] {
        let job = format!("floatmill map file --kernel k.cl --param w=@w --transfer {transfer}");
        scratch.run(&job).clean().prints("file,b\nfile,12.0\nfile,22.0\n");
    }
}

#[test]
fn opencl_build_errors_have_the_users_line_numbers() {
    if has_opencl() {
        let source = "__kernel void k(__global const float *a, __global float *b) {\n\
            \x20   int i = get_global_id(0);\n    b[i] = mistyped;\n}\n";
        let scratch = Scratch::with(&[("file", "1\n"), ("mine.cl", source)]);
        let ran = scratch.run("floatmill map file --kernel mine.cl");
        ran.exits(2).says("mine.cl:3:").says("mistyped").prints("");
    }
}

#[test]
fn opencl_compiler_warnings_leave_a_run_silent() {
    if has_opencl() {
        let scratch = Scratch::with(&[("file", "1\n")]);
        let source = "__kernel void k(__global const float *a, __global float *b) {\
            int i = get_global_id(0); a[i] == 1; b[i] = a[i]; }";
        scratch.write("k.cl", source);
        let job = "POCL_KERNEL_CACHE=0 FLOATMILL_CACHE_DIR=cache floatmill map file --kernel k.cl";
        scratch.run(job).clean().prints("file,b\nfile,1.0\n");
    }
}

#[test]
fn opencl_says_what_a_kernel_or_a_file_lacks() {
    let Some(inputs) = KernelInputs::new() else { return };
    inputs.scratch.write("mute.cl", "__kernel void mute(__global const float *a) {}");
    inputs.scratch.run("floatmill map d --kernel mute.cl").exits(2).says("no writable pointer");
    inputs.run("map", "add", "--engine cpu").exits(2).says("--kernel needs OpenCL");
    inputs.scratch.write("d/narrow", "1\n");
    inputs.scratch.write("d/pair", "1 2\n");
    let ran = inputs.run("stats", "add", "").exits(1).says("error: d/narrow").says("--columns");
    ran.lists(&["d/2", "d/pair"]);
}
