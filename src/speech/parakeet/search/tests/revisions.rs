//! The shadow and the three revisions, on a model that stalls, drifts and misspells as Parakeet does.

use crate::error::Result;
use crate::language::Language;
use crate::speech::model::Encoded;
use crate::speech::parakeet::search::{Pieces, Rules, Transducer, decode};
use crate::speech::parakeet::vocabulary::Vocabulary;
use crate::speech::terms::Terms;
use crate::speech::window::Hints;
use crate::transcript::{Word, join_words};

/// Frames from one sound to the next.
const STRIDE: usize = 4;
/// The logit of a sound's likeliest piece. Blank's is 0 where the model hears the sound.
const CLEAR: f32 = 20.0;

/// Sounds, each written as its pieces and by how much they trail the first: `▁the|▁el:3`. `_` is silence.
///
/// Its state is its last piece. After a full stop it hears nothing. From the start it hears only pieces with a capital,
/// though it leans toward the others, and a sound that is marked `~` narrowly loses to blank. One that is marked `?` is not
/// there at all: it is only expected after the last piece.
struct Model {
    pieces: Vec<String>,
    sounds: Vec<Sound>,
}

struct Sound {
    logits: Vec<(usize, f32)>,
    is_faint: bool,
    is_imagined: bool,
}

impl Model {
    fn new(script: &str) -> Self {
        // A second alphabet marks a model as multilingual.
        let mut pieces = vec!["я".to_owned()];
        let mut logit = |choice: &str| {
            let (piece, margin) = choice.split_once(':').unwrap_or((choice, "0"));
            if !pieces.iter().any(|known| known == piece) {
                pieces.push(piece.into());
            }
            (pieces.iter().position(|known| known == piece).unwrap(), CLEAR - margin.parse::<f32>().unwrap())
        };
        let sound = |sound: &str| Sound {
            logits: sound
                .trim_start_matches(['~', '?'])
                .split('|')
                .filter(|&it| it != "_")
                .map(&mut logit)
                .collect(),
            is_faint: sound.starts_with('~'),
            is_imagined: sound.starts_with('?'),
        };
        let sounds = script.split_whitespace().map(sound).collect();
        Self { pieces, sounds }
    }

    fn words(&self, language: Option<&str>, terms: &[&str]) -> Vec<Word> {
        let (vocabulary, blank) = (Vocabulary::new(self.pieces.clone()), self.pieces.len());
        let rules = Rules { vocab: blank + 1, blank, durations: vec![1], max_symbols: 3 };
        let frames = STRIDE * self.sounds.len();
        let window = Encoded { frames, hidden: Vec::new(), head: (0..frames).map(|at| at as f32).collect() };
        let terms = Terms::new(&terms.iter().map(|&term| term.into()).collect::<Vec<_>>()).unwrap();
        let hints = Hints { terms, language: language.and_then(Language::parse) };
        let tokens = decode(self, &rules, &Pieces::new(&vocabulary), &[window], &[&hints]).unwrap();
        vocabulary.words(&tokens[0], 0.08)
    }
}

impl Transducer for Model {
    type State = Option<usize>;

    fn start(&self) -> Result<Option<usize>> {
        Ok(None)
    }

    fn advance(&self, steps: &[(&Option<usize>, usize)]) -> Result<Vec<Option<usize>>> {
        Ok(steps.iter().map(|&(_, token)| Some(token)).collect())
    }

    fn joint(&self, at: &[(&Option<usize>, &[f32])]) -> Result<Vec<f32>> {
        let row = |&(last, frame): &(&Option<usize>, &[f32])| {
            let (blank, frame) = (self.pieces.len(), frame[0] as usize);
            let mut row = vec![-CLEAR; blank + 2];
            row[blank] = 0.0;
            let sound = &self.sounds[frame / STRIDE];
            let hears = |id: usize| match last {
                Some(last) => self.pieces[*last] != ".",
                None => self.pieces[id].contains(char::is_uppercase),
            };
            for &(id, logit) in sound.logits.iter().filter(|_| frame % STRIDE == 0) {
                if hears(id) {
                    row[id] = logit;
                    row[blank] = if sound.is_faint && last.is_none() { CLEAR + 1.0 } else { 0.0 };
                } else if !sound.is_imagined {
                    row[id] = logit - 1.5 * CLEAR;
                }
            }
            row
        };
        Ok(at.iter().flat_map(row).collect())
    }
}

fn heard(script: &str) -> String {
    join_words(&Model::new(script).words(None, &[]))
}

#[test]
fn the_shadow_hears_the_sentence_after_a_full_stop() {
    assert_eq!(heard("▁It ▁rained . _ _ ▁Yes . ▁No ."), "It rained. Yes. No.");
}

#[test]
fn a_sentence_whose_first_word_narrowly_loses_is_heard() {
    assert_eq!(heard("▁Yes . _ ~▁We ▁went ▁home . _ ▁No ."), "Yes. We went home. No.");
    assert_eq!(heard("_ ~▁We ▁went ▁home ."), "We went home.");
}

#[test]
fn speech_that_goes_on_after_a_false_full_stop_is_heard() {
    assert_eq!(heard("▁We ▁went . ▁and ▁never ▁came ▁back ."), "We went. and never came back.");
}

#[test]
fn a_near_miss_that_nothing_bears_out_is_left_out() {
    assert_eq!(heard("▁Yes . _ ~▁I _ _ _ _ ▁No ."), "Yes. No.");
    assert_eq!(heard("▁Yes . _ ~▁I ▁have|▁had:0.1 ▁lots|▁lost:0.1 _ _ _ _ ▁No ."), "Yes. No.");
}

