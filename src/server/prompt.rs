//! The names and rare words in a prompt, which become terms.
//!
//! A prompt is written for Whisper: it may be a glossary, prose, or the transcript of the passage before. A term's
//! capitals are imposed wherever it is heard, so a word is taken only where its spelling or its place marks it out.

use std::collections::HashSet;

use crate::language::{Evidence, Language};
use crate::transcript::{Word, ends_sentence};

/// The most terms that one prompt gives.
const MOST_TERMS: usize = 5000;

/// The most words and characters in a term. Anything longer is prose.
const MOST_WORDS: usize = 4;
const LONGEST: usize = 80;

/// English gives these a capital, but they are not rare, and some are also ordinary words.
const EVERYDAY: &str = "monday tuesday wednesday thursday friday saturday sunday january february march april may \
    june july august september october november december english okay god mom dad sir madam miss mister doctor \
    professor";

/// In German, only these show that the word after them is a name and not just a noun.
const GERMAN_TITLES: &str = "herr herrn frau dr prof doktor professor professorin";

/// The terms in `prompt`, each once, in its order.
pub(super) fn terms(prompt: &str) -> Vec<String> {
    let reader = Reader::new(prompt);
    // A list with a term on each line is one with commas.
    let lines: Vec<_> = prompt.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let is_column = lines.len() > 1 && lines.iter().all(|line| line.split_whitespace().count() <= MOST_WORDS);
    let passages =
        if is_column { vec![lines.join(", ")] } else { lines.into_iter().map(str::to_owned).collect() };
    let clauses = passages.iter().flat_map(|passage| clauses(passage));
    let found = clauses.flat_map(|clause| reader.glossary(&clause).unwrap_or_else(|| reader.names(&clause)));
    let mut seen = HashSet::new();
    let usable = found.filter(|term| term.chars().count() <= LONGEST && seen.insert(term.to_lowercase()));
    usable.take(MOST_TERMS).collect()
}

/// The stretches that may each begin with a capital for no other reason: sentences, and what follows a colon.
fn clauses(passage: &str) -> Vec<String> {
    let words: Vec<_> = passage.split_whitespace().map(|word| Word::new(word, 0.0, 0.0, 1.0)).collect();
    let mut clauses = vec![String::new()];
    for (at, Word { word, .. }) in words.iter().enumerate() {
        clauses.last_mut().into_iter().for_each(|clause| clause.extend([word, " "]));
        if word.ends_with(':') || ends_sentence(&words, at) {
            clauses.push(String::new());
        }
    }
    clauses
}

/// What the prompt as a whole says of its words.
struct Reader<'a> {
    evidence: Evidence,
    /// The words that it writes in lower case somewhere.
    lower: HashSet<&'a str>,
    is_german: bool,
}

impl<'a> Reader<'a> {
    fn new(prompt: &'a str) -> Self {
        let evidence = Evidence::of(prompt);
        let is_german = evidence.lead(Language::GERMAN) > 0.0;
        let lower = prompt.split_whitespace().map(bare).filter(|word| !word.contains(char::is_uppercase));
        Self { evidence, lower: lower.collect(), is_german }
    }

    /// Whether the word would do harm or no good as a term by itself.
    fn is_ordinary(&self, word: &str) -> bool {
        let is_slight = word.chars().count() < 3 && !word.contains(|c: char| !c.is_alphabetic());
        // A list of names says little of its language, and is most often meant for English.
        let is_common = self.evidence.takes_as_common(word) || Language::ENGLISH.has_common_word(word);
        is_slight || is_common || !word.contains(char::is_alphabetic) || is_among(EVERYDAY, word)
    }

