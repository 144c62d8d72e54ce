//! Shortens the texts of a column or a legend alike, so that they can still be told apart.

use std::borrow::Cow;
use std::collections::HashSet;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const ELLIPSIS: &str = "…";
/// The splits between start and end that are tried. It bounds the work on a wide terminal.
const MOST_TRIES: usize = 24;

/// A way to shorten texts: some of the start, an ellipsis, and as much of the end as fits.
#[derive(Clone, Debug)]
pub(super) struct Shortener {
    width: usize,
    /// What all the texts start with. It tells none apart, so the start is taken after it.
    shared: String,
    start_width: usize,
}

impl Shortener {
    /// The way that keeps the most of `texts` apart in `width`. If it can, a path or a name keeps
    /// only its end, and a phrase only its start.
    pub fn new(texts: &[&str], width: usize) -> Self {
        let long: Vec<_> = texts.iter().copied().filter(|text| text.width() > width).collect();
        let way = |shared: &str, start_width| Self { width, shared: shared.into(), start_width };
        let are_phrases = long.iter().all(|text| is_phrase(text));
        let mut best = way("", if are_phrases { width.saturating_sub(1) } else { 0 });
        let mut most = best.distinct(&long);

        // Even splits come first, since they show the most around what differs.
        let mut starts: Vec<_> =
            (1..width.saturating_sub(1)).step_by(width / MOST_TRIES + 1).collect();
        starts.sort_by_key(|start| start.abs_diff(width / 2));
        let (shared, all) = (shared_start(&long), long.iter().collect::<HashSet<_>>().len());
        // The start is easier to read if it begins with a whole name, or else a whole word.
        let folder = shared.trim_end_matches(|character| character != '/');
        for shared in [folder, shared.trim_end_matches(char::is_alphanumeric), shared] {
            for &start_width in &starts {
                if most == all {
                    return best;
                }
                let other = way(shared, start_width);
                let distinct = other.distinct(&long);
                if distinct > most {
                    (best, most) = (other, distinct);
                }
            }
        }
        best
    }

    /// How many different texts are left of `texts`.
    pub fn distinct(&self, texts: &[&str]) -> usize {
        texts.iter().map(|text| self.apply(text)).collect::<HashSet<_>>().len()
    }

    pub fn apply<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if text.width() <= self.width {
            return text.into();
        }
        let (lead, rest) = match text.strip_prefix(&self.shared) {
            Some(rest) if rest.len() < text.len() => (ELLIPSIS, rest),
            _ => ("", text),
        };
        if rest.width() < self.width {
            return format!("{ELLIPSIS}{}", end_within(text, self.width - 1)).into();
        }
        let (start, _) = split_at_width(rest, self.start_width);
        let end = end_within(rest, self.width.saturating_sub(lead.width() + start.width() + 1));
        format!("{lead}{start}{ELLIPSIS}{end}").into()
    }
}

/// Whether `text` is several words, and has neither a folder nor an extension.
fn is_phrase(text: &str) -> bool {
    !text.contains('/') && text.rsplit_once(' ').is_some_and(|(_, last)| !last.contains('.'))
}

/// What all of `texts` start with.
pub(super) fn shared_start<'a>(texts: &[&'a str]) -> &'a str {
    let shared = |a: &'a str, b: &'a str| {
        let same = a.chars().zip(b.chars()).take_while(|(a, b)| a == b);
        &a[..same.map(|(character, _)| character.len_utf8()).sum()]
    };
    texts.iter().copied().reduce(shared).unwrap_or_default()
}

/// The longest start of `text` that fits in `width`, and the rest.
pub(super) fn split_at_width(text: &str, width: usize) -> (&str, &str) {
    if text.width() <= width {
        return (text, "");
    }
    text.split_at(bytes_within(text.chars(), width))
}

fn end_within(text: &str, width: usize) -> &str {
    &text[text.len() - bytes_within(text.chars().rev(), width)..]
}

fn bytes_within(characters: impl Iterator<Item = char>, width: usize) -> usize {
    let mut used = 0;
    let fitting = characters.take_while(|&character| {
        // This selector has no width of its own, but makes an emoji of the character before it.
        used += if character == '\u{fe0f}' { 1 } else { character.width().unwrap_or(1).min(2) };
        used <= width
    });
    fitting.map(char::len_utf8).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shortened<const N: usize>(texts: [&str; N], width: usize) -> [String; N] {
        let shortener = Shortener::new(&texts, width);
        texts.map(|text| shortener.apply(text).into_owned())
    }

    #[test]
    fn a_path_keeps_its_end_and_a_phrase_its_start() {
        let paths = ["/data/2024/cells/a.csv", "/data/2024/cells/b.csv", "c.csv"];
        assert_eq!(shortened(paths, 12), ["…cells/a.csv", "…cells/b.csv", "c.csv"]);
        assert_eq!(shortened(["Charge at constant current"], 10), ["Charge at…"]);
    }

    #[test]
    fn what_differs_is_kept() {
        let paths = ["/data/run17/output/final/m.dat", "/data/run18/output/final/m.dat"];
        assert_eq!(shortened(paths, 14), ["…run17/o…m.dat", "…run18/o…m.dat"]);
        let paths = ["a/long/way/down/1.txt", "a/long/way/down/2.txt", "b/long/way/down/1.txt"];
        assert_eq!(shortened(paths, 12), ["a/long…1.txt", "a/long…2.txt", "b/long…1.txt"]);
    }

    #[test]
    fn nothing_is_wider_than_asked() {
        let mut rng = fastrand::Rng::with_seed(5);
        let parts = ["a", "b", "/", " ", "é", "e\u{301}", "温度", "❤\u{fe0f}"];
        for _ in 0..500 {
            let mut text =
                || (0..rng.usize(..20)).map(|_| parts[rng.usize(..parts.len())]).collect();
            let [start, a, b]: [String; 3] = [text(), text(), text()];
            let width = rng.usize(1..30);
            for short in shortened([&(start.clone() + &a), &(start + &b)], width) {
                assert!(short.width() <= width, "{short:?} in {width}");
            }
        }
    }
}
