//! Finds the parts of a written time or clock reading, without judging their values.
//!
//! The result depends on where a cell has digits, never on which digits they are. That lets one
//! cell stand for all others of its shape in `template`.

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// A number and the place of its digits. One that is left out, or is a month's name, has no digits.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Numeral {
    pub start: usize,
    pub digits: usize,
    pub value: u32,
}

/// What a date's spelling says of its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum DateStyle {
    /// `2024-01-05`, `2024/Jan/05`
    YearFirst,
    /// `Jan 5, 2024`
    NameFirst,
    /// `05-Jan-24`
    NameSecond,
    /// `5.1.2024`
    Dotted,
    /// `5/1/2024`, `05-01-24`
    Slashed,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct WrittenDate {
    pub style: DateStyle,
    /// In the order written.
    pub parts: [Numeral; 3],
    /// Monday is 1.
    pub weekday: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum HalfDay {
    Am,
    Pm,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct WrittenClock<'a> {
    pub negative: bool,
    pub hour: Numeral,
    pub minute: Numeral,
    pub second: Numeral,
    pub fraction: &'a [u8],
    pub fraction_start: usize,
    pub half: Option<HalfDay>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct WrittenOffset {
    pub negative: bool,
    pub hours: u32,
    pub minutes: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct WrittenTime<'a> {
    pub date: WrittenDate,
    /// Midnight, if there is only a date.
    pub clock: WrittenClock<'a>,
    pub offset: Option<WrittenOffset>,
}

/// The parts of a date, with or without a time of day.
pub(super) fn time(cell: &[u8]) -> Option<WrittenTime<'_>> {
    let mut cursor = CellCursor { cell, at: 0 };
    let weekday = cursor.name(&WEEKDAYS);
    if weekday.is_some() {
        cursor.comma_or_blanks();
    }
    let mut written = cursor.attempt(CellCursor::date_then_clock).or_else(|| cursor.ctime())?;
    written.date.weekday = weekday;
    cursor.is_done().then_some(written)
}

/// The parts of a time of day or a duration, such as `1:05 PM` or `-27:00:00.5`.
pub(super) fn clock(cell: &[u8]) -> Option<WrittenClock<'_>> {
    let mut cursor = CellCursor { cell, at: 0 };
    let sign = cursor.one_of(b"+-");
    let clock = WrittenClock { negative: sign == Some(b'-'), ..cursor.clock(9)? };
    // `1:2` is more likely a ratio.
    let has_minutes = clock.minute.digits == 2 || clock.second.digits > 0;
    let is_signed_time_of_day = sign.is_some() && clock.half.is_some();
    (cursor.is_done() && has_minutes && !is_signed_time_of_day).then_some(clock)
}

/// A place in a cell. A method that gives `None` may have moved it, unless it is an `attempt`.
struct CellCursor<'a> {
    cell: &'a [u8],
    at: usize,
}

