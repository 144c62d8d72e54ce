//! The keys that a job groups by, and what each is for a file.

use std::borrow::Cow;
use std::path::Path;

use crate::data::{ScalarType, Value};
use crate::escape::path_text;
use crate::expr::{KeySource, result_name, split_list};
use crate::output::{Heading, check_names};
use crate::problem::{Failure, OptionName, Result, message, refuse};
use crate::reduce::GroupList;
use crate::source::{PathPattern, Source};
use crate::spec::ComputeOptions;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum KeyKind {
    File,
    Dir,
    /// The engine gives it, with each of a file's groups.
    Value(KeySource),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Key {
    pub name: String,
    pub kind: KeyKind,
    /// False for a field of the path that merely follows `file`.
    pub is_stated: bool,
}

/// The first fields of a result. There are none if all rows are one group.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Keys(pub(super) Vec<Key>);

impl Keys {
    /// `list` has commas between its keys.
    pub fn new(list: &str, compute: &ComputeOptions) -> Result<Self> {
        let items = split_list(list);
        let items = if items == ["all"] { &[][..] } else { &items };
        let mut keys =
            items.iter().map(|item| Key::new(item, compute)).collect::<Result<Vec<_>>>()?;
        if let Some((file, pattern)) =
            keys.iter().position(|key| key.kind == KeyKind::File).zip(compute.fields.as_ref())
        {
            let pattern = PathPattern::new(pattern).map_err(Failure::Usage)?;
            let fields = pattern.fields().iter().enumerate().map(|(index, (name, _))| Key {
                name: name.clone(),
                kind: KeyKind::Value(KeySource::PathField(index)),
                is_stated: false,
            });
            let fields: Vec<_> =
                fields.filter(|field| keys.iter().all(|key| key.name != field.name)).collect();
            keys.splice(file + 1..file + 1, fields);
        }
        check_names(keys.iter().map(|key| key.name.as_str()))?;
        Ok(Self(keys))
    }

    /// The keys that the engine is to compute.
    pub fn sources(&self) -> Vec<KeySource> {
        let source = |key: &Key| {
            if let KeyKind::Value(source) = &key.kind { Some(source.clone()) } else { None }
        };
        self.0.iter().filter_map(source).collect()
    }

    pub fn has_file(&self) -> bool {
        self.0.iter().any(|key| key.kind == KeyKind::File)
    }

    pub(super) fn starts_with_file(&self) -> bool {
        self.0.first().is_some_and(|key| key.kind == KeyKind::File)
    }

    pub(super) fn is_only_row(&self) -> bool {
        matches!(self.0[..], [Key { kind: KeyKind::Value(KeySource::Row), .. }])
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|key| key.name.as_str())
    }

    pub(super) fn computed_names(&self) -> impl Iterator<Item = &str> {
        let computed = self.0.iter().filter(|key| matches!(key.kind, KeyKind::Value(_)));
        computed.map(|key| key.name.as_str())
    }

    /// The type of each key, given those of the keys that the engine computes, if any are known.
    pub(super) fn types(&self, computed: &[ScalarType]) -> Vec<ScalarType> {
        let mut computed = computed.iter().copied();
        let scalar_type = |key: &Key| match key.kind {
            KeyKind::File | KeyKind::Dir => ScalarType::Text,
            KeyKind::Value(KeySource::Row | KeySource::Segment) => {
                computed.next().unwrap_or(ScalarType::Count)
            }
            KeyKind::Value(_) => computed.next().unwrap_or_default(),
        };
        self.0.iter().map(scalar_type).collect()
    }

    pub(super) fn headings(&self, types: &[ScalarType]) -> Vec<Heading> {
        self.names()
            .zip(types)
            .map(|(name, scalar_type)| (name.to_owned(), scalar_type.key_type()))
            .collect()
    }

    /// All the keys of one of a file's groups. `file` and `dir` stand for the file's own.
    pub(super) fn values<'a>(
        &self,
        [file, dir]: [Value<'a>; 2],
        groups: &'a GroupList,
        group: usize,
    ) -> impl Iterator<Item = Value<'a>> {
        let mut computed = groups.values(group);
        self.0.iter().map(move |key| match key.kind {
            KeyKind::File => file,
            KeyKind::Dir => dir,
            KeyKind::Value(_) => computed.next().unwrap_or(Value::Missing),
        })
    }

    /// The folder of a file as it is shown, if that is a key.
    pub(super) fn dir<'a>(&self, source: &'a Source) -> Cow<'a, str> {
        if self.0.iter().all(|key| key.kind != KeyKind::Dir) {
            return Cow::Borrowed("");
        }
        let parent = source.path.parent().filter(|parent| !parent.as_os_str().is_empty());
        path_text(parent.unwrap_or(Path::new(".")))
    }

    /// What a title or a legend calls the group with these first keys.
    pub(super) fn label(&self, values: &[Value]) -> String {
        let stated = self.0.iter().zip(values).filter(|(key, _)| key.is_stated);
        let part = |(key, value): (&Key, &Value)| match value {
            Value::Text(_) | Value::Time(..) => value.to_string(),
            _ => format!("{} = {value}", key.name),
        };
        stated.map(part).collect::<Vec<_>>().join(", ")
    }
}

impl Key {
    fn new(item: &str, compute: &ComputeOptions) -> Result<Self> {
        let kind = match item {
            "file" => KeyKind::File,
            "dir" => KeyKind::Dir,
            "row" => KeyKind::Value(KeySource::Row),
            "axis" => KeyKind::Value(KeySource::Axis),
            "segment" if compute.segment.is_some() => KeyKind::Value(KeySource::Segment),
            "segment" => {
                return refuse(message!(
                    "the key `segment` needs {}; a column of that name is col(\"segment\")",
                    OptionName::Segment.with("N")
                ));
            }
            "all" => {
                return refuse(message!(
                    "{} stands alone: it makes all rows one group",
                    OptionName::By.with("all")
                ));
            }
            "" => return refuse(message!("{} has an empty key", OptionName::By)),
            _ => KeyKind::Value(KeySource::Expression(item.to_owned())),
        };
        Ok(Self { name: result_name(item).to_owned(), kind, is_stated: true })
    }
}
