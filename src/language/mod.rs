//! Languages: their codes and names, and telling one from a text.

mod evidence;
mod identify;
mod marks;
mod table;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

pub(crate) use evidence::Evidence;
pub(crate) use identify::identify;
use marks::MARKS;
use table::LANGUAGES;

/// A language that has a code in ISO 639-1, which is also its JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Language(&'static str);

/// The letters that a language is written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Script {
    Latin,
    Cyrillic,
    Greek,
    Other,
}

impl Script {
    pub fn of(letter: char) -> Script {
        match letter {
            '\0'..='\u{2af}' | '\u{1e00}'..='\u{1eff}' => Script::Latin,
            '\u{370}'..='\u{3ff}' | '\u{1f00}'..='\u{1fff}' => Script::Greek,
            '\u{400}'..='\u{52f}' => Script::Cyrillic,
            _ => Script::Other,
        }
    }
}

impl Language {
    pub const ENGLISH: Language = Language("en");
    pub const GERMAN: Language = Language("de");

    /// The 25 of Parakeet v3, in the order of their codes.
    pub fn of_model() -> impl Iterator<Item = Language> {
        MARKS.iter().map(|marks| Language(marks.code))
    }

    /// Reads a language as clients send it, in any case: `de`, `deu`, `ger`, `German`, `de-AT` or `de_AT.UTF-8`.
    pub fn parse(text: &str) -> Option<Language> {
        let find = |wanted: &str| {
            let row = LANGUAGES.iter().find(|(code, name, _, others)| {
                [*code, *name].into_iter().chain(others.split(' ')).any(|it| it.eq_ignore_ascii_case(wanted))
            });
            row.map(|&(code, ..)| Language(code))
        };
        let text = text.trim();
        find(text).or_else(|| find(text.split(['-', '_']).next()?))
    }

    /// Two letters, in lower case.
    pub fn code(self) -> &'static str {
        self.0
    }

    /// In English, with its capital.
    pub fn name(self) -> &'static str {
        self.row().1
    }

    pub fn script(self) -> Script {
        self.row().2
    }

    /// Whether it is one of the 25 of Parakeet v3.
    pub fn is_in_model(self) -> bool {
        Self::of_model().any(|language| language == self)
    }

    fn row(self) -> (&'static str, &'static str, Script, &'static str) {
        LANGUAGES
            [LANGUAGES.binary_search_by_key(&self.0, |row| row.0).expect("every language is in the table")]
    }
}

impl Serialize for Language {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0)
    }
}

impl<'de> Deserialize<'de> for Language {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let code = String::deserialize(deserializer)?;
        Language::parse(&code).ok_or_else(|| de::Error::custom(format_args!("there is no language `{code}`")))
    }
}
