//! Every rule decides its own example as it says, and the manual lists it.

use std::collections::HashSet;

use super::{problems, table};
use crate::problem::{Problem, Severity};
use crate::text::detect::all_rules;
use crate::text::whole::read_explained;
use crate::text::{ReadOptions, read_plain};

/// A problem's first option, as a rule's example writes it.
fn advice(problem: &Problem) -> String {
    let hint = problem.hints().next();
    let words = hint.into_iter().flat_map(|hint| [hint.option()].into_iter().chain(hint.value()));
    words.map(|word| format!(" {word}")).collect()
}

#[test]
fn each_rule_decides_its_example() {
    let options = ReadOptions { explains: true, ..ReadOptions::default() };
    let mut faults = Vec::new();
    for rule in all_rules().into_iter().flat_map(|(_, rules)| rules) {
        let ((text, expected), mut reasons) = (rule.example, Vec::new());
        let found = match read_explained(text.as_bytes(), &options, 1, read_plain, &mut reasons) {
            Ok(reading) => match problems(&reading, Severity::Warning).first() {
                Some(warning) => format!("{}; warns{}", table(&reading), advice(warning)),
                None => table(&reading),
            },
            Err(error) => format!("fails{}", advice(&error)),
        };
        let applied: Vec<_> = reasons.iter().map(|reason| reason.rule).collect();
        if found != expected || !applied.contains(&rule.name) {
            faults.push(format!("{}: {found}, by {}", rule.name, applied.join(" ")));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_manual_lists_the_rules_in_order_and_no_two_share_a_name() {
    let mut page = include_str!("../../../docs/reading.md");
    let mut names = HashSet::new();
    for (question, rules) in all_rules() {
        for rule in rules {
            assert!(names.insert(rule.name), "{}", rule.name);
            let row = format!("\n| `{}` |", rule.name);
            page = page.split_once(&row).unwrap_or_else(|| panic!("{question}: {}", rule.name)).1;
        }
    }
}
