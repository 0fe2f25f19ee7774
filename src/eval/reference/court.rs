//! The Supreme Court's transcripts: pages of 25 numbered lines, between a title page and a word index.

use super::aside::without_asides;
use crate::transcript::read::cue::Cue;

const LINES_ON_A_PAGE: usize = 25;

/// How the name before a colon begins when it is a speaker's.
const SPEAKERS: &[&str] =
    &["CHIEF JUSTICE", "JUSTICE ", "GENERAL ", "MR.", "MS.", "MRS.", "MISS ", "QUESTION", "THE ", "VOICE"];

/// Labels that do not say who spoke. Older transcripts give every Justice the first.
const UNNAMED: &[&str] = &["QUESTION", "VOICE"];

/// What was said, turn by turn. None if `text` is not such a transcript.
pub(super) fn speech(text: &str) -> Option<Vec<Cue>> {
    let is_opening = |line: &str| {
        let letters = line.chars().filter(|c| !c.is_whitespace()).skip_while(char::is_ascii_digit);
        letters.eq("PROCEEDINGS".chars())
    };
    let opening = text.lines().position(is_opening)?;
    let lines: Vec<String> = text.lines().skip(opening + 1).map(single_spaced).collect();
    // "(Whereupon, ... the case was submitted.)" comes just before the index. An earlier one may mark a recess.
    let end = lines.iter().rposition(|line| line.contains("(Whereupon"));
    let body = &lines[..end.unwrap_or(lines.len())];

    let worded = || body.iter().filter(|line| line.contains(char::is_alphabetic));
    let numbered = 2 * worded().filter(|line| numbered(line).is_some()).count() > worded().count();
    let body = if numbered { numbered_lines(body) } else { unnumbered_lines(body) };

    let (mut turns, mut in_heading) = (vec![Cue::untimed("")], false);
    for line in body {
        let label = labelled(line);
        if let Some((name, _)) = label {
            let speaker = Some(name.trim().to_owned()).filter(|name| !UNNAMED.contains(&&**name));
            turns.push(Cue { speaker, ..Cue::untimed("") });
        }
        // A heading such as "ORAL ARGUMENT OF ... ON BEHALF OF ..." runs until someone speaks.
        let heading = line.contains("ARGUMENT OF") && line.starts_with(|c: char| c.is_ascii_uppercase());
        in_heading = label.is_none() && (in_heading || heading);
        if let Some(turn) = turns.last_mut().filter(|_| !in_heading) {
            turn.text.extend([label.map_or(line, |(_, said)| said), "\n"]);
        }
    }
    (turns.len() > 1).then(|| without_asides(&turns, &[('(', ')'), ('[', ']')]))
}

fn single_spaced(line: &str) -> String {
    line.split_whitespace().flat_map(|word| [" ", word]).skip(1).collect()
}

/// A line's number and the rest of it.
fn numbered(line: &str) -> Option<(usize, &str)> {
    let (number, rest) = line.split_once(' ').unwrap_or((line, ""));
    Some((number.parse().ok().filter(|number| (1..=LINES_ON_A_PAGE).contains(number))?, rest))
}

/// The numbered lines, without their numbers. A page's head or foot may begin with a number too, the page's own.
/// It is known by breaking the sequence: line numbers rise, until they start again at the top of a page.
fn numbered_lines(lines: &[String]) -> Vec<&str> {
    let mut last = 0;
    let mut kept = Vec::new();
    for (number, rest) in lines.iter().filter_map(|line| numbered(line)) {
        if !rest.is_empty() && !is_page_furniture(rest) && (number > last || number <= 2) {
            kept.push(rest);
            last = number;
        }
    }
    kept
}

/// The spoken lines of text that was copied from the PDF, where each line number stands on a line of its own.
fn unnumbered_lines(lines: &[String]) -> Vec<&str> {
    let spoken = |line: &&str| line.parse::<u16>().is_err() && !is_page_furniture(line);
    lines.iter().map(String::as_str).filter(spoken).collect()
}

fn is_page_furniture(line: &str) -> bool {
    line == "Official"
        || line.contains("Subject to Final Review")
        || ["Reporting Company", "Reporting Corporation"].iter().any(|firm| line.ends_with(firm))
}

/// The name in a label such as "JUSTICE SCALIA:" or "MR. McCONNELL:", and what follows it.
fn labelled(line: &str) -> Option<(&str, &str)> {
    let (name, said) = line.split_once(':')?;
    let capitals = name.chars().filter(|c| c.is_lowercase()).count() <= 3;
    (capitals && SPEAKERS.iter().any(|title| name.starts_with(title))).then_some((name, said))
}
