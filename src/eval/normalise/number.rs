//! One spelling for each number that English can say in several ways.

use super::token::Token;

pub(super) const SMALL: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];

/// From twenty.
const TENS: [&str; 8] = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];

const SCALES: [(&str, u64); 5] = [
    ("trillion", 1_000_000_000_000),
    ("billion", 1_000_000_000),
    ("million", 1_000_000),
    ("thousand", 1000),
    ("hundred", 100),
];

pub(super) const IRREGULAR_ORDINALS: [(&str, &str); 7] = [
    ("one", "first"),
    ("two", "second"),
    ("three", "third"),
    ("five", "fifth"),
    ("eight", "eighth"),
    ("nine", "ninth"),
    ("twelve", "twelfth"),
];

/// The value of "hundred", "thousand" and the like.
pub(super) fn scale(word: &str) -> Option<u64> {
    SCALES.iter().find(|scale| scale.0 == word).map(|scale| scale.1)
}

/// The value of one word from "zero" to "ninety".
fn small(word: &str) -> Option<u64> {
    let place = |words: &[&str]| words.iter().position(|known| *known == word).map(|place| place as u64);
    place(&SMALL).or_else(|| Some(20 + 10 * place(&TENS)?))
}

pub(super) fn is_cardinal(word: &str) -> bool {
    small(word).or(scale(word)).is_some()
}

/// The words for `value`. From 1100 to 2099 it is read as a year, whether or not it is one: figures do not say.
pub(super) fn spell(value: u64) -> Vec<&'static str> {
    let (century, year) = (value / 100, value % 100);
    match (value, year) {
        (2000..=2009, _) | (..1100 | 2100.., _) => cardinal(value),
        (_, 0) => [cardinal(century), vec!["hundred"]].concat(),
        (_, 1..=9) => [cardinal(century), vec!["oh"], cardinal(year)].concat(),
        _ => [cardinal(century), cardinal(year)].concat(),
    }
}

fn cardinal(value: u64) -> Vec<&'static str> {
    let (mut words, rest) = match SCALES.iter().find(|scale| value >= scale.1) {
        Some(&(name, size)) => ([cardinal(value / size), vec![name]].concat(), value % size),
        None if value >= 20 => (vec![TENS[value as usize / 10 - 2]], value % 10),
        None => (vec![SMALL[value as usize]], 0),
    };
    if rest > 0 {
        words.extend(cardinal(rest));
    }
    words
}

/// Spells every number that holds a "hundred" or more as [`spell`] does, and decimals digit by digit.
pub(super) fn respell(tokens: Vec<Token>) -> Vec<Token> {
    let texts: Vec<&str> = tokens.iter().map(|token| token.text.as_str()).collect();
    let mut respelled = Vec::with_capacity(tokens.len());
    let mut at = 0;
    while at < tokens.len() {
        let rest = &texts[at..];
        let (length, words) = if at > 0 && is_cardinal(texts[at - 1]) && rest[0] == "point" {
            decimals(rest)
        } else if let Some((length, value)) = large(rest) {
            (length, spell(value))
        } else if at > 0
            && scale(texts[at - 1]).is_some()
            && matches!(rest, ["and", next, ..] if is_ordinal(next))
        {
            // "hundred and first"
            (1, Vec::new())
        } else {
            (1, vec![rest[0]])
        };
        respelled.extend(words.iter().enumerate().map(|(index, text)| Token {
            text: (*text).into(),
            source: tokens[at + index * length / words.len()].source,
        }));
        at += length;
    }
    respelled
}

fn is_ordinal(word: &str) -> bool {
    IRREGULAR_ORDINALS.iter().any(|pair| pair.1 == word)
        || word.strip_suffix("th").is_some_and(|stem| small(&stem.replace("tie", "ty")).is_some())
}

/// How many words "point seventy five" or "point oh five" takes, and its spelling.
fn decimals(words: &[&str]) -> (usize, Vec<&'static str>) {
    let mut said = vec!["point"];
    if let Some((length, value @ 10..)) = below_hundred(&words[1..]) {
        said.extend([SMALL[value as usize / 10], SMALL[value as usize % 10]]);
        return (1 + length, said);
    }
    let digit = |word: &&str| if *word == "oh" { Some(0) } else { small(word).filter(|value| *value < 10) };
    said.extend(words[1..].iter().map_while(digit).map(|digit| SMALL[digit as usize]));
    (said.len(), said)
}

/// The length and value of the number from 1 to 99 that `words` begins with.
fn below_hundred(words: &[&str]) -> Option<(usize, u64)> {
    match (small(words.first()?)?, words.get(1).and_then(|word| small(word))) {
        (0, _) => None,
        (tens @ 20.., Some(ones @ 1..=9)) => Some((2, tens + ones)),
        (value, _) => Some((1, value)),
    }
}

/// The length and value of the number of 100 or more that `words` begins with.
fn large(words: &[&str]) -> Option<(usize, u64)> {
    let scale_at = |at: usize| words.get(at).and_then(|word| scale(word));
    let (mut length, mut total) = match words {
        ["a", ..] => (1, 1),
        _ => below_hundred(words)?,
    };
    scale_at(length)?;
    // `group` is what the next scale word multiplies. Those above "hundred" must come in falling order.
    let (mut group, mut ceiling) = (std::mem::take(&mut total), u64::MAX);
    while let Some(size) = scale_at(length) {
        if size == 100 && (1..100).contains(&group) {
            group *= 100;
        } else if size > 100 && size < ceiling && (1..1000).contains(&group) {
            total += std::mem::take(&mut group) * size;
            ceiling = size;
        } else {
            break;
        }
        length += 1;
        let and = usize::from(words.get(length) == Some(&"and"));
        if let Some((more, value)) = below_hundred(&words[length + and..]) {
            // In "one hundred and two hundred" or "one thousand two thousand" another number has begun.
            let next = scale_at(length + and + more);
            if next.is_some_and(|next| next >= ceiling || next == size) {
                break;
            }
            group += value;
            length += and + more;
        }
    }
    Some((length, total + group))
}
