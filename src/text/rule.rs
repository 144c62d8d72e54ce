//! Named rules, and the record of which of them decided what.
//!
//! Each question about a file, such as which line has its names, is answered by a list of rules.
//! They are tried in order, and the first that gives an answer decides. Every rule carries an
//! example, which a test reads to check that the rule decides it as stated.

/// One way to answer a question. `apply` is a function from features to an optional answer.
pub(super) struct Rule<F> {
    pub name: &'static str,
    /// What the rule holds, as a clause that `inspect` prints.
    pub says: &'static str,
    /// A file, and its columns followed by the first option that any warning or error names.
    #[cfg_attr(not(test), allow(dead_code, reason = "only the tests read the examples"))]
    pub example: (&'static str, &'static str),
    pub apply: F,
}

/// A rule that decided something about a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reason {
    pub rule: &'static str,
    pub says: &'static str,
    pub subject: RuleSubject,
}

/// What a rule was applied to. Lines and fields count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum RuleSubject {
    File,
    Line(u64),
    Field(usize),
}

/// The reasons for a file's reading, if anyone asked for them. It lists each rule once, with the
/// first subject that it decided.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Why(Option<Vec<Reason>>);

impl Why {
    pub fn new(is_wanted: bool) -> Self {
        Self(is_wanted.then(Vec::new))
    }

    pub fn record<F>(&mut self, rule: &Rule<F>, subject: RuleSubject) {
        if let Some(reasons) = &mut self.0
            && !reasons.iter().any(|reason| reason.rule == rule.name)
        {
            reasons.push(Reason { rule: rule.name, says: rule.says, subject });
        }
    }

    /// The answer of the first rule that has one.
    pub fn decide<F, T>(
        &mut self,
        rules: &[Rule<F>],
        subject: RuleSubject,
        ask: impl FnMut(&F) -> Option<T>,
    ) -> Option<T> {
        let (rule, answer) = first_answer(rules, ask)?;
        self.record(rule, subject);
        Some(answer)
    }

    pub fn reasons(&self) -> &[Reason] {
        self.0.as_deref().unwrap_or_default()
    }
}

/// The first rule that has an answer, and that answer.
pub(super) fn first_answer<F, T>(
    rules: &[Rule<F>],
    mut ask: impl FnMut(&F) -> Option<T>,
) -> Option<(&Rule<F>, T)> {
    rules.iter().find_map(|rule| Some((rule, ask(&rule.apply)?)))
}

/// The rule of a list that has this name.
pub(super) fn named<'r, F>(rules: &'r [Rule<F>], name: &str) -> &'r Rule<F> {
    rules.iter().find(|rule| rule.name == name).expect("the list has a rule of that name")
}

/// The rules without their functions, so that those of all lists have one type.
#[cfg(test)]
pub(super) fn described<F>(rules: &[Rule<F>]) -> Vec<Rule<()>> {
    rules
        .iter()
        .map(|&Rule { name, says, example, .. }| Rule { name, says, example, apply: () })
        .collect()
}
