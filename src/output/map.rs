//! The values themselves, file after file, in any format.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::Metadata;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::block_table::{BlockSource, BlockTable};
use super::directory::{OutputFolder, mirrored_path};
use super::encode::{FILE_COLUMN, RowEncoder};
use super::lines::{LineWriter, Syntax};
use super::npy::{ArrayForm, NpyWriter};
use super::npz::{self, NpzWriter};
use super::stream::{Destination, OutputStream};
use super::table::first_repeat;
use super::table_file::FormatWriter;
use super::{AtomicFile, Heading, TableEncoding, TableFile, TableSink};
use crate::data::{Precision, TextPool, ValueType};
use crate::escape::path_text;
use crate::problem::{Failure, OptionName, Problem, ProblemKind, Result, message};
use crate::spec::Format;
use crate::spool::Spool;

/// All the rows of one good file.
pub(crate) struct FileRows<'a> {
    pub shown: &'a str,
    /// The path below its root, or the bare name of a file that was named.
    pub relative: &'a Path,
    pub headings: &'a [Heading],
    /// For each column of the output, which of the file's it is.
    pub order: &'a [usize],
    pub rows: u64,
    /// Its blocks, as the writer's encoder made them.
    pub encoded: Spool<u8>,
    /// Its blocks, column by column, if the writer has no encoder.
    pub values: Spool<f64>,
}

/// What became of a file's rows.
pub(crate) enum Written {
    Together,
    /// They have a file of their own, with this metadata.
    Apart(Metadata),
    /// They do not fit, and nothing was written.
    Refused(Problem),
}

pub(crate) struct MapWriter<'a> {
    encoder: RowEncoder,
    form: ArrayForm,
    target: MapTarget<'a>,
    /// The paths in a folder, or the keys in an archive, that are in use.
    taken: HashSet<OsString>,
    returns_rows: bool,
}

enum MapTarget<'a> {
    Single(Box<MapOutput<'a>>),
    Folder(OutputFolder),
}

impl<'a> MapWriter<'a> {
    pub fn create(
        destination: &Destination,
        format: Format,
        precision: Precision,
        form: ArrayForm,
        table: TableEncoding,
    ) -> Result<Self> {
        let with_file = !matches!(destination, Destination::Directory(_));
        let encoder = RowEncoder { format, precision, with_file, table };
        let target = match destination {
            Destination::Directory(root) => MapTarget::Folder(OutputFolder::create(root)?),
            _ => {
                let body = MapBody::Unopened(OutputStream::create(destination)?);
                MapTarget::Single(Box::new(MapOutput::new(
                    body,
                    destination.clone(),
                    encoder,
                    form,
                )))
            }
        };
        Ok(Self { encoder, form, target, taken: HashSet::new(), returns_rows: false })
    }

    /// A writer of one table, as Arrow would store it.
    pub fn to_sink(sink: Box<dyn TableSink + 'a>, precision: Precision, form: ArrayForm) -> Self {
        let encoder = RowEncoder {
            format: Format::Arrow,
            precision,
            with_file: true,
            table: TableEncoding::default(),
        };
        let output =
            MapOutput::new(MapBody::UnopenedTable(sink), Destination::Stdout, encoder, form);
        let target = MapTarget::Single(Box::new(output));
        Self { encoder, form, target, taken: HashSet::new(), returns_rows: true }
    }

    /// How the workers are to encode rows. `None` if the format is built from their values.
    pub fn encoder(&self) -> Option<RowEncoder> {
        Some(self.encoder).filter(|it| it.format.is_text() || it.format.is_array())
    }

    pub fn precision(&self) -> Precision {
        self.encoder.precision
    }

    /// Whether it can write nothing but numbers.
    pub fn writes_arrays(&self) -> bool {
        self.encoder.format.is_array()
    }

    /// Whether the rows go to a caller, who has no choice of a format.
    pub fn returns_rows(&self) -> bool {
        self.returns_rows
    }

    /// Whether all files must have the same columns.
    pub fn shares_columns(&self) -> bool {
        matches!(self.target, MapTarget::Single(_)) && self.encoder.format != Format::Npz
    }

    /// The folder that the rows are going to, which must have room for them anyway.
    pub fn folder(&self) -> Option<PathBuf> {
        match &self.target {
            MapTarget::Folder(folder) => Some(folder.root().to_owned()),
            MapTarget::Single(output) => match &output.body {
                Some(MapBody::Unopened(stream)) => stream.folder().map(Path::to_owned),
                _ => None,
            },
        }
    }

    /// The type that a shared column must keep, because rows have been stored with it.
    pub fn fixed_type(&self, place: usize) -> Option<ValueType> {
        let MapTarget::Single(output) = &self.target else { return None };
        let Some(MapBody::Table(table)) = &output.body else { return None };
        Some(table.fixed_headings()?[usize::from(self.encoder.with_file) + place].1)
    }

    /// Gives shared columns the types of their first values. None may have another `fixed_type`.
    pub fn set_types(&mut self, types: &[(usize, ValueType)]) -> Result<()> {
        match &mut self.target {
            MapTarget::Single(output) if !types.is_empty() => output.set_types(types),
            _ => Ok(()),
        }
    }

