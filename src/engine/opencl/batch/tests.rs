//! Runs batches on a device, and holds their results to the CPU's.

use fastrand::Rng;

use super::*;
use crate::data::Precision;
use crate::engine::opencl::request::Request;
use crate::engine::opencl::{DevicePool, DeviceSettings, Kernels};
use crate::engine::{Computation, Outputs, RowForm};
use crate::expr::{Compiler, Evaluator, Expressions, FileFacts};
use crate::isa::Isa;
use crate::math::Arithmetic;
use crate::pipeline::Plan;
use crate::source::Source;
use crate::spool::Spool;
use crate::testing::has_device;
use crate::text::{Detection, Detector};
use crate::timeline::{Clock, Detail, Timeline};

/// A program for files of three columns, and the best device running it.
struct BatchRig {
    file: FileContext,
    recipe: Recipe,
    pool: Arc<DevicePool>,
}

impl BatchRig {
    /// `None` if there is no device.
    fn new(expressions: Expressions) -> Option<Self> {
        if !has_device() {
            return None;
        }
        let computation = Computation {
            compiler: Compiler::new(expressions.clone()).unwrap(),
            transform: None,
            kernel: None,
            segments: None,
            outputs: Outputs { rows: Some(RowForm::Values), ..Outputs::default() },
            device_may_parse: true,
            isa: Isa::best(),
            budget: Plan::with_threads(1).budget,
        };
        let Detection::Found(head) = Detector::new(Arc::default()).detect(b"1 2 3\n4 5 6\n", true)
        else {
            panic!("a plain table was not detected")
        };
        let layout = Arc::new(Layout::new(&computation, head.dialect, Default::default()).unwrap());
        let facts = FileFacts { dialect: &layout.dialect, settings: &[], path_fields: &[] };
        let constants = Arc::new(layout.binding.constants(&facts).unwrap());
        let source = Arc::new(Source::new("a".into(), 0, 0, true));
        let (program, precision) = (computation.program(), expressions.precision);
        let (arithmetic, terms) =
            (Arithmetic { precision, fast_math: false }, program.terms_suit_device());
        let recipe = Recipe { arithmetic, needs: None, histogram: false, outputs: true, terms };
        let kernels = Kernels::Builtin { recipe, evaluate: program.opencl_source(arithmetic) };
        let timeline = Timeline::new(Detail::Off);
        let pool = DevicePool::new(DeviceSettings::default(), kernels, true, 1 << 20, 1, timeline);
        pool.start();
        Some(Self { file: FileContext { source, layout, constants }, recipe, pool })
    }

    fn batch(&self) -> Box<DeviceBatch> {
        self.pool.batch(self.recipe, 0, &mut Clock::off()).unwrap()
    }

    fn add_text(&self, batch: &mut DeviceBatch, text: &[u8], first_row: u64) {
        batch.add_text(&self.file, text, TextShape::of(text, b'\n').unwrap(), first_row);
    }

    fn add_file(&self, batch: &mut DeviceBatch, blocks: &[Vec<u8>]) {
        let text = blocks.concat();
        batch.room(text.len()).copy_from_slice(&text);
        let places = blocks
            .iter()
            .scan(0, |end, block| Some(std::mem::replace(end, *end + block.len())..*end));
        assert!(batch.add_room(&self.file, &places.collect::<Vec<_>>()));
    }

    fn run(&self, batch: Box<DeviceBatch>) -> Box<DeviceBatch> {
        let reply = self.pool.submit(Request::Builtin(batch)).into_reply();
        reply.outcome.unwrap();
        let Request::Builtin(batch) = reply.request else { panic!("another request came back") };
        batch
    }

    /// The terms that the CPU takes of a file.
    fn terms(&self, blocks: &[Columns]) -> Vec<f64> {
        let mut file = Spool::new(usize::MAX);
        blocks.iter().for_each(|block| file.push(block.values().to_vec()).unwrap());
        let binding = &self.file.layout.binding;
        Evaluator::new(Isa::best()).terms(binding, &[], &mut file, usize::MAX).unwrap()
    }

    /// Holds the batch's blocks from `first` on to what the CPU makes of a file.
    fn check(&self, batch: &DeviceBatch, first: usize, blocks: &[Columns]) {
        let (mut evaluator, terms, mut first_row) =
            (Evaluator::new(Isa::best()), self.terms(blocks), 0);
        for (number, block) in (first..).zip(blocks) {
            let expected = evaluator.block(&self.file.layout.binding, block, first_row, &terms);
            assert_eq!(bits(batch.results(number).unwrap().outputs), bits(expected.values()));
            first_row += block.rows() as u64;
        }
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
        let (mut rng, mut batch) = (Rng::with_seed(1), rig.batch());
        let mut block =
            |rows| Columns::from_values(3, (0..3 * rows).map(|_| rng.f32().into()).collect());
        let files = [(); 3].map(|()| [40, 7].map(&mut block));
        for blocks in &files {
            for (block, first_row) in blocks.iter().zip([0, 40]) {
                batch.add_values(&rig.file.layout, block, first_row, &rig.terms(blocks));
            }
        }
        let batch = rig.run(batch);
        for (blocks, first) in files.iter().zip([0, 2, 4]) {
            rig.check(&batch, first, blocks);
            assert!(batch.results(first).unwrap().outputs.iter().any(|value| value.is_normal()));
            let GivenBlock::Values { columns, first_row, terms } = batch.given(first + 1) else {
                panic!("it was given as values")
            };
            assert_eq!(
                (columns.values(), first_row, terms),
                (blocks[1].values(), 40, &*rig.terms(blocks))
            );
        }
    }
}

