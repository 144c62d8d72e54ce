//! Holds the SIMD reader to the plain one, and both to `str::parse`.

use std::sync::Arc;

use fastrand::Rng;

use super::*;
use crate::data::{Precision, ScalarType};
use crate::text::samples::{awkward_number, damage, random_file};
use crate::text::time::TimeOptions;
use crate::text::{
    Arrangement, Detection, Detector, ReadOptions, Separator, Temporals, read_whole,
};

fn assert_same_as_plain(bytes: &[u8], options: &ReadOptions, block_size: usize) {
    let plain = read_whole(bytes, options, block_size, read_plain);
    for isa in Isa::for_tests() {
        let mut reader = Reader::new(isa);
        let fast =
            read_whole(bytes, options, block_size, |dialect, projection, text, out, texts| {
                reader.read(dialect, projection, text, out, texts)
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

#[test]
fn a_comment_after_a_tab_is_no_row() {
    for first in ["", "a"] {
        let text = format!("{first}\tp\t.5\n{first}\tq\t.6\n").repeat(6) + "\t# r\t.7\n";
        assert_same_as_plain(text.as_bytes(), &ReadOptions::default(), usize::MAX / 2);
    }
}

#[test]
fn a_bracket_that_ends_a_word_reads_as_the_plain_reader_reads_it() {
    let rows = ["N (1 2)", "1 (N 2)", "1 (1 N)", "1 [N N]", "1 (N) 2", "1 ((1 N))", "N) 1 2"];
    for row in rows {
        let text = "0.5 (1 2)\n".repeat(9) + &row.replace('N', "-nan(ind)") + "\n0.5 (1 2)\n";
        assert_same_as_plain(text.as_bytes(), &ReadOptions::default(), usize::MAX / 2);
    }
}

/// Some of a file's fields, each converted in one or two ways that suit it.
fn random_projection(rng: &mut Rng, dialect: &Dialect, temporals: &Temporals) -> Projection {
    let mut columns = Vec::new();
    for (field, kind) in dialect.fields.iter().map(|field| field.kind).enumerate() {
        for _ in 0..[0, 0, 1, 1, 2][rng.usize(..5)] {
            let conversion = match (kind, temporals.of(field), rng.u8(..6)) {
                (FieldKind::Empty, ..) => continue,
                (_, _, 0) => Conversion::LeadingNumber,
                (FieldKind::Number, _, 1) => Conversion::Epoch(1000),
                (FieldKind::Number, _, 3..) => Conversion::Number,
                (_, Some(Ok(temporal)), 2..) => Conversion::Temporal(temporal.clone()),
                _ => Conversion::Text,
            };
            columns.push(ProjectedColumn { field, conversion });
        }
    }
    Projection { columns, takes_all_numbers: rng.u8(..4) == 0 }
}

/// Texts are numbered as they are met, so it is they that must agree, and not their numbers.
fn cells(projection: &Projection, block: &Columns, texts: &TextPool) -> Vec<String> {
    let columns = projection.columns.iter().zip(block.iter());
    let shown = columns.flat_map(|(column, values)| {
        let is_text = column.conversion == Conversion::Text;
        let scalar_type = if is_text { ScalarType::Text } else { ScalarType::Number };
        values.iter().map(move |&value| format!("{:?}", texts.value(value, scalar_type)))
    });
    shown.collect()
}

/// Reads some of a file's fields, after damaging its rows. Says if one of them held times.
fn assert_same_with_any_projection(rng: &mut Rng, bytes: &[u8], options: ReadOptions) -> bool {
    let Detection::Found(mut head) = Detector::new(Arc::new(options)).detect(bytes, true) else {
        return false;
    };
    let mut rows = bytes[head.data_start..].to_vec();
    let fields = 0..head.dialect.fields.len();
    let fields: Vec<_> =
        fields.filter(|&it| head.dialect.fields[it].kind == FieldKind::Text).collect();
    let (temporals, _) =
        Temporals::find(&mut head.dialect, &rows, &fields, &TimeOptions::default());
    let projection = match rng.u8(..4) {
        0 => Projection::all_numbers(&head.dialect),
        _ => random_projection(rng, &head.dialect, &temporals),
    };
    for _ in 0..rng.usize(..8) {
        if !rows.is_empty() {
            damage(rng, &mut rows);
        }
    }
    let (mut block, mut texts) = Default::default();
    let notes = read_plain(&head.dialect, &projection, &rows, &mut block, &mut texts);
    let expected = (notes, cells(&projection, &block, &texts));
    for isa in Isa::for_tests() {
        let notes =
            Reader::new(isa).read(&head.dialect, &projection, &rows, &mut block, &mut texts);
        let found = (notes, cells(&projection, &block, &texts));
        assert!(found == expected, "{projection:?} of {:?}: {}", head.dialect, rows.escape_ascii());
    }
    projection.has(|it| matches!(it, Conversion::Temporal(_)))
}

#[test]
fn any_choice_of_fields_reads_as_the_plain_reader_reads_it() {
    let has_times = |&seed: &u64| {
        let mut rng = Rng::with_seed(seed);
        let sample = random_file(&mut rng);
        assert_same_with_any_projection(&mut rng, &sample.bytes, sample.options)
    };
    assert!((0..2500).filter(has_times).count() > 20);
}

/// Rows that the vector code is to take. `N` is a number, `G` one with thousands marks, and `W` is
/// now and then a word or a gap.
const USUAL_ROWS: [&str; 22] = [
    "N\n",
    "Ne-07,N\n",
    "N\tN\r\n",
    "   N  NE+01  \r\n",
    "  N, N ,\n",
    "N N N N N\n",
    "2024-01-02 10:00,N,W,W\n",
    "2024-01-02 10:00 N N N\n",
    "\"2024-01-02 10:00\",N,N\r\n",
    "W,N,W\n",
    "W\tW\tN\n",
    "7,rest,N\n",
    "\"north, upper\",N,N\n",
    "\"N\",\"N\",\"G\"\n",
    "G\tG\n",
    "N\t((N N N) (N 0 0))\n",
    "N ( N N )\r\n",
    "N (N,N)\n",
    "N N # checked\n",
    "N,N\t% 5\r\n",
    "N,N\r\r\n",
    "N N\r\r\n",
];

/// Each usual layout, as so many lines and the options for them.
fn usual_files(rng: &mut Rng, lines: usize) -> Vec<(String, ReadOptions)> {
    let flat = ReadOptions { arrangement: Arrangement::Flat, ..ReadOptions::default() };
    let widths =
        ReadOptions { separator: Some(Separator::Widths(vec![7, 9, 7])), ..ReadOptions::default() };
    let wide = "N,".repeat(lines + 9) + "N\r\n";
    let others = [("N N N\n", flat.clone()), ("N,W,N,\n", flat), ("N  NN\n", widths)];
    let plain = USUAL_ROWS.into_iter().chain([&*wide]).map(|row| (row, ReadOptions::default()));
    let mut spell = |letter: char| {
        let number = format!("{}.{:03}", rng.i32(100..999), rng.u32(..1000));
        match letter {
            'G' => format!("-{},{number}", rng.u32(1..999)),
            'W' if rng.u8(..6) == 0 => rng.choice(["", "NaN", "-inf", "null"]).unwrap().into(),
            'N' | 'W' => number,
            other => other.into(),
        }
    };
    let file =
        |(row, options): (&str, _)| (row.repeat(lines).chars().map(&mut spell).collect(), options);
    plain.chain(others).map(file).collect()
}

#[test]
fn usual_layouts_read_as_the_plain_reader_reads_them_however_they_are_damaged() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..150 {
        let lines = rng.usize(2..24);
        for (text, options) in usual_files(&mut rng, lines) {
            assert_same_with_any_projection(&mut rng, text.as_bytes(), options);
        }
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
    let (projection, texts) = (&Projection::all_numbers(&dialect), &mut TextPool::default());
    assert!(reader.find_grid(&dialect, projection, &b"1.5\n".repeat(100)));
    let lines = LineReader::new(&dialect, projection, texts);
    let notes = reader.read_grid(lines, &[0; 400], &mut Columns::default());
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
        let (dialect, text) = (one_column(precision), tokens.join("\n"));
        let (all, texts) = (&Projection::all_numbers(&dialect), &mut TextPool::default());
        Reader::new(isa).read(&dialect, all, text.as_bytes(), &mut columns, texts);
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
    let (all, texts) = (&Projection::all_numbers(&dialect), &mut TextPool::default());
    let notes = read_plain(&dialect, all, &text, &mut plain, texts);
    for isa in Isa::for_tests() {
        assert_eq!(Reader::new(isa).read(&dialect, all, &text, &mut fast, texts), notes);
        assert!(
            bytemuck::cast_slice::<_, u64>(fast.values())
                == bytemuck::cast_slice::<_, u64>(plain.values()),
            "{isa:?}"
        );
    }
}

#[test]
fn usual_layouts_stay_on_the_vector_path() {
    let lines = 200;
    for (text, options) in usual_files(&mut Rng::with_seed(3), lines) {
        for isa in Isa::for_tests().into_iter().skip(1) {
            let mut reader = Reader::new(isa);
            let reading = read_whole(
                text.as_bytes(),
                &options,
                text.len(),
                |dialect, projection, text, out, texts| {
                    reader.read(dialect, projection, text, out, texts)
                },
            );
            let row = text.lines().next().unwrap();
            assert!(reading.unwrap().columns[0].len() >= lines - 1, "{row}");
            assert!(reader.grid.lines() >= lines - 1, "{row}");
            assert_eq!(reader.converter.odd_lines, [0; 0], "{row}");
            // A CR that a wide line ends in is left to the scalar code, and so are words.
            let is_wide = row.len() > lines;
            assert!(is_wide || reader.converter.declined.len() < lines * 3 / 4, "{row}");
        }
    }
}
