//! The files that the experiments read: generated, or the heads of some of the user's.

use std::fmt::Write;
use std::fs;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::BenchOptions;
use super::figures::size;
use super::lab::Effort;
use crate::api::as_flag;
use crate::cancel::Cancel;
use crate::engine::Outputs;
use crate::escape::path_text;
use crate::pipeline::{FileResult, Plan, Rows, Run};
use crate::problem::{Failure, Result, message};
use crate::source::{Condition, Decoding, ReadMethod, Selector, Source, walk};
use crate::spec::Engine;
use crate::timeline::Timeline;

const SEED: u64 = 0x666c_6f61_746d_696c;
const GENERATED_FILES: usize = 64;
const MOST_SAMPLED_FILES: usize = 1024;
/// One of the user's files may fill this part of the sample.
const LEAST_SAMPLED_FILES: usize = 8;

pub(super) struct Data {
    /// The files with their sizes. There is at least one.
    files: Vec<(PathBuf, u64)>,
    /// The vector multiplication that every file has the columns for.
    pub product: &'static str,
    pub description: String,
}

/// Some files, which may repeat.
pub(super) struct Portion {
    pub paths: Vec<PathBuf>,
    pub bytes: u64,
}

impl Data {
    pub fn new(options: &BenchOptions, effort: &Effort, folder: &Path) -> Result<Self> {
        if options.selection.paths.is_empty() {
            generate(options, effort.data_bytes, folder)
        } else {
            sample(options, effort.data_bytes, folder)
        }
    }

    /// Goes round the files as often as it takes.
    pub fn portion(&self, files: usize) -> Portion {
        let chosen = self.files.iter().cycle().take(files);
        Portion {
            paths: chosen.clone().map(|(path, _)| path.clone()).collect(),
            bytes: chosen.map(|(_, bytes)| bytes).sum(),
        }
    }

    /// About how many files hold `bytes`. At least one.
    pub fn files_in(&self, bytes: usize) -> usize {
        (bytes as u64 * self.files.len() as u64 / total(&self.files)).max(1) as usize
    }
}

fn total(files: &[(PathBuf, u64)]) -> u64 {
    files.iter().map(|(_, bytes)| bytes).sum()
}

fn store(folder: &Path, number: usize, text: &[u8]) -> Result<(PathBuf, u64)> {
    let path = folder.join(format!("{number}.txt"));
    fs::write(&path, text)
        .map_err(|cause| Failure::io(format!("cannot write {}", path_text(&path)), cause))?;
    Ok((path, text.len() as u64))
}

/// Two columns between -2 and 2, where `tanh` is neither a line nor a constant.
fn generate(options: &BenchOptions, bytes: usize, folder: &Path) -> Result<Data> {
    let (mut state, mut files) = (SEED, Vec::new());
    let mut write_number = |text: &mut String, end: char| {
        // Knuth's MMIX generator, whose high bits are the good ones.
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let (sign, millionths) =
            (if state >> 63 == 0 { "" } else { "-" }, (state << 1 >> 32) % 2_000_000);
        let _ = write!(text, "{sign}{}.{:06}{end}", millionths / 1_000_000, millionths % 1_000_000);
    };
    for number in 0..GENERATED_FILES {
        options.cancel.check()?;
        let mut text = String::new();
        while text.len() < bytes / GENERATED_FILES {
            write_number(&mut text, ' ');
            write_number(&mut text, '\n');
        }
        files.push(store(folder, number, text.as_bytes())?);
    }
    let description =
        format!("{GENERATED_FILES} generated files of two columns, {}", size(total(&files) as f64));
    Ok(Data { files, product: "x * y", description })
}

fn sample(options: &BenchOptions, bytes: usize, folder: &Path) -> Result<Data> {
    let (copies, originals) = copy_heads(options, bytes, folder)?;
    let mut plan = Plan::default();
    plan.selection.paths = copies.iter().map(|(path, _)| path.clone()).collect();
    plan.engine.engine = Engine::Cpu;
    plan.budget.threads = options.threads;

    let (mut files, mut fewest_columns, mut first_failure) = (Vec::new(), usize::MAX, None);
    let mut keep_good = |result: &mut FileResult, _: &mut Rows| {
        let number = result.source.root as usize;
        if result.is_ok() && result.rows > 0 && !result.columns.is_empty() {
            files.push(copies[number].clone());
            fewest_columns = fewest_columns.min(result.columns.len());
        } else if let Some(problem) = result.failure() {
            first_failure
                .get_or_insert(problem.clone().in_file(&originals[number]).worded(as_flag));
        }
        Ok(())
    };
    if !copies.is_empty() {
        let mut run = Run::new(Timeline::off(), options.cancel.clone(), as_flag);
        plan.read(
            &mut run,
            Outputs { needs: Some(Default::default()), ..Outputs::default() },
            &mut keep_good,
        )?;
    }
    if files.is_empty() {
        let example = first_failure.map_or(String::new(), |problem| format!(" ({problem})"));
        return Err(Failure::Usage(message!(
            "no file of numbers was found to measure with{example}"
        )));
    }
    let mut description =
        format!("a sample of {} of your files, {}", files.len(), size(total(&files) as f64));
    if files.len() < copies.len() {
        let _ =
            write!(description, "; {} more did not read as numbers", copies.len() - files.len());
    }
    Ok(Data { files, product: if fewest_columns > 1 { "x * y" } else { "x * x" }, description })
}

/// The copies with their sizes, and the files that they came from.
type Copies = (Vec<(PathBuf, u64)>, Vec<PathBuf>);

fn copy_heads(options: &BenchOptions, bytes: usize, folder: &Path) -> Result<Copies> {
    let selector = Selector::new(options.selection.clone())?;
    let (mut copies, mut originals, mut outcome) = (Vec::new(), Vec::new(), Ok(()));
    let mut copy = |source: Source| {
        options.cancel.check()?;
        let Some(source) = selector.examine(source) else { return Ok(false) };
        let text = match &source.condition {
            Condition::Refused(problem) => Err(io::Error::other(problem.cause.worded(as_flag))),
            _ => head(&source, bytes / LEAST_SAMPLED_FILES, &options.cancel),
        };
        match text {
            Ok(text) => copies.push(store(folder, copies.len(), &text)?),
            Err(cause) if source.named => return Err(Failure::io(&*source.shown(), cause)),
            Err(_) => return Ok(false),
        }
        originals.push(source.path);
        Ok(copies.len() >= MOST_SAMPLED_FILES || total(&copies) >= bytes as u64)
    };
    walk(&selector, &options.cancel, None, &mut |source| match copy(source) {
        Ok(false) => ControlFlow::Continue(()),
        full_or_failed => {
            outcome = full_or_failed.map(drop);
            ControlFlow::Break(())
        }
    });
    outcome.map(|()| (copies, originals))
}

/// The whole lines in the first `most` bytes of a file's text.
fn head(source: &Source, most: usize, cancel: &Cancel) -> io::Result<Vec<u8>> {
    let opened = source.open(ReadMethod::Read, cancel)?;
    let (mut rest, mut start, mut text) = (opened.reader(0)?, Vec::new(), Vec::new());
    rest.by_ref().take(4096).read_to_end(&mut start)?;
    let decoded = Decoding::default().text(start, rest, None)?;
    if decoded.text.take(most as u64).read_to_end(&mut text)? == most {
        text.truncate(memchr::memrchr2(b'\n', b'\r', &text).map_or(0, |end| end + 1));
    }
    Ok(text)
}
