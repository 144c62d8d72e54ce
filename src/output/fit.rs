//! Whether a file's rows belong in the same table or array as those before it.

use super::map::FileRows;
use crate::problem::{Problem, ProblemKind};

const NAMES_SHOWN: usize = 8;

/// The shape that the first good file fixed.
pub(super) struct Shape {
    first_file: String,
    /// A column that the first file left unnamed has the first name that a later file gave it.
    names: Vec<String>,
    /// Under `--stack`.
    rows: Option<u64>,
}

impl Shape {
    pub fn of(file: &FileRows, stack: bool) -> Self {
        let rows = stack.then_some(file.rows);
        Self { first_file: file.shown.to_owned(), names: file.names.to_vec(), rows }
    }

    /// Says why `file` does not fit, or else learns its names.
    pub fn admit(&mut self, file: &FileRows) -> Option<Problem> {
        if let Some(message) = self.column_mismatch(file.names) {
            return Some(Problem::error(ProblemKind::OtherColumns, message));
        }
        if let Some(rows) = self.rows.filter(|&rows| rows != file.rows) {
            let message = format!(
                "has {} rows, but --stack needs the {rows} of {}; \
                 cut files to one length with --where 'row < N', or write .npz",
                file.rows, self.first_file
            );
            return Some(Problem::error(ProblemKind::OtherLength, message));
        }
        for (known, name) in self.names.iter_mut().zip(file.names) {
            if is_unnamed(known) && !is_unnamed(name) {
                known.clone_from(name);
            }
        }
        None
    }

    fn column_mismatch(&self, names: &[String]) -> Option<String> {
        let agree = |(a, b): (&String, &String)| a == b || is_unnamed(a) || is_unnamed(b);
        let agreeing = self.names.iter().zip(names).take_while(|&pair| agree(pair)).count();
        if agreeing == names.len() && agreeing == self.names.len() {
            return None;
        }
        // In a wide table, show the part where they differ.
        let from = if agreeing < NAMES_SHOWN { 0 } else { agreeing - 1 };
        let (found, expected) = (list(names, from), list(&self.names, from));
        let first = &self.first_file;
        Some(if sorted(names) == sorted(&self.names) {
            format!(
                "has its columns in another order ({found}) than the output begun by {first} \
                 ({expected}); fix the order with -e NAME for each column"
            )
        } else {
            format!(
                "has other columns ({found}) than the output begun by {first} ({expected}); \
                 choose common ones with --columns, or write .npz or -o DIR/"
            )
        })
    }
}

fn is_unnamed(name: &str) -> bool {
    name.strip_prefix('c').is_some_and(|digits| {
        !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
    })
}

fn sorted(names: &[String]) -> Vec<&String> {
    let mut names: Vec<_> = names.iter().collect();
    names.sort_unstable();
    names
}

fn list(names: &[String], from: usize) -> String {
    let to = names.len().min(from + NAMES_SHOWN);
    let before = if from > 0 { "..., " } else { "" };
    let after =
        if to < names.len() { format!(", ... {} in all", names.len()) } else { String::new() };
    format!("{before}{}{after}", names[from..to].join(", "))
}
