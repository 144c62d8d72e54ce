//! Runs batches on a device, and holds their results to the CPU's.

use fastrand::Rng;

use super::*;
use crate::engine::opencl::pool::Request;
use crate::engine::opencl::{DevicePool, DeviceSettings, Kernels};
use crate::expr::{Compiler, Evaluator, Expressions};
use crate::isa::Isa;
use crate::math::Arithmetic;
use crate::spool::Spool;
use crate::testing::has_device;
use crate::text::{Detection, Detector};
use crate::timeline::{Clock, Detail, Timeline};

/// A program for files of three columns, and the best device running it.
struct BatchRig {
    dialect: Arc<Dialect>,
    binding: Binding,
    recipe: Recipe,
    pool: Arc<DevicePool>,
}

impl BatchRig {
    /// `None` if there is no device.
    fn new(expressions: Expressions) -> Option<Self> {
        if !has_device() {
            return None;
        }
        let compiler = Compiler::new(expressions.clone()).unwrap();
        let Detection::Found(head) = Detector::new(Arc::default()).detect(b"1 2 3\n4 5 6\n", true)
        else {
            panic!("a plain table was not detected")
        };
        let binding = compiler.bind(&head.dialect.fields, &Default::default()).unwrap();
        let arithmetic = Arithmetic { precision: expressions.precision, fast_math: false };
        let recipe = Recipe { arithmetic, needs: None, histogram: false, outputs: true };
        let kernels =
            Kernels::Builtin { recipe, evaluate: binding.program.opencl_source(arithmetic) };
        let timeline = Timeline::new(Detail::Off);
        let pool = DevicePool::new(DeviceSettings::default(), kernels, true, 1 << 20, 1, timeline);
        pool.start();
        Some(Self { dialect: head.dialect, binding, recipe, pool })
    }

    fn contents(&self) -> Contents<'_> {
        Contents { dialect: &self.dialect, binding: &self.binding, bins: &[] }
    }

    fn batch(&self) -> Box<DeviceBatch> {
        self.pool.batch(self.recipe, 0, &mut Clock::off()).unwrap()
    }

    fn run(&self, batch: Box<DeviceBatch>) -> Box<DeviceBatch> {
        let reply = self.pool.submit(Request::Builtin(batch)).into_reply();
        reply.outcome.unwrap();
        let Request::Builtin(batch) = reply.request else { panic!("another request came back") };
        batch
    }
}

impl Drop for BatchRig {
    fn drop(&mut self) {
        self.pool.close();
        self.pool.join(true);
    }
}

fn computing(texts: &[&str]) -> Expressions {
    let expressions = texts.iter().map(|&text| text.to_owned()).collect();
    Expressions { expressions, ..Expressions::default() }
}

/// Every NaN is `None`, since their payloads differ.
fn bits(values: &[f64]) -> Vec<Option<u64>> {
    values.iter().map(|value| (!value.is_nan()).then(|| value.to_bits())).collect()
}

/// Lines of three numbers, all as long, that count up from `first`.
fn numbered_lines(first: usize, rows: usize) -> Vec<u8> {
    (first..first + rows).flat_map(|number| format!("{number:05} 1 2\n").into_bytes()).collect()
}

#[test]
fn each_block_is_computed_with_the_terms_of_its_file() {
    for precision in [Precision::F64, Precision::F32] {
        let texts = ["a = (each - mean(each)) * max(x) + sd(diff(each))", "b = median(y) + row"];
        let Some(rig) = BatchRig::new(Expressions {
            columns: vec!["3".into(), "1".into()],
            filter: Some("y > min(y)".into()),
            precision,
            ..computing(&texts)
        }) else {
            return;
        };
        let mut rng = Rng::with_seed(1);
        let mut evaluator = Evaluator::new(Isa::best());
        let mut batch = rig.batch();
        let mut added = Vec::new();
        const FILES: usize = 3;
        for _ in 0..FILES {
            let block =
                |rows| Columns::from_values(3, (0..3 * rows).map(|_| rng.f32().into()).collect());
            let blocks = [40, 7].map(block);
            let mut file = Spool::new(usize::MAX);
            blocks.iter().for_each(|block| file.push(block.values().to_vec()).unwrap());
            let terms = evaluator.terms(&rig.binding, &[], &mut file, usize::MAX).unwrap();
            for (block, first_row) in blocks.into_iter().zip([0, 40]) {
                let placed = batch.add_values(rig.contents(), &block, first_row, &terms);
                added.push((placed, block, first_row, terms.clone()));
            }
        }
        assert_eq!(batch.terms, FILES * rig.binding.term_count);

        let batch = rig.run(batch);
        for (placed, block, first_row, terms) in added {
            let expected = evaluator.block(&rig.binding, &block, first_row, &terms);
            assert!(expected.values().iter().any(|value| value.is_normal()));
            assert_eq!(bits(batch.results(&placed).unwrap().outputs), bits(expected.values()));
            let (kept, kept_row, kept_terms) = batch.values(&placed, 3);
            assert_eq!((kept.values(), kept_row, kept_terms), (block.values(), first_row, terms));
        }
    }
}