    /// The items of a clause that is a list of names and jargon. None if it is not one.
    fn glossary(&self, clause: &str) -> Option<Vec<String>> {
        let items = clause.split([',', ';', '，', '、']).map(|item| item.split_whitespace().map(bare));
        let mut items: Vec<Vec<_>> =
            items.map(|item| item.filter(|word| !word.is_empty()).collect()).collect();
        items.retain(|item| !item.is_empty());
        // "A, B, and C"
        if let [_, _, .., last] = &mut items[..]
            && last.len() > 1
            && self.is_ordinary(last[0])
        {
            last.remove(0);
        }
        let count = items.len();
        items.retain(|item| {
            let edges = [item[0], item[item.len() - 1]];
            let ordinary = edges.iter().filter(|word| self.is_ordinary(word)).count();
            // "The Hague" is a name, and "the rest" is not.
            item.len() <= MOST_WORDS && ordinary <= usize::from(edges.into_iter().all(has_capital))
        });
        // "Sorry, wrong number." has the form of a list, so a sentence needs more items than a bare list does.
        let is_sentence = clause.trim_end().ends_with(['.', '?', '!', '…', ':']);
        let is_enough = match &items[..] {
            _ if is_sentence => {
                let are_names = items.iter().flatten().all(|word| has_capital(word)) && !is_shouted(clause);
                items.len() >= 3 || (items.len() == count && are_names && clause.trim_end().ends_with('.'))
            }
            [only] => {
                only.iter().all(|word| has_capital(word) == has_capital(only[0])) && !is_shouted(clause)
            }
            _ => items.len() >= 2,
        };
        if !is_enough || 3 * items.len() < 2 * count {
            return None;
        }
        let mut terms: Vec<_> = items.iter().map(|item| item.join(" ")).collect();
        // Among items in lower case, the first has its capital only because it is first. With few others, it may have:
        // "Meeting", "Thanks, Bob." In lower case it is still favoured, and keeps any capital that the model gives it.
        if let [first, others @ ..] = &mut terms[..]
            && (2 * others.iter().filter(|term| has_capital(term)).count() < others.len()
                || (others.len() <= usize::from(is_sentence) && !first.contains(' ')))
            && !first.chars().skip(1).any(char::is_uppercase)
        {
            *first = first.to_lowercase();
        }
        Some(terms)
    }

    /// The names in a clause of prose: runs of words that have capitals of their own.
    fn names(&self, clause: &str) -> Vec<String> {
        let words: Vec<_> = clause.split_whitespace().collect();
        if is_shouted(clause) {
            return Vec::new();
        }
        // In a heading, even the small words have capitals.
        let is_heading =
            words.len() > MOST_WORDS && !words.iter().any(|word| word.starts_with(char::is_lowercase));
        let mut names = Vec::new();
        let mut run: Vec<&str> = Vec::new();
        for (at, written) in words.iter().enumerate() {
            let word = without_possessive(bare(written));
            // After a quotation mark or a dash, a capital may open what somebody says.
            let opens =
                at == 0 || !written.starts_with(char::is_alphanumeric) || bare(words[at - 1]).is_empty();
            let is_title = written.ends_with('.') && at + 1 < words.len();
            let is_marked = is_coined(word) || (has_capital(word) && !opens && !is_heading);
            let belongs = is_marked && !is_title && !self.is_ordinary(word) && !is_among(GERMAN_TITLES, word);
            run.extend(belongs.then_some(word));
            if !belongs || !written.ends_with(word) || at + 1 == words.len() {
                let before = (at + usize::from(belongs)).checked_sub(run.len() + 1).map(|at| bare(words[at]));
                names.extend(self.name(&std::mem::take(&mut run), before));
            }
        }
        names
    }

    /// The run as a term, if it is one. `before` is the word before it.
    fn name(&self, run: &[&str], before: Option<&str>) -> Option<String> {
        let is_name = match run {
            [word] if is_coined(word) => true,
            [_] if self.is_german => before.is_some_and(|before| is_among(GERMAN_TITLES, before)),
            [word] => !self.lower.contains(&*word.to_lowercase()),
            _ => (2..=MOST_WORDS).contains(&run.len()),
        };
        is_name.then(|| run.join(" "))
    }
}

/// Without the punctuation round it. `C++` and `C#` keep theirs.
fn bare(word: &str) -> &str {
    word.trim_start_matches(|c: char| !c.is_alphanumeric())
        .trim_end_matches(|c: char| !c.is_alphanumeric() && !"+#".contains(c))
}

