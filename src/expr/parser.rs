//! Checks an expression's syntax and functions, by precedence climbing.

use super::diagnostic::{Fault, Span};
use super::functions::{self, BUILT_IN, Function, Signature};
use super::lexer::{self, COL_HELP, Kind, Token};
use super::limits::MAX_DEPTH;
use crate::math::Op;

const DECIMAL_HELP: &str = "numbers here take a decimal point and no separators, as in 1234.5";

/// A syntax tree in postfix order, so that nothing need recurse along a chain of any length.
#[derive(Debug)]
pub struct Tree<'a> {
    /// What stood before `=`.
    pub name: Option<&'a str>,
    pub items: Vec<(Item<'a>, Span)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Item<'a> {
    /// Still text, to be rounded once, to the job's precision.
    Number(&'a str),
    Name(&'a str),
    /// The argument of `col`.
    Header(&'a str),
    /// Takes this many values from before it.
    Call(Function, usize),
}

/// Parses `[NAME =] EXPR`.
pub fn definition(text: &str) -> Result<Tree<'_>, Fault> {
    let mut parser = Parser::new(text)?;
    let name = parser.name()?;
    Ok(Tree { name, items: parser.finish()? })
}

/// Parses `EXPR`.
pub fn expression(text: &str) -> Result<Tree<'_>, Fault> {
    Ok(Tree { name: None, items: Parser::new(text)?.finish()? })
}

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    Sign,
    Power,
}

/// An infix operator's own level, and the loosest that its right operand may hold.
fn infix_levels(op: Op) -> Option<(Level, Level)> {
    Some(match op {
        Op::Or => (Level::Or, Level::And),
        Op::And => (Level::And, Level::Not),
        Op::Less | Op::LessEqual | Op::Greater | Op::GreaterEqual | Op::Equal | Op::NotEqual => {
            (Level::Comparison, Level::Sum)
        }
        Op::Add | Op::Sub => (Level::Sum, Level::Product),
        Op::Mul | Op::Div | Op::Rem => (Level::Product, Level::Sign),
        Op::Pow => (Level::Power, Level::Power),
        _ => return None,
    })
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    next: usize,
    depth: usize,
    items: Vec<(Item<'a>, Span)>,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Result<Self, Fault> {
        Ok(Self { text, tokens: lexer::tokens(text)?, next: 0, depth: 0, items: Vec::new() })
    }

    fn peek(&self) -> &Token {
        &self.tokens[self.next]
    }

    /// Never moves past `End`.
    fn advance(&mut self) -> Token {
        let token = self.peek().clone();
        self.next += usize::from(token.kind != Kind::End);
        token
    }

    fn accept(&mut self, kind: Kind) -> Option<Token> {
        (self.peek().kind == kind).then(|| self.advance())
    }

    fn spelling(&self, token: &Token) -> &'a str {
        &self.text[token.span.clone()]
    }

    fn name(&mut self) -> Result<Option<&'a str>, Fault> {
        if self.peek().kind != Kind::Name || self.tokens[1].kind != Kind::Assign {
            return Ok(None);
        }
        let token = self.advance();
        let name = self.spelling(&token);
        if BUILT_IN.contains(&name) {
            let fault = Fault::new(token.span, format!("the name `{name}` is built in"));
            return Err(fault.help("choose another"));
        }
        self.advance();
        Ok(Some(name))
    }

    fn finish(mut self) -> Result<Vec<(Item<'a>, Span)>, Fault> {
        self.operations(Level::Or)?;
        match self.peek().kind {
            Kind::End => Ok(self.items),
            _ => Err(self.expected_operator()),
        }
    }

    /// An operand, and every following operator that binds at least as tightly as `loosest`.
    fn operations(&mut self, loosest: Level) -> Result<(), Fault> {
        if self.depth > MAX_DEPTH {
            let message = format!("the expression is past the depth limit of {MAX_DEPTH} levels");
            let fault = Fault::new(self.peek().span.clone(), message);
            return Err(fault.help("name an inner part with its own -e"));
        }
        self.depth += 1;
        self.operand(loosest)?;
        let mut compared = false;
        while let Kind::Operator(op) = self.peek().kind
            && let Some((level, right)) = infix_levels(op)
            && level >= loosest
        {
            let span = self.advance().span;
            if compared && level == Level::Comparison {
                let fault = Fault::new(span, "comparisons cannot be chained");
                return Err(fault.help("join them with `and`, as in `0 < x and x < 1`"));
            }
            compared = level == Level::Comparison;
            self.operations(right)?;
            self.items.push((Item::Call(Function::Rowwise(op), 2), span));
        }
        self.depth -= 1;
        Ok(())
    }

    fn operand(&mut self, loosest: Level) -> Result<(), Fault> {
        let token = self.advance();
        let item = match token.kind {
            Kind::Number => Item::Number(self.spelling(&token)),
            Kind::Name if self.peek().kind == Kind::Open => return self.call(&token),
            Kind::Name => Item::Name(self.spelling(&token)),
            Kind::Operator(Op::Add) => return self.operations(Level::Sign),
            Kind::Operator(Op::Sub) => {
                self.operations(Level::Sign)?;
                Item::Call(Function::Rowwise(Op::Neg), 1)
            }
            Kind::Operator(Op::Not) if loosest <= Level::Not => {
                self.operations(Level::Not)?;
                Item::Call(Function::Rowwise(Op::Not), 1)
            }
            Kind::Open => {
                self.operations(Level::Or)?;
                return self.close(&token).map(drop);
            }
            _ => return Err(self.expected_value(token)),
        };
        self.items.push((item, token.span));
        Ok(())
    }

    /// Takes the `)` that matches `open`, and returns its end.
    fn close(&mut self, open: &Token) -> Result<usize, Fault> {
        match self.peek().kind {
            Kind::Close => Ok(self.advance().span.end),
            Kind::End => Err(Fault::new(open.span.clone(), "this `(` is never closed")),
            _ => Err(self.expected_operator()),
        }
    }

    fn call(&mut self, name: &Token) -> Result<(), Fault> {
        let open = self.advance();
        if self.spelling(name) == "col" {
            return self.header(&open);
        }
        let signature = Signature::find(self.spelling(name));
        let signature = signature.ok_or_else(|| self.unknown_function(name))?;
        let mut commas = Vec::new();
        let mut count = 0;
        if self.peek().kind != Kind::Close {
            self.operations(Level::Or)?;
            while let Some(comma) = self.accept(Kind::Comma) {
                commas.push(comma.span);
                self.operations(Level::Or)?;
            }
            count = commas.len() + 1;
        }
        let span = name.span.start..self.close(&open)?;
        self.check_arguments(signature, count, &commas, &span)?;
        self.items.push((Item::Call(signature.function, count), span));
        Ok(())
    }

    fn header(&mut self, open: &Token) -> Result<(), Fault> {
        let token = self.advance();
        if token.kind != Kind::Quoted {
            let fault = Fault::new(token.span, "`col` takes a name in quotes");
            return Err(fault.help("keep them from the shell, as in -e 'col(\"Time (s)\")'"));
        }
        self.close(open)?;
        let name = &self.text[token.span.start + 1..token.span.end - 1];
        self.items.push((Item::Header(name), token.span));
        Ok(())
    }

    fn check_arguments(
        &self,
        signature: Signature,
        count: usize,
        commas: &[Span],
        call: &Span,
    ) -> Result<(), Fault> {
        let decimal = commas.iter().find(|comma| self.between_digits(comma));
        let spaced = commas.iter().any(|comma| self.text[comma.end..].starts_with(' '));
        let wanted = match (signature.arity(), decimal) {
            (Some(arity), _) if arity == count => return Ok(()),
            (Some(1), _) => "1 argument".to_owned(),
            (Some(arity), _) => format!("{arity} arguments"),
            (None, _) if count == 0 => "at least 1 argument".to_owned(),
            // `max(x, 1,5)` would pass for three arguments.
            (None, Some(comma)) if spaced => {
                let fault = Fault::new(comma.clone(), "this may be a decimal comma");
                return Err(fault.help("write a decimal point, or a space after the comma"));
            }
            (None, _) => return Ok(()),
        };
        let message = format!("`{}` takes {wanted}, not {count}", signature.name());
        Err(match decimal.filter(|_| Some(count) > signature.arity()) {
            Some(comma) => Fault::new(comma.clone(), message).help(DECIMAL_HELP),
            None => Fault::new(call.clone(), message).help(format!("write {}", signature.usage)),
        })
    }

    /// Whether a comma has a number hard against it on both sides.
    fn between_digits(&self, comma: &Span) -> bool {
        let index = self.tokens.partition_point(|token| token.span.start < comma.start);
        let (before, after) = (&self.tokens[index - 1], &self.tokens[index + 1]);
        (before.kind, after.kind) == (Kind::Number, Kind::Number)
            && (before.span.end..after.span.start) == *comma
    }

    fn unknown_function(&self, token: &Token) -> Fault {
        let name = self.spelling(token);
        let help = match functions::suggest(name) {
            Some(known) => format!("did you mean `{known}`?"),
            None => {
                "a product needs `*`, and a column such as Time (s) is col(\"Time (s)\")".into()
            }
        };
        Fault::new(token.span.clone(), format!("unknown function `{name}`")).help(help)
    }

    fn expected_value(&self, token: Token) -> Fault {
        let found = self.spelling(&token);
        let fault = Fault::new(token.span, format!("expected a value, found `{found}`"));
        match token.kind {
            Kind::End if self.tokens.len() == 1 => Fault::new(0..0, "the expression is empty"),
            Kind::End => {
                let last = &self.tokens[self.next - 1];
                let message = format!("expected a value after `{}`", self.spelling(last));
                Fault::new(last.span.clone(), message)
            }
            Kind::Quoted => fault.help(format!("for a column, write col({found})")),
            Kind::Operator(Op::Not) => fault.help("put `not` and its operand in parentheses"),
            _ => fault,
        }
    }

    fn expected_operator(&self) -> Fault {
        let token = self.peek();
        let (found, span) = (self.spelling(token), token.span.clone());
        let lower = found.to_lowercase();
        let help = match token.kind {
            Kind::Close => return Fault::new(span, "this `)` closes nothing"),
            Kind::Assign => "compare with `==`; only a plain name at the start of -e takes `=`",
            Kind::Comma if self.between_digits(&span) => DECIMAL_HELP,
            Kind::Comma => "each expression takes its own -e",
            Kind::Name if lower == "and" || lower == "or" => &format!("did you mean `{lower}`?"),
            Kind::Name if self.tokens[self.next - 1].kind == Kind::Name => COL_HELP,
            _ => "a product needs `*`",
        };
        Fault::new(span, format!("expected an operator, found `{found}`")).help(help)
    }
}
