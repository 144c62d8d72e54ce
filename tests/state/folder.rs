//! A scratch folder to run floatmill in.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const FLOATMILL: &str = env!("CARGO_BIN_EXE_floatmill");

pub struct Folder(TempDir);

/// All that a user sees of a run.
#[derive(Debug, PartialEq)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|it| it.escape_ascii().to_string());
        Self { code: output.status.code().expect("no signal ended it"), out, err }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.err);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.err.contains(words), "'{words}' is not in: {}", self.err);
        self
    }
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// `data/r0.txt` and so on, each with two columns.
    pub fn with_data(files: usize, rows: usize) -> Self {
        let (folder, mut rng) = (Self::new(), fastrand::Rng::with_seed(6));
        for file in 0..files {
            let row = |row| format!("{row} {:.6}\n", rng.f64() * 2.0 - 1.0);
            folder.write(format!("data/r{file}.txt"), (0..rows).map(row).collect::<String>());
        }
        settle();
        folder
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// The files in a folder, hidden ones too. A folder that does not exist has none.
    pub fn contents(&self, name: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let paths =
            fs::read_dir(self.path(name)).into_iter().flatten().map(|it| it.unwrap().path());
        let files = paths.filter(|path| path.is_file());
        files.map(|path| (path.file_name().unwrap().into(), fs::read(path).unwrap())).collect()
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).stdin(Stdio::null());
        command.env("XDG_CACHE_HOME", self.path(".cache"));
        command
    }

    /// Arguments are split at spaces.
    pub fn command(&self, args: &str) -> Command {
        let mut command = self.program(FLOATMILL);
        command.args(args.split_whitespace());
        command
    }

    pub fn run(&self, args: &str) -> Ran {
        Ran::of(&mut self.command(args))
    }

    /// The run, and its report.
    pub fn report(&self, args: &str) -> (Ran, Value) {
        let report = tempfile::NamedTempFile::new().unwrap();
        let ran = Ran::of(self.command(args).arg("--report").arg(report.path()));
        let report = serde_json::from_slice(&fs::read(report.path()).unwrap());
        let report = report.unwrap_or_else(|_| panic!("no report: {}", ran.err));
        (ran, report)
    }

    /// How many files a run that must succeed took from its state.
    #[track_caller]
    pub fn cached(&self, args: &str) -> u64 {
        let (ran, report) = self.report(args);
        ran.exits(0);
        report["files"]["cached"].as_u64().unwrap()
    }

    /// Runs a job with `job.state`, holds it to a fresh run, and says how many files were cached.
    #[track_caller]
    pub fn rerun(&self, job: &str) -> u64 {
        let (ran, report) = self.report(&format!("{job} --state job.state"));
        assert_eq!(ran, self.run(job), "{job}");
        assert!(report["files"]["ok"].as_u64() > Some(0), "{}", ran.err);
        report["files"]["cached"].as_u64().unwrap()
    }

    /// Runs every shard of a job, and returns the names of their states.
    pub fn shards(&self, job: &str, count: u32) -> String {
        let shard = |index| {
            let ran = self.run(&format!("{job} --shard {index}/{count} --state {index}.state"));
            assert!(ran.code < 2, "{}", ran.err);
            format!("{index}.state ")
        };
        (0..count).rev().map(shard).collect()
    }

    pub fn sql(&self, state: &str) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path(state)).unwrap()
    }
}

/// Waits until the files just written are old enough for a state to trust.
pub fn settle() {
    std::thread::sleep(Duration::from_millis(50));
}

#[track_caller]
pub fn wait_for(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(60), "waited a minute");
        std::thread::sleep(Duration::from_millis(2));
    }
}