#[test]
fn the_device_takes_the_terms_that_the_cpu_takes() {
    let texts = [
        "a = (each - mean(each)) / sd(each) + first(each) - last(y)",
        "b = kurtosis(x - min(y)) * skew(y) + rms(z - mean(z - max(x))) + count(z) + sum(row)",
    ];
    for filter in [None, Some("x > mean(x) - 30"), Some("x > 1000")] {
        let filter = filter.map(str::to_owned);
        let Some(rig) = BatchRig::new(Expressions { filter, ..computing(&texts) }) else { return };
        assert!(rig.recipe.terms);
        let (mut rng, mut batch, mut files) = (Rng::with_seed(1), rig.batch(), Vec::new());
        for lengths in [&[1][..], &[1024], &[900, 1500, 3], &[5, 2], &[2049]] {
            let mut value = |is_first: bool| match !is_first && rng.u8(..20) == 0 {
                true => f64::NAN,
                false => 200.0 * rng.f64() - 100.0,
            };
            let block = |&rows: &usize| {
                Columns::from_values(3, (0..3 * rows).map(|at| value(at < rows)).collect())
            };
            let blocks: Vec<_> = lengths.iter().map(block).collect();
            let text = |block: &Columns| {
                let line = |row| {
                    format!(
                        "{} {} {}\n",
                        block.column(0)[row],
                        block.column(1)[row],
                        block.column(2)[row]
                    )
                };
                (0..block.rows()).flat_map(|row| line(row).into_bytes()).collect()
            };
            rig.add_file(&mut batch, &blocks.iter().map(text).collect::<Vec<_>>());
            files.push(blocks);
        }
        rig.add_file(&mut batch, &[b"1 2 3\n".to_vec(), b"# 4\n5 6 7\n".to_vec()]);
        let (batch, mut first) = (rig.run(batch), 0);
        for blocks in files {
            rig.check(&batch, first, &blocks);
            first += blocks.len();
        }
        assert!(batch.results(first).is_none(), "its file has a block that was declined");
    }
}

#[test]
fn rows_of_text_are_numbered_from_the_first_row_and_through_a_file() {
    let Some(rig) = BatchRig::new(computing(&["row + x"])) else { return };
    let (text, mut batch) = (numbered_lines(10, 2), rig.batch());
    let first_rows = [0, 7, (1 << 32) - 1];
    first_rows.iter().for_each(|&row| rig.add_text(&mut batch, &text, row));
    rig.add_file(&mut batch, &[text.clone(), text.clone(), text]);
    let batch = rig.run(batch);
    for (block, row) in first_rows.into_iter().chain([0, 2, 4]).enumerate() {
        assert_eq!(batch.results(block).unwrap().outputs, [row as f64 + 10.0, row as f64 + 12.0]);
    }
}

#[test]
fn blank_lines_at_the_end_are_lines_but_no_rows() {
    let Some(rig) = BatchRig::new(computing(&["x"])) else { return };
    let cases = [("", 1), ("\n", 1), ("\r\n\r\n \t\n ", 4), ("\n\n\n", 3)];
    let mut batch = rig.batch();
    cases
        .iter()
        .for_each(|(tail, _)| rig.add_text(&mut batch, format!("1 2 3{tail}").as_bytes(), 0));
    let batch = rig.run(batch);
    for (block, (tail, lines)) in cases.into_iter().enumerate() {
        let results = batch.results(block).unwrap();
        assert_eq!((results.outputs, results.text.unwrap().1), (&[1.0][..], lines), "{tail:?}");
    }
}

#[test]
fn text_that_changed_as_it_was_copied_is_declined_and_harms_no_other_block() {
    let Some(rig) = BatchRig::new(computing(&["x"])) else { return };
    let mut rng = Rng::with_seed(2);
    for rows in [2, 50, 1500] {
        let seen = numbered_lines(0, rows);
        let (length, shape) = (seen.len(), TextShape::of(&seen, b'\n').unwrap());
        let changed: [Vec<u8>; 4] = [
            (0..length).map(|_| rng.u8(..)).collect(),
            (0..length).map(|_| b"1 \n\r-e."[rng.usize(..7)]).collect(),
            // A file that was truncated reads as zeros.
            vec![0; length],
            // Coming last, this one would write past the end of a buffer that was sized by its shape.
            vec![b'\n'; length],
        ];
        let mut batch = rig.batch();
        for (first, changed) in changed.iter().enumerate() {
            rig.add_text(&mut batch, &numbered_lines(first, rows), 0);
            batch.add_text(&rig.file, changed, shape, 0);
        }
        let batch = rig.run(batch);
        for first in 0..changed.len() {
            let expected: Vec<f64> = (first..first + rows).map(|number| number as f64).collect();
            assert_eq!(batch.results(2 * first).unwrap().outputs, expected);
            assert!(batch.results(2 * first + 1).is_none(), "text {first} of {rows} rows");
        }
    }
}

#[test]
fn a_text_with_far_more_rows_than_it_seemed_to_have_is_left_to_the_host() {
    let texts: Vec<_> = (0..27).map(|number| format!("x + {number}")).collect();
    let expressions = Expressions { expressions: texts, ..Expressions::default() };
    let Some(rig) = BatchRig::new(expressions) else { return };
    let mut batch = rig.pool.batch(rig.recipe, 8 << 20, &mut Clock::off()).unwrap();
    rig.add_text(
        &mut batch,
        &["1 2 3\n".repeat(1_200_000), " ".repeat(900) + "1 2 3\n"].concat().into_bytes(),
        0,
    );
    rig.add_text(&mut batch, b"4 5 6\n", 0);
    let batch = rig.run(batch);
    assert!(batch.results(0).is_none() && batch.results(1).unwrap().outputs[26] == 30.0);
}
