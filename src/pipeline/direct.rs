//! Reads a whole file straight into a device's batch, so that the host touches each byte once.
//!
//! It takes only a plain file of which nothing is amiss. Any other is left as if it had not been
//! seen, for the worker to read and report in the usual way.

use std::ops::Range;
use std::sync::Arc;

use super::dispatcher::Dispatcher;
use super::event::{Event, FileStart};
use super::opener::Opener;
use super::pass::Pass;
use crate::problem::{Problem, Result};
use crate::source::{ReadMethod, Source, Text};
use crate::spec::Io;
use crate::text::{Reviewed, cut_short_warning};
use crate::timeline::Stage;

/// Files are mostly like their neighbours, so after one that was read in vain this many are not tried.
const FILES_PASSED_OVER: usize = 16;

pub(super) struct DirectReader<'a> {
    pass: &'a Pass<'a>,
    to_pass_over: usize,
}

/// A file that lies in a device's batch.
struct FileInRoom {
    start: FileStart,
    blocks: Vec<Range<usize>>,
    /// If its last line has no line end, any warning that it seems to be cut short.
    unended: Option<Option<Problem>>,
}

impl<'a> DirectReader<'a> {
    pub fn new(pass: &'a Pass) -> Self {
        Self { pass, to_pass_over: 0 }
    }

    /// Says whether it has taken the file.
    pub fn read(
        &mut self,
        source: &Arc<Source>,
        opener: &mut Opener,
        dispatcher: &mut Dispatcher,
    ) -> Result<bool> {
        if !self.may_take(source) {
            return Ok(false);
        }
        if self.to_pass_over > 0 {
            self.to_pass_over -= 1;
            return Ok(false);
        }
        let Some(room) = dispatcher.room(source.size() as usize)? else { return Ok(false) };
        let file = self.fill(room, source, opener);
        dispatcher.clock.lap(Stage::Read);
        if let Some(FileInRoom { start, blocks, unended }) = file
            && dispatcher.add_room(start, &blocks)
        {
            dispatcher.bytes_read += source.size();
            if let Some(warning) = unended {
                dispatcher.push(Event::Unended(warning.map(Box::new)));
            }
            dispatcher.push(Event::End);
            return Ok(true);
        }
        self.to_pass_over = FILES_PASSED_OVER;
        Ok(false)
    }

    fn may_take(&self, source: &Source) -> bool {
        let Pass { plan, computation, offload, .. } = self.pass;
        offload.is_some()
            && computation.device_may_parse
            && (!computation.holds_whole_files() || computation.program().terms_suit_device())
            && plan.table.is_none()
            && plan.io != Io::Mmap
            && source.can_seek()
            && (1..=plan.batch_bytes as u64).contains(&source.size())
    }

    fn fill(
        &self,
        room: &mut [u8],
        source: &Arc<Source>,
        opener: &mut Opener,
    ) -> Option<FileInRoom> {
        let Pass { plan, cancel, read, .. } = self.pass;
        let content = source.open(ReadMethod::Read, cancel).ok()?;
        content.fill(room).and_then(|()| content.check_unchanged()).ok()?;
        let mut text = plan.decoding.can_split(room).then_some(Text::Whole(room))?;
        let head = opener.detect(&mut text, None).ok()?;
        let mut next = head.head.data_start;
        let start = opener.start(source, head).ok()?;
        let (dialect, projection) =
            (&*start.file.layout.dialect, &start.file.layout.binding.projection);
        let mut blocks = Vec::new();
        while next < room.len() {
            let length = text.block(next as u64, dialect.syntax.line_end).ok()?.len();
            blocks.push(next..next + length);
            next += length;
        }
        let last = &room[blocks.last()?.clone()];
        let unended = (last.last() != Some(&dialect.syntax.line_end))
            .then(|| cut_short_warning(last, Reviewed { dialect, projection, options: read }));
        Some(FileInRoom { start, blocks, unended })
    }
}
