//! The shapes that values take throughout the manifest.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::{Deref, Range};

use indexmap::IndexMap;
use itertools::Itertools;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::base::limits::Budget;

/// A table that keeps the file's order and its keys' places.
pub type Map<T> = IndexMap<At<String>, T>;

/// A value and where it stands in the file.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "toml::Spanned<T>")]
pub struct At<T> {
    pub value: T,
    pub span: Range<usize>,
}

/// Derived, this would inline `T`, and a table holds tables.
impl<T: JsonSchema> JsonSchema for At<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("At{}", T::schema_name()).into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

impl<T> From<toml::Spanned<T>> for At<T> {
    fn from(spanned: toml::Spanned<T>) -> Self {
        Self { span: spanned.span(), value: spanned.into_inner() }
    }
}

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: PartialEq> PartialEq for At<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T: Eq> Eq for At<T> {}

impl<T: Hash> Hash for At<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value.hash(state);
    }
}

impl std::borrow::Borrow<str> for At<String> {
    fn borrow(&self) -> &str {
        &self.value
    }
}

impl AsRef<str> for At<String> {
    fn as_ref(&self) -> &str {
        &self.value
    }
}

impl<T: Display> Display for At<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.value.fmt(f)
    }
}

/// A boolean, an integer, a string or a list of those.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a boolean, an integer, a string or a list of those")]
pub enum Value {
    Bool(bool),
    Integer(i64),
    Text(String),
    List(Vec<Value>),
}

impl Value {
    /// A list's items, or the value alone.
    pub fn items(&self) -> &[Value] {
        match self {
            Self::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// What a copy takes of a build's `Budget`.
    pub fn cost(&self) -> usize {
        match self {
            Self::Text(text) => Budget::cost([text]),
            Self::List(items) => items.iter().map(Self::cost).sum(),
            _ => Budget::cost([""]),
        }
    }

    /// As `-D` and conditions spell it, where a boolean is a word.
    pub fn spelled(&self) -> String {
        match self {
            Self::Bool(value) => value.to_string(),
            _ => self.to_string(),
        }
    }
}

impl At<Value> {
    /// Each string in it, with the place of the whole.
    pub fn texts(&self) -> impl Iterator<Item = At<String>> {
        let texts = self.items().iter().filter(|item| matches!(item, Value::Text(_) | Value::List(_)));
        texts.map(|text| At { value: text.to_string(), span: self.span.clone() })
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool(value) => u8::from(*value).fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
            Self::List(items) => items.iter().format(",").fmt(f),
        }
    }
}

/// A list of strings. One string stands for a list of one.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "At<Shape<Vec<At<String>>, Never>>")]
pub struct List(Vec<At<String>>);

impl From<At<Shape<Vec<At<String>>, Never>>> for List {
    fn from(At { value, span }: At<Shape<Vec<At<String>>, Never>>) -> Self {
        match value {
            Shape::Scalar(value) => Self(vec![At { value: value.spelled(), span }]),
            Shape::Array(items) => Self(items),
        }
    }
}

impl Deref for List {
    type Target = [At<String>];

    fn deref(&self) -> &[At<String>] {
        &self.0
    }
}

impl JsonSchema for List {
    fn schema_name() -> Cow<'static, str> {
        "List".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]})
    }
}

/// A table where a list belongs.
#[derive(Debug)]
pub enum Never {}

impl<'de> Deserialize<'de> for Never {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(de::Error::custom("expected a list, such as `[\"a\", \"b\"]`, and found a table"))
    }
}

/// A value that may be written in several shapes. Unlike an untagged enum, and unlike `serde-untagged`, it keeps
/// the place of an error from within a table or list.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(untagged, inline, description = "")]
pub enum Shape<A, T> {
    Scalar(Value),
    Array(A),
    Table(T),
}

impl<'de, A: Deserialize<'de>, T: Deserialize<'de>> Deserialize<'de> for Shape<A, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ShapeVisitor(PhantomData))
    }
}

struct ShapeVisitor<A, T>(PhantomData<(A, T)>);

impl<'de, A: Deserialize<'de>, T: Deserialize<'de>> Visitor<'de> for ShapeVisitor<A, T> {
    type Value = Shape<A, T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string, a list or a table")
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self::Value, E> {
        Ok(Shape::Scalar(Value::Bool(value)))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self::Value, E> {
        Ok(Shape::Scalar(Value::Integer(value)))
    }

    fn visit_str<E>(self, value: &str) -> Result<Self::Value, E> {
        Ok(Shape::Scalar(Value::Text(value.to_owned())))
    }

    fn visit_seq<S: SeqAccess<'de>>(self, items: S) -> Result<Self::Value, S::Error> {
        A::deserialize(SeqAccessDeserializer::new(items)).map(Shape::Array)
    }

    fn visit_map<M: MapAccess<'de>>(self, entries: M) -> Result<Self::Value, M::Error> {
        T::deserialize(MapAccessDeserializer::new(entries)).map(Shape::Table)
    }
}
