//! A scratch directory to run commands in, and checks on what they did.

use std::fmt::Write as _;
use std::io::Write as _;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

pub fn repository(path: impl AsRef<Path>) -> PathBuf {
    env::current_dir().unwrap().join(path)
}

pub fn binary() -> PathBuf {
    repository(env::var_os("FLOATMILL_BIN").unwrap_or(env!("CARGO_BIN_EXE_floatmill").into()))
}

/// Says so past the harness's capture, which would hide it for a test that passes.
pub fn say_skipped(needed: &str) {
    let _ = writeln!(std::io::stderr(), "skipped: this test needs {needed}");
}

/// False, after saying so, when the calling test has to be skipped.
pub fn has_opencl() -> bool {
    static FOUND: LazyLock<bool> = LazyLock::new(|| {
        !Scratch::new().run("floatmill devices --format csv").exits(0).column("name").is_empty()
    });
    if !*FOUND {
        assert!(env::var_os("FLOATMILL_REQUIRE_OPENCL").is_none(), "no OpenCL device");
        say_skipped("an OpenCL device");
    }
    *FOUND
}

/// Seeded rows of numbers from -100 to 100, with blanks between them and 0 to 6 decimals.
pub fn table(seed: u64, rows: usize, columns: usize) -> String {
    let (mut rng, mut text) = (fastrand::Rng::with_seed(seed), String::new());
    for cell in 1..=rows * columns {
        let end = if cell % columns == 0 { '\n' } else { ' ' };
        write!(text, "{:.*}{end}", rng.usize(..7), rng.f64() * 200.0 - 100.0).unwrap();
    }
    text
}

/// The rows of text such as `table` makes, by the standard library's parser.
pub fn parse<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> Vec<Vec<T>> {
    text.lines().map(|line| line.split(' ').map(|word| word.parse().unwrap()).collect()).collect()
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "item {index}: {found} is not {expected}");
    }
}

/// An empty working directory, with `floatmill` on the path.
pub struct Scratch {
    root: TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let root = TempDir::new().unwrap();
        for folder in ["bin", "work"] {
            fs::create_dir(root.path().join(folder)).unwrap();
        }
        symlink(binary(), root.path().join("bin/floatmill")).unwrap();
        Self { root }
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let scratch = Self::new();
        files.iter().for_each(|(name, text)| scratch.write(name, text));
        scratch
    }

    /// With `testdata` and `examples`, as in a checkout.
    pub fn like_checkout() -> Self {
        let scratch = Self::new();
        for folder in ["testdata", "examples"] {
            symlink(repository(folder), scratch.path(folder)).unwrap();
        }
        scratch
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join("work").join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The names in a folder, hidden ones too, sorted.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn command(&self, script: &str) -> Command {
        let inherited = env::var_os("PATH").unwrap();
        let path = [self.root.path().join("bin")].into_iter().chain(env::split_paths(&inherited));
        let mut command = Command::new("sh");
        command
            .args(["-ec", script])
            .current_dir(self.path(""))
            .env("PATH", env::join_paths(path).unwrap())
            // Shared between tests, since each program takes seconds to build.
            .env("FLOATMILL_CACHE_DIR", repository("target/tmp/programs"))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, script: &str) -> Ran {
        Ran::new(script, self.command(script).output().unwrap())
    }

    /// Starts one command, whose standard input is a pipe.
    pub fn start(&self, command: &str) -> Child {
        self.command(&format!("exec {command}")).stdin(Stdio::piped()).spawn().unwrap()
    }
}

/// A command that has ended.
pub struct Ran {
    script: String,
    code: Option<i32>,
    pub bytes: Vec<u8>,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn new(script: &str, output: Output) -> Self {
        Self {
            script: script.to_owned(),
            code: output.status.code(),
            out: String::from_utf8_lossy(&output.stdout).into_owned(),
            err: String::from_utf8(output.stderr).unwrap(),
            bytes: output.stdout,
        }
    }

    pub fn wait(child: Child) -> Self {
        Self::new("the started command", child.wait_with_output().unwrap())
    }

    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.script, self.err);
        self
    }

    /// Exit 0, and no message.
    #[track_caller]
    pub fn clean(self) -> Self {
        assert_eq!(self.err, "", "{}", self.script);
        self.exits(0)
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.err.contains(words), "{}: no {words:?} in:\n{}", self.script, self.err);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert_eq!(self.out, text, "{}\n{}", self.script, self.err);
        self
    }

    /// One column of CSV output in which no cell is quoted.
    #[track_caller]
    pub fn column(&self, name: &str) -> Vec<String> {
        let mut lines = self.out.lines().map(|line| line.split(','));
        let index = lines.next().and_then(|mut header| header.position(|found| found == name));
        let Some(index) = index else { panic!("no {name} in:\n{}{}", self.out, self.err) };
        lines.map(|mut cells| cells.nth(index).unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn numbers(&self, name: &str) -> Vec<f64> {
        self.column(name).iter().map(|cell| cell.parse().unwrap()).collect()
    }

    #[track_caller]
    pub fn lists(self, files: &[&str]) -> Self {
        assert_eq!(self.column("file"), files, "{}\n{}", self.script, self.err);
        self
    }
}
