//! Takes the columns out of a fit's expressions.
//!
//! A column is a largest part of an expression that is known as a file is read. Its text becomes
//! one of the job's results, and `col("N")` takes its place. Going by the text keeps the columns
//! the same for every file, whatever the types of its fields.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::parse;
use crate::expr::compile::Expressions;
use crate::expr::diagnostic::{Mistake, TextRange};
use crate::expr::functions::Function;
use crate::expr::lexer::{self, Token, TokenClass};
use crate::expr::parser::{self, SyntaxItem, SyntaxTree};
use crate::math::Op;
use crate::problem::{OptionName, Result, message, refuse};

/// The two sides of `EXPR ~ EXPR`.
pub(super) fn sides(model: &str) -> Result<(&str, &str)> {
    let mut quote = None;
    let is_tilde = |letter| {
        match (quote, letter) {
            (Some(open), _) if letter == open => quote = None,
            (None, '"' | '\'') => quote = Some(letter),
            _ => {}
        }
        letter == '~' && quote.is_none()
    };
    match model.split(is_tilde).map(str::trim).collect::<Vec<_>>()[..] {
        [left, right] if !left.is_empty() && !right.is_empty() => Ok((left, right)),
        _ => refuse(message!(
            "{} needs one `~` between what was measured and its formula, as in {}",
            OptionName::Model,
            OptionName::Model.with("y ~ a * x + b")
        )),
    }
}

/// When the value of a part of an expression is known, the soonest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Known {
    Always,
    WhenRead,
    /// It depends on a parameter or, in a start, on the whole group.
    WhenFitted,
}

pub(super) struct Splitter<'a> {
    job: &'a Expressions,
    pub columns: IndexSet<String, RandomState>,
    /// The names whose values are known only during the fit.
    pub fitted: HashSet<&'a str>,
    constants: HashSet<&'a str>,
    /// The columns of the right side, and the names that those are made of.
    curve_columns: BTreeSet<usize>,
    curve_names: BTreeSet<String>,
    /// Whether some column of the right side may make its numbers out of times or text.
    may_convert: bool,
}

impl<'a> Splitter<'a> {
    pub fn new(job: &'a Expressions, parameters: &'a [String]) -> Self {
        let params = job.params.iter().map(|(name, _)| name.as_str());
        Self {
            job,
            columns: IndexSet::default(),
            fitted: parameters.iter().map(String::as_str).collect(),
            constants: params.chain(["pi", "nan", "inf"]).collect(),
            curve_columns: BTreeSet::new(),
            curve_names: BTreeSet::new(),
            may_convert: false,
        }
    }

    /// Sorts the job's own expressions. Gives those that use no parameter, as they are, and the
    /// others with their columns still in them.
    pub fn definitions(&mut self) -> Result<(Vec<String>, Vec<&'a str>)> {
        let (mut plain, mut fitted) = (Vec::new(), Vec::new());
        for text in &self.job.expressions {
            let tree = parse(OptionName::Expr, text, parser::definition)?;
            let Some(name) = tree.name.filter(|name| !self.fitted.contains(name)) else {
                return refuse(message!(
                    "in a fit, {} gives a part of the model a name of its own, as in {}",
                    OptionName::Expr.briefly(),
                    OptionName::Expr.with("u = x - centre")
                ));
            };
            self.constants.remove(name);
            match self.first_fitted(&tree) {
                None => plain.push(text.clone()),
                Some(_) => {
                    self.fitted.insert(name);
                    fitted.push(text.as_str());
                }
            }
        }
        Ok((plain, fitted))
    }

    fn first_fitted(&self, tree: &SyntaxTree) -> Option<TextRange> {
        let is_fitted = |item| matches!(item, SyntaxItem::Name(name) if self.fitted.contains(name));
        tree.items.iter().find(|(item, _)| is_fitted(*item)).map(|(_, span)| span.clone())
    }

    /// Makes all of an expression a column.
    pub fn column(&mut self, origin: OptionName, text: &str) -> Result<usize> {
        if let Some(span) = self.first_fitted(&parse(origin, text, parser::expression)?) {
            let mistake = Mistake::new(span, "only the right side of a model can use a parameter");
            return Err(mistake.render(origin, text));
        }
        Ok(self.columns.insert_full(text.trim().to_owned()).0)
    }

