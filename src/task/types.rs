//! Holds later files to the types that earlier ones had, since a field of a result has one type.

use std::sync::Arc;

use super::keys::Keys;
use crate::data::ScalarType;
use crate::expr::ResultColumn;
use crate::pipeline::FileResult;
use crate::problem::{OptionName, Problem, ProblemKind, message};
use crate::reduce::GroupList;

/// A file without rows shows no types, and sets none. Nor does a key that has no value.
#[derive(Default)]
pub(super) struct KnownTypes {
    /// Those of the keys that the engine computes, and of the axis.
    keys: Vec<Option<ScalarType>>,
    axis: Option<ScalarType>,
    /// Each column's, by its number.
    columns: Vec<Option<ScalarType>>,
    /// That of all columns, where their values share a field.
    shared: Option<ScalarType>,
    /// The columns of the last file that fitted.
    admitted: Arc<[ResultColumn]>,
}

pub(super) fn other_type(what: &str, found: ScalarType, known: ScalarType) -> Problem {
    let mut cause =
        message!("{what} holds {} here, but {} in earlier files", found.plural(), known.plural());
    if [found, known].contains(&ScalarType::Text) {
        cause.push(message!("; text(COLUMN) reads a column as text in every file"));
    }
    Problem::error(ProblemKind::OtherType, cause)
}

impl KnownTypes {
    /// Checks a file and, if it fits, learns from it. `numbers` has the number of each of its
    /// columns, if columns are matched.
    pub fn admit(
        &mut self,
        result: &mut FileResult,
        keys: &Keys,
        numbers: &[usize],
        share_field: bool,
    ) -> Result<(), Problem> {
        let key_types = self.key_types(&mut result.groups, keys)?;
        if result.rows == 0 {
            return Ok(());
        }
        if let Some(known) = self.axis.filter(|&known| known != result.axis_type) {
            return Err(other_type("the axis", result.axis_type, known));
        }
        if !self.has_admitted(&result.columns) {
            self.admit_columns(&result.columns, numbers, share_field)?;
        }
        self.keys = key_types;
        self.axis = Some(result.axis_type);
        Ok(())
    }

    /// Files that are alike share their columns, and a wide one has too many to check again.
    pub fn has_admitted(&self, columns: &Arc<[ResultColumn]>) -> bool {
        Arc::ptr_eq(&self.admitted, columns)
    }

    fn admit_columns(
        &mut self,
        columns: &Arc<[ResultColumn]>,
        numbers: &[usize],
        share_field: bool,
    ) -> Result<(), Problem> {
        for (ResultColumn { name, scalar_type, .. }, &number) in columns.iter().zip(numbers) {
            if let Some(known) =
                self.columns.get(number).copied().flatten().filter(|known| known != scalar_type)
            {
                return Err(other_type(&format!("column `{name}`"), *scalar_type, known));
            }
        }
        if share_field {
            self.shared = self.one_type(columns)?;
        }
        self.admitted = columns.clone();
        for (column, &number) in columns.iter().zip(numbers) {
            self.columns.resize(self.columns.len().max(number + 1), None);
            self.columns[number] = Some(column.scalar_type);
        }
        Ok(())
    }

    /// What would be known of the keys after these groups. Those that have no value here take the
    /// type that they had before.
    fn key_types(
        &self,
        groups: &mut GroupList,
        keys: &Keys,
    ) -> Result<Vec<Option<ScalarType>>, Problem> {
        let mut types = self.keys.clone();
        types.resize(groups.types.len(), None);
        for (key, (known, name)) in types.iter_mut().zip(keys.computed_names()).enumerate() {
            let has_value = (0..groups.len()).any(|group| !groups.cells(group)[key].is_nan());
            match (*known, &mut groups.types[key]) {
                (None, found) => *known = has_value.then_some(*found),
                (Some(known), found) if !has_value => *found = known,
                (Some(known), found) if known != *found => {
                    return Err(other_type(&format!("the key `{name}`"), *found, known));
                }
                _ => {}
            }
        }
        Ok(types)
    }

    pub fn knows_keys(&self) -> bool {
        self.keys.iter().all(Option::is_some)
    }

    fn one_type(&self, columns: &[ResultColumn]) -> Result<Option<ScalarType>, Problem> {
        let Some(first) = self.shared.or(columns.first().map(|column| column.scalar_type)) else {
            return Ok(None);
        };
        let Some(other) = columns.iter().find(|column| column.scalar_type != first) else {
            return Ok(Some(first));
        };
        let cause = message!(
            "column `{}` holds {}, which cannot share a field of the result with {}; {} gives each column fields of its own",
            other.name,
            other.scalar_type.plural(),
            first.plural(),
            OptionName::Wide
        );
        Err(Problem::error(ProblemKind::OtherType, cause))
    }

    pub fn axis(&self) -> ScalarType {
        self.axis.unwrap_or_default()
    }

    /// `None` if only files without rows have the column.
    pub fn column(&self, number: usize) -> Option<ScalarType> {
        self.columns.get(number).copied().flatten()
    }
}
