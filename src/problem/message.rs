//! Text for the user, with the options that it mentions kept as values.
//!
//! The command line writes an option as a flag, and another front end may write it as a keyword.
//! So the layers below build a [`Message`] with [`message!`], and leave its hints to be worded.

use std::cell::RefCell;
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use strum::{EnumIter, EnumString, IntoStaticStr};

/// An option that a message can mention. It converts to the option's name in the spec.
///
/// States store these by position, so new ones go at the end.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    EnumIter,
    EnumString,
    IntoStaticStr,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum OptionName {
    Axis,
    BatchSize,
    Bins,
    By,
    Columns,
    Comment,
    DecimalComma,
    DecimalPoint,
    Delimiter,
    Device,
    Encoding,
    Engine,
    Exclude,
    Expr,
    FastMath,
    FilesFrom,
    Flat,
    FollowLinks,
    Format,
    Header,
    Include,
    Kernel,
    Memory,
    Missing,
    NoHeader,
    OnError,
    Output,
    Param,
    Parse,
    Plot,
    Precision,
    Range,
    Rate,
    Report,
    Settle,
    Shard,
    SkipFooter,
    SkipRows,
    Stack,
    State,
    Stats,
    Threads,
    Transfer,
    Where,
    Wide,
    Widths,
    WorkGroup,
    Hidden,
    Window,
    DateOrder,
    TimeFormat,
    Fields,
    Across,
    AllColumns,
    Grid,
    Log,
    Segment,
    Step,
    Archives,
    NoAutoMissing,
    Pad,
    RowLength,
    Table,
    Model,
    Start,
    Sigma,
    Bound,
    MaxIterations,
    ParamsFrom,
    Compression,
    KeepEmptyColumns,
}

impl OptionName {
    /// A hint to give the option this value, or a placeholder such as `N`.
    pub fn with(self, value: impl Display) -> Hint {
        Hint { value: Some(value.to_string()), ..self.bare() }
    }

    /// A hint that a front end may shorten, if it has a short form of the option.
    pub fn briefly(self) -> Hint {
        Hint { is_brief: true, ..self.bare() }
    }

    fn bare(self) -> Hint {
        Hint { option: self, value: None, is_brief: false, more_values: Vec::new() }
    }
}

/// An option that a problem's message mentions, usually because it helps.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hint {
    pub(crate) option: OptionName,
    value: Option<String>,
    pub(crate) is_brief: bool,
    /// The values of the option's repeats. They are gathered only while a message is being worded.
    #[serde(skip)]
    more_values: Vec<String>,
}

impl Hint {
    /// The option's name, which is its long flag with `_` for `-`, such as `skip_rows`.
    pub fn option(&self) -> &'static str {
        self.option.into()
    }

    /// The value to give it, unquoted. It may be a placeholder, such as `N`.
    pub fn value(&self) -> Option<&str> {
        self.value.as_deref()
    }

    /// The value, and then that of each repeat of the option.
    pub(crate) fn values(&self) -> impl Iterator<Item = &str> {
        self.value.iter().chain(&self.more_values).map(String::as_str)
    }
}

/// How a front end writes a hint.
pub(crate) type Wording = fn(&Hint) -> String;

/// A sentence with hints in it. It has no `Display`, so that only a front end can word it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Message(Vec<Phrase>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Phrase {
    Text(String),
    Hint(Hint),
}

impl Message {
    /// Hints that give one option several values, with only a space between them, are worded as
    /// one. A call cannot repeat a keyword as a command line repeats a flag.
    pub fn worded(&self, wording: Wording) -> String {
        let (mut worded, mut rest) = (String::new(), &self.0[..]);
        while let Some(phrase) = rest.split_off_first() {
            match phrase {
                Phrase::Text(text) => worded += text,
                Phrase::Hint(first) => {
                    let mut hint = first.clone();
                    while let [Phrase::Text(gap), Phrase::Hint(next), after @ ..] = rest
                        && gap == " "
                        && next.option == first.option
                        && let (Some(_), Some(value)) = (&first.value, &next.value)
                    {
                        hint.more_values.push(value.clone());
                        rest = after;
                    }
                    worded += &wording(&hint);
                }
            }
        }
        worded
    }

    /// The text between the hints, with `None` in the place of each hint.
    pub fn texts(&self) -> impl Iterator<Item = Option<&str>> {
        self.0.iter().map(|phrase| match phrase {
            Phrase::Text(text) => Some(text.as_str()),
            Phrase::Hint(_) => None,
        })
    }

