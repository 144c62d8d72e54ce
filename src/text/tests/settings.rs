//! The settings that are found above a table.

use std::sync::Arc;

use fastrand::Rng;

use super::{options, read};
use crate::text::{Detection, Detector, settings};

const COMMAS: &str = "t,v\n0.5,1\n1.5,2\n";
const SEMICOLONS: &str = "t;v\n0,5;1\n1,5;2\n";
const TABS: &str = "t\tv\n0.5\t1\n1.5\t2\n";
const BLANKS: &str = "t v\n0.5 1\n1.5 2\n";
const ONE_COLUMN: &str = "v\n0.5\n1.5\n";

/// A file's settings, as in `Gain -> 5 | Mode -> fast`.
fn found(file: &str, flags: &str) -> String {
    let detection = Detector::new(Arc::new(options(flags))).detect(file.as_bytes(), true);
    let Detection::Found(head) = detection else { panic!("{file:?}: {detection:?}") };
    let settings = settings(&file.as_bytes()[..head.data_start], &head.dialect);
    let shown = settings.iter().map(|setting| format!("{} -> {}", setting.name, setting.text));
    shown.collect::<Vec<_>>().join(" | ")
}

/// Checks a line above each of the tables, both bare and in comments. The line is skipped by
/// request, so that detection cannot take it for names or a row.
#[track_caller]
fn check(line: &str, tables: &[&str], expected: &str) {
    for table in tables {
        for prefix in ["", "# ", "##", "% ", "// ", "* "] {
            let file = format!("{prefix}{line}\n{table}");
            assert_eq!(found(&file, "--skip-rows=1"), expected, "{file:?}");
        }
    }
}

#[test]
fn signs_and_blanks_part_key_and_value_above_any_table() {
    for (line, expected) in [
        ("Gain: 5", "Gain -> 5"),
        ("IDENTITY:AlPyr", "IDENTITY -> AlPyr"),
        ("Nb header lines : 61   ", "Nb header lines -> 61"),
        ("Amplitude (V) = 0.025", "Amplitude (V) -> 0.025"),
        ("  num_warmup = 1000 (Default)", "num_warmup -> 1000 (Default)"),
        ("Gain\t= 5", "Gain -> 5"),
        ("Elevation (m):\t250", "Elevation (m) -> 250"),
        ("Ewe range : min = -2.5 V, max = 2.5 V", "Ewe range -> min = -2.5 V, max = 2.5 V"),
        ("Date: Thu, 5 Apr 13:49:22", "Date -> Thu, 5 Apr 13:49:22"),
        ("Ratio (a:b) = 2", "Ratio (a:b) -> 2"),
        ("CH1:5", "CH1 -> 5"),
        ("2theta = 30", "2theta -> 30"),
        ("Is = 0.2", "Is -> 0.2"),
        ("Größe: 5 µm", "Größe -> 5 µm"),
        ("Comment: this is the second run.", "Comment -> this is the second run."),
        ("Operator:", "Operator -> "),
        ("Sample = \"steel, \"\"hard\"\"\"", "Sample -> steel, \"hard\""),
        ("\"Sample\": 'steel'", "Sample -> steel"),
        ("Pair = \"a\" \"b\"", "Pair -> \"a\" \"b\""),
        ("ncols        43", "ncols -> 43"),
        ("Material steel", "Material -> steel"),
        ("Test method   three point bend", "Test method -> three point bend"),
        ("Sample rate 1000 Hz", "Sample rate -> 1000 Hz"),
        ("Start 2024-01-02 12:30:00", "Start -> 2024-01-02 12:30:00"),
        ("Source https://example.org/a", "Source -> https://example.org/a"),
        ("xaxis label \"Time of the run\"", "xaxis label -> Time of the run"),
    ] {
        check(line, &[COMMAS, SEMICOLONS, TABS, BLANKS, ONE_COLUMN], expected);
    }
}

#[test]
fn the_delimiter_parts_key_value_and_unit() {
    for (line, expected) in [
        ("Serial Number,WP-00413", "Serial Number -> WP-00413"),
        ("Area,12.5,mm2", "Area -> 12.5"),
        ("Area, 12.5, mm2", "Area -> 12.5"),
        ("Height:,0,cm,,,,", "Height -> 0"),
        ("Age:,,years,,", "Age -> "),
        ("Declared Match,", "Declared Match -> "),
        ("Label,13:57:23 WP", "Label -> 13:57:23 WP"),
        ("Gain: 5,,,", "Gain -> 5"),
        ("\"Site, exact\",\"north, 3\"", "Site, exact -> north, 3"),
        ("\"Plot Title: RH logger 1\"", "Plot Title -> RH logger 1"),
    ] {
        check(line, &[COMMAS], expected);
    }
    check("Area;12,5;mm2", &[SEMICOLONS, ONE_COLUMN], "Area -> 12,5");
    check("Test speed\t\t2.5\tmm/min", &[TABS, ONE_COLUMN], "Test speed -> 2.5");
}

