//! Timed stretches of text: subtitles (SRT, WebVTT) and tables.

use super::document;

/// A subtitle or a row.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Cue {
    /// Its start and end in seconds, unless a table gives none that can be read.
    pub time: Option<(f64, f64)>,
    pub text: String,
}

/// The cues' text, one a line.
pub(crate) fn join(cues: &[Cue]) -> String {
    cues.iter().map(|cue| cue.text.as_str()).collect::<Vec<_>>().join("\n")
}

/// The cues of an SRT or WebVTT file, without markup. None if `text` is neither.
pub(crate) fn subtitles(text: &str) -> Option<Vec<Cue>> {
    let web = text.trim_start().starts_with("WEBVTT");
    let lines: Vec<&str> = text.lines().collect();
    let timings: Vec<_> =
        lines.iter().enumerate().filter_map(|(at, line)| Some((at, timing(line)?))).collect();
    // Automatic captions, known by their word classes, roll: each cue repeats the line before.
    let rolling = web && text.contains("><c>");
    let mut last_line = String::new();
    let mut cues = Vec::new();
    for (index, &(at, time)) in timings.iter().enumerate() {
        let next = timings.get(index + 1).map(|next| next.0);
        let body = &lines[at + 1..next.unwrap_or(lines.len())];
        let mut body: Vec<&str> = body.iter().copied().skip_while(|line| line.is_empty() && !web).collect();
        if web {
            // A cue ends at an empty line. Notes and the next cue's name follow it.
            let blank = |at: usize| body[at].is_empty() || (!rolling && body[at].trim().is_empty());
            body.truncate((0..body.len()).find(|&at| blank(at)).unwrap_or(body.len()));
        } else if next.is_some() {
            // In SRT the next cue's number is the last thing before its times.
            body.retain(|line| !line.trim().is_empty());
            body.pop_if(|line| line.trim().parse::<u32>().is_ok());
        }
        let mut kept = Vec::new();
        for line in body.into_iter().map(without_markup).filter(|line| !line.is_empty()) {
            if !(rolling && line == last_line) {
                kept.push(line.clone());
            }
            last_line = line;
        }
        cues.push(Cue { time: Some(time), text: kept.join(" ") });
    }
    (web || !cues.is_empty()).then_some(cues)
}

/// `00:01:02,500 --> 00:01:04,000`, perhaps followed by settings.
fn timing(line: &str) -> Option<(f64, f64)> {
    let (start, rest) = line.split_once("-->")?;
    Some((seconds(start).filter(|_| start.contains(':'))?, seconds(rest.split_whitespace().next()?)?))
}

/// `[[hours:]minutes:]seconds`, with a decimal point or comma.
fn seconds(clock: &str) -> Option<f64> {
    clock
        .split(':')
        .try_fold(0.0, |sum, part| Some(sum * 60.0 + part.trim().replace(',', ".").parse::<f64>().ok()?))
}

/// Drops `<i>`, `<v Name>`, `<00:01.000>` and `{\an8}`, and resolves character references.
fn without_markup(line: &str) -> String {
    let mut plain = document::without(line, |_, rest| {
        let close = match rest.as_bytes() {
            [b'<', next, ..] if next.is_ascii_alphanumeric() || *next == b'/' => b'>',
            [b'{', b'\\', ..] => b'}',
            _ => return None,
        };
        rest.bytes().take(200).position(|byte| byte == close).map(|at| at + 1)
    });
    let references = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&apos;", "'"),
        ("&#39;", "'"),
        ("&nbsp;", " "),
        ("&lrm;", ""),
        ("&rlm;", ""),
        ("\\N", " "),
        ("&amp;", "&"),
    ];
    for (reference, character) in references {
        plain = plain.replace(reference, character);
    }
    plain.trim().into()
}

/// The rows of a table whose header, within its first lines, names a `text` column and a start time. None if
/// `text` is no such table.
pub(crate) fn table(text: &str) -> Option<Vec<Cue>> {
    let mut offset = 0;
    for line in text.split_inclusive('\n').take(20) {
        offset += line.len();
        for separator in ['\t', ';', ',', '|'] {
            let names: Vec<String> =
                line.split(separator).map(|name| name.trim().trim_matches('"').to_lowercase()).collect();
            let words = names.iter().position(|name| ["text", "word", "transcript"].contains(&name.as_str()));
            let column =
                |prefix: &str| names.iter().position(|name| name.starts_with(prefix) && name.len() < 16);
            if let (Some(words), Some(start)) = (words, column("start")) {
                let columns = Columns { words, start, end: column("end").unwrap_or(start), names: &names };
                return Some(columns.rows(&text[offset..], separator));
            }
        }
    }
    None
}

struct Columns<'a> {
    words: usize,
    start: usize,
    end: usize,
    names: &'a [String],
}

impl Columns<'_> {
    fn rows(&self, body: &str, separator: char) -> Vec<Cue> {
        let mut cues = Vec::new();
        let mut fractions = false;
        for row in cells(body, separator) {
            let cell = |column: usize| row.get(column).map_or("", |cell| cell.trim().trim_matches('"'));
            // The last column takes any separators that were left unquoted in it.
            let last = if self.words + 1 == self.names.len() { row.len() } else { self.words + 1 };
            let text = (self.words..last).map(cell).collect::<Vec<_>>().join(" ");
            let repeats_header = cell(self.start).eq_ignore_ascii_case(&self.names[self.start]);
            if !text.trim().is_empty() && !repeats_header {
                fractions |= [self.start, self.end].iter().any(|&at| cell(at).contains(['.', ',', ':']));
                cues.push(Cue { time: seconds(cell(self.start)).zip(seconds(cell(self.end))), text });
            }
        }
        // Whisper's tables hold whole milliseconds under a bare `start`. Nobody takes 20 s over a word.
        let slow = |cue: &Cue| {
            cue.time
                .is_some_and(|(start, end)| end - start > 20.0 * cue.text.split_whitespace().count() as f64)
        };
        if !fractions && cues.iter().filter(|cue| slow(cue)).count() * 2 > cues.len() {
            for cue in &mut cues {
                cue.time = cue.time.map(|(start, end)| (start / 1000.0, end / 1000.0));
            }
        }
        cues
    }
}

/// Each row's cells, with their quotation marks still on.
fn cells(body: &str, separator: char) -> Vec<Vec<&str>> {
    let (mut rows, mut row, mut start, mut quoted) = (Vec::new(), Vec::new(), 0, false);
    for (at, character) in body.char_indices().chain([(body.len(), '\n')]) {
        // Programs write tabs without quoting, so there a quotation mark may open and never close.
        if character == '"' && separator != '\t' && body[start..].starts_with('"') {
            quoted = !quoted;
        } else if (!quoted || at == body.len()) && (character == separator || character == '\n') {
            row.push(&body[start..at]);
            start = at + 1;
            if character == '\n' {
                rows.push(std::mem::take(&mut row));
            }
        }
    }
    rows
}
