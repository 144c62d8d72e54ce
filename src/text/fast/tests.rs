//! Holds the SIMD reader to the plain one, and both to `str::parse`.

use std::sync::Arc;

use fastrand::Rng;

use super::*;
use crate::text::samples::{awkward_number, damage, random_file};
use crate::text::{Detection, Detector, ReadOptions, read_whole};

fn assert_same_as_plain(bytes: &[u8], options: &ReadOptions, block_size: usize) {
    let plain = read_whole(bytes, options, block_size, read_plain);
    for isa in Isa::for_tests() {
        let mut reader = Reader::new(isa);
        let fast = read_whole(bytes, options, block_size, |dialect, text, out| {
            reader.read(dialect, text, out)
        });
        assert!(
            fast == plain,
            "{isa:?} {options:?}, blocks of {block_size}: {}",
            bytes.escape_ascii()
        );
    }
}

#[test]
fn any_dialect_reads_as_the_plain_reader_reads_it() {
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let sample = random_file(&mut rng);
        assert_same_as_plain(
            &sample.bytes,
            &sample.options,
            [rng.usize(1..400), usize::MAX / 2][rng.usize(..2)],
        );
    }
}

#[test]
fn a_damaged_byte_reads_or_fails_as_it_does_for_the_plain_reader() {
    for seed in 0..1500 {
        let mut rng = Rng::with_seed(seed);
        let mut sample = random_file(&mut rng);
        damage(&mut rng, &mut sample.bytes);
        sample.options.skip_bad_lines = rng.bool();
        assert_same_as_plain(&sample.bytes, &sample.options, rng.usize(200..5000));
    }
}

fn one_column(precision: Precision) -> Arc<Dialect> {
    match Detector::new(Arc::new(ReadOptions { precision, ..ReadOptions::default() }))
        .detect(b"1.5\n2.5\n", true)
    {
        Detection::Found(head) => head.dialect,
        _ => panic!("two plain numbers are a table"),
    }
}

#[test]
fn a_block_that_turns_to_zeros_in_mid_read_is_read_once_more_and_not_once_a_row() {
    let (dialect, mut reader) = (one_column(Precision::F64), Reader::new(Isa::best()));
    assert!(reader.find_grid(&dialect, &b"1.5\n".repeat(100)));
    let notes = reader.read_grid(&dialect, &[0; 400], &mut Columns::default());
    assert_eq!(notes.lines, 1);
}

#[test]
fn numbers_of_every_shape_are_correctly_rounded() {
    let mut rng = Rng::with_seed(1);
    let tokens: Vec<String> = (0..40_000).map(|_| awkward_number(&mut rng)).collect();
    for (isa, precision) in
        Isa::for_tests().into_iter().flat_map(|isa| [(isa, Precision::F64), (isa, Precision::F32)])
    {
        let mut columns = Columns::default();
        Reader::new(isa).read(&one_column(precision), tokens.join("\n").as_bytes(), &mut columns);
        assert_eq!(columns.rows(), tokens.len());
        for (token, value) in tokens.iter().zip(columns.column(0)) {
            let expected: f64 = match precision {
                Precision::F64 => token.parse().unwrap(),
                Precision::F32 => token.parse::<f32>().unwrap().into(),
            };
            assert_eq!(value.to_bits(), expected.to_bits(), "{token} on {isa:?} in {precision:?}");
        }
    }
}

#[test]
fn no_jumble_of_number_characters_is_taken_that_the_plain_reader_refuses() {
    let mut rng = Rng::with_seed(2);
    let dialect = one_column(Precision::F64);
    let mut jumble = || {
        (0..rng.usize(1..30))
            .map(|_| *rng.choice(b"01234567890123456789.+-eD/:").unwrap())
            .collect::<Vec<u8>>()
    };
    let text = (0..20_000).map(|_| jumble()).collect::<Vec<_>>().join(&b'\n');
    let (mut plain, mut fast) = (Columns::default(), Columns::default());
    let notes = read_plain(&dialect, &text, &mut plain);
    for isa in Isa::for_tests() {
        assert_eq!(Reader::new(isa).read(&dialect, &text, &mut fast), notes);
        assert!(
            bytemuck::cast_slice::<_, u64>(fast.values())
                == bytemuck::cast_slice::<_, u64>(plain.values()),
            "{isa:?}"
        );
    }
}

#[test]
fn usual_layouts_stay_on_the_vector_path() {
    let rows: [fn(f64) -> String; 7] = [
        |x| format!("{x:.6}\n"),
        |x| format!("{x:.18e},{x}\n"),
        |x| format!("{x:.3}\t{x:.0}\r\n"),
        |x| format!("{x:14.4} {x:14.5E}  \r\n"),
        |x| format!("{x:12.2}, {x:.2} ,\n"),
        |x| format!("{x:.4};{x:.9e}\n").replace('.', ","),
        |x| format!("2024-01-02 10:00,{x:.4}\n"),
    ];
    for (isa, row) in
        Isa::for_tests().into_iter().skip(1).flat_map(|isa| rows.map(|row| (isa, row)))
    {
        let mut rng = Rng::with_seed(3);
        let text: String = (0..500).map(|_| row(rng.f64() * 2000.0 - 1000.0)).collect();
        let mut reader = Reader::new(isa);
        let reading = read_whole(
            text.as_bytes(),
            &ReadOptions::default(),
            text.len(),
            |dialect, text, out| reader.read(dialect, text, out),
        );
        assert_eq!(reading.unwrap().columns[0].len(), 500);
        // The first tokens lie too near the start for a vector load.
        assert!(
            reader.grid.lines() == 500 && reader.odd_lines.is_empty() && reader.declined.len() <= 4,
            "{}",
            row(1.0)
        );
    }
}