#[test]
fn rows_of_text_are_numbered_from_the_first_row() {
    let Some(rig) = BatchRig::new(computing(&["row + x"])) else { return };
    let text = numbered_lines(10, 2);
    let shape = TextShape::of(&text, b'\n').unwrap();
    let mut batch = rig.batch();
    let first_rows = [0, 7, (1 << 32) - 1];
    let placed = first_rows.map(|row| batch.add_text(rig.contents(), &text, shape, row, &[]).0);
    let batch = rig.run(batch);
    for (placed, row) in placed.iter().zip(first_rows) {
        assert_eq!(batch.results(placed).unwrap().outputs, [row as f64 + 10.0, row as f64 + 12.0]);
    }
}

#[test]
fn a_blank_tail_is_taken_only_as_it_was_counted() {
    let Some(rig) = BatchRig::new(computing(&["x"])) else { return };
    let cases = [
        ("", "", true),
        ("\n", "\n", true),
        ("\r\n\r\n \t\n ", "\r\n\r\n \t\n ", true),
        ("\n", "4", false),
        ("\n\n\n", "\n \n", false),
        ("\n \n", "\n\n\n", false),
        ("\n     \n", "\n4 5 6\n", false),
        ("\n", "\n4 5 6\n", false),
    ];
    let mut batch = rig.batch();
    let placed = cases.map(|(counted, copied, _)| {
        let shape = TextShape::of(format!("1 2 3{counted}").as_bytes(), b'\n').unwrap();
        batch.add_text(rig.contents(), format!("1 2 3{copied}").as_bytes(), shape, 0, &[]).0
    });
    let batch = rig.run(batch);
    for (placed, (counted, copied, is_taken)) in placed.iter().zip(cases) {
        let found = batch.results(placed).map(|results| results.outputs);
        assert_eq!(found, is_taken.then_some(&[1.0][..]), "{counted:?} became {copied:?}");
    }
}

#[test]
fn text_that_changed_after_it_was_counted_is_declined_and_harms_no_other_block() {
    let Some(rig) = BatchRig::new(computing(&["x"])) else { return };
    let mut rng = Rng::with_seed(2);
    for rows in [2, 50, 1500] {
        let counted = numbered_lines(0, rows);
        let length = counted.len();
        let shape = TextShape::of(&counted, b'\n').unwrap();
        let mut one_more = counted.clone();
        one_more[..10].copy_from_slice(b"1 2 3\n4 5\n");
        let mut one_fewer = counted.clone();
        one_fewer[9] = b' ';
        // Every line of these is regular, so only the count can tell that they changed.
        let in_lines_of = |line: &[u8]| {
            let mut text = line.repeat(length / line.len());
            text.splice(..0, vec![b' '; length - text.len()]);
            text
        };
        let changed = [
            one_more,
            one_fewer,
            in_lines_of(b"1 2 3\n"),
            in_lines_of(b"1 2 3           \n"),
            (0..length).map(|_| rng.u8(..)).collect(),
            (0..length).map(|_| b"1 \n\r-e."[rng.usize(..7)]).collect(),
            // A file that was truncated reads as zeros.
            vec![0; length],
            // Coming last, this one would write past the end of the buffer.
            vec![b'\n'; length],
        ];
        let mut batch = rig.batch();
        let mut placed = Vec::new();
        for (first, changed) in changed.iter().enumerate() {
            let sound =
                batch.add_text(rig.contents(), &numbered_lines(first, rows), shape, 0, &[]).0;
            placed.push((sound, batch.add_text(rig.contents(), changed, shape, 0, &[]).0));
        }
        let batch = rig.run(batch);
        for (first, (sound, changed)) in placed.iter().enumerate() {
            let expected: Vec<f64> = (first..first + rows).map(|number| number as f64).collect();
            assert_eq!(batch.results(sound).unwrap().outputs, expected);
            assert!(batch.results(changed).is_none(), "text {first} of {rows} rows");
        }
    }
}
