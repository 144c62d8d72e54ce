//! Makes the `Binding` of a program to a file's fields.

use std::collections::HashSet;
use std::sync::Arc;

use super::binding::{Binding, ResultColumn, Strip};
use super::compile::{Expressions, KeySource, name_taken_twice};
use super::graph::Node;
use super::inputs::{ColumnReference, InputSlot, InputTypes, ReadAs};
use super::lookup::{Chosen, ChosenBy, FieldLookup};
use super::program::Program;
use crate::data::{Field, FieldKind, ScalarType, TimeKind};
use crate::problem::{Message, OptionName, message};
use crate::text::{Conversion, ProjectedColumn, Projection, Temporals};

impl Program {
    /// The columns that it reads, before and after any resampling.
    pub(super) fn references(&self) -> impl Iterator<Item = (&ColumnReference, ReadAs)> {
        let programs = [self].into_iter().chain(self.raw_axis.as_deref());
        programs.flat_map(|program| &program.inputs).filter_map(|slot| match slot {
            Some(InputSlot::Column(reference, read_as)) => Some((reference, *read_as)),
            _ => None,
        })
    }

    /// The columns that are keys as they stand.
    fn key_columns(&self) -> impl Iterator<Item = &ColumnReference> {
        self.keys.iter().map(|&(id, _)| id).chain(self.hidden).filter_map(|id| self.column_at(id))
    }

    fn column_at(&self, id: usize) -> Option<&ColumnReference> {
        let Node::Input(slot) = *self.graph.node(id) else { return None };
        match self.inputs[slot].as_ref()? {
            InputSlot::Column(reference, read_as) => {
                (*read_as == ReadAs::Found).then_some(reference)
            }
            InputSlot::Grid => {
                self.raw_axis.as_ref().and_then(|raw| raw.column_at(raw.formulas[0]))
            }
        }
    }
}

/// A file's fields, and those of them that `each` stands for.
pub(super) struct Binder<'a> {
    spec: &'a Expressions,
    fields: &'a [Field],
    temporals: &'a Temporals,
    lookup: FieldLookup<'a>,
    each: Vec<Chosen>,
}

impl<'a> Binder<'a> {
    pub fn new(
        spec: &'a Expressions,
        generic: &Program,
        fields: &'a [Field],
        temporals: &'a Temporals,
    ) -> Result<Self, Message> {
        let mut binder = Self {
            spec,
            fields,
            temporals,
            lookup: FieldLookup::new(fields, spec),
            each: Vec::new(),
        };
        if fields.is_empty() {
            return Ok(binder);
        }
        let Self { lookup, each, .. } = &mut binder;
        generic.references().try_for_each(|(reference, _)| lookup.column(reference).map(drop))?;
        if generic.labels.iter().any(|label| generic.graph.repeats(label.value)) {
            *each = lookup.each()?;
        }
        let keys = generic.key_columns().filter(|_| !spec.keys_label_rows);
        let keys: Vec<usize> = keys.filter_map(|key| Some(lookup.column(key).ok()?.0)).collect();
        let stays = |&(field, by): &Chosen| by != ChosenBy::Default || !keys.contains(&field);
        // With no column at all, a group could not even count its rows.
        if each.iter().any(stays) {
            each.retain(stays);
        }
        Ok(binder)
    }

    /// The types of the columns that the job names.
    pub fn types(&self, generic: &Program) -> Result<InputTypes, Message> {
        let mut types = InputTypes::default();
        for (reference, _) in generic.references().filter(|_| !self.fields.is_empty()) {
            types.columns.insert(reference.clone(), self.type_of(self.lookup.column(reference)?.0));
        }
        let mut each = self.each.iter().map(|&(field, _)| (field, self.type_of(field)));
        let Some((first, first_type)) = each.next() else { return Ok(types) };
        let computes = generic.labels.iter().any(|label| {
            generic.graph.repeats(label.value) && *generic.graph.node(label.value) != Node::Each
        });
        match each.find(|&(_, other)| other != first_type) {
            None => types.each = first_type,
            Some((field, other)) if computes => {
                return Err(message!(
                    "`each` stands for {} in `{}` and {} in `{}`; choose columns of one type with {}",
                    first_type.plural(),
                    self.name_of(first),
                    other.plural(),
                    self.name_of(field),
                    OptionName::Columns
                ));
            }
            Some(_) => {}
        }
        Ok(types)
    }

    fn name_of(&self, field: usize) -> String {
        self.fields[field].name.clone().unwrap_or_else(|| format!("c{}", field + 1))
    }

    /// Dates whose order is open count as times, so that the job fails for that very reason.
    fn type_of(&self, field: usize) -> ScalarType {
        match (self.fields[field].kind, self.temporals.of(field)) {
            (FieldKind::Number, _) => ScalarType::Number,
            (_, Some(Ok(temporal))) => temporal.scalar_type(),
            (_, Some(Err(_))) => ScalarType::Time(TimeKind::Local),
            (FieldKind::Empty, _) if !self.spec.all_columns => ScalarType::Number,
            (_, None) => ScalarType::Text,
        }
    }

    fn conversion(&self, field: usize, read_as: ReadAs) -> Result<Conversion, Message> {
        Ok(match (read_as, self.fields[field].kind, self.temporals.of(field)) {
            (ReadAs::Text, ..) => Conversion::Text,
            (ReadAs::LeadingNumber, ..) => Conversion::LeadingNumber,
            (ReadAs::Epoch(unit), ..) => Conversion::Epoch(unit),
            (_, FieldKind::Number, _) => Conversion::Number,
            (_, FieldKind::Empty, _) if !self.spec.all_columns => {
                return Err(message!("column `{}` is empty", self.name_of(field)));
            }
            (_, _, Some(Ok(temporal))) => Conversion::Temporal(temporal.clone()),
            (_, _, Some(Err(doubt))) => {
                return Err(message!("column `{}`: {}", self.name_of(field), *doubt));
            }
            (_, _, None) => Conversion::Text,
        })
    }

