//! The values themselves, file after file, in any format.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use super::atomic::AtomicFile;
use super::batch::BatchWriter;
use super::directory::{OutputFolder, mirrored_path};
use super::encode::{FILE_COLUMN, RowEncoder};
use super::fit::Shape;
use super::format::{Destination, Format};
use super::lines::{LineWriter, Syntax};
use super::npy::NpyWriter;
use super::npz::{self, NpzWriter};
use super::sink::{Sink, failed};
use super::table::{Kind, first_repeat};
use super::{jsonl, path_text};
use crate::data::Precision;
use crate::problem::{Failure, Problem, ProblemKind, Result, message};
use crate::spool::Spool;

/// All the rows of one good file.
pub(crate) struct FileRows<'a> {
    pub shown: &'a str,
    /// The path below its root, or the bare name of a file that was named.
    pub relative: &'a Path,
    pub names: &'a [String],
    pub rows: u64,
    /// The blocks, as the writer's encoder made them.
    pub chunks: &'a mut Spool<u8>,
}

pub(crate) struct MapWriter {
    encoder: RowEncoder,
    target: Target,
    /// The paths in a directory, or the keys in an archive, that are spoken for.
    taken: HashSet<OsString>,
}

enum Target {
    Single(Box<Single>),
    Tree(OutputFolder),
}

impl MapWriter {
    pub fn create(
        destination: &Destination,
        format: Format,
        precision: Precision,
        stack: bool,
    ) -> Result<Self> {
        let is_tree = matches!(destination, Destination::Directory(_));
        if stack && (is_tree || format != Format::Npy) {
            return Err(Failure::Usage("--stack makes one array, so it needs -o FILE.npy".into()));
        }
        let encoder = RowEncoder::new(format, precision, !is_tree);
        let target = match destination {
            Destination::Directory(root) => Target::Tree(OutputFolder::create(root)?),
            _ => {
                let sink = Sink::create(destination)?;
                Target::Single(Box::new(Single::new(sink, destination.clone(), encoder, stack)))
            }
        };
        Ok(Self { encoder, target, taken: HashSet::new() })
    }

    pub fn encoder(&self) -> RowEncoder {
        self.encoder
    }

    /// Writes a file's rows, or writes nothing and says why they do not fit.
    pub fn add(&mut self, file: FileRows) -> Result<Option<Problem>> {
        self.claim(file.relative)?;
        match &mut self.target {
            Target::Single(single) => {
                if self.encoder.format == Format::Npz {
                    claim_key(&mut self.taken, file.shown)?;
                }
                single.add(file)
            }
            Target::Tree(tree) => add_to_tree(tree, self.encoder, file),
        }
    }

    /// Reserves the name of an output that is kept from an earlier run.
    pub fn claim(&mut self, relative: &Path) -> Result<()> {
        let Target::Tree(tree) = &self.target else { return Ok(()) };
        let path = mirrored_path(tree.root(), relative, self.encoder.format);
        match self.taken.replace(path.into_os_string()) {
            None => Ok(()),
            Some(path) => Err(Failure::Usage(message!(
                "two inputs would both be written to {}; \
                 name their common parent directory instead, or map them in separate runs",
                path_text(path.as_ref())
            ))),
        }
    }

    pub fn finish(self) -> Result<()> {
        match self.target {
            Target::Single(single) => single.finish()?.map_or(Ok(()), AtomicFile::commit),
            Target::Tree(mut tree) => tree.publish_all(),
        }
    }
}

fn claim_key(taken: &mut HashSet<OsString>, shown: &str) -> Result<()> {
    match taken.replace(npz::key(shown).into()) {
        None => Ok(()),
        Some(key) => Err(Failure::Usage(message!(
            "{shown} and an earlier input would both be the array `{}`; leave one of them out",
            key.display()
        ))),
    }
}

fn add_to_tree(
    tree: &mut OutputFolder,
    encoder: RowEncoder,
    file: FileRows,
) -> Result<Option<Problem>> {
    let path = mirrored_path(tree.root(), file.relative, encoder.format);
    let sink = match tree.create_file(&path) {
        // The extension made this one name too long, which is no reason to stop the others.
        Err(Failure::Io { action, cause }) if cause.kind() == ErrorKind::InvalidFilename => {
            return Ok(Some(Problem::error(
                ProblemKind::OutputName,
                message!("{}: {cause}", action),
            )));
        }
        file => Sink::File(file?),
    };
    let mut single = Single::new(sink, Destination::File(path), encoder, false);
    match single.add(file)? {
        None => single.finish()?.map(|file| tree.add(file)).transpose().map(|_| None),
        refusal => Ok(refusal),
    }
}

/// One output file or stream.
struct Single {
    destination: Destination,
    encoder: RowEncoder,
    stack: bool,
    /// Until the columns are known.
    sink: Option<Sink>,
    body: Option<Body>,
    shape: Option<Shape>,
    /// The columns written. Files without rows set them only until one with rows comes.
    names: Vec<String>,
}

