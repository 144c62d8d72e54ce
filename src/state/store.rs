//! The SQLite file. It uses a rollback journal and SQLite's own locks, which work on NFS and end
//! with the process.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::FromSqlError;
use rusqlite::{Connection, ErrorCode, OpenFlags, Row, params};

use super::format1;
use super::record::{Record, checksum, encode};
use super::signature::Signature;
use crate::escape::path_text;
use crate::pipeline::FileResult;
use crate::problem::{Failure, Result, message};
use crate::spec::Shard;

const APPLICATION_ID: [u8; 4] = *b"fmil";
const FORMAT_VERSION: u32 = 2;
/// This is long enough for one of two runs that start together to win.
const LOCK_PATIENCE: Duration = Duration::from_millis(50);

const SCHEMA: &str = "
CREATE TABLE job (
    work TEXT NOT NULL, scope TEXT NOT NULL, shard INTEGER NOT NULL, shards INTEGER NOT NULL,
    seal INTEGER, checksum INTEGER NOT NULL
);
CREATE TABLE files (
    id INTEGER PRIMARY KEY, live INTEGER NOT NULL, checksum INTEGER NOT NULL,
    root INTEGER NOT NULL, path BLOB NOT NULL, depth INTEGER NOT NULL, named INTEGER NOT NULL,
    outcome TEXT NOT NULL, stamps BLOB NOT NULL, result BLOB NOT NULL
);";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    /// Creates the file, and keeps every other process out until the store is dropped.
    Write,
}

/// An open state. It is always inside a transaction, which is rolled back if it is dropped.
pub(super) struct StateFile {
    connection: Connection,
    path: PathBuf,
    /// The format that it has now. It takes today's when a run begins.
    format: u32,
    /// The signature as it is stored, or `None` until a run has begun.
    job: Option<Signature>,
    /// Once a run has finished, the sum of its rows' checksums.
    seal: Option<i64>,
}

pub(super) struct StoredRow {
    pub id: i64,
    /// False for a row that is only kept because its folder could not be reached.
    pub is_live: bool,
    pub record: Record,
}

impl StateFile {
    pub fn open(path: &Path, access: Access) -> Result<Self> {
        let cannot_open = |cause| Failure::io(format!("cannot open {}", path_text(path)), cause);
        match read_header(path) {
            Ok(header) => check_header(path, &header)?,
            Err(cause) if cause.kind() == ErrorKind::NotFound && access == Access::Write => {
                // SQLite would not say why it cannot make the file.
                File::options().append(true).create(true).open(path).map_err(cannot_open)?;
            }
            Err(cause) => return Err(cannot_open(cause)),
        }
        // An absolute path is neither a URI nor `:memory:` to SQLite.
        let absolute = fs::canonicalize(path).map_err(cannot_open)?;
        let connection = connect(&absolute, access).map_err(|fault| explain(path, fault))?;
        let mut store =
            Self { connection, path: path.to_owned(), format: 0, job: None, seal: None };
        store.read_job()?;
        Ok(store)
    }

    /// What it was made for, in today's terms.
    pub fn job(&self) -> Option<Signature> {
        let Signature { work, scope, shard } = self.job.as_ref()?;
        let upgrade = if self.format == 1 { format1::upgrade_options } else { Clone::clone };
        Some(Signature { work: upgrade(work), scope: upgrade(scope), shard: *shard })
    }

    /// A row's result, in today's encoding.
    pub fn upgraded(&self, record: &Record) -> Result<Vec<u8>> {
        if self.format == FORMAT_VERSION {
            return Ok(record.result.clone());
        }
        let mut result = FileResult::new(record.source().into(), record.outcome, Vec::new());
        format1::decode(&record.result, &mut result).map(|()| encode(&result)).ok_or_else(|| {
            self.damaged(format_args!("the result of {} is malformed", result.source.shown()))
        })
    }

    pub fn format(&self) -> u32 {
        self.format
    }

    pub fn is_finished(&self) -> bool {
        self.seal.is_some()
    }

    /// The path of the journal, which exists from the first write until this is dropped.
    pub fn journal(&self) -> PathBuf {
        let mut name = fs::canonicalize(&self.path).unwrap_or_default().into_os_string();
        name.push("-journal");
        name.into()
    }

    pub fn damaged(&self, how: impl Display) -> Failure {
        damaged(&self.path, how)
    }

    fn sql<T>(&self, action: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        action(&self.connection).map_err(|fault| explain(&self.path, fault))
    }

