mod binding;
mod errors;
mod properties;
mod values;

use super::{Binding, Compiler, Expressions, Program, twin};
use crate::data::{Columns, Field, FieldKind};
use crate::isa::Isa;
use crate::text::Temporals;

fn strings(items: &[&str]) -> Vec<String> {
    items.iter().map(|&item| item.to_owned()).collect()
}

fn spec(expressions: &[&str]) -> Expressions {
    Expressions { expressions: strings(expressions), ..Expressions::default() }
}

fn filtered(expressions: &[&str], filter: &str) -> Expressions {
    Expressions { filter: Some(filter.to_owned()), ..spec(expressions) }
}

/// Fields from a line of names. `_` has no name, and a name that ends in `$` holds text.
fn fields(header: &str) -> Vec<Field> {
    let field = |name: &str| Field {
        name: (name != "_").then(|| name.trim_end_matches('$').to_owned()),
        kind: if name.ends_with('$') { FieldKind::Text } else { FieldKind::Number },
    };
    header.split(',').map(field).collect()
}

fn unnamed(width: usize) -> Vec<Field> {
    vec![Field { name: None, kind: FieldKind::Number }; width]
}

fn compiled(spec: &Expressions) -> Program {
    spec.compile(None).unwrap()
}

/// The binding to a file without a header.
fn bound(spec: &Expressions, width: usize) -> Binding {
    Compiler::new(spec.clone()).unwrap().bind(&unnamed(width), &Temporals::default()).unwrap()
}

/// The strips of a job on a file without a header, read three rows at a time.
fn run(spec: &Expressions, columns: &[&[f64]]) -> Vec<Vec<f64>> {
    let input = Columns::from_values(columns.len(), columns.concat());
    twin::evaluate(Isa::best(), &bound(spec, columns.len()), &input, || 3, 1 << 20).unwrap()
}
