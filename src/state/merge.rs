//! Puts the rows of a job's shards back in the order of an unsharded run.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, params};

use super::format1;
use super::own::OwnFiles;
use super::record::{Record, decode};
use super::signature::{Signature, StoredJob};
use super::store::{Access, RECORD_COLUMNS, StateFile, record_of};
use crate::escape::path_text;
use crate::pipeline::{Consumer, FileResult, Outcome, Rows, Run};
use crate::problem::{Failure, Message, Problem, ProblemKind, Result, message};
use crate::source::{path_from_bytes, walk_order};
use crate::spec::Shard;
use crate::timeline::{Stage, Thread};

/// A message names this many faults, and counts the rest.
const MOST_NAMED: usize = 10;
/// Shards that finished this many hours apart are likely of different nights.
const HOURS_APART: u64 = 12;

/// The rows of every shard of one job, which have been checked and are finished.
pub(crate) struct Shards {
    pub job: StoredJob,
    /// A nameless database that SQLite spills to disk and sorts there. So neither the rows nor the
    /// open states, of which there may be thousands, have to be held all at once.
    rows: Connection,
}

/// The states seen so far.
#[derive(Default)]
struct ShardSet<'a> {
    first: Option<(&'a Path, Signature)>,
    present: BTreeMap<u32, &'a Path>,
    faults: Vec<Message>,
}

impl Shards {
    /// Leaves out the states and `outputs`, which the shards may have met among the data.
    pub fn gather(paths: &[PathBuf], outputs: &[&Path], run: &mut Run) -> Result<Self> {
        let mut clock = run.timeline.clock(Thread::Merge, "of the states");
        let own = OwnFiles::new(paths, outputs);
        let rows = Connection::open("").map_err(cannot_sort)?;
        let table = format!("BEGIN; CREATE TABLE files ({RECORD_COLUMNS}, key)");
        rows.execute_batch(&table).map_err(cannot_sort)?;
        let (mut shards, mut has_format_1) = (ShardSet::default(), false);
        for path in paths {
            run.cancel.check()?;
            match StateFile::open(path, Access::Read) {
                Ok(store) => {
                    shards.add(path, &store);
                    has_format_1 |= store.format() == 1;
                    if shards.faults.is_empty() {
                        copy_rows(&store, &own, &rows)?;
                    }
                }
                Err(error) => shards.faults.push(error.to_message()),
            }
        }
        let job = shards.into_job()?;
        let uncorrected = format1::uncorrected_warning(&job.command).filter(|_| has_format_1);
        uncorrected.into_iter().chain(far_apart(paths)).for_each(|it| run.add_problem(it));
        clock.lap(Stage::Read);
        Ok(Self { job, rows })
    }

    /// Gives each file's result to `consumer`, as `Plan::read` would have.
    pub fn replay(&self, run: &mut Run, consumer: &mut dyn Consumer) -> Result<()> {
        let query = format!("SELECT {RECORD_COLUMNS} FROM files ORDER BY root, key");
        let mut statement = self.rows.prepare(&query).map_err(cannot_sort)?;
        let mut last_unreachable = None;
        let mut clock = run.timeline.clock(Thread::Merge, "");
        for record in statement.query_map([], record_of).map_err(cannot_sort)? {
            run.cancel.check()?;
            let record = record.map_err(cannot_sort)?;
            // Every shard reports a path that cannot be listed, and an archive that must wait.
            if matches!(record.outcome, Outcome::Unreachable | Outcome::Postponed) {
                let place = Some((record.root, record.path()));
                if std::mem::replace(&mut last_unreachable, place) == last_unreachable {
                    continue;
                }
            }
            let mut result = result_of(&record)?;
            clock.lap(Stage::Read);
            consumer.file(&mut result, &mut Rows::none())?;
            run.account(&mut result);
            clock.lap(Stage::Write);
        }
        if run.report.files_matched == 0 {
            return Err(Failure::Usage("no shard found a file of numbers".into()));
        }
        Ok(())
    }
}

