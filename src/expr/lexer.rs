//! Cuts an expression into tokens for the parser.
//!
//! It also knows how other languages spell operators, so that it can say how ours are written.

use super::diagnostic::{Mistake, TextRange};
use crate::data::number_or_duration;
use crate::math::Op;
use crate::problem::{OptionName, message};

pub const COL_HELP: &str = "a column with any other name is written col(\"its name\")";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenClass {
    /// A number or a duration.
    Number,
    Name,
    /// Text in quotes. Its span includes them.
    Quoted,
    Operator(Op),
    Assign,
    Open,
    Close,
    Comma,
    End,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: TokenClass,
    pub span: TextRange,
}

/// The symbols, with `Err` for a foreign one, which holds our spelling of it. The first match
/// wins, so a symbol comes before any shorter one that it starts with.
const SYMBOLS: &[(&str, Result<TokenClass, &str>)] = &[
    ("**", Ok(TokenClass::Operator(Op::Pow))),
    ("<=", Ok(TokenClass::Operator(Op::LessEqual))),
    (">=", Ok(TokenClass::Operator(Op::GreaterEqual))),
    ("==", Ok(TokenClass::Operator(Op::Equal))),
    ("!=", Ok(TokenClass::Operator(Op::NotEqual))),
    ("&&", Err("and")),
    ("||", Err("or")),
    ("<>", Err("!=")),
    ("~=", Err("!=")),
    ("=<", Err("<=")),
    ("=>", Err(">=")),
    ("//", Err("floor(a / b)")),
    ("+", Ok(TokenClass::Operator(Op::Add))),
    ("-", Ok(TokenClass::Operator(Op::Sub))),
    ("*", Ok(TokenClass::Operator(Op::Mul))),
    ("/", Ok(TokenClass::Operator(Op::Div))),
    ("%", Ok(TokenClass::Operator(Op::Rem))),
    ("^", Ok(TokenClass::Operator(Op::Pow))),
    ("<", Ok(TokenClass::Operator(Op::Less))),
    (">", Ok(TokenClass::Operator(Op::Greater))),
    ("=", Ok(TokenClass::Assign)),
    ("(", Ok(TokenClass::Open)),
    (")", Ok(TokenClass::Close)),
    (",", Ok(TokenClass::Comma)),
    ("&", Err("and")),
    ("|", Err("or")),
    ("!", Err("not")),
    ("~", Err("not")),
    ("?", Err("if(condition, a, b)")),
    ("−", Err("-")),
    ("–", Err("-")),
    ("×", Err("*")),
    ("·", Err("*")),
    ("÷", Err("/")),
    ("≤", Err("<=")),
    ("≥", Err(">=")),
    ("≠", Err("!=")),
];

/// The tokens of `text`, the last of which is `End`.
pub fn tokens(text: &str) -> Result<Vec<Token>, Mistake> {
    let mut tokens = Vec::new();
    let mut end = 0;
    loop {
        let start = text.len() - text[end..].trim_start().len();
        let Some(first) = text[start..].chars().next() else {
            tokens.push(Token { kind: TokenClass::End, span: end..end });
            return Ok(tokens);
        };
        let token = match first {
            '0'..='9' | '.' => number(text, start)?,
            '"' | '\'' => quoted(text, start, first)?,
            _ if starts_name(first) => word(text, start),
            _ => symbol(text, start, first)?,
        };
        end = token.span.end;
        tokens.push(token);
    }
}

/// Cuts a list at the commas that stand outside parentheses and quotes.
pub(crate) fn split_list(text: &str) -> Vec<&str> {
    let (mut depth, mut quote) = (0_usize, None);
    let is_gap = |letter| {
        match (quote, letter) {
            (Some(open), _) if letter == open => quote = None,
            (None, '"' | '\'') => quote = Some(letter),
            (None, '(') => depth += 1,
            (None, ')') => depth = depth.saturating_sub(1),
            _ => {}
        }
        letter == ',' && depth == 0 && quote.is_none()
    };
    text.split(is_gap).map(str::trim).collect()
}

/// Whether `text` is read as a single name.
pub fn is_name(text: &str) -> bool {
    text.starts_with(starts_name) && {
        let token = word(text, 0);
        token.kind == TokenClass::Name && token.span.end == text.len()
    }
}

fn starts_name(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

fn continues_name(c: char) -> bool {
    let combining_accent = ('\u{300}'..='\u{36f}').contains(&c);
    c.is_alphanumeric() || c == '_' || c == '.' || combining_accent
}

/// The end of the run of `wanted` characters from `start`.
fn skip(text: &str, start: usize, wanted: impl Fn(char) -> bool) -> usize {
    text.len() - text[start..].trim_start_matches(wanted).len()
}

fn word(text: &str, start: usize) -> Token {
    let span = start..skip(text, start, continues_name);
    let kind = match &text[span.clone()] {
        "and" => TokenClass::Operator(Op::And),
        "or" => TokenClass::Operator(Op::Or),
        "not" => TokenClass::Operator(Op::Not),
        _ => TokenClass::Name,
    };
    Token { kind, span }
}

fn number(text: &str, start: usize) -> Result<Token, Mistake> {
    let mut end = skip(text, start, |c| c.is_ascii_digit() || c == '.');
    if let Some(exponent) = text[end..].strip_prefix(['e', 'E']) {
        let digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
        if digits.starts_with(|c: char| c.is_ascii_digit()) {
            end = skip(text, text.len() - digits.len(), |c| c.is_ascii_digit());
        }
    }
    let word_end = skip(text, end, continues_name);
    let (digits, rest) = (&text[start..end], &text[end..word_end]);
    let valid = digits.parse::<f64>().is_ok();
    if number_or_duration(&text[start..word_end]).is_some() {
        return Ok(Token { kind: TokenClass::Number, span: start..word_end });
    }
    let mistake = Mistake::new(start..word_end, format!("`{digits}{rest}` is not a number"));
    if valid && rest.starts_with(char::is_alphabetic) {
        let help = format!(
            "write `{digits} * {rest}`, or col(\"{digits}{rest}\") for a column; a duration ends \
             in ns, us, ms, s, min, h or d"
        );
        return Err(mistake.help(help));
    }
    Err(mistake.help("numbers look like 12, 0.5 or 1.5e-3"))
}

fn quoted(text: &str, start: usize, quote: char) -> Result<Token, Mistake> {
    match text[start + 1..].find(quote) {
        Some(length) => Ok(Token { kind: TokenClass::Quoted, span: start..start + length + 2 }),
        None => Err(Mistake::new(start..start + 1, "this quote is never closed")),
    }
}

fn symbol(text: &str, start: usize, first: char) -> Result<Token, Mistake> {
    let Some(&(spelling, meaning)) = SYMBOLS.iter().find(|(s, _)| text[start..].starts_with(s))
    else {
        let help = match first {
            '“' | '”' | '„' | '‘' | '’' | '«' | '»' => {
                "use straight quotes: \" or '".into()
            }
            '$' => "columns are c1, c2, ... by position".into(),
            ';' => message!(
                "commas separate arguments, and each expression takes its own {}",
                OptionName::Expr.briefly()
            ),
            _ => COL_HELP.into(),
        };
        let message = format!("unexpected character `{}`", first.escape_debug());
        return Err(Mistake::new(start..start + first.len_utf8(), message).help(help));
    };
    let span = start..start + spelling.len();
    match meaning {
        Ok(kind) => Ok(Token { kind, span }),
        Err(ours) => Err(Mistake::new(span, format!("`{spelling}` is not an operator"))
            .help(format!("did you mean `{ours}`?"))),
    }
}