fn without_possessive(word: &str) -> &str {
    word.strip_suffix("'s").or_else(|| word.strip_suffix("’s")).unwrap_or(word)
}

fn has_capital(word: &str) -> bool {
    word.starts_with(char::is_uppercase)
}

/// Whether the word has a capital that no sentence gave it: "iPhone", "NATO", "GPT-4". In German, "Spät-Sommer"
/// has none.
fn is_coined(word: &str) -> bool {
    word.split('-').any(|part| part.chars().skip(1).any(char::is_uppercase))
}

/// Whether the text is several words with no small letter, as some models write everything.
fn is_shouted(text: &str) -> bool {
    text.split_whitespace().nth(1).is_some() && !text.contains(char::is_lowercase)
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;
    use crate::transcriber::Request;

    fn check(cases: &[(&str, &str)]) {
        for (prompt, expected) in cases {
            assert_eq!(terms(prompt).join("|"), *expected, "{prompt}");
        }
    }

    #[test]
    fn a_glossary_gives_its_items() {
        check(&[
            ("ZyntriQix, Digique Plus, CynapseFive, GPT-4", "ZyntriQix|Digique Plus|CynapseFive|GPT-4"),
            ("Glossary: Aimee, Shawn, BBQ, and Bank of America.", "Aimee|Shawn|BBQ|Bank of America"),
            ("Certiorari, estoppel; amicus curiae", "certiorari|estoppel|amicus curiae"),
            ("- Kubernetes\n- Grafana\r\n\n- C++", "Kubernetes|Grafana|C++"),
            ("Okafor, US, Nguyen, Will, Siobhan, okafor", "Okafor|Nguyen|Siobhan"),
            ("Meeting", "meeting"),
            ("Kubernetes.", "kubernetes"),
            ("Glossary: Aimee, Shawn.", "aimee|Shawn"),
            ("GitHub", "GitHub"),
            ("Ada Lovelace", "Ada Lovelace"),
        ]);
    }

    #[test]
    fn prose_gives_its_names() {
        check(&[
            (
                "Yesterday Dr. Okafor met Ada Lovelace in Lagos. iPhone sales fell, said NATO's chief.",
                "Okafor|Ada Lovelace|Lagos|iPhone|NATO",
            ),
            ("The talk is about OpenAI, which makes DALL·E and GPT-3.", "OpenAI|DALL·E|GPT-3"),
            ("Ayer vimos a Áurea en Zaragoza. Luego volvimos.", "Áurea|Zaragoza"),
            ("Вчера мы были в Казани. Потом уехали.", "Казани"),
            (
                "Das Essen mit Frau Öztürk und Jens Spahn war gut, und die Firma nutzt GitHub.",
                "Öztürk|Jens Spahn|GitHub",
            ),
        ]);
    }

    #[test]
    fn ordinary_words_and_the_capitals_of_sentences_give_nothing() {
        let prompts = [
            "",
            "Hello, welcome to my lecture.",
            "Umm, let me think like, hmm... Okay, here's what I'm, like, thinking.",
            "Sorry, wrong number.",
            "Transcribe verbatim",
            "Rain fell. Markets closed on Monday in May, and I said, \"Leave now.\" Speaker: Nobody left - Really.",
            "He told the Court that no court would hear US at all.",
            "HE HOPED THERE WOULD BE STEW FOR DINNER",
            "A Short History Of Nearly Everything",
            "and then we walked home together",
        ];
        check(&prompts.map(|prompt| (prompt, "")));
    }

    #[test]
    fn a_vast_prompt_is_cut_down() {
        let names: Vec<_> = (0..60_000).map(|number| format!("Name{number}")).collect();
        assert_eq!(terms(&names.join(", ")), names[..MOST_TERMS]);
        assert_eq!(terms(&format!("Ada, {}, Grace", "X".repeat(300))), ["Ada", "Grace"]);
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn no_prompt_makes_a_request_fail(prompt in "([a-cA-Cİé.,:'\" \n+-]|and |Dr\\. |'s ){0,40}") {
            let request = Request { terms: terms(&prompt), ..Request::default() };
            prop_assert!(request.validate().is_ok());
        }
    }
}