    pub fn bind(&self, program: Arc<Program>) -> Result<Binding, Message> {
        let mut found = self.each.clone();
        let mut columns: Vec<_> = found.iter().map(|&(field, _)| (field, ReadAs::Found)).collect();
        for (reference, read_as) in program.references().filter(|_| !self.fields.is_empty()) {
            found.push(self.lookup.column(reference)?);
            columns.push((found[found.len() - 1].0, read_as));
        }
        if columns.is_empty() && !self.fields.is_empty() {
            // A block needs some column, to know its rows by.
            columns.push(
                self.lookup
                    .numeric
                    .first()
                    .map_or((0, ReadAs::Text), |&field| (field, ReadAs::Found)),
            );
        }
        columns.sort_unstable();
        columns.dedup();
        let projected = |&(field, read_as): &(usize, ReadAs)| {
            Ok(ProjectedColumn { field, conversion: self.conversion(field, read_as)? })
        };
        let is_by = |ways: &[ChosenBy]| found.iter().any(|(_, by)| ways.contains(by));
        let projection = Projection {
            columns: columns.iter().map(projected).collect::<Result<_, Message>>()?,
            takes_all_numbers: is_by(&[ChosenBy::Default]),
        };
        let minds_text_fields = is_by(&[ChosenBy::Default, ChosenBy::Range, ChosenBy::Letter])
            || columns.iter().any(|&(field, read_as)| {
                read_as == ReadAs::Found && self.type_of(field) == ScalarType::Text
            });
        let bind =
            |program| self.on_columns(program, &columns, projection.clone(), minds_text_fields);
        let raw_axis = program.raw_axis.clone().map(bind).transpose()?.map(Box::new);
        Ok(Binding { raw_axis, ..bind(program)? })
    }

    fn on_columns(
        &self,
        program: Arc<Program>,
        columns: &[(usize, ReadAs)],
        projection: Projection,
        minds_text_fields: bool,
    ) -> Result<Binding, Message> {
        let index = |column| columns.binary_search(&column).unwrap_or(0) as u32;
        let input = |slot: &Option<InputSlot>| match slot {
            Some(InputSlot::Column(reference, read_as)) => {
                self.lookup.column(reference).map_or(0, |(field, _)| index((field, *read_as)))
            }
            Some(InputSlot::Grid) => columns.len() as u32,
            None => 0,
        };
        let inputs: Vec<u32> = program.inputs.iter().map(input).collect();
        let each: Vec<u32> =
            self.each.iter().map(|&(field, _)| index((field, ReadAs::Found))).collect();
        let mut strips = Vec::new();
        for (formula, &id) in (0..).zip(&program.formulas) {
            let columns = match program.graph.node(id) {
                Node::Input(slot) => &inputs[*slot..=*slot],
                _ if program.graph.repeats(id) => &each,
                _ => &[0][..],
            };
            strips.extend((0..).zip(columns).map(|(member, &each)| Strip {
                formula,
                each,
                member,
            }));
        }
        let (outputs, term_count) = (self.outputs(&program)?, program.terms.len(each.len()));
        Ok(Binding {
            shows_axis: self.shows_axis(&program),
            program,
            projection,
            minds_text_fields,
            inputs,
            outputs,
            strips,
            term_count,
            raw_axis: None,
        })
    }

    fn shows_axis(&self, program: &Program) -> bool {
        let key = self.spec.keys.iter().position(|key| *key == KeySource::Axis);
        let Some(&(axis, _)) = key.and_then(|key| program.keys.get(key)) else { return false };
        let column = program.column_at(axis).and_then(|column| self.lookup.column(column).ok());
        let is_in_each = column.is_some_and(|(axis, _)| self.each.iter().any(|it| it.0 == axis));
        let is_axis = |id| id == axis || (is_in_each && *program.graph.node(id) == Node::Each);
        program.labels.iter().any(|label| is_axis(label.value))
    }

    fn outputs(&self, program: &Program) -> Result<Vec<ResultColumn>, Message> {
        let names = if self.each.is_empty() { Vec::new() } else { self.lookup.distinct_names() };
        let mut outputs = Vec::new();
        for label in &program.labels {
            if !program.graph.repeats(label.value) {
                outputs.push(ResultColumn::computed(
                    label.name.clone().unwrap_or_default(),
                    label.scalar_type,
                ));
                continue;
            }
            let is_copy = *program.graph.node(label.value) == Node::Each;
            outputs.extend(self.each.iter().map(|&(field, by)| {
                let scalar_type = if is_copy { self.type_of(field) } else { label.scalar_type };
                let column = match &label.name {
                    Some(prefix) => {
                        ResultColumn::computed(format!("{prefix}_{}", names[field]), scalar_type)
                    }
                    None => ResultColumn {
                        position: Some(field as u32 + 1),
                        named: self.fields[field].name.is_some(),
                        ..ResultColumn::computed(names[field].clone(), scalar_type)
                    },
                };
                ResultColumn { chosen_as: self.lookup.place_name((field, by)), ..column }
            }));
        }
        let mut taken = HashSet::new();
        if program.labels.len() > 1
            && let Some(ResultColumn { name, .. }) = outputs.iter().find(|o| !taken.insert(&o.name))
        {
            return Err(name_taken_twice(name));
        }
        Ok(outputs)
    }
}
