//! Finds the tables of a file, for a job that chooses among them.
//!
//! Only the end of a file tells which table is the last, so the file is gone through once for the
//! places of its tables. Text that cannot be read again from a place, such as that of a pipe or a
//! compressed file, is copied meanwhile: to memory, or past a limit to a temporary file.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use tempfile::SpooledTempFile;

use super::pass::Pass;
use crate::problem::{OptionName, Problem, ProblemKind, message};
use crate::source::{Content, Source, Stop, Text};
use crate::spec::TableChoice;
use crate::text::{Detector, Reader, TableCutter, TableText};

/// The tables of one file.
pub(super) struct FileTables {
    tables: Vec<TableText>,
    /// The file's text, unless the file itself can be read from any offset.
    copy: Option<SpooledTempFile>,
}

impl FileTables {
    /// It asks `may_go_on` before each block. If that says no, the tables are not to be used.
    pub fn find(
        pass: &Pass,
        source: &Source,
        text: &mut Text,
        mut may_go_on: impl FnMut(&Text) -> bool,
    ) -> Result<Self, Stop> {
        let in_memory = pass.plan.budget.worker() / 4;
        let is_own_copy =
            source.size() > in_memory as u64 && source.can_split(&pass.plan.decoding, &pass.cancel);
        let mut copy = (!is_own_copy).then(|| SpooledTempFile::new(in_memory));
        let mut keep = |text: &[u8]| copy.as_mut().map_or(Ok(()), |copy| copy.write_all(text));

        let options = Arc::new(TableCutter::options(&pass.read));
        let head = text.head(&mut Detector::new(options.clone()))?;
        keep(text.preamble(&head)?).map_err(cannot_copy)?;
        let (mut cutter, mut reader) =
            (TableCutter::new(&head, &options), Reader::new(pass.plan.isa));
        let mut start = head.data_start as u64;
        while may_go_on(text)
            && let block @ [_, ..] = text.block(start, head.dialect.syntax.line_end)?
        {
            cutter.add_block(block, &mut reader);
            keep(block).map_err(cannot_copy)?;
            start += block.len() as u64;
        }
        Ok(Self { tables: cutter.finish(), copy })
    }

    /// The tables that the job reads, each with the source that its result belongs to.
    pub fn chosen(
        &self,
        choice: TableChoice,
        file: &Arc<Source>,
    ) -> Result<Vec<(Arc<Source>, TableText)>, Stop> {
        let count = self.tables.len();
        let number = match choice {
            TableChoice::Number(number) => number,
            TableChoice::Last => count,
            TableChoice::All => {
                let source = |number| Arc::new(Source::of_table(file, number, number == count));
                return Ok((1..).map(source).zip(self.tables.iter().cloned()).collect());
            }
        };
        let table = self.tables.get(number - 1).ok_or_else(|| {
            let message = message!(
                "there is no table {number}, as the file has only {count}; {} reads the last",
                OptionName::Table.with("last")
            );
            Stop::Failed(Problem::error(ProblemKind::Tables, message))
        })?;
        Ok(vec![(file.clone(), table.clone())])
    }

    /// A table's text, from the copy or else from `content`, which is the file opened afresh.
    pub fn text<'t>(
        &'t mut self,
        table: &TableText,
        content: &'t dyn Content,
        buffer: &'t mut Vec<u8>,
    ) -> io::Result<Text<'t>> {
        let (start, length) = (table.bytes.start, table.bytes.end - table.bytes.start);
        let reader: Box<dyn Read> = match &mut self.copy {
            Some(copy) => {
                copy.seek(SeekFrom::Start(start))?;
                Box::new(copy)
            }
            None => content.reader(start)?,
        };
        Ok(Text::streamed(Box::new(reader.take(length)), 0, buffer))
    }

    pub fn has_copy(&self) -> bool {
        self.copy.is_some()
    }
}

fn cannot_copy(cause: io::Error) -> Stop {
    let message = message!(
        "cannot keep its tables in a temporary file: {cause}; set TMPDIR, or raise {}",
        OptionName::Memory
    );
    Stop::Failed(Problem::error(ProblemKind::Unreadable, message))
}
