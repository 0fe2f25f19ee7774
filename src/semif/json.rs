//! JSON as Python reads and writes it. The model sees the spelling, so every byte of it counts.

use std::fmt::Write;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::invalid;
use crate::error::{Context, ErrorKind, Result};

/// How deep arrays and objects may nest, the outermost included.
const DEEPEST: usize = 64;

/// An object's members, still as text. A repeated key keeps its first place and takes its last value.
#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Object<'a>(#[serde(borrow)] pub IndexMap<String, &'a RawValue>);

impl<'a> Object<'a> {
    /// A whole document.
    pub fn parse(text: &'a str) -> Result<Self> {
        let raw: &RawValue = serde_json::from_str(text).context(ErrorKind::Input, "it is not valid JSON")?;
        if depth(text) > DEEPEST {
            return Err(invalid(format_args!("the JSON nests more than {DEEPEST} deep")));
        }
        Self::of(raw, "the JSON")
    }

    pub fn of(raw: &'a RawValue, what: &str) -> Result<Self> {
        if !raw.get().starts_with('{') {
            return Err(invalid(format_args!("{what} must be an object")));
        }
        decode(raw)
    }

    /// The member `key`, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<&'a RawValue> {
        self.0.get(key).copied().filter(|raw| raw.get() != "null")
    }

    pub fn optional_string(&self, key: &str) -> Result<Option<String>> {
        self.get(key).map(|_| self.string(key)).transpose()
    }

    pub fn string(&self, key: &str) -> Result<String> {
        self.typed(key, '"', "a string")
    }

    pub fn array(&self, key: &str) -> Result<Vec<&'a RawValue>> {
        self.typed(key, '[', "an array")
    }

    fn typed<T: Deserialize<'a>>(&self, key: &str, first: char, kind: &str) -> Result<T> {
        match self.0.get(key) {
            Some(raw) if raw.get().starts_with(first) => decode(raw),
            Some(_) => Err(invalid(format_args!("`{key}` must be {kind}"))),
            None => Err(invalid(format_args!("`{key}` is missing"))),
        }
    }
}

/// The syntax has been checked, so only a string's escapes can be at fault.
fn decode<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Result<T> {
    serde_json::from_str(raw.get())
        .map_err(|cause| invalid("a string holds half of a surrogate pair").caused_by(cause))
}

/// How deep the arrays and objects of `text` nest. It must be valid JSON.
fn depth(text: &str) -> usize {
    let (mut depth, mut deepest, mut quoted, mut bytes) = (0, 0, false, text.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => quoted = !quoted,
            b'[' | b'{' if !quoted => depth += 1,
            b']' | b'}' if !quoted => depth -= 1,
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// Appends `json.dumps(json.loads(raw), ensure_ascii=False, allow_nan=False)`.
pub(super) fn spell(raw: &RawValue, out: &mut String) -> Result<()> {
    let (text, separator) = (raw.get(), |index| if index == 0 { "" } else { ", " });
    match text.as_bytes()[0] {
        b'{' => {
            out.push('{');
            for (index, (key, value)) in decode::<Object>(raw)?.0.into_iter().enumerate() {
                let _ = write!(out, "{}{}: ", separator(index), quoted(&key));
                spell(value, out)?;
            }
            out.push('}');
        }
        b'[' => {
            out.push('[');
            for (index, value) in decode::<Vec<&RawValue>>(raw)?.into_iter().enumerate() {
                out.push_str(separator(index));
                spell(value, out)?;
            }
            out.push(']');
        }
        b'"' => out.push_str(&quoted(&decode::<String>(raw)?)),
        b'-' | b'0'..=b'9' if text.contains(['.', 'e', 'E']) => out.push_str(&float(text)?),
        _ => out.push_str(if text == "-0" { "0" } else { text }),
    }
    Ok(())
}

/// serde_json escapes just what Python does.
pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn float(text: &str) -> Result<String> {
    let value = text.parse::<f64>().ok().filter(|value| value.is_finite());
    let value =
        value.ok_or_else(|| invalid(format_args!("the number {} is infinite", super::excerpt(text))))?;
    let sign = if value.is_sign_negative() { "-" } else { "" };
    // Of two shortest spellings that are equally near, serde_json and Python take the even one; `{:e}` does not.
    let shortest = serde_json::Value::from(value.abs()).to_string();
    let (mantissa, exponent) = shortest.split_once('e').unwrap_or((&shortest, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = format!("{whole}{fraction}");
    let digits = all.trim_matches('0');
    if digits.is_empty() {
        return Ok(format!("{sign}0.0"));
    }
    let zeros = all.len() - all.trim_start_matches('0').len();
    let exponent = exponent.parse().unwrap_or(0) + whole.len() as i32 - 1 - zeros as i32;
    let point = exponent.unsigned_abs() as usize + 1;
    Ok(match exponent {
        -4..0 => format!("{sign}0.{}{digits}", "0".repeat(point - 2)),
        0..16 if digits.len() <= point => format!("{sign}{digits:0<point$}.0"),
        0..16 => format!("{sign}{}.{}", &digits[..point], &digits[point..]),
        _ if digits.len() == 1 => format!("{sign}{digits}e{exponent:+03}"),
        _ => format!("{sign}{}.{}e{exponent:+03}", &digits[..1], &digits[1..]),
    })
}
