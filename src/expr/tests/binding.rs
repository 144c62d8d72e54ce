use super::*;
use crate::expr::ResultColumn;
use crate::expr::binding::Strip;

fn bind(spec: &Expressions, header: &str) -> Result<Binding, String> {
    Compiler::new(spec.clone())
        .unwrap()
        .bind(&fields(header), &Temporals::default())
        .map_err(|why| why.text())
}

fn names(spec: &Expressions, header: &str) -> Vec<String> {
    bind(spec, header).unwrap().outputs.into_iter().map(|output| output.name).collect()
}

fn choosing(items: &[&str]) -> Expressions {
    Expressions { columns: strings(items), ..spec(&[]) }
}

#[test]
fn finds_a_column_by_any_of_its_names() {
    for (text, header, field) in [
        ("x", "day$,_,_", 1),
        ("z", "_,day$,_,_", 3),
        ("c3", "day$,_,_", 2),
        ("c1", "day$,v", 0),
        ("x", "t,x", 1),
        ("c1", "a,c1", 1),
        ("Solar.R", "Ozone,Solar.R", 1),
        ("température_2", "t,température_2", 1),
        ("col('Time (s)')", "a,Time (s)", 1),
        ("col(\"row\") + row", "a,row", 1),
        ("max(max, 0)", "min,max", 1),
        ("v", "v$,a,v", 2),
        ("x = x * 2", "t,x", 1),
    ] {
        let columns = bind(&spec(&[text]), header).unwrap().projection.columns;
        assert_eq!(
            columns.iter().map(|it| it.field).collect::<Vec<_>>(),
            [field],
            "{text} in {header}"
        );
    }
}

#[test]
fn says_why_a_file_lacks_a_column() {
    for (text, header, cause) in [
        ("vlots", "t,volts", "no column `vlots`; did you mean `volts`?"),
        ("T", "t,volts", "did you mean `t`?"),
        ("time", "Time (s),v", "did you mean `col(\"Time (s)\")`?"),
        ("x * eahc", "a,b", "did you mean `each`?"),
        ("q", "a,b", "the header has `a`, `b`"),
        ("volts", "_,_", "no header, so its columns are c1 to c2"),
        ("col('x')", "_,_", "no column `x`"),
        ("x - mean", "_,_", "to call mean(x)"),
        ("day * 2", "day$,v", "column `day` holds text, not numbers"),
        ("sqrt(c1)", "day$,v", "number(c1)"),
        ("Amp-hr * 1000", "Amps,Amp-hr", "did you mean `col(\"Amp-hr\")`?"),
        ("year(v)", "day$,v", "column `v` holds numbers, not times"),
        ("day >= '2017-01-01'", "day$,v", "--time-format"),
        ("c3", "a,b", "the last is c2"),
        ("c0", "a,b", "start at 1"),
        ("y", "day$,v", "numeric column 2, but the file has 1"),
        ("v", "v,t,v", "as in c1 or c3"),
        ("each", "day$", "no column holds numbers"),
    ] {
        let message = bind(&spec(&[text]), header).unwrap_err();
        assert!(message.contains(cause), "{text} in {header}: {message}");
    }
}

#[test]
fn names_results() {
    let job = spec(&[" a + b ", "each * 2", "sq = each ^ 2", "root = sqrt(sq)", "p = a * b"]);
    let expected = ["a + b", "a", "b", "sq_a", "sq_b", "root_a", "root_b", "p"];
    assert_eq!(names(&job, "a,day$,b"), expected);
    assert!(bind(&spec(&["each", "a = x"]), "a,b").unwrap_err().contains("named `a`"));

    let output = |name: &str, position, named| ResultColumn {
        position,
        named,
        ..ResultColumn::computed(name.into(), Default::default())
    };
    assert_eq!(
        bind(&spec(&["each", "n = each"]), "day$,_,v").unwrap().outputs,
        [
            output("c2", Some(2), false),
            output("v", Some(3), true),
            output("n_c2", None, true),
            output("n_v", None, true)
        ]
    );
}

#[test]
fn repeated_header_names_give_distinct_results() {
    assert_eq!(names(&spec(&[]), "v,v,v"), ["v", "v_c2", "v_c3"]);
    assert_eq!(names(&spec(&[]), "v,v,v_c2"), ["v", "v_c2_c2", "v_c2"]);
    assert_eq!(names(&spec(&[]), "_,c1"), ["c1_c1", "c1"]);
    assert_eq!(names(&choosing(&["2"]), "v,v"), ["v_c2"]);
}