impl<'a> CellCursor<'a> {
    fn date_then_clock(&mut self) -> Option<WrittenTime<'a>> {
        let (date, is_basic) = match self.run(u8::is_ascii_digit).len() {
            0 => (self.date_from_name()?, false),
            8 => (self.basic_date()?, true),
            _ => (self.date_from_number()?, false),
        };
        let (clock, offset) = match self.attempt(|cursor| cursor.clock_after(&date)) {
            Some(clock) => (clock, self.attempt(Self::offset)),
            // Eight digits alone are a number.
            None if is_basic => return None,
            None => (WrittenClock::default(), self.attempt(Self::utc)),
        };
        // The year of `Jan 5 10:00:00 2024` is not 10.
        self.is_done().then_some(WrittenTime { date, clock, offset })
    }

    /// `Jan  5 10:00:00 2024`, with or without a zone before the year.
    fn ctime(&mut self) -> Option<WrittenTime<'a>> {
        let month = self.month_name()?;
        self.blanks();
        let day = self.numeral(2)?;
        self.blanks();
        let (clock, offset) = (self.clock(2)?, self.attempt(Self::offset));
        self.blanks();
        let parts = [month, day, self.exactly(4)?];
        let date = WrittenDate { style: DateStyle::NameFirst, parts, weekday: None };
        Some(WrittenTime { date, clock, offset })
    }

    fn basic_date(&mut self) -> Option<WrittenDate> {
        let parts = [self.exactly(4)?, self.exactly(2)?, self.exactly(2)?];
        Some(WrittenDate { style: DateStyle::YearFirst, parts, weekday: None })
    }

    fn date_from_name(&mut self) -> Option<WrittenDate> {
        let month = self.month_name()?;
        self.gap_beside_name();
        let day = self.numeral(2)?;
        self.gap_beside_name();
        let parts = [month, day, self.numeral(4)?];
        Some(WrittenDate { style: DateStyle::NameFirst, parts, weekday: None })
    }

    fn date_from_number(&mut self) -> Option<WrittenDate> {
        let first = self.numeral(4)?;
        let numbered = self.attempt(|cursor| {
            let mark = cursor.one_of(b"-/.")?;
            let second = cursor.numeral(2)?;
            cursor.one_of(&[mark])?;
            Some((second, if mark == b'.' { DateStyle::Dotted } else { DateStyle::Slashed }))
        });
        let (second, style) = numbered.or_else(|| {
            self.gap_beside_name();
            let month = self.month_name()?;
            self.gap_beside_name();
            Some((month, DateStyle::NameSecond))
        })?;
        let style = if first.digits == 4 { DateStyle::YearFirst } else { style };
        Some(WrittenDate { style, parts: [first, second, self.numeral(4)?], weekday: None })
    }

    fn clock_after(&mut self, date: &WrittenDate) -> Option<WrittenClock<'a>> {
        if self.one_of(b"Tt").is_some() {
            return self.attempt(|cursor| cursor.clock(2)).or_else(|| self.basic_clock());
        }
        // Web servers and SAS write `05/Jan/2024:10:00:00`.
        let marks: &[u8] = if date.style == DateStyle::NameSecond { b"_:" } else { b"_" };
        if self.one_of(marks).is_none() && !self.comma_or_blanks() {
            return None;
        }
        self.clock(2)
    }

    /// `10`, `1000` or `100000.5`
    fn basic_clock(&mut self) -> Option<WrittenClock<'a>> {
        let mut clock = WrittenClock { hour: self.exactly(2)?, ..Default::default() };
        clock.minute = self.exactly(2).unwrap_or_default();
        if let Some(second) = self.exactly(2) {
            clock.second = second;
            self.fraction(&mut clock);
        }
        Some(clock)
    }

    /// `10:00`, `10:00:00.5` or `10 AM`
    fn clock(&mut self, hour_digits: usize) -> Option<WrittenClock<'a>> {
        let mut clock = WrittenClock { hour: self.numeral(hour_digits)?, ..Default::default() };
        if self.one_of(b":").is_some() {
            clock.minute = self.numeral(2)?;
            if self.one_of(b":").is_some() {
                clock.second = self.numeral(2)?;
                self.fraction(&mut clock);
            }
        }
        clock.half = self.attempt(Self::half_day);
        (clock.minute.digits > 0 || clock.half.is_some()).then_some(clock)
    }

    fn fraction(&mut self, clock: &mut WrittenClock<'a>) {
        if let [b'.' | b',', b'0'..=b'9', ..] = self.rest() {
            self.at += 1;
            (clock.fraction_start, clock.fraction) = (self.at, self.run(u8::is_ascii_digit));
            self.at += clock.fraction.len();
        }
    }

    fn half_day(&mut self) -> Option<HalfDay> {
        self.blanks();
        let letter = self.one_of(b"AaPp")?;
        let half = if letter.eq_ignore_ascii_case(&b'a') { HalfDay::Am } else { HalfDay::Pm };
        (self.word("m") || self.word(".m.")).then_some(half)
    }

    fn utc(&mut self) -> Option<WrittenOffset> {
        self.blanks();
        (self.word("z") || self.word("utc") || self.word("gmt")).then(WrittenOffset::default)
    }

    /// `Z`, `+01`, `-0130`, `+01:00` or `GMT+1`
    fn offset(&mut self) -> Option<WrittenOffset> {
        let utc = self.utc();
        let Some(sign) = self.one_of(b"+-") else { return utc };
        let hours = self.exactly(2).or_else(|| self.numeral(1))?;
        let minutes = match self.one_of(b":") {
            Some(_) => self.exactly(2)?,
            None => self.exactly(2).unwrap_or_default(),
        };
        Some(WrittenOffset { negative: sign == b'-', hours: hours.value, minutes: minutes.value })
    }

    fn month_name(&mut self) -> Option<Numeral> {
        self.name(&MONTHS).map(|value| Numeral { value, ..Default::default() })
    }

    /// The number, from 1, of the name that is next, in full or cut to three letters or more.
    fn name(&mut self, names: &[&str]) -> Option<u32> {
        let word = self.run(u8::is_ascii_alphabetic);
        if word.len() < 3 {
            return None;
        }
        let index = names.iter().position(|name| starts_with(name.as_bytes(), word))?;
        self.at += word.len();
        self.one_of(b".");
        Some(index as u32 + 1)
    }

    fn gap_beside_name(&mut self) {
        self.one_of(b"-/.,");
        self.blanks();
    }

    fn comma_or_blanks(&mut self) -> bool {
        let start = self.at;
        self.one_of(b",");
        self.blanks();
        self.at > start
    }

    /// Passes over blanks, and the no-break spaces that some locales put before `PM`.
    fn blanks(&mut self) {
        loop {
            self.at += match self.rest() {
                [b' ' | b'\t', ..] => 1,
                [0xC2, 0xA0, ..] => 2,
                [0xE2, 0x80, 0xAF, ..] => 3,
                _ => return,
            };
        }
    }

    /// All the digits that are next, if there are from one to `most`.
    fn numeral(&mut self, most: usize) -> Option<Numeral> {
        let digits = self.run(u8::is_ascii_digit).len();
        if (1..=most).contains(&digits) { self.exactly(digits) } else { None }
    }

    fn exactly(&mut self, digits: usize) -> Option<Numeral> {
        let (start, mut value) = (self.at, 0);
        for &byte in self.rest().get(..digits)? {
            value = value * 10 + char::from(byte).to_digit(10)?;
        }
        self.at += digits;
        Some(Numeral { start, digits, value })
    }

    fn word(&mut self, word: &str) -> bool {
        let is_next = starts_with(self.rest(), word.as_bytes());
        self.at += if is_next { word.len() } else { 0 };
        is_next
    }

    fn one_of(&mut self, bytes: &[u8]) -> Option<u8> {
        let next = *self.rest().first()?;
        let found = *bytes.iter().find(|&&byte| byte == next)?;
        self.at += 1;
        Some(found)
    }

    /// Runs `step`, and goes back if it fails.
    fn attempt<T>(&mut self, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.at;
        let result = step(self);
        if result.is_none() {
            self.at = start;
        }
        result
    }

    /// The bytes of one class that are next. It does not pass over them.
    fn run(&self, class: impl Fn(&u8) -> bool) -> &'a [u8] {
        let rest = self.rest();
        &rest[..rest.iter().take_while(|byte| class(byte)).count()]
    }

    fn rest(&self) -> &'a [u8] {
        &self.cell[self.at..]
    }

    fn is_done(&self) -> bool {
        self.at == self.cell.len()
    }
}

fn starts_with(text: &[u8], start: &[u8]) -> bool {
    text.get(..start.len()).is_some_and(|text| text.eq_ignore_ascii_case(start))
}
