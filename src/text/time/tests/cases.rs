use super::*;

/// Cells that show their own order, and their values.
pub(super) const SPELLINGS: &[(&str, &str)] = &[
    ("2024-01-05", "2024-01-05T00:00:00"),
    ("2024-01-05T10:00:00.25", "2024-01-05T10:00:00.25"),
    ("2024-01-05 10:00:00,123456789", "2024-01-05T10:00:00.123456789"),
    ("2024-01-05 10:00:00.12345678951", "2024-01-05T10:00:00.12345679"),
    ("2024-01-05T10", "2024-01-05T10:00:00"),
    ("20240105T100000", "2024-01-05T10:00:00"),
    ("20240105T100000.5+0130", "2024-01-05T08:30:00.5Z"),
    ("2017-09-23T02:00:00.000Z", "2017-09-23T02:00:00Z"),
    ("2024-01-05 10:00 UTC", "2024-01-05T10:00:00Z"),
    ("2024-01-05 10:00:00+01", "2024-01-05T09:00:00Z"),
    ("2024-01-05 10:00:00.123456789 -01:30", "2024-01-05T11:30:00.123456789Z"),
    ("2024/1/5 9:5:3", "2024-01-05T09:05:03"),
    ("2024.01.05_10:00", "2024-01-05T10:00:00"),
    ("1969-12-31 23:59:59.5", "1969-12-31T23:59:59.5"),
    ("1678-01-01", "1678-01-01T00:00:00"),
    ("2261-12-31 23:59:59-23:59", "2262-01-01T23:58:59Z"),
    ("2024-12-31 24:00", "2025-01-01T00:00:00"),
    ("2016-12-31T23:59:60Z", "2016-12-31T23:59:59Z"),
    ("2017-01-01T05:29:60+05:30", "2016-12-31T23:59:59Z"),
    ("05.01.2024 10:00", "2024-01-05T10:00:00"),
    ("5.1.69", "1969-01-05T00:00:00"),
    ("23/11/2019", "2019-11-23T00:00:00"),
    ("23-11-68, 12:00 am", "2068-11-23T00:00:00"),
    ("07/18/16 02:50:13 PM", "2016-07-18T14:50:13"),
    ("2/28/2020 12:30\u{202f}p.m.", "2020-02-28T12:30:00"),
    ("2/28/2020 3PM", "2020-02-28T15:00:00"),
    ("13-May-21", "2021-05-13T00:00:00"),
    ("05JAN2024:10:00:00", "2024-01-05T10:00:00"),
    ("5 january 2024", "2024-01-05T00:00:00"),
    ("2024-Jan-05", "2024-01-05T00:00:00"),
    ("Sept. 5, 2024 1:05 PM", "2024-09-05T13:05:00"),
    ("Fri Jan  5 10:00:00 2024", "2024-01-05T10:00:00"),
    ("Fri Jan 5 10:00:00 UTC 2024", "2024-01-05T10:00:00Z"),
    ("Friday, 05 Jan 2024 10:00:00 GMT+1", "2024-01-05T09:00:00Z"),
    ("13:05:00", "47100"),
    ("1:05 PM", "47100"),
    ("12:05 AM", "300"),
    ("5:23", "19380"),
    ("24:00", "86400"),
    ("23:59:60", "86399"),
    ("27:00:00.5", "97200.5"),
    ("2499:00:00.123456789", "8996400.12345679"),
    ("100000:00:00", "360000000"),
    ("-0:01:02", "-62"),
    ("0:00:01,1000000000000000000001", "1.1"),
];

#[test]
fn each_spelling_is_detected_and_read() {
    for &(cell, expected) in SPELLINGS {
        assert_eq!(shown(&temporal_of(&[cell]), cell).as_deref(), Some(expected), "{cell}");
    }
}

#[test]
fn other_cells_are_text() {
    let cells = "|Rest|May|May 5|Jan 2024|20240105|1.5|1.20.10|10.0.0.1|1:2|1:100|12:34.5|10:60|\
                 10:00:60|13:00 PM|-1:00 PM|10 AM|2024-02-30|2024-01/05|1/2/345|1500-01-01|\
                 2024-01-05 24:01|2024-01-05 10|2024-01-05 10:00 EST|2024-01-05 10:00+25|\
                 Mon Jan 5 10:00:00 2024";
    for cell in cells.split('|') {
        assert_eq!(detected(&[cell], &TimeOptions::default()), Ok(None), "{cell}");
    }
}

