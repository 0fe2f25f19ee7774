//! A configuration file's values by dotted key, with errors that name the file and the key.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

use serde_json::{Map, Value};
use yaml_rust2::Yaml;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

use crate::error::{Context, Error, ErrorKind, Result};
use crate::weights::read_json;

const MAX_DEPTH: usize = 32;

pub(super) struct ConfigFile {
    file: String,
    root: Value,
}

impl ConfigFile {
    pub fn new(file: impl Display, root: Value) -> ConfigFile {
        ConfigFile { file: file.to_string(), root }
    }

    pub fn from_json(path: &Path) -> Result<ConfigFile> {
        Ok(ConfigFile::new(path.display(), read_json(path)?))
    }

    /// Reads the first document of `text`, which came from `file`.
    pub fn from_yaml(file: impl Display, text: &str) -> Result<ConfigFile> {
        let root =
            yaml(text).context(ErrorKind::Model, format_args!("{file}: cannot read its configuration"))?;
        Ok(ConfigFile::new(file, root))
    }

    /// An error that blames this file.
    pub fn fault(&self, why: impl Display) -> Error {
        ErrorKind::Model.error(format_args!("{}: {why}", self.file))
    }

    /// The value as written, which may be null.
    pub fn written(&self, key: &str) -> Option<&Value> {
        key.split('.').try_fold(&self.root, |value, name| value.get(name))
    }

    /// The value, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.written(key).filter(|value| !value.is_null())
    }

    /// Refuses `key`'s value, saying what is `supported`.
    pub fn refuse(&self, key: &str, supported: impl Display) -> Error {
        let found = self.written(key).map_or("not set".into(), Value::to_string);
        let found: String = found.chars().take(80).collect();
        self.fault(format_args!("`{key}` is {found}, but only {supported} is supported; name another model"))
    }

    /// Refuses any value but `supported`. Leaving the key out is taken to mean that value.
    pub fn expect(&self, key: &str, supported: impl Into<Value>) -> Result<()> {
        let supported = supported.into();
        let same = |found: &Value| match (found.as_f64(), supported.as_f64()) {
            (Some(found), Some(supported)) => (found - supported).abs() <= 1e-6 * supported.abs(),
            _ => *found == supported,
        };
        if self.written(key).is_none_or(same) { Ok(()) } else { Err(self.refuse(key, supported)) }
    }

    /// A whole number within `range`.
    pub fn size(&self, key: &str, default: Option<usize>, range: RangeInclusive<usize>) -> Result<usize> {
        let size = self.get(key).map_or(default, whole).filter(|size| range.contains(size));
        size.ok_or_else(|| self.refuse(key, format_args!("{} to {}", range.start(), range.end())))
    }

    pub fn number(&self, key: &str, default: f64) -> Result<f64> {
        self.get(key).map_or(Some(default), Value::as_f64).ok_or_else(|| self.refuse(key, "a number"))
    }

    pub fn flag(&self, key: &str, default: bool) -> Result<bool> {
        self.get(key).map_or(Some(default), Value::as_bool).ok_or_else(|| self.refuse(key, "true or false"))
    }

    /// Empty unless it is a string.
    pub fn text(&self, key: &str) -> &str {
        self.get(key).and_then(Value::as_str).unwrap_or("")
    }
}

pub(super) fn whole(value: &Value) -> Option<usize> {
    value.as_u64()?.try_into().ok()
}

/// YAML as JSON's values. NeMo writes no aliases, and they are not expanded, so size follows the text's.
fn yaml(text: &str) -> std::result::Result<Value, String> {
    let mut parser = Parser::new_from_str(text);
    // The items of each collection that is open. A mapping's are its keys and values in turn.
    let mut open: Vec<Vec<Value>> = Vec::new();
    loop {
        let value = match parser.next_token().map_err(|cause| cause.to_string())?.0 {
            Event::SequenceStart(..) | Event::MappingStart(..) if open.len() == MAX_DEPTH => {
                return Err(format!("it is nested more than {MAX_DEPTH} deep"));
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                open.push(Vec::new());
                continue;
            }
            Event::SequenceEnd => Value::Array(open.pop().unwrap_or_default()),
            Event::MappingEnd => {
                let (mut items, mut map) = (open.pop().unwrap_or_default().into_iter(), Map::new());
                while let (Some(key), Some(value)) = (items.next(), items.next()) {
                    map.insert(key.as_str().map_or_else(|| key.to_string(), str::to_owned), value);
                }
                Value::Object(map)
            }
            Event::Scalar(text, TScalarStyle::Plain, ..) => scalar(text),
            Event::Scalar(text, ..) => Value::String(text),
            Event::Alias(_) => Value::String("an alias, which is not followed".into()),
            Event::StreamEnd => return Ok(Value::Null),
            _ => continue,
        };
        match open.last_mut() {
            Some(items) => items.push(value),
            None => return Ok(value),
        }
    }
}

/// Python leaves pieces such as `inf` and `0o7` unquoted, so only what JSON would call a number is one.
fn scalar(text: String) -> Value {
    match Yaml::from_str(&text) {
        Yaml::Null => Value::Null,
        Yaml::Boolean(flag) => Value::Bool(flag),
        Yaml::Integer(_) | Yaml::Real(_) => text.parse().map_or(Value::String(text), Value::Number),
        _ => Value::String(text),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn yaml_scalars_keep_the_type_that_python_gave_them() {
        let text =
            "a:\n  b: [1, -1, 1.0e-05, true, null]\n  c:\n  - inf\n  - nan\n  - '1'\n  - 'null'\n  - 0o7\n";
        let expected =
            json!({"a": {"b": [1, -1, 1e-5, true, null], "c": ["inf", "nan", "1", "null", "0o7"]}});
        assert_eq!(yaml(text).unwrap(), expected);
    }

    #[test]
    fn broken_or_bottomless_yaml_is_refused() {
        assert!(yaml("a: [1").is_err());
        assert!(yaml(&"- ".repeat(10_000)).unwrap_err().contains("nested"));
    }
}
