//! Files of JSON, as editors and shells save them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use super::invalid;
use crate::budget::MIB;
use crate::error::{Context, ErrorKind, Result};

const MOST_BYTES: u64 = 256 * MIB;

/// UTF-8, or UTF-16 with a byte order mark. The path `-` is standard input.
pub(crate) fn text(path: &Path) -> Result<String> {
    let (name, mut bytes) = (path.display(), Vec::new());
    let mut read = |source: &mut dyn Read| source.take(MOST_BYTES + 1).read_to_end(&mut bytes);
    let read = match path == Path::new("-") {
        true => read(&mut io::stdin()),
        false => File::open(path).and_then(|mut file| read(&mut file)),
    };
    if read.context(ErrorKind::Input, format_args!("cannot read {name}"))? as u64 > MOST_BYTES {
        return Err(invalid(format_args!("{name} is over {} MiB: split it", MOST_BYTES / MIB)));
    }
    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    let text = text.filter(|text| !text.contains('\0')).map(String::from);
    text.ok_or_else(|| invalid(format_args!("{name} is not UTF-8 text; save it as such")))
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