#[test]
fn a_near_miss_that_is_a_sentence_by_itself_is_left_to_the_retry() {
    // The shadow does not hear the sentence after it, which begins in lower case.
    assert_eq!(heard("▁Yes . _ ~▁Mm ! ▁we ▁went ▁home ."), "Yes. we went home.");
}

#[test]
fn a_stock_phrase_that_is_not_in_the_sound_is_left_out() {
    assert_eq!(heard("▁Yes . _ ~▁I ?▁have ?▁a ?▁question _ _ _ _ ▁No ."), "Yes. No.");
    assert_eq!(heard("▁Yes . _ ~▁I ?▁have ▁questions _ _ _ _ ▁No ."), "Yes. No.");
    assert_eq!(heard("▁Yes . _ ~▁I ▁have ?▁a ▁question _ _ _ _ ▁No ."), "Yes. I have a question No.");
}

const SPANISH: &str = "▁Y ▁la ▁gente ▁que ▁no ▁tiene ▁nada ▁de ▁los ▁que ▁por ▁eso ▁se ▁fue ▁con ▁el ▁hijo .";

#[test]
fn english_function_words_and_other_scripts_give_way_to_the_windows_language() {
    let drifting = "▁But|▁Pero:1 ▁era ▁alto ▁with|▁cor:1|▁con:2 ▁это|▁esto:1 .";
    assert!(heard(&format!("{SPANISH} {drifting}")).ends_with("hijo. Pero era alto con esto."));
    // Whatever a client says by habit.
    let stated = Model::new(&format!("{SPANISH} {drifting}")).words(Some("en"), &[]);
    assert!(join_words(&stated).ends_with("hijo. Pero era alto con esto."));
}

#[test]
fn a_stated_language_settles_what_the_window_does_not() {
    let model = Model::new("▁When|▁Wenn:2 ▁the|▁sie:1");
    assert_eq!(join_words(&model.words(None, &[])), "When the");
    assert_eq!(join_words(&model.words(Some("de"), &[])), "Wenn sie");
}

#[test]
fn a_model_of_one_language_is_not_steered() {
    let mut model = Model::new("▁When|▁Wenn:2 ▁the|▁sie:1");
    model.pieces[0] = "s".into();
    assert_eq!(join_words(&model.words(Some("de"), &[])), "When the");
}

#[test]
fn a_stated_language_is_not_forced_on_sure_words_in_another_script() {
    let stated = |script| join_words(&Model::new(script).words(Some("en"), &[]));
    assert_eq!(stated("▁Позвони ▁маме|▁mama:1 ▁завтра"), "Позвони маме завтра");
    assert_eq!(stated("▁Окей|▁Okay:1"), "Okay");
}

#[test]
fn a_quotation_and_a_title_keep_their_language() {
    let quotation = "▁This|▁Dice:5 ▁is|▁es:5 ▁what|▁guata:5 ▁we ▁have ▁been ▁doing ▁with|▁con:5 ▁them .";
    let title = "▁Vio ▁The|▁De:5 ▁Wire ▁con ▁el ▁hijo .";
    let text = heard(&format!("{SPANISH} {SPANISH} {quotation} {title}"));
    assert!(text.ends_with("This is what we have been doing with them. Vio The Wire con el hijo."), "{text}");
}

#[test]
fn a_term_wins_although_its_first_piece_loses_and_keeps_its_own_confidence() {
    let model = Model::new("▁Ask ▁Fo|▁Fau:4 ve|che:1 levent ▁now .");
    assert_eq!(join_words(&model.words(None, &[])), "Ask Fovelevent now.");
    let words = model.words(None, &["Fauchelevent", "Faubourg"]);
    assert_eq!(join_words(&words), "Ask Fauchelevent now.");
    assert!((words[1].confidence - 1.0 / (1.0 + 4_f32.exp())).abs() < 1e-4, "{:?}", words[1]);
}

#[test]
fn a_term_may_join_words_or_have_several() {
    let model = Model::new("▁The ▁News ▁Pack|pack:2 et ▁of ▁Ji mmy|mmie:3 ▁Dale .");
    assert_eq!(
        join_words(&model.words(None, &["Newspacket", "Jimmie Dale"])),
        "The Newspacket of Jimmie Dale."
    );
}

#[test]
fn a_term_may_begin_with_a_digit() {
    let model = Model::new("▁Ask ▁ 3 N|M:1 ▁now");
    assert_eq!(join_words(&model.words(None, &["3M", "Acme"])), "Ask 3M now");
}

#[test]
fn a_term_that_was_not_said_changes_nothing() {
    for (script, term) in [
        // It is far less likely.
        ("▁Ask ▁Mar tin|vin:17 ▁now", "Marvin"),
        // It is likely enough, but is nothing like what was heard.
        ("▁Ask ▁the|▁University:3 ▁dean", "University"),
        // It is only the start of a word.
        ("▁Ask ▁Otho man ▁now", "Otho"),
        // It would swallow its neighbour.
        ("▁Get ▁a|▁theodolite:1 ▁theodolite ▁now", "theodolite"),
        // It is there already, with its punctuation.
        ("▁Ask ▁John ▁F .|▁Kennedy:2 ▁Kennedy ▁now", "John F. Kennedy"),
        ("▁Go ▁to|▁New:1 ▁New ▁York ▁now", "New York"),
        // The model heard another form of it.
        ("▁An ▁investment|▁investments:6 ▁now", "investments"),
    ] {
        assert_eq!(join_words(&Model::new(script).words(None, &[term])), heard(script), "{term}");
    }
}
