use std::fs::{self, File};
use std::io::{Cursor, Read};
use std::path::Path;

use ::parquet::file::reader::{FileReader, SerializedFileReader};
use ::parquet::record::RowAccessor;
use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;

use super::*;
use crate::data::{Columns, Precision, TextPool, Value, ValueType};
use crate::problem::{Failure, Result};
use crate::spec::Format;
use crate::spool::Spool;

const NAN: f64 = f64::NAN;
const INF: f64 = f64::INFINITY;
const FORMATS: [Format; 8] = {
    use Format::*;
    [Table, Csv, Tsv, JsonLines, Npy, Npz, Parquet, Arrow]
};

/// A file's name, its columns' names with commas between, and its values row by row.
type MapInput<'a> = (&'a str, &'a str, &'a [f64]);

/// Adds an input in blocks of `step` rows, and gives the reason if it is refused.
fn add(writer: &mut MapWriter, input: MapInput, step: usize) -> Result<Option<String>> {
    let order: Vec<_> = (0..input.1.split_terminator(',').count()).collect();
    add_in_order(writer, input, &order, step)
}

fn add_in_order(
    writer: &mut MapWriter,
    (shown, names, values): MapInput,
    order: &[usize],
    step: usize,
) -> Result<Option<String>> {
    let names: Vec<_> = names
        .split_terminator(',')
        .map(|name| (name.into(), ValueType::Number(writer.precision())))
        .collect();
    let (width, rows) = (names.len().max(1), (values.len() / names.len().max(1)) as u64);
    let (mut encoded, mut unencoded) = (Spool::new(1 << 20), Spool::new(1 << 20));
    for block in values.chunks(step * width) {
        let by_column = (0..width).flat_map(|column| block.iter().skip(column).step_by(width));
        let columns = Columns::from_values(width, by_column.copied().collect());
        match writer.encoder() {
            Some(encoder) => encoded.push(encoder.encode(
                shown,
                &names,
                &columns.iter().collect::<Vec<_>>(),
                &TextPool::default(),
            )),
            None => unencoded.push(columns.into_values()),
        }?;
    }
    let relative = Path::new(shown);
    let file =
        FileRows { shown, relative, headings: &names, order, rows, encoded, values: unencoded };
    Ok(match writer.add(file)? {
        Written::Refused(problem) => Some(problem.cause.text()),
        Written::Together | Written::Apart(_) => None,
    })
}

fn finish(writer: MapWriter) -> Result<()> {
    writer.finish()?.map_or(Ok(()), AtomicFile::commit)
}

#[derive(Clone, Copy)]
struct MapCase {
    format: Format,
    precision: Precision,
    stack: bool,
    step: usize,
}

fn map(format: Format) -> MapCase {
    MapCase { format, precision: Precision::F64, stack: false, step: 2 }
}

impl MapCase {
    fn writer(self, destination: &Destination) -> Result<MapWriter<'static>> {
        let form = if self.stack { ArrayForm::Stacked } else { ArrayForm::Rows };
        MapWriter::create(
            destination,
            self.format,
            self.precision,
            form,
            TableEncoding { threads: 3, ..Default::default() },
        )
    }

    /// The bytes written, and the refusals.
    fn run(self, inputs: &[MapInput]) -> (Vec<u8>, Vec<String>) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        let mut writer = self.writer(&Destination::File(path.clone())).unwrap();
        let refusals =
            inputs.iter().filter_map(|&input| add(&mut writer, input, self.step).unwrap());
        let refusals = refusals.collect();
        finish(writer).unwrap();
        (fs::read(path).unwrap(), refusals)
    }

    fn text(self, inputs: &[MapInput]) -> String {
        String::from_utf8(self.run(inputs).0).unwrap()
    }
}

fn table(format: Format, header: &[(&str, ValueType)], rows: &[&[Value]]) -> Result<String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    let sink = Box::new(TableFile::create(&Destination::File(path.clone()), format)?);
    let headings: Vec<_> = header.iter().map(|&(name, of_type)| (name.into(), of_type)).collect();
    let mut table = TableBuilder::new(&headings, sink)?;
    rows.iter().try_for_each(|row| table.row(row.iter().copied()))?;
    table.finish()?.map_or(Ok(()), AtomicFile::commit)?;
    Ok(fs::read_to_string(path).unwrap())
}

/// The shape in an `.npy` header, and the bytes after it.
fn npy(bytes: &[u8]) -> (&str, &[u8]) {
    let (header, data) = bytes[10..].split_at(u16::from_le_bytes([bytes[8], bytes[9]]).into());
    let shape = str::from_utf8(header).unwrap().split(['(', ')']).nth(1).unwrap();
    (shape, data)
}

