use super::*;
use crate::expr::limits::{MAX_DEPTH, MAX_LENGTH, MAX_TERM_DEPTH};
use crate::problem::Failure;

fn refusal(spec: &Expressions) -> String {
    match spec.compile(None) {
        Err(Failure::Expression(message)) => message.text(),
        other => panic!("{:?} gave {:?}", spec.expressions, other.err()),
    }
}

fn misuse(spec: &Expressions) -> String {
    match spec.compile(None) {
        Err(Failure::Usage(message)) => message.text(),
        other => panic!("{spec:?} gave {:?}", other.err()),
    }
}

#[test]
fn a_mistake_is_shown_with_its_option_and_a_caret() {
    let expected = "\
unknown function `sqr`
 --> --where:1:5
  |
1 | 1 < sqr(x)
  |     ^^^ did you mean `sqrt`?";
    assert_eq!(refusal(&filtered(&[], "1 < sqr(x)")), expected);
}

#[test]
fn options_in_a_diagram_are_hints_and_the_users_text_is_not() {
    let worded = |spec: Expressions| match spec.compile(None) {
        Err(Failure::Expression(message)) => message.worded(|hint| format!("<{}>", hint.option())),
        other => panic!("{:?}", other.err()),
    };
    let expected = "\
`each`, and names made from it, can be used only in <expr>
 --> <where>:1:1
  |
1 | each
  | ^^^^ name one column here";
    assert_eq!(worded(filtered(&[], "each")), expected);
    let expected = "\
expected an operator, found `,`
 --> <expr>:1:9
  |
1 | col('\u{fffd}'), y
  |         ^ give the option again for each expression";
    assert_eq!(worded(spec(&["col('\u{fdd0}'), y"])), expected);
    assert!(worded(spec(&["'\u{fdd0}'"])).contains("\"\u{fffd}\" is text\n --> <expr>:1:1"));
}

#[test]
fn each_mistake_gets_its_own_advice() {
    for (text, advice) in [
        ("", "is empty"),
        ("  ", "is empty"),
        ("a =", "expected a value after `=`"),
        ("x *", "expected a value after `*`"),
        ("* x", "expected a value, found `*`"),
        ("(x + 1", "never closed"),
        ("x + 1)", "closes nothing"),
        ("if(x = 1, 2, 3)", "compare with `==`"),
        ("x > 1 && y > 1", "did you mean `and`?"),
        ("x > 1 OR y > 1", "did you mean `or`?"),
        ("!x", "did you mean `not`?"),
        ("x <> 1", "did you mean `!=`?"),
        ("x − 1", "did you mean `-`?"),
        ("0 < x < 1", "cannot be chained"),
        ("1 + not x", "in parentheses"),
        ("x == nan", "isnan(x)"),
        ("col(“a b”)", "straight quotes"),
        ("col(a)", "name in quotes"),
        ("col('a)", "quote is never closed"),
        ("\"a b\" * 2", "write col(\"a b\")"),
        ("Time (s) * 2", "col(\"Time (s)\")"),
        ("wind speed", "col(\"its name\")"),
        ("2x", "write `2 * x`"),
        ("2 (x)", "a product needs `*`"),
        ("1.2.3", "is not a number"),
        ("x * 1,5", "decimal point"),
        ("sqrt(1,5)", "decimal point"),
        ("max(x, 1,5)", "decimal comma"),
        ("x, y", "again for each expression"),
        ("$1", "c1, c2"),
        ("ln(x)", "did you mean `log`?"),
        ("np.SQRT(x)", "did you mean `sqrt`?"),
        ("clamp(x, 1)", "takes 3 arguments, not 2"),
        ("min()", "at least 1 argument"),
        ("lag(x, y)", "not the data"),
        ("lag(x, -1)", "0 or more"),
        ("lag(x, inf)", "whole number"),
        ("rolling_sd(x, 0)", "1 or more"),
        ("rolling_mean(x, 5 / 2)", "here it is 2.5"),
        ("pi = 3", "is built in"),
    ] {
        let message = refusal(&spec(&[text]));
        assert!(message.contains(advice), "{text}: {message}");
    }
    assert!(refusal(&filtered(&[], "x = 1")).contains("compare with `==`"));
}

#[test]
fn control_characters_do_not_reach_the_message() {
    for text in ["x \u{1b}[2J", "'\u{1b}[2J\u{7}' + 1", "x + '\u{9b}2J'"] {
        let message = refusal(&spec(&[text]));
        assert!(!message.contains(|c: char| c.is_control() && c != '\n'), "{message:?}");
    }
}

#[test]
fn each_is_refused_in_a_condition_and_an_axis() {
    assert!(refusal(&filtered(&[], "each > 0")).contains("only in -e"));
    assert!(refusal(&filtered(&["a = each"], "mean(a) > 0")).contains("only in -e"));
    assert!(refusal(&Expressions { axis: Some("each".into()), ..spec(&[]) }).contains("--axis"));
}

#[test]
fn contradictions_are_usage_errors() {
    assert!(misuse(&spec(&["a = x", "a = y"])).contains("two results are named `a`"));
    assert!(misuse(&spec(&["x", " x "])).contains("two results are named `x`"));
    assert!(misuse(&spec(&["each", "each * 2"])).contains("name them"));
    assert!(
        misuse(&Expressions { columns: strings(&["2"]), ..spec(&["x"]) }).contains("--columns")
    );
    let with = |names: &[&str]| Expressions {
        params: names.iter().map(|&name| (name.to_owned(), 1.0)).collect(),
        ..spec(&["x"])
    };
    assert!(misuse(&with(&["k", "k"])).contains("twice"));
    assert!(misuse(&with(&["pi"])).contains("built in"));
}

#[test]
fn nesting_works_up_to_its_limit() {
    for (before, after) in [("(", ")"), ("abs(", ")"), ("-", ""), ("not ", ""), ("1^", "")] {
        let nested = |depth| spec(&[&format!("{}x{}", before.repeat(depth), after.repeat(depth))]);
        assert_eq!(run(&nested(MAX_DEPTH), &[&[1.0]]), [[1.0]]);
        assert!(refusal(&nested(MAX_DEPTH + 1)).contains("depth limit"));
        assert!(refusal(&nested(20_000)).contains("depth limit"));
    }
    let means = |depth| spec(&[&format!("{}x{}", "mean(".repeat(depth), ")".repeat(depth))]);
    assert_eq!(run(&means(MAX_TERM_DEPTH), &[&[1.0, 3.0]]), [[2.0, 2.0]]);
    assert!(refusal(&means(MAX_TERM_DEPTH + 1)).contains("nest past the limit"));
}

#[test]
fn length_and_size_are_limited() {
    assert!(refusal(&spec(&[&"x".repeat(MAX_LENGTH + 1)])).contains("length limit"));
    let chain = (0..1000).map(|n| format!("a{} = a{n} + 1", n + 1));
    assert!(
        refusal(&Expressions { expressions: chain.collect(), ..spec(&[]) }).contains("size limit")
    );
}