#[test]
fn columns_narrows_and_orders() {
    let header = "a,day$,b,c,2020,4-5";
    assert_eq!(names(&choosing(&["c", " 1", "y"]), header), ["c", "a", "b"]);
    assert_eq!(names(&choosing(&["c4", "c1-c4"]), header), ["c", "a", "b"]);
    assert_eq!(names(&choosing(&["2020", "4-5", "2-3"]), header), ["2020", "4-5", "b"]);
    assert_eq!(names(&choosing(&["day", "col('c')"]), header), ["day", "c"]);
    for (item, cause) in [
        ("2-2", "holds numbers"),
        ("3-1", "backwards"),
        ("1-999999999999", "the last is c6"),
        ("0", "start at 1"),
        ("B", "did you mean `b`?"),
    ] {
        let message = bind(&choosing(&[item]), header).unwrap_err();
        assert!(message.contains(cause), "{item}: {message}");
    }
}

#[test]
fn a_name_that_the_list_cut_at_its_commas_is_joined_again() {
    let named = |name: &str| Field { name: Some(name.into()), kind: FieldKind::Number };
    let fields = ["a", "b", "a,b", "Abs Pres, psi", "Temp", "Temp, °F, mean"].map(named);
    for (list, expected) in [
        ("Abs Pres, psi,a", &["Abs Pres, psi", "a"][..]),
        ("a,b", &["a", "b"]),
        ("col(\"a,b\"),b", &["a,b", "b"]),
        ("Temp,Temp, °F, mean", &["Temp", "Temp, °F, mean"]),
    ] {
        let compiler = Compiler::new(choosing(&list.split(',').collect::<Vec<_>>())).unwrap();
        let outputs = compiler.bind(&fields, &Temporals::default()).unwrap().outputs;
        assert_eq!(outputs.iter().map(|it| &it.name).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_column_chosen_by_place_remembers_the_place() {
    let places = |job: &Expressions, header| -> Vec<String> {
        let outputs = bind(job, header).unwrap().outputs.into_iter();
        outputs.map(|output| output.chosen_as.unwrap_or("-".into())).collect()
    };
    let header = "a,day$,b,c,d,e";
    assert_eq!(
        places(&choosing(&["4", "c1", " y", "d", "6"]), header),
        ["c4", "c1", "y", "-", "c6"]
    );
    assert_eq!(places(&choosing(&["b", "1-4"]), header), ["-", "c1", "c4"]);
    assert_eq!(places(&choosing(&["y", "c3", "1"]), "y,c3,1"), ["-"; 3]);
    assert_eq!(places(&spec(&[]), "a,_"), ["-"; 2]);
    let job = Expressions { columns: strings(&["z", "a"]), ..spec(&["sq = each ^ 2", "n = c1"]) };
    assert_eq!(places(&job, header), ["z", "-", "-"]);
}

#[test]
fn strips_are_the_outputs_then_the_axis_then_the_mask() {
    let job = Expressions {
        carries_axis: true,
        columns: strings(&["b", "a"]),
        ..filtered(&["s = x + y", "each * 2"], "x > 0")
    };
    let strips = [(0, 0, 0), (1, 1, 0), (1, 0, 1), (2, 0, 0), (3, 0, 0)];
    let strips = strips.map(|(formula, each, member)| Strip { formula, each, member });
    assert_eq!(bind(&job, "a,b").unwrap().strips, strips);
}

#[test]
fn an_empty_file_suits_any_program() {
    let job =
        Expressions { columns: strings(&["7"]), ..filtered(&["each", "p = a * b"], "c9 > 0") };
    let binding = bound(&job, 0);
    assert_eq!(binding.outputs, [ResultColumn::computed("p".into(), Default::default())]);
    assert_eq!(binding.strips.len(), 2);
}

#[test]
fn binds_a_very_wide_file() {
    let names = names(&spec(&["each", "n = each + c100000"]), &vec!["v"; 100_000].join(","));
    assert_eq!((names.len(), names[199_999].as_str()), (200_000, "n_v_c100000"));
}