impl<'a> ShardSet<'a> {
    fn add(&mut self, path: &'a Path, store: &StateFile) {
        let name = path_text(path);
        let Some(job) = store.job() else {
            return self.faults.push(message!("{name} is unfinished: its run ended as it began"));
        };
        let Shard { index, count } = job.shard;
        if !store.is_finished() {
            self.present.entry(index).or_insert(path);
            let fault = match job.found_nothing() {
                true => "found no file of numbers at the paths given",
                false => "is unfinished",
            };
            return self.faults.push(message!("shard {index}/{count} ({name}) {fault}"));
        }
        let (first_path, first) = self.first.get_or_insert_with(|| (path, job.clone()));
        let differences = first.differences(&job);
        let earlier = self.present.insert(index, path);
        if !differences.is_empty() {
            let first = path_text(first_path);
            self.faults.push(message!(
                "{name} is of another job than {first} ({})",
                Message::join(differences, ", ")
            ));
        } else if let Some(earlier) = earlier.map(path_text) {
            self.faults
                .push(message!("shard {index}/{count} is given twice: {earlier} and {name}"));
        }
    }

    fn into_job(self) -> Result<StoredJob> {
        let Self { first, present, mut faults } = self;
        let count = first.as_ref().map_or(0, |(_, job)| job.shard.count);
        let absent = (0..count).filter(|index| !present.contains_key(index));
        let total = faults.len() + count as usize - present.range(..count).count();
        let named = absent.map(|index| message!("shard {index}/{count} is missing"));
        faults = named.take(MOST_NAMED).chain(faults).take(MOST_NAMED).collect();
        if total > MOST_NAMED {
            faults.push(message!("and {} more", total - MOST_NAMED));
        }
        match first {
            Some((path, job)) if faults.is_empty() => job.job().ok_or_else(|| {
                let name = path_text(path);
                Failure::State(message!("{name} is of a job that only a newer floatmill can merge"))
            }),
            _ => Err(Failure::State(message!("cannot merge: {}", Message::join(faults, "; ")))),
        }
    }
}

/// A run writes its state last as it finishes.
fn far_apart(states: &[PathBuf]) -> Option<Problem> {
    let finished = |path: &PathBuf| path.metadata().and_then(|found| found.modified()).ok();
    let times: Vec<_> = states.iter().filter_map(|path| Some((finished(path)?, path))).collect();
    let ((early, oldest), (late, newest)) = (times.iter().min()?, times.iter().max()?);
    let hours = late.duration_since(*early).ok()?.as_secs() / 3600;
    (hours >= HOURS_APART).then(|| {
        let message = format!(
            "finished {hours} hours before {}; run its shard again if files have changed since",
            path_text(newest)
        );
        Problem::warning(ProblemKind::OldShard, message).in_file(oldest)
    })
}

fn copy_rows(store: &StateFile, own: &OwnFiles, rows: &Connection) -> Result<()> {
    let insert = rows.prepare("INSERT INTO files VALUES (?, ?, ?, ?, ?, x'', ?, ?)");
    let mut insert = insert.map_err(cannot_sort)?;
    let stores_tables = store.job().is_some_and(|job| job.stores_tables());
    store.scan(|stored| {
        if !stored.is_live || own.contains(&stored.record.path()) {
            return Ok(());
        }
        let Record { root, path, depth, named, outcome, .. } = &stored.record;
        let result = store.upgraded(&stored.record)?;
        let (outcome, key) = (<&str>::from(outcome), order(&stored.record, stores_tables));
        let values = params![root, path, depth, named, outcome, result, key];
        insert.execute(values).map(drop).map_err(cannot_sort)
    })
}

/// Bytes that sort a row into its place. Tables are in the order of their files, and then of their
/// numbers, which is not always that of the paths `PATH#N`.
fn order(record: &Record, stores_tables: bool) -> Vec<u8> {
    let path = record.path().into_os_string().into_encoded_bytes();
    let mark = path.iter().rposition(|&byte| byte == b'#').filter(|_| stores_tables);
    let number = |at: usize| Some((at, str::from_utf8(&path[at + 1..]).ok()?.parse::<u64>().ok()?));
    let (end, number) = mark.and_then(number).unwrap_or((path.len(), 0));
    let mut key = walk_order(&path_from_bytes(&path[..end]), record.source().tar_place);
    key.push(0);
    key.extend(number.to_be_bytes());
    key
}

fn result_of(record: &Record) -> Result<FileResult> {
    let mut result = FileResult::new(record.source().into(), record.outcome, Vec::new());
    result.cached = result.is_ok();
    match decode(&record.result, &mut result) {
        Some(()) => Ok(result),
        None => Err(Failure::State(message!("the result of {} is damaged", result.source.shown()))),
    }
}

fn cannot_sort(fault: rusqlite::Error) -> Failure {
    Failure::io("cannot sort the shards in a temporary file (set TMPDIR)", io::Error::other(fault))
}
