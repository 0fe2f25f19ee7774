//! Names and jargon, which the decoder favours and which are written as the user wrote them.

mod prefix;
mod sound;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

pub(crate) use self::prefix::Prefix;
use crate::digest::Key;
use crate::error::{ErrorKind, Result};
use crate::transcript::{Word, breaks_between, ends_sentence};

/// In characters.
const LONGEST_TERM: usize = 200;

/// Marks that stand before or after a word and are no part of it. `C++` and `.NET` keep theirs.
const OPENING: &str = "\"'“‘„‚«»([¿¡-–—*•";
const CLOSING: &str = "\"'”’“‘«»)].,;:!?…";

/// A list of terms, each of one word or several. Clones share it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(into = "Vec<String>", from = "Vec<String>")]
pub(crate) struct Terms(Arc<Lexicon>);

#[derive(Debug)]
struct Lexicon {
    /// Each term in lower case, in order. Words have one space between them.
    folded: Vec<String>,
    /// The same terms as they were written.
    spellings: Vec<String>,
    /// Which of them is the name with each sound. `None` if several are.
    names: HashMap<String, Option<usize>>,
    /// The words in the longest term.
    most_words: usize,
    digest: String,
}

impl Terms {
    pub const MOST: usize = 100_000;

    /// Blank terms are passed over. Of two that differ only in capitals, the first counts.
    pub fn new(terms: &[String]) -> Result<Self> {
        if terms.len() > Self::MOST {
            return Err(ErrorKind::Setting.error(format_args!("there are over {} terms", Self::MOST)));
        }
        let mut spellings = BTreeMap::new();
        for term in terms {
            if term.chars().nth(LONGEST_TERM).is_some() {
                let start: String = term.chars().take(40).collect();
                return Err(ErrorKind::Setting.error(format_args!(
                    "the term `{start}...` has over {LONGEST_TERM} characters: give each name or phrase by itself"
                )));
            }
            let term: String = term.nfc().collect();
            let words = term.split_whitespace().map(|word| &word[stem(word)]).filter(|word| !word.is_empty());
            let spelling = words.collect::<Vec<_>>().join(" ");
            if !spelling.is_empty() {
                spellings.entry(spelling.to_lowercase()).or_insert(spelling);
            }
        }
        Ok(Self::from_spellings(spellings))
    }

    fn from_spellings(spellings: BTreeMap<String, String>) -> Self {
        let most_words = spellings.keys().map(|term| term.split(' ').count()).max().unwrap_or(0);
        let digest = spellings.values().fold(Key::default(), Key::with).finish();
        let mut names = HashMap::new();
        for (at, (folded, _)) in spellings.iter().enumerate().filter(|(_, (_, term))| looks_like_a_name(term))
        {
            names.entry(sound::key(folded)).and_modify(|only| *only = None).or_insert(Some(at));
        }
        let (folded, spellings) = spellings.into_iter().unzip();
        Self(Arc::new(Lexicon { folded, spellings, names, most_words, digest }))
    }

    pub fn len(&self) -> usize {
        self.0.folded.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.folded.is_empty()
    }