    /// The text with its columns taken out. In a start, statistics are of the group, so they stay.
    pub fn rewrite(&mut self, origin: OptionName, text: &str) -> Result<String> {
        let grammar =
            if origin == OptionName::Model { parser::expression } else { parser::definition };
        let tree = parse(origin, text, grammar)?;
        let explain = |mistake: Mistake| mistake.render(origin, text);
        let tokens = lexer::tokens(text).map_err(explain)?;
        let mut parts = self.parts(&tree, origin == OptionName::Start).map_err(explain)?;
        parts.sort_by_key(|items| items.start);
        let (mut rewritten, mut end) = (String::new(), 0);
        for items in parts.into_iter().map(|items| &tree.items[items]) {
            let span = span_of(items, &tokens);
            let column = self.columns.insert_full(text[span.clone()].to_owned()).0;
            rewritten += &format!("{} col(\"{column}\") ", &text[end..span.start]);
            end = span.end;
            if origin != OptionName::Start {
                self.curve_columns.insert(column);
                let names =
                    items.iter().filter(|(item, _)| self.leaf(*item) == Some(Known::WhenRead));
                let names = names.map(|name| span_of(std::slice::from_ref(name), &tokens));
                let names: Vec<_> = names.map(|span| text[span].to_owned()).collect();
                self.may_convert |= names.len() > 1 || items.iter().any(|it| may_convert(it.0));
                self.curve_names.extend(names);
            }
        }
        Ok(rewritten + &text[end..])
    }

    /// `None` for a call, which is known when its arguments are.
    fn leaf(&self, item: SyntaxItem) -> Option<Known> {
        Some(match item {
            SyntaxItem::Call(..) => return None,
            SyntaxItem::Name(name) if self.fitted.contains(name) => Known::WhenFitted,
            SyntaxItem::Name(name) if self.constants.contains(name) => Known::Always,
            SyntaxItem::Number(_) => Known::Always,
            _ => Known::WhenRead,
        })
    }

    /// The items of each part that is to be a column.
    fn parts(&self, tree: &SyntaxTree, is_start: bool) -> Result<Vec<Range<usize>>, Mistake> {
        let (mut stack, mut parts) = (Vec::<(Known, Range<usize>)>::new(), Vec::new());
        let read =
            |(known, items): (Known, Range<usize>)| (known == Known::WhenRead).then_some(items);
        for (index, (item, span)) in tree.items.iter().enumerate() {
            let SyntaxItem::Call(function, count) = *item else {
                stack.extend(self.leaf(*item).map(|known| (known, index..index + 1)));
                continue;
            };
            let arguments = stack.split_off(stack.len() - count);
            let latest = arguments.iter().fold(Known::Always, |known, it| known.max(it.0));
            let is_statistic = matches!(
                (function, count),
                (Function::Whole(_) | Function::Band, _) | (Function::Extreme(..), 1)
            );
            let known = match function {
                _ if is_statistic && is_start => Known::WhenFitted,
                Function::Rowwise(_) | Function::Floor | Function::Extreme(..) if !is_statistic => {
                    latest
                }
                _ if latest == Known::WhenFitted && !is_start => {
                    let mistake =
                        Mistake::new(span.clone(), "this function cannot take a parameter");
                    return Err(mistake.help("statistics, series and times are of the data alone"));
                }
                _ => latest.max(Known::WhenRead),
            };
            stack.push((known, arguments[0].1.start..index + 1));
            if known == Known::WhenFitted {
                parts.extend(arguments.into_iter().filter_map(read));
            }
        }
        parts.extend(stack.into_iter().filter_map(read));
        Ok(parts)
    }

    /// The column that the curve is a function of, if there is one.
    /// In `exp(-t / tau)` the model reads `-t`, so `t` is added if the curve `is_drawn`.
    pub fn abscissa(&mut self, is_drawn: bool) -> Option<usize> {
        let only = self.curve_columns.first().copied().filter(|_| self.curve_columns.len() == 1);
        let name = self.curve_names.first().filter(|_| self.curve_names.len() == 1);
        let named = name.and_then(|name| match is_drawn && !self.may_convert {
            true => Some(self.columns.insert_full(name.clone()).0),
            false => self.columns.get_index_of(name),
        });
        named.or(only)
    }
}

fn may_convert(item: SyntaxItem) -> bool {
    match item {
        SyntaxItem::Call(Function::Rowwise(op), _) => op == Op::IsNan,
        item => matches!(item, SyntaxItem::Call(..) | SyntaxItem::Text(_)),
    }
}

/// Where a subtree is in the text, with the parentheses that it takes to stand alone.
fn span_of(items: &[(SyntaxItem, TextRange)], tokens: &[Token]) -> TextRange {
    let (mut first, mut last) = (usize::MAX, 0);
    for (item, span) in items {
        // The span of `col("a")` is only that of the name.
        let is_call = usize::from(matches!(item, SyntaxItem::Header(_) | SyntaxItem::Setting(_)));
        first = first.min(tokens.partition_point(|it| it.span.start < span.start) - 2 * is_call);
        last = last.max(tokens.partition_point(|it| it.span.end < span.end) + is_call);
    }
    let (mut unopened, mut unclosed) = (0, 0);
    for token in &tokens[first..=last] {
        match token.kind {
            TokenClass::Open => unclosed += 1,
            TokenClass::Close if unclosed > 0 => unclosed -= 1,
            TokenClass::Close => unopened += 1,
            _ => {}
        }
    }
    while unopened > 0 {
        first -= 1;
        unopened -= usize::from(tokens[first].kind == TokenClass::Open);
    }
    tokens[first].span.start..tokens[last + unclosed].span.end
}
