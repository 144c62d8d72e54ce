//! Mistakes in an expression's text: the diagram that points at one, and the search for the name
//! that a mistyped one stands for.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::problem::{Failure, Message, OptionName, message};

/// Holds a hint's place while a diagram is drawn, since the renderer takes only plain text.
/// Unicode keeps this code for internal use, and `printable` removes it from the user's text.
const HINT_MARK: char = '\u{fdd0}';

/// A range of bytes in an expression's text.
pub type TextRange = Range<usize>;

/// What is wrong with an expression, and where in its text.
#[derive(Debug)]
pub struct Mistake {
    message: Message,
    span: TextRange,
    help: Option<Message>,
}

impl Mistake {
    pub fn new(span: TextRange, message: impl Into<Message>) -> Self {
        Self { message: message.into(), span, help: None }
    }

    /// Adds advice, which is shown beside the caret.
    pub fn help(self, help: impl Into<Message>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// The mistake on one line, for when only some files make it one.
    pub fn in_brief(self, origin: OptionName) -> Failure {
        let mut line = self.message;
        line.push(message!(" (in {})", origin));
        if let Some(help) = self.help {
            line.push(message!("; {}", help));
        }
        Failure::Expression(line)
    }

    /// Shows `text`, which was given to the option `origin`, with a caret under the mistake.
    pub fn render(self, origin: OptionName, text: &str) -> Failure {
        let origin = Message::from(origin);
        let caret = AnnotationKind::Primary.span(self.span).label(self.help.as_ref().map(marked));
        let source: String = text.chars().map(printable).collect();
        let snippet = Snippet::source(source).path(marked(&origin)).annotation(caret);
        let report = Level::ERROR.no_name().primary_title(marked(&self.message)).element(snippet);

        let parts_as_drawn = [&self.message, &origin].into_iter().chain(&self.help);
        let mut hints = parts_as_drawn.flat_map(Message::hints);
        let mut diagram = Message::default();
        for plain in Renderer::plain().render(&[report]).split(HINT_MARK) {
            diagram.push(plain);
            if let Some(hint) = hints.next() {
                diagram.push(hint.clone());
            }
        }
        Failure::Expression(diagram)
    }
}

/// The message as printable text, with `HINT_MARK` in the place of each hint.
fn marked(message: &Message) -> String {
    let mark = |text: Option<&str>| match text {
        Some(text) => text.chars().map(printable).collect(),
        None => HINT_MARK.to_string(),
    };
    message.texts().map(mark).collect()
}

/// Replaces a character that must not be shown by one as long in bytes, so that ranges still fit.
fn printable(letter: char) -> char {
    match letter {
        HINT_MARK => char::REPLACEMENT_CHARACTER,
        _ if !letter.is_control() => letter,
        '\t' | '\n' | '\r' => ' ',
        '\0'..='\x7f' => '?',
        _ => '¿',
    }
}

/// The candidate that `typed` most likely stands for: one a few edits away, or else one that
/// starts with it, as a name with its unit does.
pub fn closest<'a>(typed: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    // Edit distance is quadratic, and nobody mistypes a name longer than this.
    const LONGEST: usize = 100;
    let typed = typed.to_lowercase();
    let length = typed.chars().count();
    if !(1..=LONGEST).contains(&length) {
        return None;
    }
    let allowed = length.div_ceil(3).min(length - 1);
    let distance = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let comparable = candidate.chars().count().abs_diff(length) <= allowed;
        let edits = comparable.then(|| strsim::osa_distance(&typed, &candidate));
        let extends = length > 2 && candidate.starts_with(&typed);
        edits.filter(|&edits| edits <= allowed).or(extends.then_some(allowed + 1))
    };
    let ranked = candidates.filter_map(|candidate| Some((distance(candidate)?, candidate)));
    ranked.min_by_key(|&(distance, _)| distance).map(|(_, candidate)| candidate)
}