    /// Where a decoder begins to spell a term.
    pub fn prefix(&self) -> Prefix<'_> {
        Prefix::root(&self.0.folded)
    }

    fn spelling_of(&self, folded: &String) -> Option<&String> {
        self.0.folded.binary_search(folded).ok().map(|at| &self.0.spellings[at])
    }

    /// The name in the list that sounds like `words[run]`, if the model took those for a name. It cannot hear which
    /// spelling is meant, and is often too sure of the commoner one to be talked out of it.
    fn name_like(&self, words: &[Word], run: Range<usize>) -> Option<&String> {
        let heard: Vec<_> = words[run.clone()].iter().map(|word| &word.word[stem(&word.word)]).collect();
        let heard = heard.join(" ");
        // There any word has a capital.
        let opens_sentence = || run.start == 0 || ends_sentence(words, run.start - 1);
        if !looks_like_a_name(&heard) || (run.len() == 1 && opens_sentence()) {
            return None;
        }
        Some(&self.0.spellings[(*self.0.names.get(&sound::key(&heard.to_lowercase()))?)?])
    }

    /// The same for any two lists that have the same effect, whatever their order.
    pub fn digest(&self) -> &str {
        &self.0.digest
    }

    /// Gives each run of words that spells a term, or sounds like a name among them, the term's spelling. Where terms
    /// overlap, the one that begins first wins, and then the longest. None reaches past the end of a clause.
    ///
    /// Punctuation, times and confidence stay as they are.
    pub fn respell(&self, words: &mut [Word]) {
        let stems: Vec<_> = words.iter().map(|word| word.word[stem(&word.word)].to_lowercase()).collect();
        let mut first = 0;
        while first < words.len() {
            let reach = words[first..].windows(2).take(self.0.most_words.saturating_sub(1));
            let unbroken = 1 + reach.take_while(|pair| !breaks_between(&pair[0], &pair[1])).count();
            let mut lengths = (1..=unbroken).rev();
            let term = lengths.find_map(|length| {
                let run = first..first + length;
                self.spelling_of(&stems[run.clone()].join(" ")).or_else(|| self.name_like(words, run))
            });
            let Some(term) = term else {
                first += 1;
                continue;
            };
            for (word, spelling) in words[first..].iter_mut().zip(term.split(' ')) {
                // A word with no capitals of its own keeps the one that begins a sentence.
                if spelling.contains(char::is_uppercase) {
                    word.word.replace_range(stem(&word.word), spelling);
                }
                first += 1;
            }
        }
    }
}

/// Whether the first and the last word have a capital and go on in lower case. Initials and acronyms are spelled out.
fn looks_like_a_name(text: &str) -> bool {
    let is_name = |word: &str| {
        word.starts_with(char::is_uppercase) && word.chars().filter(|c| c.is_lowercase()).count() >= 2
    };
    [text.split(' ').next(), text.split(' ').next_back()].into_iter().flatten().all(is_name)
}

/// The bytes of `word` without the punctuation round it, and without an English possessive.
fn stem(word: &str) -> Range<usize> {
    let opened = word.trim_start_matches(|c| OPENING.contains(c));
    let closed = opened.trim_end_matches(|c| CLOSING.contains(c));
    let bare = ["'s", "’s", "'S"].iter().find_map(|suffix| closed.strip_suffix(suffix)).unwrap_or(closed);
    let start = word.len() - opened.len();
    start..start + bare.len()
}

impl Default for Terms {
    fn default() -> Self {
        Self::from_spellings(BTreeMap::new())
    }
}

impl From<Terms> for Vec<String> {
    fn from(terms: Terms) -> Self {
        terms.0.spellings.clone()
    }
}