fn le_bytes(values: &[f64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

#[test]
fn formats_are_known_by_their_extensions() {
    for format in FORMATS {
        let name = format!("a.b.{}", format.extension().to_uppercase());
        assert_eq!(Format::from_path(Path::new(&name)), Some(format));
    }
    assert_eq!(Format::from_path(Path::new("a.xlsx")), None);
}

#[test]
fn tables_in_each_text_format() {
    let header = [("file", ValueType::Text), ("count", ValueType::Count), ("-x", ValueType::FLOAT)];
    let rows: [&[Value]; 3] = [
        &[Value::Text("=a\x1b"), Value::Count(120), Value::Number(1.0 / 3.0)],
        &[Value::Text("温度"), Value::Count(0), Value::Number(NAN)],
        &[Value::Text("b,c"), Value::Missing, Value::Number(-INF)],
    ];
    let text = |format| table(format, &header, &rows).unwrap();
    assert_eq!(
        text(Format::Csv),
        "file,count,'-x\n'=a\x1b,120,0.3333333333333333\n温度,0,\n\"b,c\",,-inf\n"
    );
    assert_eq!(text(Format::Tsv).lines().last(), Some("b,c\t\t-inf"));
    assert_eq!(
        text(Format::JsonLines).lines().collect::<Vec<_>>(),
        [
            r#"{"file":"=a\u001b","count":120,"-x":0.3333333333333333}"#,
            r#"{"file":"温度","count":0,"-x":null}"#,
            r#"{"file":"b,c","count":null,"-x":"-inf"}"#,
        ]
    );
    assert_eq!(
        text(Format::Table).lines().collect::<Vec<_>>(),
        [
            "file    count         -x",
            "=a\\x1b    120  0.3333333",
            "温度        0          -",
            "b,c         -       -inf",
        ]
    );
}

#[test]
fn a_row_with_no_value_says_nan_so_that_no_reader_drops_it() {
    let text = table(Format::Csv, &[("sd", ValueType::FLOAT)], &[&[Value::Number(NAN)]]);
    assert_eq!(text.unwrap(), "sd\nNaN\n");
    let (columns, headings) =
        ([&[1.5, NAN][..], &[NAN, NAN]], ["x", "y"].map(|name| (name.into(), ValueType::FLOAT)));
    for (format, text) in [(Format::Csv, "1.5,\nNaN,NaN\n"), (Format::Tsv, "1.5\t\nNaN\tNaN\n")] {
        let encoder = RowEncoder {
            format,
            precision: Precision::F64,
            with_file: false,
            table: TableEncoding::default(),
        };
        assert_eq!(encoder.encode("a", &headings, &columns, &TextPool::default()), text.as_bytes());
    }
}

#[test]
fn impossible_outputs_are_usage_errors() {
    let twice = [("a", ValueType::Text), ("a", ValueType::FLOAT)];
    assert!(matches!(table(Format::Csv, &twice, &[]), Err(Failure::Usage(_))));
    assert!(matches!(table(Format::Npy, &[], &[]), Err(Failure::Usage(_))));
}

#[test]
fn text_reads_back_to_the_same_bits() {
    let mut rng = fastrand::Rng::with_seed(1);
    let random = (0..2000).map(|_| f64::from_bits(rng.u64(..))).filter(|value| !value.is_nan());
    let values: Vec<_> = random.chain([-0.0, INF, -INF, 5e-324, f64::MAX]).collect();
    let text = map(Format::Csv).text(&[("a", "x", &values)]);
    let read: Vec<_> = text.lines().skip(1).map(|line| line[2..].parse().unwrap()).collect();
    assert_eq!(le_bytes(&read), le_bytes(&values));

    let single = MapCase { precision: Precision::F32, ..map(Format::Csv) };
    let text = single.text(&[("a", "x", &[f64::from(0.1f32), 1e300])]);
    assert_eq!(text, "file,x\na,0.1\na,inf\n");
}

#[test]
fn bytes_do_not_depend_on_blocks() {
    let mut rng = fastrand::Rng::with_seed(2);
    let values: Vec<_> = (0..900).map(|_| if rng.u8(..) < 9 { NAN } else { rng.f64() }).collect();
    let inputs = [("a", "x,y,z", &values[..600]), ("b", "x,y,z", &values[600..])];
    for format in FORMATS {
        for precision in [Precision::F64, Precision::F32] {
            let bytes = |step| MapCase { precision, step, ..map(format) }.run(&inputs).0;
            assert!([1, 7].iter().all(|&step| bytes(step) == bytes(1000)), "{format:?}");
        }
    }
}

#[test]
fn columns_in_another_order_give_the_bytes_of_the_right_order() {
    let (first, name) = (("a", "p,q,r", &[1.0, 2.0, 3.0][..]), "b,\t}\n\"");
    let straight = [NAN, -INF, 6.5, NAN, NAN, NAN, 1e-9, 8.0, NAN];
    let turned: Vec<_> = straight.chunks(3).flat_map(|row| [row[2], row[0], row[1]]).collect();
    for format in FORMATS.into_iter().filter(|&format| format != Format::Npz) {
        for precision in [Precision::F64, Precision::F32] {
            let (map, file) =
                (MapCase { precision, ..map(format) }, tempfile::NamedTempFile::new().unwrap());
            let mut writer = map.writer(&Destination::File(file.path().into())).unwrap();
            add(&mut writer, first, 2).unwrap();
            add_in_order(&mut writer, (name, "r,p,q", &turned), &[1, 2, 0], 2).unwrap();
            finish(writer).unwrap();
            let expected = map.run(&[first, (name, "p,q,r", &straight)]).0;
            assert_eq!(fs::read(file.path()).unwrap(), expected, "{format:?}");
        }
    }
}

#[test]
fn a_file_without_rows_names_the_columns_only_if_no_other_does() {
    assert_eq!(map(Format::Csv).text(&[("empty", "p,q", &[])]), "file,p,q\n");
    assert_eq!(
        map(Format::Csv).text(&[("empty", "p,q", &[]), ("a", "t", &[1.0])]),
        "file,t\na,1.0\n"
    );
}

#[test]
fn json_keys_are_those_of_the_first_file() {
    let inputs: [MapInput; 2] = [("a", "c1,c2", &[1.0, 2.0]), ("b,}", "t},v\"", &[NAN, INF])];
    let text = map(Format::JsonLines).text(&inputs);
    assert_eq!(text.lines().last(), Some(r#"{"file":"b,}","c1":null,"c2":"inf"}"#));
}

#[test]
fn a_table_refuses_a_repeated_name_and_an_array_does_not() {
    let inputs: [MapInput; 2] = [("a", "x,x", &[1.0, 2.0]), ("b", "file,x", &[1.0, 2.0])];
    assert_eq!(map(Format::Parquet).run(&inputs).1.len(), 2);
    assert_eq!(map(Format::Npz).run(&inputs).1.len(), 0);
}

#[test]
fn npy_shapes() {
    let six = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    let stacked = MapCase { stack: true, ..map(Format::Npy) };
    for (map, names, files, shape) in [
        (map(Format::Npy), "x", 0, "0,"),
        (map(Format::Npy), "x", 1, "6,"),
        (map(Format::Npy), "x,y", 2, "6, 2"),
        (stacked, "x", 1, "1, 6"),
        (stacked, "x,y,z", 4, "4, 2, 3"),
    ] {
        let bytes = map.run(&vec![("a", names, &six[..]); files]).0;
        assert_eq!(npy(&bytes), (shape, &le_bytes(&six.repeat(files))[..]));
    }
    let uneven: [MapInput; 3] = [("empty", "x", &[]), ("a", "x", &[-NAN]), ("long", "x", &six)];
    let (bytes, refusals) = stacked.run(&uneven);
    assert_eq!(npy(&bytes), ("1, 1", &0x7ff8_0000_0000_0000_u64.to_le_bytes()[..]));
    assert!(refusals[1].starts_with("has 6 rows, but a stack needs the 1 of a;"));
}

#[test]
fn npz_has_an_array_for_each_file() {
    let inputs: [MapInput; 3] =
        [("./d/a", "x", &[1.0]), ("/../b", "x,y", &[2.0, 3.0]), ("e", "", &[])];
    let mut archive = zip::ZipArchive::new(Cursor::new(map(Format::Npz).run(&inputs).0)).unwrap();
    let expected = [("d/a.npy", "1,"), ("__/b.npy", "1, 2"), ("e.npy", "0,")];
    for ((name, shape), (_, _, values)) in expected.into_iter().zip(inputs) {
        let mut bytes = Vec::new();
        archive.by_name(name).unwrap().read_to_end(&mut bytes).unwrap();
        assert_eq!(npy(&bytes), (shape, &le_bytes(values)[..]));
    }
    let mut writer = map(Format::Npz).writer(&Destination::Stdout).unwrap();
    add(&mut writer, ("a", "x", &[1.0]), 1).unwrap();
    assert!(matches!(add(&mut writer, ("./a", "x", &[1.0]), 1), Err(Failure::Usage(_))));
}

#[test]
fn parquet_and_arrow_read_back_across_batches() {
    // A long name fills a batch with few rows.
    let long = "n".repeat(1 << 20);
    let values: Vec<_> = (0..80).map(|n| if n % 6 == 5 { NAN } else { f64::from(n) }).collect();
    let inputs = [("a", "x,y", &values[..10]), (long.as_str(), "x,y", &values[10..])];
    let second_column = values.iter().skip(1).step_by(2).enumerate();
    let expected: Vec<_> = second_column
        .map(|(row, &y)| (if row < 5 { 1 } else { long.len() }, (!y.is_nan()).then_some(y)))
        .collect();
    let stored = |format| -> File {
        let bytes = |step| MapCase { step, ..map(format) }.run(&inputs).0;
        let (bytes, other) = (bytes(3), bytes(100));
        assert!(bytes == other);
        let mut file = tempfile::tempfile().unwrap();
        std::io::Write::write_all(&mut file, &bytes).unwrap();
        file
    };

    let parquet = SerializedFileReader::new(stored(Format::Parquet)).unwrap();
    let rows = parquet.get_row_iter(None).unwrap().map(Result::unwrap);
    let read = rows.map(|row| (row.get_string(0).unwrap().len(), row.get_double(2).ok()));
    assert_eq!((parquet.num_row_groups(), read.collect()), (3, expected.clone()));

    let arrow = arrow_ipc::reader::FileReader::try_new(stored(Format::Arrow), None).unwrap();
    let mut read = Vec::new();
    for batch in arrow.map(Result::unwrap) {
        let files = batch.column(0).as_string::<i32>().iter().map(|file| file.unwrap().len());
        read.extend(files.zip(batch.column(2).as_primitive::<Float64Type>()));
    }
    assert_eq!(read, expected);
}

#[test]
fn a_directory_mirrors_the_inputs() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("new/out");
    let mut writer = map(Format::Csv).writer(&Destination::Directory(root.clone())).unwrap();
    writer.claim(Path::new("kept")).unwrap();
    for input in [("d/a.txt", "x,y", &[1.0, 2.0][..]), ("../b", "t", &[]), ("-", "z", &[3.0])] {
        assert_eq!(add(&mut writer, input, 1).unwrap(), None);
    }
    assert!(add(&mut writer, (&"n".repeat(255), "x", &[1.0]), 1).unwrap().is_some());
    for name in ["kept", "d/a.txt"] {
        assert!(matches!(add(&mut writer, (name, "x", &[9.0]), 1), Err(Failure::Usage(_))));
    }
    finish(writer).unwrap();
    let read = |name| fs::read_to_string(root.join(name)).unwrap();
    assert_eq!(
        ["d/a.txt.csv", "b.csv", "stdin.csv"].map(read),
        ["x,y\n1.0,2.0\n", "t\n", "z\n3.0\n"]
    );
    assert_eq!(fs::read_dir(&root).unwrap().count(), 3);
}

#[cfg(target_os = "linux")]
#[test]
fn a_pipe_gets_the_bytes_of_a_file_and_may_close() {
    use std::os::fd::AsRawFd;
    let values: Vec<_> = (0..20_000).map(f64::from).collect();
    for format in FORMATS {
        for (length, close) in [(4, false), (4, true), (values.len(), true)] {
            let inputs = [("a", "x", &values[..length]), ("b", "x", &values[..1])];
            let (mut reader, pipe) = std::io::pipe().unwrap();
            let destination = Destination::File(format!("/dev/fd/{}", pipe.as_raw_fd()).into());
            let mut writer = map(format).writer(&destination).unwrap();
            drop(pipe);
            let write = move || {
                inputs.iter().try_for_each(|&input| add(&mut writer, input, 500).map(drop))?;
                finish(writer)
            };
            if close {
                drop(reader);
                let Err(Failure::Io { cause, .. }) = write() else { panic!("{format:?} wrote") };
                assert_eq!(cause.kind(), std::io::ErrorKind::BrokenPipe, "{format:?}");
            } else {
                write().unwrap();
                let mut bytes = Vec::new();
                reader.read_to_end(&mut bytes).unwrap();
                assert_eq!(bytes, map(format).run(&inputs).0, "{format:?}");
            }
        }
    }
}
