//! Figures and currency signs, as they are said in English.

use super::number::{self, SMALL};
use super::token::Token;

/// Each sign, its unit and its hundredth, singular and plural.
const CURRENCIES: &[(&str, [&str; 2], [&str; 2])] = &[
    ("$", ["dollar", "dollars"], ["cent", "cents"]),
    ("£", ["pound", "pounds"], ["penny", "pence"]),
    ("€", ["euro", "euros"], ["cent", "cents"]),
];

/// Appends the words for the figure at the start of `text`, and returns how many characters it took.
pub(super) fn say(text: &[char], said: &mut Vec<String>) -> usize {
    let digits_at = |at: usize| text.iter().skip(at).take_while(|c| c.is_ascii_digit()).count();
    let mut end = digits_at(0);
    // A comma before exactly three digits groups thousands.
    while text.get(end) == Some(&',') && digits_at(end + 1) == 3 {
        end += 4;
    }
    let whole: String = text[..end].iter().filter(|c| c.is_ascii_digit()).collect();
    say_whole(&whole, said);

    let after = &text[(end + 1).min(text.len())..][..digits_at(end + 1)];
    match (text.get(end), after) {
        (Some('.'), [_, ..]) => {
            said.push("point".into());
            say_digits(after.iter().copied(), said);
            return end + 1 + after.len();
        }
        // On a clock, 10:00 is "ten" and 10:05 is "ten oh five".
        (Some(':'), ['0', minute]) => {
            if *minute != '0' {
                said.push("oh".into());
                say_digits([*minute], said);
            }
            return end + 3;
        }
        _ => {}
    }

    let ending: String = text[end..].iter().take_while(|c| c.is_alphabetic() || **c == '\'').collect();
    let ending = ending.trim_end_matches('\'');
    let Some(last) = said.last_mut() else { return end };
    *last = match ending {
        "st" | "nd" | "rd" | "th" => ordinal(last),
        "s" | "'s" if whole.ends_with('0') => {
            last.strip_suffix('y').map_or_else(|| format!("{last}s"), |stem| format!("{stem}ies"))
        }
        "'s" => format!("{last}'s"),
        _ => return end,
    };
    end + ending.len()
}

fn say_whole(digits: &str, said: &mut Vec<String>) {
    match digits.parse() {
        // Leading zeros and great length mark a code, which is read digit by digit.
        Ok(value) if digits.len() <= 15 && !digits.starts_with('0') => {
            said.extend(number::spell(value).into_iter().map(String::from));
        }
        _ => say_digits(digits.chars(), said),
    }
}

fn say_digits(digits: impl IntoIterator<Item = char>, said: &mut Vec<String>) {
    said.extend(digits.into_iter().filter_map(|c| c.to_digit(10)).map(|digit| SMALL[digit as usize].into()));
}

fn ordinal(cardinal: &str) -> String {
    match (number::IRREGULAR_ORDINALS.iter().find(|pair| pair.0 == cardinal), cardinal.strip_suffix('y')) {
        (Some(pair), _) => pair.1.into(),
        (None, Some(stem)) => format!("{stem}ieth"),
        (None, None) => format!("{cardinal}th"),
    }
}

/// Moves each currency sign behind its amount, as a word: "$ five point five zero" becomes "five dollars
/// fifty cents". Drops the optional "and" from amounts that were already in words.
pub(super) fn place_currencies(tokens: Vec<Token>) -> Vec<Token> {
    let mut placed: Vec<Token> = Vec::with_capacity(tokens.len());
    let mut rest = tokens.as_slice();
    while let Some((token, after)) = rest.split_first() {
        rest = after;
        let Some((_, unit, hundredth)) = CURRENCIES.iter().find(|currency| currency.0 == token.text) else {
            if !(token.text == "and" && placed.last().is_some_and(|last| joins_cents(last, after))) {
                placed.push(token.clone());
            }
            continue;
        };
        // The amount is the next written word's figure, and any "million" after it. A sign that follows its
        // figure ("5€") has none.
        let source = after.first().map_or(token.source, |next| next.source);
        let in_figure = |next: &&Token| next.text == "point" || number::is_cardinal(&next.text);
        let figure = after.iter().take_while(|next| next.source == source && in_figure(next)).count();
        let scales = after[figure..].iter().take_while(|next| number::scale(&next.text).is_some()).count();
        let amount;
        (amount, rest) = after.split_at(figure + scales);

        let words: Vec<&str> = amount.iter().map(|token| token.text.as_str()).collect();
        let digit = |word: &str| SMALL[..10].iter().position(|digit| *digit == word);
        let (whole, cents) = match words.as_slice() {
            [whole @ .., "point", tens, ones] => match (digit(tens), digit(ones)) {
                (Some(tens), Some(ones)) => (whole, tens * 10 + ones),
                _ => (words.as_slice(), 0),
            },
            all => (all, 0),
        };
        let mut said = Vec::new();
        if cents == 0 || whole != ["zero"] {
            said.extend(whole);
            said.push(unit[usize::from(whole != ["one"])]);
        }
        if cents > 0 {
            said.extend(number::spell(cents as u64));
            said.push(hundredth[usize::from(cents != 1)]);
        }
        let source_of = |index: usize| amount.get(index).or(amount.last()).unwrap_or(token).source;
        placed.extend(
            said.iter().enumerate().map(|(at, text)| Token { text: (*text).into(), source: source_of(at) }),
        );
    }
    placed
}

/// Whether an "and" between these is the one in "five dollars and fifty cents".
fn joins_cents(before: &Token, after: &[Token]) -> bool {
    let number = after.iter().take(2).take_while(|token| number::is_cardinal(&token.text)).count();
    CURRENCIES.iter().any(|(_, unit, hundredth)| {
        unit.contains(&before.text.as_str())
            && after.get(number).is_some_and(|token| hundredth.contains(&token.text.as_str()))
    })
}
