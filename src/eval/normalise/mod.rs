//! Brings both sides to one spelling, so that only differences that can be heard count as errors.

mod figure;
mod number;
#[cfg(test)]
mod tests;
mod token;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use self::token::Token;

/// Written forms and what is said for them.
const ABBREVIATIONS: &[(&str, &str)] = &[
    ("capt", "captain"),
    ("dr", "doctor"),
    ("esq", "esquire"),
    ("etc", "et cetera"),
    ("etcetera", "et cetera"),
    ("jr", "junior"),
    ("messrs", "messieurs"),
    ("mr", "mister"),
    ("mrs", "missus"),
    ("ok", "okay"),
    ("prof", "professor"),
    ("v", "versus"),
    ("vs", "versus"),
    // "St." is read either way, and a text without capitals does not say which, so all three are one word.
    ("saint", "st"),
    ("street", "st"),
];

/// Words that are also written apart or with a hyphen.
const COMPOUNDS: &[(&str, &str)] =
    &[("can", "not"), ("per", "cent"), ("to", "day"), ("to", "morrow"), ("to", "night")];

/// The normalised words of `text`.
pub(super) fn words(text: &str) -> Vec<String> {
    tokens(text.split_whitespace()).into_iter().map(|token| token.text).collect()
}

/// The normalised words of a list of written ones. One may give several ("$5", "well-known") or none ("--").
pub(super) fn tokens<'a>(written: impl IntoIterator<Item = &'a str>) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    for (source, word) in written.into_iter().enumerate() {
        for text in split(&fold(word)) {
            match tokens.last_mut() {
                Some(last) if COMPOUNDS.contains(&(last.text.as_str(), text.as_str())) => last.text += &text,
                _ => tokens.push(Token { text, source }),
            }
        }
    }
    number::respell(figure::place_currencies(tokens))
}

/// One form for each letter and apostrophe, in lower case.
fn fold(word: &str) -> Vec<char> {
    let mut folded = String::new();
    for letter in word.chars() {
        match letter {
            '’' | '‘' | 'ʼ' | '`' | '´' | '′' => folded.push('\''),
            // Soft hyphens, joiners, direction marks and byte order marks are invisible.
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => {}
            // Unicode would turn "5½" into "51⁄2".
            '½' => folded.push_str(if folded.is_empty() { "half " } else { " and a half " }),
            // These have no capital of their own, or are spelled apart in texts without them.
            'ß' | 'ẞ' => folded.push_str("ss"),
            'æ' | 'Æ' => folded.push_str("ae"),
            'œ' | 'Œ' => folded.push_str("oe"),
            'ς' => folded.push('σ'),
            _ => folded.push(letter),
        }
    }
    folded.nfkc().flat_map(char::to_lowercase).collect()
}

/// The words said for one folded word. Currency signs stay as they are, since they are said out of order.
fn split(mut rest: &[char]) -> Vec<String> {
    let is_letter = |c: &char| (c.is_alphanumeric() && !c.is_ascii_digit()) || is_combining_mark(*c);
    let mut said = Vec::new();
    while let Some(first) = rest.first() {
        let mut length = 1;
        if first.is_ascii_digit() {
            length = figure::say(rest, &mut said);
        } else if is_letter(first) {
            // An apostrophe belongs to a word only between two letters; elsewhere it may be a quotation mark.
            while rest
                .get(length)
                .is_some_and(|c| is_letter(c) || (*c == '\'' && rest.get(length + 1).is_some_and(is_letter)))
            {
                length += 1;
            }
            let word: String = rest[..length].iter().collect();
            match ABBREVIATIONS.iter().find(|(short, _)| *short == word) {
                Some((_, long)) => said.extend(long.split(' ').map(String::from)),
                None => said.push(word),
            }
        } else {
            match first {
                '%' => said.push("percent".into()),
                '&' => said.push("and".into()),
                '§' => said.push("section".into()),
                '$' | '£' | '€' => said.push(first.to_string()),
                _ => {}
            }
        }
        rest = &rest[length..];
    }
    said
}
