//! The reader and the expression engine, compiled from the main crate's source. That keeps them
//! out of its public API, and its heavy dependencies out of the fuzzers.
#![cfg(fuzzing)]
#![allow(dead_code, unused_imports)]

#[path = "../../src/cancel.rs"]
mod cancel;
#[path = "../../src/data/mod.rs"]
mod data;
#[path = "../../src/escape.rs"]
mod escape;
#[path = "../../src/expr/mod.rs"]
mod expr;
#[path = "../../src/isa.rs"]
mod isa;
#[path = "../../src/math/mod.rs"]
mod math;
#[path = "../../src/parallel.rs"]
mod parallel;
#[path = "../../src/problem/mod.rs"]
mod problem;
#[path = "../../src/reduce/mod.rs"]
mod reduce;
#[path = "../../src/spool.rs"]
mod spool;
#[path = "../../src/text/mod.rs"]
mod text;

use self::data::Precision;
pub use self::expr::exercise as expressions;
use self::isa::Isa;
use self::text::{Arrangement, ReadOptions, Reader, Separator, cut_whole, read_plain, read_whole};

/// The last three bytes choose options and a block size, so that any file serves as a seed.
/// A SIMD reader in small blocks must agree with the plain reader in one, and tables must be cut
/// at the same places whatever the blocks.
pub fn text(input: &[u8]) {
    let Some((bytes, &[flags, separator, block])) = input.split_last_chunk() else { return };
    let is_set = |bit: u8| flags >> bit & 1 == 1;
    let options = ReadOptions {
        separator: match separator {
            0 => Some(Separator::Blank),
            1 => Some(Separator::Widths(vec![3, 5, 4])),
            b',' | b';' | b'\t' | b'|' | b':' => Some(Separator::Byte(separator)),
            _ => None,
        },
        decimal: is_set(0).then_some(if separator != b',' && is_set(1) { b',' } else { b'.' }),
        header: is_set(2).then_some(is_set(1)),
        skip_rows: (block % 8 == 0).then_some(1),
        comments: is_set(3).then(|| "--".to_owned()).into_iter().collect(),
        missing: if is_set(4) { vec!["-9".into(), "?".into()] } else { Vec::new() },
        arrangement: match (is_set(5), block % 3) {
            (false, _) => Arrangement::Lines,
            (true, 0) => Arrangement::Flat,
            (true, 1) => Arrangement::Padded,
            (true, _) => Arrangement::Wrapped(3),
        },
        precision: if is_set(6) { Precision::F32 } else { Precision::F64 },
        skip_bad_lines: is_set(7),
        ..ReadOptions::default()
    };
    let block_size = 1 + 8 * usize::from(block);
    if separator == b'T' {
        let tables = cut_whole(bytes, &options, usize::MAX);
        assert_eq!(cut_whole(bytes, &options, block_size), tables, "{options:?}");
        for table in tables.into_iter().flatten() {
            let text = &bytes[table.bytes.start as usize..table.bytes.end as usize];
            compare_readers(text, &table.options(&options), block_size);
        }
    } else {
        compare_readers(bytes, &options, block_size);
    }
}

fn compare_readers(bytes: &[u8], options: &ReadOptions, block_size: usize) {
    // Every reading repeats the detection, which costs the most, so each input tries one reader.
    let isas = Isa::available();
    let isa = isas[bytes.len() % isas.len()];
    let mut reader = Reader::new(isa);
    let fast = read_whole(bytes, options, block_size, |dialect, projection, text, out, texts| {
        // A block of its own lets the sanitizer see a read outside it.
        reader.read(dialect, projection, &Box::<[u8]>::from(text), out, texts)
    });
    assert_eq!(fast, read_whole(bytes, options, usize::MAX, read_plain), "{isa:?} {options:?}");
}