#[test]
fn strays_and_footers_do_not_decide_a_field() {
    let (time, none) = ("2024-01-05 10:00", TimeOptions::default());
    for cells in [
        &["ERR", time, time][..],
        &[time, "End", "of", "the", "file", "here"],
        &["2024-01-05 10:00Z", time, "2024-01-06"],
    ] {
        assert_eq!(temporal_of(cells), temporal_of(&[time]), "{cells:?}");
    }
    let labels = [&[time][..], &["label"; 40]].concat();
    for cells in [&[][..], &["a", "b", time, "c", "d", time], &labels] {
        assert_eq!(detected(cells, &none), Ok(None), "{cells:?}");
    }
}

#[test]
fn detection_stops_once_it_is_settled() {
    for (cell, most) in [("2024-01-05", 3), ("word", 4), ("10:00", 4), ("13/01/2024", 8)] {
        let mut taken = 0;
        let cells = std::iter::repeat_n(cell.as_bytes(), 1000).inspect(|_| taken += 1);
        detect(cells, &TimeOptions::default()).unwrap();
        assert_eq!(taken, most, "{cell}");
    }
}

#[test]
fn day_and_month_are_never_guessed() {
    let late = |last| temporal_of(&[&["01/02/2024"; 500][..], &["ERR", last]].concat());
    assert_eq!(late("13/2/2024 10:00").describe(), "times, day first");
    assert_eq!(late("02/13/2024").describe(), "times, month first");
    assert_eq!(late("02/13/2024"), temporal_of(&["1/31/24 1:00 PM"]));
    for (cells, expected) in [
        (&["01/02/2024", "End"][..], "'01/02/2024'; give <date_order dmy> or <date_order mdy>"),
        (&["01/02/03"], "give <date_order dmy> or <date_order mdy> or <date_order ymd>"),
        (&["99/02/03"], "give <date_order ymd>"),
        (&["13/02/2024", "02/13/2024"], "month first; give <date_order dmy> or <date_order mdy>"),
    ] {
        let error = detected(cells, &TimeOptions::default()).unwrap_err();
        assert!(error.ends_with(expected), "{error}");
    }
}

#[test]
fn a_stated_order_holds_where_the_spelling_allows_it() {
    for (order, cell, expected) in [
        (DateOrder::Dmy, "01/02/03", "2003-02-01"),
        (DateOrder::Mdy, "01/02/03", "2003-01-02"),
        (DateOrder::Ymd, "01/02/03", "2001-02-03"),
        (DateOrder::Mdy, "01.02.2003", "2003-01-02"),
        (DateOrder::Ymd, "01-Feb-03", "2001-02-03"),
        (DateOrder::Mdy, "01-Feb-03", "2003-02-01"),
        (DateOrder::Dmy, "2001-02-03", "2001-02-03"),
        (DateOrder::Ymd, "13/02/2003", "2003-02-13"),
    ] {
        let temporal = detected(&[cell], &options(Some(order), &[])).unwrap().unwrap();
        assert_eq!(shown(&temporal, cell), Some(format!("{expected}T00:00:00")), "{cell}");
    }
}

#[test]
fn a_stated_pattern_wins() {
    for (pattern, cell, expected) in [
        ("%Y%m%d:%H%M", "20160101:0010", "2016-01-01T00:10:00"),
        ("%Y-%d-%m", "2024-01-05", "2024-05-01T00:00:00"),
        ("%Y%m%d", "20240105", "2024-01-05T00:00:00"),
        ("%Y %j", "2024 060", "2024-02-29T00:00:00"),
        ("%b %Y", "Feb 2024", "2024-02-01T00:00:00"),
        ("%F %H%z", "2024-01-05 10+0100", "2024-01-05T09:00:00Z"),
        ("%F %H%z", "2024-01-05 10+01:00", "2024-01-05T09:00:00Z"),
        ("%F %H%z", "2024-01-05 10Z", "2024-01-05T10:00:00Z"),
        ("%s%.f", "-1.25", "1969-12-31T23:59:58.75Z"),
        ("%M:%S%.f", "12:34.5", "754.5"),
        ("%I.%M %p", "1.05 PM", "47100"),
        ("%H%M%S", "010000", "3600"),
    ] {
        let stated = options(None, &["%Y!", pattern]);
        let temporal = detected(&[cell], &stated).unwrap().expect(pattern);
        assert_eq!(shown(&temporal, cell).as_deref(), Some(expected), "{pattern}");
        assert_eq!(by_pattern([cell.as_bytes()].into_iter(), &stated), Some(temporal));
    }
    for (pattern, cell) in [("%s", "17"), ("%H%M%S", "10000"), ("%Y%m%d", "2024-01-05")] {
        assert_eq!(by_pattern([cell.as_bytes()].into_iter(), &options(None, &[pattern])), None);
    }
}

