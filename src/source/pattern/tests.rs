use super::*;
use crate::data::TimeKind;

fn worded(message: Message) -> String {
    message.worded(|hint| format!("<{}>", hint.option()))
}

/// The values with blanks between them, or `None` if the path does not match.
fn values(pattern: &str, path: impl AsRef<Path>) -> Option<String> {
    let values = PathPattern::new(pattern).unwrap().values(path.as_ref()).ok()?;
    Some(values.iter().map(|it| it.value().to_string()).collect::<Vec<_>>().join(" "))
}

#[test]
fn names_are_split_as_a_user_would_split_them() {
    for (pattern, path, expected) in [
        ("T{T}.dat", "runs/T2.5.dat", "2.5"),
        ("L{L}_T{T}_*.dat", "/a/L16_T-1e-3_seed_4.dat", "16 -0.001"),
        ("a-{T}", "a-5", "5"),
        ("a-{T}", "a--5", "-5"),
        ("T{T}*", "T.5eV", "0.5"),
        ("*{n}.csv", "run25.csv", "25"),
        ("*{n}", "run.5", "5"),
        ("{a}.{b}", "1.5", "1 5"),
        ("{a}-{b}", "1-2", "1 2"),
        ("{name:text}{n}.csv", "cell012.csv", "cell 12"),
        ("{a:text}_{b:text}", "x_y_z", "x y_z"),
        (
            "{site:text}_{day:%Y%m%d}_*.csv",
            "north_field_20240105_a.csv",
            "north_field 2024-01-05T00:00:00",
        ),
        ("*_{day:%Y%m%d}*", "a_99999999_2024_20240115_b", "2024-01-15T00:00:00"),
        (
            "{day:%Y/%m/%d}/{at:%H%M%S%.f}.csv",
            "x/2024/01/05/010203.csv",
            "2024-01-05T00:00:00 3723",
        ),
        ("{month:%Y-%m}.csv", "2024-02.csv", "2024-02-01T00:00:00"),
        ("{at:%s}.csv", "1700000000.csv", "2023-11-14T22:13:20Z"),
        ("T{T}/**/*.dat", "T1/T2/a/b/c.dat", "2"),
        ("T{T}/**/*.dat", "T1/c.dat", "1"),
        ("T{T}/**", "T1/a/c.dat", "1"),
        ("T{T}/", "T1/c.dat", "1"),
        ("./T{T}//./*", "./T1/./x/../c.dat", "1"),
        ("/data/{site:text}/*", "/data/é/c", "é"),
        ("?[a-c][!0-9][]-]{n}", "éb_]7", "7"),
        ("{{{n}}}[*]", "{7}*", "7"),
        ("T{T}.dat", "T3.dat.gz", "3"),
        ("T{T}.dat", "T3.dat.bz2", "3"),
        ("T{T}.dat", "T3.dat.xz", "3"),
        ("a.{ending:text}", "a.csv.zst", "csv.zst"),
    ] {
        assert_eq!(values(pattern, path).as_deref(), Some(expected), "{pattern} on {path}");
    }
}

#[test]
fn only_whole_last_components_match() {
    for (pattern, path) in [
        ("T{T}.dat", "xT2.dat"),
        ("T{T}.dat", "T2.data"),
        ("T{T}", "T2/a"),
        ("T{T}", "Tinf"),
        ("T{T}", "T1e999"),
        ("a{x:text}b", "a/b"),
        ("a{x:text}b", "ab"),
        ("a?{n}", "a/1"),
        ("T{T}/*.dat", "T1/a/c.dat"),
        ("/data/{n}", "/mnt/data/1"),
        ("{day:%Y%m%d}", "20240230"),
        ("{day:%Y%m%d}", "2024111"),
    ] {
        assert_eq!(values(pattern, path), None, "{pattern} on {path}");
    }
    let error = PathPattern::new("T{T}").unwrap().values(Path::new("a")).unwrap_err();
    assert!(worded(error).starts_with("the path does not match <fields>; {T} takes a number"));
}

#[test]
fn a_path_that_is_too_short_is_made_absolute() {
    let here = std::env::current_dir().unwrap();
    for path in ["a.csv", "./a.csv", "src/../a.csv"] {
        assert_eq!(
            values("{folder:text}/a.csv", path).as_deref(),
            here.file_name().unwrap().to_str()
        );
    }
    assert_ne!(values("{folder:text}/a.csv", "../a.csv").as_deref(), Some(".."));
}

#[test]
fn fields_have_types_and_numbers_are_correctly_rounded() {
    let pattern = PathPattern::new("{n}_{s:text}_{d:%F}_{t:%H%M}").unwrap();
    let fields: Vec<_> = pattern.fields().iter().map(|(name, it)| (name.as_str(), *it)).collect();
    let (number, time) = (ScalarType::Number, ScalarType::Time(TimeKind::Local));
    assert_eq!(fields, [("n", number), ("s", ScalarType::Text), ("d", time), ("t", number)]);
    let values = pattern.values(Path::new("9007199254740993.01_a_2024-01-05_0001")).unwrap();
    assert_eq!(values[0], Scalar::Number(9007199254740994.0));
}

#[test]
fn a_bad_pattern_says_what_is_wrong() {
    for (pattern, expected) in [
        ("T{T.dat", "a { is not closed"),
        ("T{T_L{L}", "a { is not closed"),
        ("T}", "a } closes nothing"),
        ("{T}[a-", "a [ is not closed"),
        ("{T}[z-a]", "runs backwards"),
        ("{T}_{T:text}", "two fields are named 'T'"),
        ("{}", "has no name"),
        ("{:text}", "has no name"),
        ("{T}.{csv,txt}", "'csv,txt' cannot name a field"),
        ("{1st}", "cannot name a field"),
        ("{T:int}", "write {T} for a number"),
        ("{day:%Y%!}", "cannot be used"),
        ("{day:%m%d}", "leaves out a part"),
        ("*.csv", "no field is named"),
        ("", "no field is named"),
        (&"?".repeat(2000), "limit"),
    ] {
        let error = worded(PathPattern::new(pattern).unwrap_err());
        assert!(error.contains("<fields>") && error.contains(expected), "{pattern}: {error}");
    }
}

#[test]
fn many_wildcards_do_not_multiply_the_work() {
    let pattern = format!("{}{{n}}b", "*1".repeat(60));
    assert_eq!(values(&pattern, "1".repeat(200)), None);
    assert_eq!(values(&pattern, "1".repeat(62) + "b").as_deref(), Some("11"));
}

#[test]
fn random_patterns_give_a_value_for_each_field_or_an_error() {
    let mut rng = fastrand::Rng::with_seed(1);
    let parts =
        ["{a}", "{b:text}", "{c:%H}", "*", "?", "[", "]", "{", "}", "/", ".", "é", "1", "-"];
    let mut matched = 0;
    for _ in 0..5000 {
        let mut draw = |from: usize| -> String {
            (0..rng.usize(..6)).map(|_| parts[rng.usize(from..parts.len())]).collect()
        };
        let (pattern, path) = (draw(0), draw(9));
        if let Ok(pattern) = PathPattern::new(&pattern)
            && let Ok(values) = pattern.values(Path::new(&path))
        {
            assert_eq!(values.len(), pattern.fields().len());
            matched += 1;
        }
    }
    assert!(matched > 50);
}

#[cfg(unix)]
#[test]
fn names_that_are_not_utf8_stay_distinct() {
    let path = path_from_bytes(b"\xff/caf\xe9_\xe91.csv");
    assert_eq!(values("{site:text}_?{n}.csv", path).as_deref(), Some("caf\\xe9 1"));
}
