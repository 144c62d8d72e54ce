//! Turns an expression's tokens into a syntax tree, by precedence climbing.
//!
//! It checks the syntax and the calls of functions. Other names are left for `lower` to resolve.

use super::diagnostic::{Mistake, TextRange};
use super::functions::{self, BUILT_IN, Function, FunctionSignature};
use super::lexer::{self, COL_HELP, Token, TokenClass};
use super::limits::MAX_DEPTH;
use crate::math::Op;
use crate::problem::{OptionName, message};

const DECIMAL_HELP: &str = "numbers here take a decimal point and no separators, as in 1234.5";

/// A syntax tree in postfix order, so that nothing need recurse along a chain of any length.
#[derive(Debug)]
pub struct SyntaxTree<'a> {
    /// The name before `=`, if the expression has one.
    pub name: Option<&'a str>,
    pub items: Vec<(SyntaxItem<'a>, TextRange)>,
}

#[derive(Clone, Copy, Debug)]
pub enum SyntaxItem<'a> {
    /// A number stays text here, so that it is rounded only once, to the job's precision.
    Number(&'a str),
    Name(&'a str),
    /// The argument of `col`.
    Header(&'a str),
    /// The argument of `meta`.
    Setting(&'a str),
    /// Text in quotes, without them.
    Text(&'a str),
    /// A function or an operator, whose arguments are this many of the values before it.
    Call(Function, usize),
}

impl SyntaxTree<'_> {
    /// Whether it has a term that is measured against the axis.
    pub fn uses_axis(&self) -> bool {
        self.items.iter().any(|(item, _)| matches!(item, SyntaxItem::Call(it, _) if it.uses_axis()))
    }
}

/// What the result of `[NAME =] EXPR` is called.
pub(crate) fn result_name(text: &str) -> &str {
    definition(text).ok().and_then(|tree| tree.name).unwrap_or(text.trim())
}

/// Parses `[NAME =] EXPR`.
pub fn definition(text: &str) -> Result<SyntaxTree<'_>, Mistake> {
    let mut parser = ExpressionParser::new(text)?;
    let name = parser.name()?;
    Ok(SyntaxTree { name, items: parser.finish()? })
}

/// Parses `EXPR`.
pub fn expression(text: &str) -> Result<SyntaxTree<'_>, Mistake> {
    Ok(SyntaxTree { name: None, items: ExpressionParser::new(text)?.finish()? })
}

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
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
fn infix_levels(op: Op) -> Option<(Precedence, Precedence)> {
    Some(match op {
        Op::Or => (Precedence::Or, Precedence::And),
        Op::And => (Precedence::And, Precedence::Not),
        Op::Less | Op::LessEqual | Op::Greater | Op::GreaterEqual | Op::Equal | Op::NotEqual => {
            (Precedence::Comparison, Precedence::Sum)
        }
        Op::Add | Op::Sub => (Precedence::Sum, Precedence::Product),
        Op::Mul | Op::Div | Op::Rem => (Precedence::Product, Precedence::Sign),
        Op::Pow => (Precedence::Power, Precedence::Power),
        _ => return None,
    })
}

struct ExpressionParser<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    next: usize,
    depth: usize,
    items: Vec<(SyntaxItem<'a>, TextRange)>,
}

impl<'a> ExpressionParser<'a> {
    fn new(text: &'a str) -> Result<Self, Mistake> {
        Ok(Self { text, tokens: lexer::tokens(text)?, next: 0, depth: 0, items: Vec::new() })
    }

    fn peek(&self) -> &Token {
        &self.tokens[self.next]
    }

    /// Takes the next token. At the end of the text it keeps returning `End`.
    fn advance(&mut self) -> Token {
        let token = self.peek().clone();
        self.next += usize::from(token.kind != TokenClass::End);
        token
    }

    fn accept(&mut self, kind: TokenClass) -> Option<Token> {
        (self.peek().kind == kind).then(|| self.advance())
    }

    fn spelling(&self, token: &Token) -> &'a str {
        &self.text[token.span.clone()]
    }

    fn unquoted(&self, token: &Token) -> &'a str {
        &self.text[token.span.start + 1..token.span.end - 1]
    }

    fn name(&mut self) -> Result<Option<&'a str>, Mistake> {
        if self.peek().kind != TokenClass::Name || self.tokens[1].kind != TokenClass::Assign {
            return Ok(None);
        }
        let token = self.advance();
        let name = self.spelling(&token);
        if BUILT_IN.contains(&name) {
            let mistake = Mistake::new(token.span, format!("the name `{name}` is built in"));
            return Err(mistake.help("choose another"));
        }
        self.advance();
        Ok(Some(name))
    }

    fn finish(mut self) -> Result<Vec<(SyntaxItem<'a>, TextRange)>, Mistake> {
        self.operations(Precedence::Or)?;
        match self.peek().kind {
            TokenClass::End => Ok(self.items),
            _ => Err(self.expected_operator()),
        }
    }

    /// Parses an operand, and each following operator that binds at least as tightly as `loosest`.
    fn operations(&mut self, loosest: Precedence) -> Result<(), Mistake> {
        if self.depth > MAX_DEPTH {
            let message = format!("the expression is past the depth limit of {MAX_DEPTH} levels");
            let mistake = Mistake::new(self.peek().span.clone(), message);
            return Err(mistake
                .help(message!("name an inner part with its own {}", OptionName::Expr.briefly())));
        }
        self.depth += 1;
        self.operand(loosest)?;
        let mut compared = false;
        while let TokenClass::Operator(op) = self.peek().kind
            && let Some((level, right)) = infix_levels(op)
            && level >= loosest
        {
            let span = self.advance().span;
            if compared && level == Precedence::Comparison {
                let mistake = Mistake::new(span, "comparisons cannot be chained");
                return Err(mistake.help("join them with `and`, as in `0 < x and x < 1`"));
            }
            compared = level == Precedence::Comparison;
            self.operations(right)?;
            self.items.push((SyntaxItem::Call(Function::Rowwise(op), 2), span));
        }
        self.depth -= 1;
        Ok(())
    }

    fn operand(&mut self, loosest: Precedence) -> Result<(), Mistake> {
        let token = self.advance();
        let item = match token.kind {
            TokenClass::Number => SyntaxItem::Number(self.spelling(&token)),
            TokenClass::Quoted => SyntaxItem::Text(self.unquoted(&token)),
            TokenClass::Name if self.peek().kind == TokenClass::Open => return self.call(&token),
            TokenClass::Name => SyntaxItem::Name(self.spelling(&token)),
            TokenClass::Operator(Op::Add) => return self.operations(Precedence::Sign),
            TokenClass::Operator(Op::Sub) => {
                self.operations(Precedence::Sign)?;
                SyntaxItem::Call(Function::Rowwise(Op::Neg), 1)
            }
            TokenClass::Operator(Op::Not) if loosest <= Precedence::Not => {
                self.operations(Precedence::Not)?;
                SyntaxItem::Call(Function::Rowwise(Op::Not), 1)
            }
            TokenClass::Open => {
                self.operations(Precedence::Or)?;
                return self.close(&token).map(drop);
            }
            _ => return Err(self.expected_value(token)),
        };
        self.items.push((item, token.span));
        Ok(())
    }

    /// Takes the `)` that matches `open`, and returns its end.
    fn close(&mut self, open: &Token) -> Result<usize, Mistake> {
        match self.peek().kind {
            TokenClass::Close => Ok(self.advance().span.end),
            TokenClass::End => Err(Mistake::new(open.span.clone(), "this `(` is never closed")),
            _ => Err(self.expected_operator()),
        }
    }

    fn call(&mut self, name: &Token) -> Result<(), Mistake> {
        let open = self.advance();
        match self.spelling(name) {
            "col" => return self.quoted_name("col", &open, SyntaxItem::Header),
            "meta" => return self.quoted_name("meta", &open, SyntaxItem::Setting),
            _ => {}
        }
        let signature = FunctionSignature::find(self.spelling(name));
        let signature = signature.ok_or_else(|| self.unknown_function(name, &open))?;
        let mut commas = Vec::new();
        let mut count = 0;
        if self.peek().kind != TokenClass::Close {
            self.operations(Precedence::Or)?;
            while let Some(comma) = self.accept(TokenClass::Comma) {
                commas.push(comma.span);
                self.operations(Precedence::Or)?;
            }
            count = commas.len() + 1;
        }
        let span = name.span.start..self.close(&open)?;
        self.check_arguments(&signature, count, &commas, &span)?;
        self.items.push((SyntaxItem::Call(signature.function, count), span));
        Ok(())
    }

    fn quoted_name(
        &mut self,
        function: &str,
        open: &Token,
        item: fn(&'a str) -> SyntaxItem<'a>,
    ) -> Result<(), Mistake> {
        let token = self.advance();
        if token.kind != TokenClass::Quoted {
            let mistake = Mistake::new(token.span, format!("`{function}` takes a name in quotes"));
            let example = OptionName::Expr.with(format!("{function}(\"Time (s)\")"));
            return Err(mistake.help(message!("keep them from the shell, as in {}", example)));
        }
        self.close(open)?;
        self.items.push((item(self.unquoted(&token)), token.span));
        Ok(())
    }

    fn check_arguments(
        &self,
        signature: &FunctionSignature,
        count: usize,
        commas: &[TextRange],
        call: &TextRange,
    ) -> Result<(), Mistake> {
        let decimal = commas.iter().find(|comma| self.between_digits(comma));
        let spaced = commas.iter().any(|comma| self.text[comma.end..].starts_with(' '));
        let (fewest, most) = signature.arity();
        let wanted = match decimal {
            // `max(x, 1,5)` would pass for three arguments.
            Some(comma) if most == usize::MAX && spaced => {
                let mistake = Mistake::new(comma.clone(), "this may be a decimal comma");
                return Err(mistake.help("write a decimal point, or a space after the comma"));
            }
            _ if (fewest..=most).contains(&count) => return Ok(()),
            _ if most == usize::MAX => "at least 1 argument".to_owned(),
            _ if most == 1 => "1 argument".to_owned(),
            _ if most == fewest => format!("{most} arguments"),
            _ => format!("{fewest} or {most} arguments"),
        };
        let message = format!("`{}` takes {wanted}, not {count}", signature.name());
        let typed = &self.text[call.clone()];
        let help = match typed[signature.name().len()..].starts_with(' ') {
            true => format!("write {}, or for a column col(\"{typed}\")", signature.usage),
            false if matches!(signature.function, Function::Date) => {
                format!("write {}, or for a time's date floor(time, 1d)", signature.usage)
            }
            false => format!("write {}", signature.usage),
        };
        Err(match decimal.filter(|_| count > most) {
            Some(comma) => Mistake::new(comma.clone(), message).help(DECIMAL_HELP),
            None => Mistake::new(call.clone(), message).help(help),
        })
    }

    /// Whether a comma has a number on both sides, with no space between.
    fn between_digits(&self, comma: &TextRange) -> bool {
        let index = self.tokens.partition_point(|token| token.span.start < comma.start);
        let (before, after) = (&self.tokens[index - 1], &self.tokens[index + 1]);
        (before.kind, after.kind) == (TokenClass::Number, TokenClass::Number)
            && (before.span.end..after.span.start) == *comma
    }

    fn unknown_function(&self, token: &Token, open: &Token) -> Mistake {
        let name = self.spelling(token);
        // A blank before the parenthesis is how a header sets off a unit.
        let help = match functions::suggest(name).filter(|_| token.span.end == open.span.start) {
            Some(known) => format!("did you mean `{known}`?"),
            None => {
                "a product needs `*`, and a column such as Time (s) is col(\"Time (s)\")".into()
            }
        };
        Mistake::new(token.span.clone(), format!("unknown function `{name}`")).help(help)
    }

    fn expected_value(&self, token: Token) -> Mistake {
        let found = self.spelling(&token);
        let mistake = Mistake::new(token.span, format!("expected a value, found `{found}`"));
        match token.kind {
            TokenClass::End if self.tokens.len() == 1 => {
                Mistake::new(0..0, "the expression is empty")
            }
            TokenClass::End => {
                let last = &self.tokens[self.next - 1];
                let message = format!("expected a value after `{}`", self.spelling(last));
                Mistake::new(last.span.clone(), message)
            }
            TokenClass::Operator(Op::Not) => {
                mistake.help("put `not` and its operand in parentheses")
            }
            _ => mistake,
        }
    }

    fn expected_operator(&self) -> Mistake {
        let token = self.peek();
        let (found, span) = (self.spelling(token), token.span.clone());
        let lower = found.to_lowercase();
        let help = match token.kind {
            TokenClass::Close => return Mistake::new(span, "this `)` closes nothing"),
            TokenClass::Assign => message!(
                "compare with `==`; only a plain name at the start of {} takes `=`",
                OptionName::Expr.briefly()
            ),
            TokenClass::Comma if self.between_digits(&span) => DECIMAL_HELP.into(),
            TokenClass::Comma => "give the option again for each expression".into(),
            TokenClass::Name if lower == "and" || lower == "or" => {
                message!("did you mean `{lower}`?")
            }
            TokenClass::Name if self.tokens[self.next - 1].kind == TokenClass::Name => {
                COL_HELP.into()
            }
            _ => "a product needs `*`".into(),
        };
        Mistake::new(span, format!("expected an operator, found `{found}`")).help(help)
    }
}