#[test]
fn prose_rules_and_rows_are_no_settings() {
    for line in [
        "Forces",
        "This file contains a summary of the results",
        "The current dataset is described as:",
        "Recorded at night, with the door closed",
        "Calibration pending.",
        "Export (version 5.0)",
        "Run 7, bench 2 of 9",
        "Potentio Electrochemical Impedance Spectroscopy",
        "written on 2 May at 3.5 K",
        "-------- Analysis Settings --------",
        "==== begin ====",
        "<Sensor id='Main'>",
        "12 34",
        "2024-01-02 12:30:00 started",
        "YEAR  MON  GLOBAL  NH",
        "a,b,c,d,e",
    ] {
        check(line, &[COMMAS, SEMICOLONS, TABS, BLANKS, ONE_COLUMN], "");
    }
}

#[test]
fn names_and_units_are_left_out_and_the_rest_keeps_its_order() {
    for (file, expected) in [
        ("0.5 1\n1.5 2\n", ""),
        ("b: 1\na: 2\nb: 3\n\nt,v\ns,V\n0.5,1\n", "b -> 1 | a -> 2 | b -> 3"),
        ("# rate 5 Hz\n# t v\n# s V\n0.5 1\n1.5 2\n", "rate -> 5 Hz"),
        ("# t: 5\n## t, v\n0.5 1\n1.5 2\n", "t -> 5"),
        ("# a a\n0.5 1\n1.5 2\n", ""),
        ("# t v\n@TYPE xy\n0.5 1\n1.5 2\n", "TYPE -> xy"),
        ("# gain = 5\n0.5 1\n1.5 2\n# end = 1\n", "gain -> 5"),
        ("t,v\n# Step size = 0.8\n0.5,1\n1.5,2\n", "Step size -> 0.8"),
        ("Points,1000\nRate,5\n0.1,0.2\n0.3,0.4\n", "Points -> 1000 | Rate -> 5"),
        ("sep=;\nRate;5\nt;v\n0,5;1\n", "Rate -> 5"),
        ("\u{feff}Gain: 5\r\nt,v\r\n0.5,1\r\n", "Gain -> 5"),
        ("Gain: 5\rMode: fast\rt,v\r0.5,1\r", "Gain -> 5 | Mode -> fast"),
        ("# Gain: 5\nt,v\n", "Gain -> 5"),
    ] {
        assert_eq!(found(file, ""), expected, "{file:?}");
    }
    assert_eq!(found("REM Gain: 5\n0.5,1\n", "--comment=REM"), "Gain -> 5");
}

#[test]
fn a_well_log_has_its_values_between_the_unit_and_the_description() {
    let log = |version: &str, well: &str| {
        let top = format!("~Version\n VERS.   {version} : standard\n~Well\n#MNEM.UNIT  DATA\n");
        let middle = " STRT .M   120.5 : first depth\n NULL.  -999.25 : no reading\n";
        let rest =
            "~Curves\n DEPT.M : depth\n GR.API : gamma\n~Parameters\n TIME.  09:30:00 : start\n";
        found(&format!("{top}{middle}{well}\n{rest}~A\n120.5 31.5\n121.0 32.5\n"), "")
    };
    let expected = "STRT -> 120.5 | NULL -> -999.25 | WELL -> North 7 | TIME -> 09:30:00";
    assert_eq!(log("2.0", " WELL.  North 7 : name"), format!("VERS -> 2.0 | {expected}"));
    assert_eq!(log("1.2", " WELL.  name : North 7"), format!("VERS -> 1.2 | {expected}"));
}

#[test]
fn gamry_has_a_type_between_the_key_and_the_value() {
    for (line, expected) in [
        ("AREA\tQUANT\t2.50000E-001\t&Area (cm^2)", "AREA -> 2.50000E-001"),
        ("TIME\tLABEL\t09:15:00\tTime", "TIME -> 09:15:00"),
        ("VINIT\tPOTEN\t-1.00000E-001\tF\tInitial &E (V)", "VINIT -> -1.00000E-001"),
    ] {
        check(line, &[TABS], expected);
    }
}

#[test]
fn any_jumble_gives_settings_with_names() {
    let pieces: Vec<_> =
        "a~Key~1~2.5~:~=~,~, ~;~\t~ ~  ~\"~'~(~)~#~*~\n~\r~é~.~\u{a0}".split('~').collect();
    let dialects = [COMMAS, TABS, BLANKS, ONE_COLUMN, "# a Key\n1 2\n"];
    let dialects = dialects.map(|table| read(table, "").unwrap().dialect);
    let mut rng = Rng::with_seed(1);
    let mut count = 0;
    for _ in 0..5000 {
        let text: String = (0..rng.u8(..12)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        for setting in dialects.iter().flat_map(|dialect| settings(text.as_bytes(), dialect)) {
            assert!(!setting.name.trim_ascii().is_empty(), "{text:?}");
            count += 1;
        }
    }
    assert!(count > 1000, "{count}");
}
