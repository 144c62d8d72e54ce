//! Checks that operations get numbers, times or text as they need.
//!
//! A column's type is known only once a file is. Until then it is *open*: it is taken for a number,
//! but passes for whatever an operation needs. So a mistake that no file could put right is found
//! at once, and any other fails only the files that it concerns.

use super::diagnostic::{Mistake, TextRange};
use super::graph::Id;
use super::inputs::ReadAs;
use super::lookup::as_expression;
use super::lower::Lowering;
use crate::data::{ScalarType, Time, TimeKind, number_or_duration};
use crate::problem::{OptionName, message};
use crate::text::time;

/// A node of the graph, with the type of its values.
#[derive(Clone, Copy, Debug)]
pub struct Typed {
    pub id: Id,
    pub scalar_type: ScalarType,
    pub is_open: bool,
}

impl Typed {
    pub fn new(id: Id, scalar_type: ScalarType) -> Self {
        Self { id, scalar_type, is_open: false }
    }

    pub fn number(id: Id) -> Self {
        Self::new(id, ScalarType::Number)
    }

    /// A column, whose type may not have been found yet.
    pub fn found(id: Id, found: Option<ScalarType>) -> Self {
        Self { id, scalar_type: found.unwrap_or_default(), is_open: found.is_none() }
    }

    pub fn is_time(self) -> bool {
        matches!(self.scalar_type, ScalarType::Time(_))
    }
}