    fn read_job(&mut self) -> Result<()> {
        let id: i32 = self.sql(|db| db.query_row("PRAGMA application_id", [], |row| row.get(0)))?;
        if id == 0 {
            return Ok(());
        }
        self.format = self.sql(|db| db.query_row("PRAGMA user_version", [], |row| row.get(0)))?;
        let (work, scope, shard, seal, stored): (String, String, _, _, u32) = self.sql(|db| {
            db.query_one("SELECT work, scope, shard, shards, seal, checksum FROM job", [], |row| {
                let shard = Shard { index: row.get(2)?, count: row.get(3)? };
                Ok((row.get(0)?, row.get(1)?, shard, row.get(4)?, row.get(5)?))
            })
        })?;
        let is_intact = stored == job_checksum(&work, &scope, shard, seal);
        let [work, scope] = [work, scope].map(|text| serde_json::from_str(&text).ok());
        let (Some(work), Some(scope), true) = (work, scope, is_intact) else {
            return Err(self.damaged("its job fails its checksum"));
        };
        (self.job, self.seal) = (Some(Signature { work, scope, shard }), seal);
        Ok(())
    }

    /// Fails if any of the file is damaged.
    pub fn check(&self) -> Result<()> {
        self.scan(|_| Ok(()))
    }

    /// Checks the whole file while it hands on each row, oldest first.
    pub fn scan(&self, mut visit: impl FnMut(StoredRow) -> Result<()>) -> Result<()> {
        if self.job.is_none() {
            return Ok(());
        }
        let verdict: String =
            self.sql(|db| db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0)))?;
        if verdict != "ok" {
            return Err(self.damaged(verdict.lines().last().unwrap_or_default()));
        }
        let failed = |fault| explain(&self.path, fault);
        let query = format!("SELECT {RECORD_COLUMNS}, id, live, checksum FROM files ORDER BY id");
        let mut statement = self.connection.prepare(&query).map_err(failed)?;
        let rows = statement.query_map([], |row| {
            let stored =
                StoredRow { record: record_of(row)?, id: row.get(7)?, is_live: row.get(8)? };
            Ok((stored, row.get::<_, u32>(9)?))
        });
        let mut sum = 0;
        for row in rows.map_err(failed)? {
            let (stored, checksum) = row.map_err(failed)?;
            if stored.record.checksum() != checksum {
                return Err(self.damaged(format_args!("row {} fails its checksum", stored.id)));
            }
            sum += if stored.is_live { i64::from(checksum) } else { 0 };
            visit(stored)?;
        }
        match self.seal {
            Some(seal) if seal != sum => Err(self.damaged("rows were added or lost")),
            _ => Ok(()),
        }
    }

    pub fn record(&self, id: i64) -> Result<Record> {
        let query = format!("SELECT {RECORD_COLUMNS} FROM files WHERE id = ?");
        self.sql(|db| db.prepare_cached(&query)?.query_one([id], record_of))
    }

    /// Makes this the unfinished state of `job`. Rows of an older format must be forgotten first.
    pub fn begin(&mut self, job: Signature) -> Result<()> {
        if self.job.replace(job).is_none() {
            let id = i32::from_be_bytes(APPLICATION_ID);
            self.sql(|db| db.execute_batch(&format!("PRAGMA application_id={id}; {SCHEMA}")))?;
        }
        if std::mem::replace(&mut self.format, FORMAT_VERSION) != FORMAT_VERSION {
            self.sql(|db| db.execute_batch(&format!("PRAGMA user_version={FORMAT_VERSION}")))?;
        }
        self.set_seal(None)
    }

    /// Makes this an unfinished state of the job that it already has, if any.
    pub fn reopen(&mut self, found_nothing: bool) -> Result<()> {
        if let Some(job) = &mut self.job {
            job.set_found_nothing(found_nothing);
        }
        self.set_seal(None)
    }

    pub fn finish(&mut self) -> Result<()> {
        let query = "SELECT coalesce(sum(checksum), 0) FROM files WHERE live";
        let seal = self.sql(|db| db.query_one(query, [], |row| row.get(0)))?;
        self.set_seal(Some(seal))
    }

    fn set_seal(&mut self, seal: Option<i64>) -> Result<()> {
        self.seal = seal;
        let Some(Signature { work, scope, shard }) = &self.job else { return Ok(()) };
        let [work, scope] = [work, scope].map(|options| serde_json::json!(options).to_string());
        let checksum = job_checksum(&work, &scope, *shard, seal);
        let values = params![work, scope, shard.index, shard.count, seal, checksum];
        self.sql(|db| {
            db.execute("DELETE FROM job", [])?;
            db.execute("INSERT INTO job VALUES (?, ?, ?, ?, ?, ?)", values).map(drop)
        })
    }

    pub fn insert(&self, records: &[Record]) -> Result<()> {
        self.sql(|db| {
            let mut insert =
                db.prepare_cached("INSERT INTO files VALUES (NULL, 1, ?, ?, ?, ?, ?, ?, ?, ?)")?;
            records.iter().try_for_each(|record| {
                let Record { root, path, depth, named, outcome, stamps, result } = record;
                let (sum, outcome) = (record.checksum(), <&str>::from(outcome));
                let values = params![sum, root, path, depth, named, outcome, stamps, result];
                insert.execute(values).map(drop)
            })
        })
    }

    pub fn forget(&self, id: i64) -> Result<()> {
        self.sql(|db| db.prepare_cached("DELETE FROM files WHERE id = ?")?.execute([id]).map(drop))
    }

    pub fn forget_all(&self) -> Result<()> {
        self.sql(|db| db.execute_batch("DELETE FROM files"))
    }

    /// Keeps a row for a later run, but out of any merge.
    pub fn set_aside(&self, id: i64) -> Result<()> {
        let update = "UPDATE files SET live = 0 WHERE id = ? AND live";
        self.sql(|db| db.prepare_cached(update)?.execute([id]).map(drop))
    }

    pub fn commit(&self) -> Result<()> {
        self.sql(|db| db.execute_batch("COMMIT; BEGIN"))
    }
}

