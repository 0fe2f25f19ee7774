//! SubRip (SRT) and WebVTT.

use super::cue::{Cue, seconds};
use super::document;
use super::labels::Labels;

/// The cues of an SRT or WebVTT file, without markup or labels. None if `text` is neither.
pub(crate) fn cues(text: &str) -> Option<Vec<Cue>> {
    let web = text.trim_start().starts_with("WEBVTT");
    let lines: Vec<&str> = text.lines().collect();
    let timings: Vec<_> =
        lines.iter().enumerate().filter_map(|(at, line)| Some((at, timing(line)?))).collect();
    // YouTube's automatic captions, which wrap each word in `<c>`, scroll: each cue shows the last line of the
    // one before again. Such a line was said once.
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
        let mut voices = Vec::new();
        let mut kept = Vec::new();
        for line in body {
            let line = without_markup(&without_voices(line, &mut voices));
            if line.is_empty() {
                continue;
            }
            if !(rolling && line == last_line) {
                kept.push(line.clone());
            }
            last_line = line;
        }
        // A cue that two people share is nobody's.
        voices.dedup();
        let speaker = voices.pop().filter(|_| voices.is_empty());
        cues.push(Cue { time: Some(time), text: kept.join(" "), speaker });
    }
    if cues.iter().all(|cue| cue.speaker.is_none()) {
        let mut labels = Labels::of(cues.iter().map(|cue| &*cue.text));
        for cue in &mut cues {
            let (speaker, words) = labels.read(&cue.text);
            (cue.speaker, cue.text) = (speaker.clone(), words.to_owned());
        }
    }
    (web || !cues.is_empty()).then_some(cues)
}

/// `00:01:02,500 --> 00:01:04,000`, perhaps followed by settings.
fn timing(line: &str) -> Option<(f64, f64)> {
    let (start, rest) = line.split_once("-->")?;
    Some((seconds(start).filter(|_| start.contains(':'))?, seconds(rest.split_whitespace().next()?)?))
}

/// Moves the names in `<v Name>` and `<v.loud Name>` to `voices`.
fn without_voices(line: &str, voices: &mut Vec<String>) -> String {
    let mut parts = line.split("<v");
    let mut kept = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let tag = part.split_once('>').filter(|(tag, _)| tag.starts_with([' ', '\t', '.']));
        match tag.and_then(|(tag, rest)| Some((tag.split_once([' ', '\t'])?.1, rest))) {
            Some((name, rest)) => {
                voices.push(unescaped(name));
                kept.push_str(rest);
            }
            None => kept.extend(["<v", part]),
        }
    }
    kept
}

/// Drops `<i>`, `<00:01.000>` and `{\an8}`, and resolves character references.
fn without_markup(line: &str) -> String {
    unescaped(&document::without(line, |_, rest| {
        let close = match rest.as_bytes() {
            [b'<', next, ..] if next.is_ascii_alphanumeric() || *next == b'/' => b'>',
            [b'{', b'\\', ..] => b'}',
            _ => return None,
        };
        let inside = rest.bytes().skip(1).take(200).position(|byte| byte == close || byte == b'<')?;
        (rest.as_bytes()[1 + inside] == close).then_some(inside + 2)
    }))
}

fn unescaped(text: &str) -> String {
    let mut plain = text.to_owned();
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