impl Lowering<'_> {
    /// `value`, if it can be of the type `wanted`. A missing value is of every type.
    pub fn coerce(
        &mut self,
        value: Typed,
        wanted: ScalarType,
        span: &TextRange,
    ) -> Result<Typed, Mistake> {
        let is_missing = self.graph.as_constant(value.id).is_some_and(f64::is_nan);
        if value.scalar_type != wanted && !is_missing {
            if !value.is_open {
                return Err(self.mismatch(value, wanted, span));
            }
            self.is_provisional = true;
        }
        Ok(Typed { scalar_type: wanted, ..value })
    }

    pub(super) fn numbers(
        &mut self,
        values: &[Typed],
        span: &TextRange,
    ) -> Result<Vec<Id>, Mistake> {
        values.iter().map(|&value| Ok(self.coerce(value, ScalarType::Number, span)?.id)).collect()
    }

    /// `value`, if it can be a time of either kind.
    pub(super) fn time(&mut self, value: Typed, span: &TextRange) -> Result<Typed, Mistake> {
        if value.is_time() {
            Ok(value)
        } else {
            self.coerce(value, ScalarType::Time(TimeKind::Local), span)
        }
    }

    /// `value`, if it can be a number or a time.
    pub fn ordered(&mut self, value: Typed, span: &TextRange) -> Result<Typed, Mistake> {
        if value.is_time() { Ok(value) } else { self.coerce(value, ScalarType::Number, span) }
    }

    /// Gives two values one type. Text in quotes is read as the time or the clock reading that the
    /// other value calls for. In a test for equality, any other such text makes a column text.
    pub(super) fn unify(
        &mut self,
        pair: [Typed; 2],
        is_equality: bool,
        span: &TextRange,
    ) -> Result<[Typed; 2], Mistake> {
        let [mut a, mut b] = pair;
        [a, b] = self.meet_literal(a, b, is_equality, span)?;
        [b, a] = self.meet_literal(b, a, is_equality, span)?;
        // The type that is surer wins, and text that may be anything else is the one to complain of.
        let certainty = |value: Typed| match value.scalar_type {
            _ if self.graph.as_constant(value.id).is_some_and(f64::is_nan) => 0,
            _ if value.is_open => 1,
            ScalarType::Text => 2,
            ScalarType::Number | ScalarType::Count => 3,
            ScalarType::Time(_) => 4,
        };
        let wanted = std::cmp::max_by_key(b, a, |&value| certainty(value)).scalar_type;
        Ok([self.coerce(a, wanted, span)?, self.coerce(b, wanted, span)?])
    }

    fn meet_literal(
        &mut self,
        literal: Typed,
        other: Typed,
        is_equality: bool,
        span: &TextRange,
    ) -> Result<[Typed; 2], Mistake> {
        let Some(text) = self.as_literal(literal).map(str::to_owned) else {
            return Ok([literal, other]);
        };
        let as_time = time::literal(&text);
        let literal = match (other.scalar_type, time::clock_literal(&text), as_time) {
            (ScalarType::Text, ..)
                if !is_equality
                    && self.as_column(other).is_some()
                    && time::literal(&text).is_ok() =>
            {
                return Err(self.mismatch(other, ScalarType::Time(TimeKind::Local), span));
            }
            (ScalarType::Text, ..) => literal,
            (ScalarType::Time(_), _, Err(cause)) if !other.is_open => {
                return Err(Mistake::new(span.clone(), cause));
            }
            // A time without an offset is taken as UTC beside times that are shown in UTC.
            (ScalarType::Time(wanted), _, Ok((time, kind))) => {
                self.time_constant(time, if kind == TimeKind::Local { wanted } else { kind })
            }
            (_, Some(seconds), _) => self.constant(seconds),
            _ if is_equality && self.as_column(other).is_some() => {
                return Ok([
                    literal,
                    self.reread(other, ReadAs::Text, ScalarType::Text).unwrap_or(other),
                ]);
            }
            (_, _, Ok((time, kind))) => self.time_constant(time, kind),
            (_, _, Err(cause))
                if text.starts_with(|first: char| first.is_ascii_digit()) && !is_equality =>
            {
                return Err(Mistake::new(span.clone(), cause));
            }
            _ => literal,
        };
        Ok([literal, other])
    }

    fn time_constant(&mut self, time: Time, kind: TimeKind) -> Typed {
        Typed::new(self.graph.exact_constant(Time::pack(time)), ScalarType::Time(kind))
    }

    fn mismatch(&self, value: Typed, wanted: ScalarType, span: &TextRange) -> Mistake {
        let (found, needed) = (value.scalar_type.plural(), wanted.plural());
        if let Some(text) = self.as_literal(value) {
            let mistake =
                Mistake::new(span.clone(), format!("this needs {needed}, but \"{text}\" is text"));
            return mistake.help(match number_or_duration(text) {
                Some(_) => format!("write {text} without quotes, or for a column col(\"{text}\")"),
                None => format!("for a column, write col(\"{text}\")"),
            });
        }
        let column = self.as_column(value).map(|column| column.name());
        let mistake = Mistake::new(
            span.clone(),
            match column {
                Some(name) => format!("column `{name}` holds {found}, not {needed}"),
                None => format!("this needs {needed}, but gets {found}"),
            },
        );
        let typed = column.map_or("...".to_owned(), as_expression);
        let pattern = OptionName::TimeFormat.with("PATTERN");
        match (value.scalar_type, wanted) {
            (ScalarType::Time(_), ScalarType::Time(_)) => {
                mistake.help("times with and without an offset do not mix")
            }
            (ScalarType::Text, ScalarType::Time(_)) if column.is_some() => {
                mistake.help(message!("{} says how times are written", pattern))
            }
            (ScalarType::Text, ScalarType::Number) if column.is_some() => mistake.help(message!(
                "number({typed}) is the number that a text starts with, and {} reads times and \
                 clock readings in other spellings",
                pattern
            )),
            (ScalarType::Text, ScalarType::Number) => {
                mistake.help(format!("number({typed}) is the number that a text starts with"))
            }
            (ScalarType::Time(_), ScalarType::Number) => mistake.help(format!(
                "a difference such as {typed} - first({typed}) is a number of seconds"
            )),
            (ScalarType::Number, ScalarType::Time(_))
                if self.graph.as_constant(value.id).is_some() =>
            {
                mistake.help("write a time in quotes, as in \"2024-01-05\"")
            }
            (ScalarType::Number, ScalarType::Time(_)) => mistake.help(message!(
                "a clock reading is seconds, so its hour is floor({typed} / 1h); \
                 time({typed}, \"s\") reads a count since 1970, and {} digits such as 20240105",
                pattern
            )),
            _ => mistake,
        }
    }
}
