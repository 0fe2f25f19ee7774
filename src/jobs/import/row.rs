//! A row of one of Scriberr's tables, whose columns may be absent or of any type.

use rusqlite::types::ValueRef;
use serde_json::{Map, Value};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use crate::jobs::job::Micros;

pub(super) struct Row(Map<String, Value>);

impl Row {
    pub fn read(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        let mut values = Map::new();
        for (index, name) in row.as_ref().column_names().enumerate() {
            let value = match row.get_ref(index)? {
                ValueRef::Null => continue,
                ValueRef::Integer(number) => number.into(),
                ValueRef::Real(number) => number.into(),
                ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
            };
            values.insert(name.to_owned(), value);
        }
        Ok(Self(values))
    }

    pub fn value(&self, column: &str) -> Option<&Value> {
        self.0.get(column)
    }

    /// `None` if it is empty.
    pub fn text(&self, column: &str) -> Option<&str> {
        self.value(column)?.as_str().filter(|text| !text.is_empty())
    }

    pub fn flag(&self, column: &str) -> Option<bool> {
        self.value(column).map(|value| value == 1 || value == "true")
    }

    pub fn time(&self, column: &str) -> Option<Micros> {
        time(self.text(column)?)
    }
}

/// Go's drivers write `2025-01-02 15:04:05.9+01:00` or `2025-01-02 15:04:05.9 +0100 CET m=+3.2`. SQLite's own functions
/// write UTC with no zone.
fn time(text: &str) -> Option<Micros> {
    let (date, rest) = text.split_once([' ', 'T'])?;
    let (clock, zone) = rest.split_at(rest.find(['+', '-', ' ', 'Z']).unwrap_or(rest.len()));
    let offset = match zone.split_whitespace().next().unwrap_or("Z") {
        offset if offset.len() == 5 => format!("{}:{}", offset.get(..3)?, offset.get(3..)?),
        offset => offset.to_owned(),
    };
    let time = OffsetDateTime::parse(&format!("{date}T{clock}{offset}"), &Rfc3339).ok()?;
    Micros::try_from(time.unix_timestamp_nanos() / 1000).ok().filter(|&micros| micros >= 0)
}

#[cfg(test)]
mod tests {
    use super::time;

    #[test]
    fn times_are_read_as_each_driver_writes_them() {
        for text in [
            "2025-01-02 16:04:05.250000999+01:00",
            "2025-01-02 09:34:05.25 -0530 XST m=+3.200000001",
            "2025-01-02T15:04:05.25Z",
            "2025-01-02 15:04:05.250",
        ] {
            assert_eq!(time(text), Some(1_735_830_245_250_000), "{text}");
        }
        for text in
            ["", "soon", "2025-01-02 15:04:05 +0éé", "2025-01-02 15:04:05 éé0", "0001-01-01 00:00:00+00:00"]
        {
            assert_eq!(time(text), None, "{text}");
        }
    }
}