/// From the spellings that the conversion above gave. They are not trimmed again, which could take off more.
impl From<Vec<String>> for Terms {
    fn from(spellings: Vec<String>) -> Self {
        Self::from_spellings(
            spellings.into_iter().map(|spelling| (spelling.to_lowercase(), spelling)).collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;
    use crate::transcript::Transcript;

    fn terms(list: &[&str]) -> Terms {
        Terms::new(&list.iter().map(|&term| term.to_owned()).collect::<Vec<_>>()).unwrap()
    }

    fn words(text: &str) -> Vec<Word> {
        let word = |word: &str| Word::new(word, 0.0, 0.0, 1.0);
        text.split(' ').map(word).collect()
    }

    fn respelled(terms: &Terms, text: &str) -> String {
        let mut words = words(text);
        terms.respell(&mut words);
        words.iter().map(|word| &*word.word).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_term_gets_its_capitals_and_nothing_else_changes() {
        for (list, heard, expected) in [
            (&["GitHub"][..], "\"Github's\" on github, not githubs.", "\"GitHub's\" on GitHub, not githubs."),
            (&["Bank of America"], "the bank of the bank of america.", "the bank of the Bank of America."),
            (&["YORK", "New York"], "new york and york", "New York and YORK"),
            (&["certiorari"], "Certiorari is certiorari", "Certiorari is certiorari"),
            (&["- \"McDonald's\",", "  ", "MCDONALD"], "mcdonald's", "McDonald's"),
            (&[".NET", "C++"], "the net of c and c++", "the net of c and C++"),
            (&["Mu\u{308}ller", "Peña"], "müller pena", "Müller pena"),
            (
                &["New York", "St. Louis"],
                "It is new. York, new, york, st. louis",
                "It is new. York, new, york, St. Louis",
            ),
            (&[], "as it was", "as it was"),
        ] {
            assert_eq!(respelled(&terms(list), heard), expected);
        }
    }

    #[test]
    fn a_name_that_sounds_the_same_is_spelled_as_in_the_list() {
        for (list, heard, expected) in [
            (&["Jimmie Dale"][..], "Jimmy Dale's hat, said Jimmy.", "Jimmie Dale's hat, said Jimmy."),
            (&["Smyth", "Karl", "Lesley"], "to Smith, Carl and Leslie.", "to Smyth, Karl and Lesley."),
            (&["Julie", "Mai", "Marie"], "in July, Juli or May, Mary", "in July, Juli or May, Mary"),
            (&["Danielle", "Louise", "Mark"], "to Daniel, Louis, die Marke", "to Daniel, Louis, die Marke"),
            (&["Smyth"], "Smith the smith. Smith, SMITH", "Smith the smith. Smith, SMITH"),
            (&["Jane", "Mina", "Rob"], "to Jan, Nina or Robe", "to Jan, Nina or Robe"),
            (&["Philip", "Phillip"], "to Philip, Phillip or Filip", "to Philip, Phillip or Filip"),
        ] {
            assert_eq!(respelled(&terms(list), heard), expected);
        }
    }

    #[test]
    fn a_term_that_begins_in_lower_case_still_begins_a_sentence() {
        let text = respelled(&terms(&["iPhone"]), "It broke. Iphone sales fell.");
        let sentences = Transcript::from_words(words(&text), 1.0).segments;
        assert_eq!(
            sentences.iter().map(|sentence| &*sentence.text).collect::<Vec<_>>(),
            ["It broke.", "iPhone sales fell."]
        );
    }

    #[test]
    fn the_digest_follows_the_effect() {
        let digest = |list: &[&str]| terms(list).digest().to_owned();
        assert_eq!(digest(&["Ada", "New  York"]), digest(&["New York", "", " Ada", "ADA"]));
        assert_eq!(digest(&[" "]), Terms::default().digest());
        assert_ne!(digest(&["Ada"]), digest(&["ADA"]));
        assert_ne!(digest(&["New York"]), digest(&["New", "York"]));
    }

    #[test]
    fn too_many_terms_or_too_long_a_one_are_refused() {
        assert!(Terms::new(&vec!["é".repeat(LONGEST_TERM); 2]).is_ok());
        for (list, cause) in [
            (vec!["a".to_owned(); Terms::MOST + 1], "over 100000 terms"),
            (vec!["é".repeat(LONGEST_TERM + 1)], "over 200 characters"),
        ] {
            assert!(Terms::new(&list).unwrap_err().to_string().contains(cause));
        }
    }

    proptest! {
        #![proptest_config(seeded(500))]

        /// A worker gets terms as JSON, and must spell as the server would.
        #[test]
        fn terms_are_the_same_after_a_trip_as_json(list in prop::collection::vec("[aAsSİßΣ\u{308}'’.\" -]{0,8}", 0..4)) {
            let sent = Terms::new(&list).unwrap();
            let received: Terms = serde_json::from_str(&serde_json::to_string(&sent).unwrap()).unwrap();
            let text = list.join(" ").to_lowercase();
            prop_assert_eq!(sent.digest(), received.digest());
            prop_assert_eq!(respelled(&sent, &text), respelled(&received, &text));
        }
    }
}
