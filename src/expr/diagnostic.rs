//! Faults in an expression's text, and how they are shown.

use std::ops::Range;

use crate::problem::Failure;
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// Bytes of an expression's text.
pub type Span = Range<usize>;

#[derive(Debug)]
pub struct Fault {
    message: String,
    span: Span,
    help: Option<String>,
}

impl Fault {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { message: message.into(), span, help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Shows `text`, which was given to `flag`, with a caret under the fault.
    pub fn render(self, flag: &str, text: &str) -> Failure {
        let caret =
            AnnotationKind::Primary.span(self.span).label(self.help.as_deref().map(printable));
        let snippet = Snippet::source(printable(text)).path(flag).annotation(caret);
        let report =
            Level::ERROR.no_name().primary_title(printable(&self.message)).element(snippet);
        Failure::Expression(Renderer::plain().render(&[report]).into())
    }
}

/// Replaces control characters with marks of the same length in bytes, so that spans still fit.
fn printable(text: &str) -> String {
    let mark = |c: char| match c {
        _ if !c.is_control() => c,
        '\t' | '\n' | '\r' => ' ',
        '\0'..='\x7f' => '?',
        _ => '¿',
    };
    text.chars().map(mark).collect()
}

/// The candidate that `typed` most likely stands for: one a few slips away, or else one that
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
        let slips = comparable.then(|| strsim::osa_distance(&typed, &candidate));
        let extends = length > 2 && candidate.starts_with(&typed);
        slips.filter(|&slips| slips <= allowed).or(extends.then_some(allowed + 1))
    };
    let ranked = candidates.filter_map(|candidate| Some((distance(candidate)?, candidate)));
    ranked.min_by_key(|&(distance, _)| distance).map(|(_, candidate)| candidate)
}
