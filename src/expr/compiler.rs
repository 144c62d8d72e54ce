//! Gives each file the program for the types of its columns.
//!
//! The *generic* program takes every column for numbers. It is the one that a device runs, and the
//! one from which the pipeline learns what the job needs. A file with times or text in the job's
//! columns gets a program that is compiled for those.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::bind::Binder;
use super::binding::Binding;
use super::compile::Expressions;
use super::inputs::InputTypes;
use super::lookup::FieldLookup;
use super::program::Program;
use crate::data::{Field, FieldKind};
use crate::problem::{Message, Result};
use crate::text::Temporals;

pub(crate) struct Compiler {
    pub spec: Expressions,
    pub generic: Arc<Program>,
    typed: Mutex<HashMap<InputTypes, Arc<Program>>>,
}

impl Compiler {
    /// Checks all that can be checked without a file.
    pub fn new(spec: Expressions) -> Result<Self> {
        Ok(Self { generic: Arc::new(spec.compile(None)?), spec, typed: Mutex::default() })
    }

    /// The text fields that the job uses, in order. Only those are examined for times.
    pub fn text_fields(&self, fields: &[Field]) -> Vec<usize> {
        let lookup = FieldLookup::new(fields, &self.spec);
        let named =
            self.generic.references().filter_map(|(reference, _)| lookup.column(reference).ok());
        let used = named.chain(lookup.each().unwrap_or_default()).map(|(field, _)| field);
        let mut used: Vec<_> =
            used.filter(|&field| fields[field].kind == FieldKind::Text).collect();
        used.sort_unstable();
        used.dedup();
        used
    }

    /// Matches the job to a file's fields, or says why that file cannot be used. An empty file has
    /// no fields, and suits any job.
    pub fn bind(&self, fields: &[Field], temporals: &Temporals) -> Result<Binding, Message> {
        let binder = Binder::new(&self.spec, &self.generic, fields, temporals)?;
        let types = binder.types(&self.generic)?;
        if fields.is_empty() || (types.are_numbers() && !self.generic.is_provisional) {
            return binder.bind(self.generic.clone());
        }
        let mut typed = self.typed.lock().unwrap_or_else(PoisonError::into_inner);
        let program = match typed.get(&types) {
            Some(program) => program.clone(),
            None => {
                let program =
                    self.spec.compile(Some(&types)).map_err(|failure| failure.to_message())?;
                typed.entry(types).or_insert(Arc::new(program)).clone()
            }
        };
        drop(typed);
        binder.bind(program)
    }
}