    pub fn add(&mut self, file: FileRows) -> Result<Written> {
        self.claim(file.relative)?;
        match &mut self.target {
            MapTarget::Single(output) => {
                if self.encoder.format == Format::Npz {
                    claim_key(&mut self.taken, file.shown)?;
                }
                Ok(output.add(file)?.map_or(Written::Together, Written::Refused))
            }
            MapTarget::Folder(folder) => add_to_folder(folder, self.encoder, self.form, file),
        }
    }

    /// Reserves the name of an input's own output, which may be kept from an earlier run.
    pub fn claim(&mut self, relative: &Path) -> Result<()> {
        let MapTarget::Folder(folder) = &self.target else { return Ok(()) };
        let path = mirrored_path(folder.root(), relative, self.encoder.format);
        match self.taken.replace(path.into_os_string()) {
            None => Ok(()),
            Some(path) => Err(Failure::Usage(message!(
                "two inputs would both be written to {}; \
                 name their common parent directory instead, or map them in separate runs",
                path_text(path.as_ref())
            ))),
        }
    }

    /// Gives the files that are complete in a folder their names.
    pub fn publish_finished(&mut self) -> Result<()> {
        match &mut self.target {
            MapTarget::Folder(folder) => folder.publish_all(),
            MapTarget::Single(_) => Ok(()),
        }
    }