pub(super) const RECORD_COLUMNS: &str = "root, path, depth, named, outcome, stamps, result";

/// Reads a row that starts with `RECORD_COLUMNS`.
pub(super) fn record_of(row: &Row) -> rusqlite::Result<Record> {
    Ok(Record {
        root: row.get(0)?,
        path: row.get(1)?,
        depth: row.get(2)?,
        named: row.get(3)?,
        outcome: row.get_ref(4)?.as_str()?.parse().or(Err(FromSqlError::InvalidType))?,
        stamps: row.get(5)?,
        result: row.get(6)?,
    })
}

fn job_checksum(work: &str, scope: &str, shard: Shard, seal: Option<i64>) -> u32 {
    let shard = [shard.index, shard.count].map(u32::to_le_bytes);
    let seal = seal.unwrap_or(-1).to_le_bytes();
    checksum(&[work.as_bytes(), scope.as_bytes(), shard.as_flattened(), &seal])
}

fn connect(path: &Path, access: Access) -> rusqlite::Result<Connection> {
    // Even a reader may have to roll back what a killed run left half-written.
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(LOCK_PATIENCE)?;
    connection.execute_batch(match access {
        Access::Read => "BEGIN",
        Access::Write => "BEGIN EXCLUSIVE; PRAGMA locking_mode = EXCLUSIVE",
    })?;
    Ok(connection)
}

fn read_header(path: &Path) -> io::Result<Vec<u8>> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("a state must be a regular file"));
    }
    let mut header = Vec::new();
    File::open(path)?.take(100).read_to_end(&mut header)?;
    Ok(header)
}

/// The header is read by hand, since SQLite may recover or convert a database just by opening it.
fn check_header(path: &Path, header: &[u8]) -> Result<()> {
    if header.is_empty() {
        return Ok(());
    }
    let name = path_text(path);
    if !header.starts_with(b"SQLite format 3\0") || header.get(68..72) != Some(&APPLICATION_ID) {
        return Err(Failure::State(message!(
            "{name} is not a floatmill state, or its start is damaged; it was left untouched"
        )));
    }
    match u32::from_be_bytes([header[60], header[61], header[62], header[63]]) {
        1..=FORMAT_VERSION => Ok(()),
        0 => Err(damaged(path, "it has no format version")),
        version => Err(Failure::State(message!(
            "{name} was written by a newer floatmill, in format {version}, and this one reads \
             formats up to {FORMAT_VERSION}; upgrade, or use another state file"
        ))),
    }
}

fn damaged(path: &Path, how: impl Display) -> Failure {
    let name = path_text(path);
    Failure::State(message!("{name} is damaged ({how}); delete it to have every file read again"))
}

fn explain(path: &Path, fault: rusqlite::Error) -> Failure {
    let name = path_text(path);
    match fault.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => Failure::State(message!(
            "{name} is in use by another run; a state has one writer at a time"
        )),
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => Failure::State(message!(
            "cannot use the state {name}: {fault}; check the free space, the quota and that the \
             file system has locks, and the next run will carry on"
        )),
        None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) => {
            damaged(path, fault)
        }
        Some(_) => Failure::State(message!("cannot use the state {name}: {fault}")),
    }
}