enum Body {
    Lines(LineWriter),
    Batches(BatchWriter),
    Npy(NpyWriter),
    Npz(Box<NpzWriter>),
}

impl Single {
    fn new(sink: Sink, destination: Destination, encoder: RowEncoder, stack: bool) -> Self {
        let (sink, names) = (Some(sink), Vec::new());
        Self { destination, encoder, stack, sink, body: None, shape: None, names }
    }

    fn add(&mut self, file: FileRows) -> Result<Option<Problem>> {
        if self.encoder.format != Format::Npz {
            if file.rows == 0 {
                return Ok(self.add_empty(&file));
            }
            if let Some(refusal) = self.admit(&file) {
                return Ok(Some(refusal));
            }
        }
        let mut body = self.take_body()?;
        self.write(&mut body, file)?;
        self.body = Some(body);
        Ok(None)
    }

    fn add_empty(&mut self, file: &FileRows) -> Option<Problem> {
        if self.stack {
            return Some(Problem::error(ProblemKind::OtherLength, "has no rows for --stack"));
        }
        if self.shape.is_none() && self.names.is_empty() && self.repeated_name(file).is_none() {
            self.names = file.names.to_vec();
        }
        None
    }

    fn admit(&mut self, file: &FileRows) -> Option<Problem> {
        if let Some(shape) = &mut self.shape {
            return shape.admit(file);
        }
        if let Some(name) = self.repeated_name(file) {
            let message = format!(
                "two output columns would be named `{name}`; name them with -e 'NAME = cN'"
            );
            return Some(Problem::error(ProblemKind::RepeatedName, message));
        }
        self.shape = Some(Shape::of(file, self.stack));
        self.names = file.names.to_vec();
        None
    }

    fn repeated_name<'a>(&self, file: &FileRows<'a>) -> Option<&'a str> {
        if self.encoder.format.is_array() {
            return None;
        }
        let first = self.encoder.with_file.then_some(FILE_COLUMN);
        first_repeat(first.into_iter().chain(file.names.iter().map(String::as_str)))
    }

    fn take_body(&mut self) -> Result<Body> {
        match self.sink.take() {
            Some(sink) => self.open(sink).map_err(failed(&self.destination)),
            None => Ok(self.body.take().expect("a writer that failed is not used again")),
        }
    }

    fn open(&self, sink: Sink) -> io::Result<Body> {
        let RowEncoder { format, precision, with_file } = self.encoder;
        let header = || -> Vec<_> {
            let first = with_file.then(|| (FILE_COLUMN.to_owned(), Kind::Text));
            let numbers = self.names.iter().map(|name| (name.clone(), Kind::Number));
            first.into_iter().chain(numbers).collect()
        };
        Ok(match (format, Syntax::of(format)) {
            (_, Some(syntax)) => Body::Lines(LineWriter::new(sink, syntax, &header())?),
            (Format::Npy, _) => {
                Body::Npy(NpyWriter::new(sink, precision, self.names.len(), self.stack)?)
            }
            (Format::Npz, _) => Body::Npz(Box::new(NpzWriter::new(sink, precision)?)),
            _ => Body::Batches(BatchWriter::new(sink, format, &header(), precision)?),
        })
    }

    fn write(&self, body: &mut Body, file: FileRows) -> Result<()> {
        let FileRows { shown, names, rows, chunks, .. } = file;
        let failed = failed(&self.destination);
        let mut replay = |write: &mut dyn FnMut(&[u8]) -> io::Result<()>| {
            chunks.replay(|chunk| write(chunk).map_err(&failed))
        };
        match body {
            // The worker used the file's own names as keys, not knowing the table's.
            Body::Lines(writer)
                if self.encoder.format == Format::JsonLines && names != self.names =>
            {
                let fixed = self.encoder.line_start(Syntax::Json, shown).len();
                let [from, to] = [names, &self.names].map(|n| self.encoder.leads(Syntax::Json, n));
                replay(&mut |chunk| writer.lines(&jsonl::rekey(chunk, fixed, &from, &to)))
            }
            Body::Lines(writer) => replay(&mut |chunk| writer.lines(chunk)),
            Body::Batches(writer) => replay(&mut |chunk| writer.block(shown, chunk)),
            Body::Npy(writer) => {
                let array = writer.start_file(rows).map_err(&failed)?;
                replay(&mut |chunk| array.write_all(chunk))
            }
            Body::Npz(writer) => {
                let array = writer.start_file(shown, rows, names.len()).map_err(&failed)?;
                replay(&mut |chunk| array.write_all(chunk))
            }
        }
    }

    fn finish(mut self) -> Result<Option<AtomicFile>> {
        let sink = match self.take_body()? {
            Body::Lines(writer) => writer.finish(),
            Body::Batches(writer) => writer.finish(),
            Body::Npy(writer) => writer.finish(),
            Body::Npz(writer) => writer.finish(),
        };
        sink.map_err(failed(&self.destination))?.finish(&self.destination)
    }
}
