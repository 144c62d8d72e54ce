//! Writes options as command-line flags. The library's methods have the flags' names, so its
//! messages use the same words.

use crate::problem::{Hint, OptionName};

/// The hint as it would be typed in a shell.
pub(crate) fn as_flag(hint: &Hint) -> String {
    let flag = match (hint.option, hint.is_brief || hint.value().is_some()) {
        (OptionName::Expr, true) => "-e".to_owned(),
        (OptionName::Output, true) => "-o".to_owned(),
        (OptionName::Stats, true) => "-s".to_owned(),
        _ => format!("--{}", hint.option().replace('_', "-")),
    };
    let given: Vec<_> = hint.values().map(|value| format!("{flag} {}", quoted(value))).collect();
    if given.is_empty() { flag } else { given.join(" ") }
}

fn quoted(value: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_+=.,:/@%".contains(letter);
    if !value.is_empty() && value.chars().all(is_plain) {
        value.to_owned()
    } else {
        format!("'{}'", value.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::problem::message;

    #[test]
    fn a_hint_can_be_pasted_into_a_shell() {
        let missing = OptionName::Missing.with("it's $HOME");
        let message =
            message!("{} {} {}", OptionName::SkipRows, OptionName::Expr.with("a=c2"), missing);
        assert_eq!(message.worded(as_flag), r"--skip-rows -e a=c2 --missing 'it'\''s $HOME'");
    }

    #[test]
    fn a_repeated_option_repeats_its_flag() {
        let message = message!("{} {}", OptionName::Expr.with("x"), OptionName::Expr.with("y * 2"));
        assert_eq!(message.worded(as_flag), "-e x -e 'y * 2'");
    }
}
