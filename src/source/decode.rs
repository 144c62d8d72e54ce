//! What stands between a file's bytes and its text: compression, an encoding, a footer to drop.

use std::cell::Cell;
use std::io::{self, Cursor, Read};
use std::rc::Rc;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::codec::{Decompressed, FrameBoard, WindowLimit, codec_of};
use super::fault::ReadFault;
use super::footer::WithoutFooter;
use super::format::{first_bytes, other_format, other_format_inside};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Decoding {
    pub encoding: Option<&'static Encoding>,
    pub skip_footer: usize,
    pub window_limit: WindowLimit,
}

impl Decoding {
    /// Whether a file that starts so is its own text, and can be read from any offset.
    pub fn can_split(&self, start: &[u8]) -> bool {
        self.encoding.is_none()
            && self.skip_footer == 0
            && codec_of(start).is_none()
            && Encoding::for_bom(start).is_none()
            && other_format(start).is_none()
    }

    /// The text of a file whose bytes are `start` and then `rest`. Helpers may decompress some of it
    /// from `board`.
    pub fn text<'a>(
        &self,
        start: Vec<u8>,
        rest: impl Read + 'a,
        board: Option<FrameBoard>,
    ) -> io::Result<DecodedText<'a>> {
        let (codec, window_bytes) = (codec_of(&start), Rc::default());
        refuse_format(other_format(&start))?;
        let stored = Cursor::new(start).chain(rest);
        let bytes: Box<dyn Read> = match codec {
            None => Box::new(stored),
            Some(codec) => {
                let mut bytes =
                    Decompressed::new(codec, stored, self.window_limit).by_frames(board);
                let start = first_bytes(&mut bytes)?;
                refuse_format(other_format_inside(&start))?;
                let window_bytes = Rc::clone(&window_bytes);
                Box::new(Cursor::new(start).chain(WindowWatch { bytes, window_bytes }))
            }
        };
        let text = as_utf8(bytes, self.encoding);
        let text: Box<dyn Read> = match self.skip_footer {
            0 => Box::new(text),
            lines => Box::new(WithoutFooter::new(text, lines)),
        };
        Ok(DecodedText { text, window_bytes })
    }
}

fn refuse_format(format: Option<&'static str>) -> io::Result<()> {
    format.map_or(Ok(()), |what| Err(ReadFault::OtherFormat(what).into()))
}

pub(crate) struct DecodedText<'a> {
    pub text: Box<dyn Read + 'a>,
    /// Follows `Decompressed::window_bytes` as the text is read.
    pub(super) window_bytes: Rc<Cell<u64>>,
}

/// Shows a decoder's window past the readers that are stacked on it.
struct WindowWatch<R> {
    bytes: Decompressed<R>,
    window_bytes: Rc<Cell<u64>>,
}

impl<R: Read> Read for WindowWatch<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer).inspect(|_| self.window_bytes.set(self.bytes.window_bytes()))
    }
}

/// Decodes as a byte order mark says, else as `encoding` says, else not at all.
pub(super) fn as_utf8(bytes: impl Read, encoding: Option<&'static Encoding>) -> impl Read {
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(encoding).bom_override(true).strip_bom(true).utf8_passthru(true).build(bytes)
}