#[test]
fn a_pattern_that_gives_nothing_is_refused() {
    for pattern in
        ["", "yyyy-MM-dd", "%", "%Y%!", "%F %Z", "%m/%d", "%d %H", "%H%z", "%F %M", "%I:%M"]
    {
        assert!(worded(check_pattern(pattern).unwrap_err()).contains(pattern), "{pattern}");
    }
}

#[test]
fn a_bad_cell_is_explained() {
    for (first, cell, expected) in [
        ("2024-01-05", "2024-02-30", "date that does not exist; <missing 2024-02-30>"),
        ("2024-01-05", "2024-01-05 25:00", "time of day that does not exist"),
        ("2024-01-05", "9999-12-31", "outside the range"),
        ("2024-01-05", "2024-01-05 10:00Z", "has an offset, but"),
        ("2024-01-05 10:00Z", "2024-01-05", "has no offset, but"),
        ("2024-01-05", "01/02/03", "not a time like those"),
        ("2024-01-05", "2024-01-05 10:00 EST", "; <time_format PATTERN>"),
        ("13/01/2024", "01/13/2024", "have the month first, give <date_order mdy>"),
        ("01.13.2024", "01.13.2024", "give <date_order mdy>"),
        ("10:00", "ERR", "not a clock reading like those in the first rows; <missing ERR>"),
    ] {
        let temporal = temporal_of(&[first]);
        let message = worded(temporal.explain(cell.as_bytes()));
        assert!(shown(&temporal, cell).is_none() && message.contains(expected), "{message}");
    }
}

#[test]
fn a_literal_must_show_its_own_order() {
    let read =
        |text| literal(text).map(|(time, kind)| time.shown(kind).to_string()).map_err(worded);
    for &(cell, expected) in SPELLINGS {
        match expected.parse() {
            Ok(seconds) => assert_eq!(clock_literal(cell), Some(seconds)),
            Err(_) => assert_eq!(read(cell).unwrap(), expected),
        }
    }
    assert_eq!(read("2017-02").unwrap(), "2017-02-01T00:00:00");
    assert_eq!(read("2017-02-01Z").unwrap(), "2017-02-01T00:00:00Z");
    assert_eq!(read("1/1/2017").unwrap(), "2017-01-01T00:00:00");
    assert!(read("1/2/2017").unwrap_err().contains("the day or the month first"));
    assert!(read("2017-02-30").unwrap_err().contains("does not exist"));
    assert!(read("soon").unwrap_err().contains("not a time"));
    assert_eq!(clock_literal("2017-02-01"), None);
}

#[test]
fn an_epoch_count_is_exact() {
    for (cell, unit, nanos) in [
        ("1700000000123456789", 1, Some(1_700_000_000_123_456_789)),
        ("1700000000.123456789", 1_000_000_000, Some(1_700_000_000_123_456_789)),
        ("+1.700000000123456789E12", 1_000_000, Some(1_700_000_000_123_456_789)),
        ("17e8", 1_000_000_000, Some(1_700_000_000_000_000_000)),
        ("000000000000000000000012", 1000, Some(12_000)),
        ("-.5", 1000, Some(-500)),
        ("2.5", 1, Some(2)),
        ("3.5", 1, Some(4)),
        ("2.5001", 1, Some(3)),
        ("6e-1", 1, Some(1)),
        ("6e-2", 1, Some(0)),
        ("0e999999999", 1, Some(0)),
        ("1e999999999", 1, None),
        ("1700000000123", 1_000_000_000, None),
        ("9999999999999999999", 1, None),
    ] {
        assert_eq!(epoch(cell.as_bytes(), b'.', unit).map(Time::nanos), nanos, "{cell}");
    }
    assert_eq!(epoch(b"1,5", b',', 1000).map(Time::nanos), Some(1500));
    for cell in ["", "-", ".", "e5", "1e", "1,5", "1 ", "nan", "+-1"] {
        assert_eq!(epoch(cell.as_bytes(), b'.', 1), None, "{cell}");
    }
}
