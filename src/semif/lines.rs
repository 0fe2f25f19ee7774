//! Files of JSON, as editors and shells save them.

use std::io;
use std::path::Path;

use super::invalid;
use crate::error::{Context, ErrorKind, Result};
use crate::text;

const MOST_MIB: u64 = 256;

/// The text of a file. The path `-` is standard input.
pub(crate) fn text(path: &Path) -> Result<String> {
    if path != Path::new("-") {
        return text::read(path, MOST_MIB);
    }
    let name = "standard input";
    text::decode(&text::read_to_end(io::stdin(), name, MOST_MIB)?).context(ErrorKind::Input, name)
}

/// What `parse` makes of each line that is not blank. There must be one.
pub(crate) fn read<T>(path: &Path, parse: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
    let (text, name) = (text(path)?, path.display());
    // Files that were joined keep a byte order mark each.
    let lines = (1..).zip(text.split('\n').map(|line| line.trim_start_matches('\u{feff}').trim()));
    let row = |(number, line): (usize, &str)| {
        let row = match line {
            "{" | "[" => Err(invalid("each row must be a JSON object on a line of its own")),
            _ => parse(line),
        };
        row.context(ErrorKind::Input, format_args!("{name}, line {number}"))
    };
    let rows: Vec<_> = lines.filter(|(_, line)| !line.is_empty()).map(row).collect::<Result<_>>()?;
    if rows.is_empty() { Err(invalid(format_args!("{name} has no rows"))) } else { Ok(rows) }
}