    pub fn hints(&self) -> impl Iterator<Item = &Hint> {
        self.0.iter().filter_map(|phrase| match phrase {
            Phrase::Text(_) => None,
            Phrase::Hint(hint) => Some(hint),
        })
    }

    pub fn push(&mut self, more: impl Into<Self>) {
        for phrase in more.into().0 {
            match (self.0.last_mut(), phrase) {
                (Some(Phrase::Text(text)), Phrase::Text(more)) => text.push_str(&more),
                (_, phrase) => self.0.push(phrase),
            }
        }
    }

    /// The messages one after another, with `separator` between them.
    pub fn join(messages: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        let mut joined = Self::default();
        for (index, message) in messages.into_iter().enumerate() {
            if index > 0 {
                joined.push(separator);
            }
            joined.push(message);
        }
        joined
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self(vec![Phrase::Text(text)])
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Hint> for Message {
    fn from(hint: Hint) -> Self {
        Self(vec![Phrase::Hint(hint)])
    }
}

impl From<OptionName> for Message {
    fn from(option: OptionName) -> Self {
        option.bare().into()
    }
}

/// Builds a [`Message`] as `format!` builds a string. An argument after the text may also be an
/// [`OptionName`], a [`Hint`] or another message.
macro_rules! message {
    ($text:literal $(, $argument:expr)* $(,)?) => {{
        let draft = $crate::problem::Draft::default();
        draft.write(format_args!($text $(, draft.placeholder(&$argument))*));
        draft.finish()
    }};
}
pub(crate) use message;

/// The message that `message!` is building. Text and hints are added in the order in which the
/// formatter reaches them, so no mark in a user's text can pass for a hint.
#[derive(Default)]
pub(crate) struct Draft(RefCell<Message>);

impl Draft {
    pub fn placeholder<'a>(&'a self, argument: &'a impl Argument) -> impl Display + 'a {
        Placeholder(self, argument)
    }

    pub fn write(mut self: &Self, text: fmt::Arguments) {
        fmt::write(&mut self, text).expect("a draft takes any text");
    }

    pub fn finish(self) -> Message {
        self.0.into_inner()
    }
}

impl fmt::Write for &Draft {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.borrow_mut().push(text);
        Ok(())
    }
}

struct Placeholder<'a, T>(&'a Draft, &'a T);

impl<T: Argument> Display for Placeholder<'_, T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.1.add_to(self.0, out)
    }
}

/// What `message!` takes after its text.
pub(crate) trait Argument {
    fn add_to(&self, draft: &Draft, out: &mut fmt::Formatter) -> fmt::Result;
}

impl<T: Display> Argument for T {
    fn add_to(&self, _: &Draft, out: &mut fmt::Formatter) -> fmt::Result {
        self.fmt(out)
    }
}

macro_rules! arguments_that_hold_hints {
    ($($type:ty),*) => {$(
        impl Argument for $type {
            fn add_to(&self, draft: &Draft, _: &mut fmt::Formatter) -> fmt::Result {
                draft.0.borrow_mut().push(self.to_owned());
                Ok(())
            }
        }
    )*};
}
arguments_that_hold_hints!(OptionName, Hint, Message);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_front_end_words_the_hints_and_nothing_else() {
        let (field, advice) = ("--flat {}", message!("try {}", OptionName::Missing.with("MM")));
        let message = message!("'{field}' is {:.1}; {}, or {}", 0.25, advice, OptionName::NoHeader);
        let as_keyword: Wording = |hint| format!("{}={:?}", hint.option(), hint.value());
        assert_eq!(
            message.worded(as_keyword),
            "'--flat {}' is 0.2; try missing=Some(\"MM\"), or no_header=None"
        );
        assert_eq!(message.hints().map(Hint::option).collect::<Vec<_>>(), ["missing", "no_header"]);
    }

    #[test]
    fn only_values_of_one_option_that_stand_together_are_worded_as_one() {
        let [x, y, z] = ["x", "y", "z"].map(|name| OptionName::Expr.with(name));
        let as_list: Wording = |hint| format!("{:?}", hint.values().collect::<Vec<_>>());
        let repeated = message!("{} {} {} {}.", x, y, z, OptionName::By.with("all"));
        assert_eq!(repeated.worded(as_list), r#"["x", "y", "z"] ["all"]."#);
        assert_eq!(repeated.hints().count(), 4);
        let choice = message!("{} or {} {}", x, y, OptionName::Expr);
        assert_eq!(choice.worded(as_list), r#"["x"] or ["y"] []"#);
    }
}