    /// Returns the single file that was written, if there is one, for the caller to publish.
    pub fn finish(self) -> Result<Option<AtomicFile>> {
        match self.target {
            MapTarget::Single(output) => output.finish(),
            MapTarget::Folder(mut folder) => folder.publish_all().map(|()| None),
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

fn add_to_folder(
    folder: &mut OutputFolder,
    encoder: RowEncoder,
    form: ArrayForm,
    file: FileRows,
) -> Result<Written> {
    let path = mirrored_path(folder.root(), file.relative, encoder.format);
    let stream = match folder.create_file(&path) {
        // The extension made this one name too long, which is no reason to stop the others.
        Err(Failure::Io { action, cause }) if cause.kind() == ErrorKind::InvalidFilename => {
            let cause = message!("{}: {cause}", action);
            return Ok(Written::Refused(Problem::error(ProblemKind::OutputName, cause)));
        }
        created => OutputStream::File(created?),
    };
    let mut output =
        MapOutput::new(MapBody::Unopened(stream), Destination::File(path), encoder, form);
    if let Some(refusal) = output.add(file)? {
        return Ok(Written::Refused(refusal));
    }
    let written = output.finish()?.expect("a file's stream ends as that file");
    folder.add(written).map(Written::Apart)
}

/// One output file, stream or table.
struct MapOutput<'a> {
    destination: Destination,
    encoder: RowEncoder,
    form: ArrayForm,
    /// `None` only after a failure.
    body: Option<MapBody<'a>>,
    /// The columns written. Files without rows set them only until one with rows comes.
    columns: Vec<Heading>,
    /// The first file with rows, and how many it has.
    first: Option<(String, u64)>,
}

/// It stays unopened until the columns are known.
enum MapBody<'a> {
    Unopened(OutputStream),
    UnopenedTable(Box<dyn TableSink + 'a>),
    Lines(Box<LineWriter>),
    Table(BlockTable<'a>),
    Npy(NpyWriter),
    Npz(Box<NpzWriter>),
}

impl<'a> MapOutput<'a> {
    fn new(
        body: MapBody<'a>,
        destination: Destination,
        encoder: RowEncoder,
        form: ArrayForm,
    ) -> Self {
        Self { destination, encoder, form, body: Some(body), columns: Vec::new(), first: None }
    }

    /// Writes a file's rows, or writes nothing and says why they do not fit.
    fn add(&mut self, file: FileRows) -> Result<Option<Problem>> {
        if self.encoder.format != Format::Npz {
            let refusal = self.admit(&file).err();
            if refusal.is_some() || file.rows == 0 {
                return Ok(refusal);
            }
        }
        let mut body = self.take_body()?;
        self.write(&mut body, file)?;
        self.body = Some(body);
        Ok(None)
    }

    fn set_types(&mut self, types: &[(usize, ValueType)]) -> Result<()> {
        let mut headings = self.headings();
        // There is no table before the first file with rows, which brings its own types.
        let Some(MapBody::Table(table)) = &mut self.body else { return Ok(()) };
        for &(place, value_type) in types {
            self.columns[place].1 = value_type;
            headings[usize::from(self.encoder.with_file) + place].1 = value_type;
        }
        table.retype(&headings)
    }

    fn admit(&mut self, file: &FileRows) -> Result<(), Problem> {
        let other_length = |cause| Err(Problem::error(ProblemKind::OtherLength, cause));
        let is_stacked = self.form == ArrayForm::Stacked;
        match &self.first {
            _ if is_stacked && file.rows == 0 => other_length(message!("has no rows to stack")),
            Some((first, rows)) if is_stacked && *rows != file.rows => {
                let or_apart = if self.encoder.format.is_array() { ", or write .npz" } else { "" };
                other_length(message!(
                    "has {} rows, but a stack needs the {rows} of {first}; cut files to one length \
                     with {} (on a grid, to one range of the axis){or_apart}",
                    file.rows,
                    OptionName::Where.with("row < N")
                ))
            }
            Some(_) => Ok(()),
            None if file.rows == 0 => {
                if self.columns.is_empty() && self.check_names(file.headings).is_ok() {
                    self.columns = file.headings.to_vec();
                }
                Ok(())
            }
            None => {
                self.check_names(file.headings)?;
                self.columns = file.headings.to_vec();
                self.first = Some((file.shown.to_owned(), file.rows));
                Ok(())
            }
        }
    }

    fn check_names(&self, headings: &[Heading]) -> Result<(), Problem> {
        let first = self.encoder.with_file.then_some(FILE_COLUMN);
        match first_repeat(first.into_iter().chain(headings.iter().map(|(name, _)| name.as_str())))
        {
            Some(name) if !self.encoder.format.is_array() => {
                let rename = OptionName::Expr.with("NAME = cN");
                let cause = message!(
                    "two output columns would be named `{name}`; name them with {}",
                    rename
                );
                Err(Problem::error(ProblemKind::RepeatedName, cause))
            }
            _ => Ok(()),
        }
    }

    fn headings(&self) -> Vec<Heading> {
        let first = self.encoder.with_file.then(|| (FILE_COLUMN.to_owned(), ValueType::Text));
        first.into_iter().chain(self.columns.iter().cloned()).collect()
    }

    /// The body, opened if it has not been yet.
    fn take_body(&mut self) -> Result<MapBody<'a>> {
        let RowEncoder { format, precision, .. } = self.encoder;
        let stream = match self.body.take().expect("a writer that failed is not used again") {
            MapBody::Unopened(stream) => stream,
            MapBody::UnopenedTable(sink) => {
                return BlockTable::new(&self.headings(), sink).map(MapBody::Table);
            }
            opened => return Ok(opened),
        };
        let opened = match (format, Syntax::of(format)) {
            (_, Some(syntax)) => LineWriter::new(stream, syntax, &self.headings(), 0)
                .map(Box::new)
                .map(MapBody::Lines),
            (Format::Npy, _) => {
                NpyWriter::new(stream, precision, self.columns.len(), self.form).map(MapBody::Npy)
            }
            (Format::Npz, _) => NpzWriter::new(stream, precision).map(Box::new).map(MapBody::Npz),
            _ => {
                let sink = Box::new(
                    TableFile::new(stream, self.destination.clone(), format)
                        .encoded(self.encoder.table)
                        .labelled(self.encoder.with_file),
                );
                return BlockTable::new(&self.headings(), sink).map(MapBody::Table);
            }
        };
        opened.map_err(|cause| self.destination.failed(cause))
    }

    fn write(&self, body: &mut MapBody, file: FileRows) -> Result<()> {
        let FileRows { shown, headings, order, rows, encoded, values, .. } = file;
        let failed = |cause| self.destination.failed(cause);
        // A worker knows only its file's names and their order, and not those of the output.
        let rearranging = self.encoder.rearranging(shown, headings, &self.columns, order);
        let copy = |write: &mut dyn FnMut(&[u8]) -> io::Result<()>| {
            encoded.drain(|chunk| match &rearranging {
                Some(rearranging) => write(&rearranging.apply(chunk)).map_err(failed),
                None => write(chunk).map_err(failed),
            })
        };
        match body {
            MapBody::Lines(writer) => copy(&mut |chunk| writer.lines(chunk)),
            MapBody::Npy(writer) => {
                let array = writer.start_file(rows).map_err(failed)?;
                copy(&mut |chunk| array.write_all(chunk))
            }
            MapBody::Npz(writer) => {
                let shape = self.form.shape(1, rows, headings.len());
                let array = writer.start_file(shown, &shape).map_err(failed)?;
                copy(&mut |chunk| array.write_all(chunk))
            }
            MapBody::Table(table) => {
                let has_text = headings.iter().any(|(_, it)| *it == ValueType::Text);
                let label = self.encoder.with_file.then(|| shown.to_owned());
                let source = Arc::new(BlockSource { label, order: order.to_vec() });
                values.hand_over(|mut chunk| {
                    let texts = if has_text {
                        TextPool::split_from(&mut chunk)
                    } else {
                        TextPool::default()
                    };
                    table.add(&source, chunk, texts)
                })
            }
            MapBody::Unopened(_) | MapBody::UnopenedTable(_) => unreachable!("it has been opened"),
        }
    }

    fn finish(mut self) -> Result<Option<AtomicFile>> {
        let stream = match self.take_body()? {
            MapBody::Table(table) => return table.finish(),
            MapBody::Lines(writer) => writer.finish(),
            MapBody::Npy(writer) => writer.finish(),
            MapBody::Npz(writer) => writer.finish(),
            MapBody::Unopened(_) | MapBody::UnopenedTable(_) => unreachable!("it has been opened"),
        };
        stream.and_then(OutputStream::finish).map_err(|cause| self.destination.failed(cause))
    }
}
