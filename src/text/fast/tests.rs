//! Holds the SIMD reader to the plain one, and both to `str::parse`.

use std::sync::Arc;

use fastrand::Rng;

use super::*;
use crate::data::{Precision, ScalarType};
use crate::text::samples::{awkward_number, damage, random_file};
use crate::text::time::TimeOptions;
use crate::text::{Conversion, Detection, Detector, ReadOptions, Temporals, read_whole};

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

#[test]
fn any_choice_of_fields_reads_as_the_plain_reader_reads_it() {
    let mut times = 0;
    for seed in 0..2500 {
        let mut rng = Rng::with_seed(seed);
        let sample = random_file(&mut rng);
        let detection = Detector::new(Arc::new(sample.options)).detect(&sample.bytes, true);
        let Detection::Found(mut head) = detection else { continue };
        let mut rows = sample.bytes[head.data_start..].to_vec();
        let fields = 0..head.dialect.fields.len();
        let fields: Vec<_> =
            fields.filter(|&it| head.dialect.fields[it].kind == FieldKind::Text).collect();
        let (temporals, _) =
            Temporals::find(&mut head.dialect, &rows, &fields, &TimeOptions::default());
        let projection = random_projection(&mut rng, &head.dialect, &temporals);
        times += usize::from(projection.has(|it| matches!(it, Conversion::Temporal(_))));
        for _ in 0..rng.usize(..4) {
            if !rows.is_empty() {
                damage(&mut rng, &mut rows);
            }
        }
        let (mut block, mut texts) = Default::default();
        let notes = read_plain(&head.dialect, &projection, &rows, &mut block, &mut texts);
        let expected = (notes, cells(&projection, &block, &texts));
        for isa in Isa::for_tests() {
            let notes =
                Reader::new(isa).read(&head.dialect, &projection, &rows, &mut block, &mut texts);
            let found = (notes, cells(&projection, &block, &texts));
            assert!(found == expected, "seed {seed}, {projection:?}: {}", rows.escape_ascii());
        }
    }
    assert!(times > 20, "{times}");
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
    let (projection, texts) = (&Projection::all_numbers(&dialect), &mut TextPool::default());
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
            |dialect, projection, text, out, texts| {
                reader.read(dialect, projection, text, out, texts)
            },
        );
        assert_eq!(reading.unwrap().columns[0].len(), 500);
        // The first tokens lie too near the start for a vector load.
        assert!(
            reader.grid.lines() == 500
                && reader.converter.odd_lines.is_empty()
                && reader.converter.declined.len() <= 4,
            "{}",
            row(1.0)
        );
    }
}
