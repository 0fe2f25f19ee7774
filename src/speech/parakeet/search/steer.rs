//! Keeping a window in its language.
//!
//! The model is never told a language. When it is unsure, it writes English function words among the right ones,
//! or a word in another script. Each such stray is chosen again, and its sentence decoded on from there.

use std::ops::Range;

use super::path::{Path, Step, confidence};
use super::transducer::{Search, Transducer};
use crate::error::Result;
use crate::language::{Evidence, Language, identify};

/// The mean probability from which a word or a sentence is taken to be what was said.
const SURE: f32 = 0.87;
/// By how much a piece's logit may trail a stray's, and still take its place.
const HANDICAP: f32 = 8.0;
/// What the language's own function words gain, since it is mostly one of them that a stray stands for.
const HOME_BONUS: f32 = 4.0;
/// The most steps that are decoded again after one word, for speech in which no sentence ends.
const REACH: usize = 60;
/// Frames by which two spellings of a word may differ on when its last piece comes.
const LAST_WORD: usize = 6;

impl<M: Transducer> Search<'_, M> {
    /// The language to steer toward. Clients state English by habit, so the words that the model is sure of count for
    /// more, even if they show only their script.
    pub fn language(&self, steps: &[Step<M::State>], stated: Option<Language>) -> Option<Language> {
        let sure = self.sure_words(steps);
        identify(&sure).or_else(|| stated.filter(|&stated| Evidence::of(&sure).is_in_script_of(stated)))
    }

    fn sure_words(&self, steps: &[Step<M::State>]) -> String {
        let sure = self.words(steps).filter(|word| confidence(word) >= SURE);
        sure.map(|word| self.text(word)).collect()
    }

    pub fn steer(&self, path: &mut Path<M::State>, language: Language) -> Result<()> {
        let (mut first, mut steered) = (0, None);
        while first < path.steps.len() {
            first =
                self.steer_sentence(path, first..self.sentence_end(path, first), language, &mut steered)?;
        }
        Ok(())
    }

    /// The step that begins the next sentence.
    fn sentence_end(&self, path: &Path<M::State>, first: usize) -> usize {
        let mut steps = path.steps[first..].iter().take(REACH);
        let stop = steps.position(|step| self.pieces.get(step.token.id).ends_sentence());
        path.next_word(first + stop.unwrap_or(REACH), self.pieces)
    }

    /// Returns the sentence's new end. `steered` is the last frame on which a word was chosen again. None is chosen
    /// twice on a frame, or a model that follows each choice with another stray would never get past it.
    fn steer_sentence(
        &self,
        path: &mut Path<M::State>,
        sentence: Range<usize>,
        language: Language,
        steered: &mut Option<usize>,
    ) -> Result<usize> {
        let Range { start: mut at, mut end } = sentence;
        let is_sure = confidence(&path.steps[at..end]) >= SURE;
        // A quotation, or another speaker.
        if is_sure && self.language(&path.steps[at..end], None).is_some_and(|own| own != language) {
            return Ok(end);
        }
        while at < end {
            let word = &path.steps[at..path.next_word(at, self.pieces)];
            // A title or a brand is foreign too, but the model is sure of it and of its sentence.
            let is_meant = is_sure && confidence(word) >= SURE;
            let frame = Some(word[0].token.frame);
            if !is_meant
                && frame > *steered
                && self.is_stray(word, language)
                && let Some(steps) = self.without_stray(path, at..end, language)?
            {
                let old = at..end;
                (end, *steered) = (at + steps.len(), frame);
                path.steps.splice(old, steps);
            }
            at = path.next_word(at, self.pieces);
        }
        Ok(end)
    }

    /// The steps from a stray word on, if a piece that is at home in `language` comes close enough to its first.
    fn without_stray(
        &self,
        path: &Path<M::State>,
        steps: Range<usize>,
        language: Language,
    ) -> Result<Option<Vec<Step<M::State>>>> {
        let Step { token: stray, before } = &path.steps[steps.start];
        let answer = self.ask_one(before, path.window.frame(stray.frame))?;
        let is_at_home = |&id: &usize| {
            let piece = self.pieces.get(id);
            piece.begins_word()
                && piece.script == Some(language.script())
                && piece.text != self.pieces.get(stray.id).text
                && !is_english(&piece.text, language)
        };
        let score = |&id: &usize| {
            let is_common = language.has_common_word(self.pieces.get(id).text.trim());
            answer.logits[id] + if is_common { HOME_BONUS } else { 0.0 }
        };
        let rivals = answer.within(answer.margin(stray.id) + HANDICAP).filter(is_at_home);
        let Some(id) = rivals.max_by(|a, b| score(a).total_cmp(&score(b))) else { return Ok(None) };
        let mut branch = path.branch(before, stray.frame, steps.end);
        branch.emit(id, &answer, self.rules.max_symbols);
        self.greedy(std::slice::from_mut(&mut branch))?;
        let (new, _) = path.rejoin(branch, steps.end, self.pieces);
        // A stray is better than a stall.
        let spoken_until = |steps: &[Step<M::State>]| {
            let last = steps.iter().rfind(|step| !self.pieces.get(step.token.id).closes_word());
            last.map_or(0, |step| step.token.frame)
        };
        let goes_as_far = spoken_until(&new) + LAST_WORD >= spoken_until(&path.steps[steps.clone()]);
        Ok((goes_as_far && 2 * new.len() > steps.len()).then_some(new))
    }

    fn is_stray(&self, word: &[Step<M::State>], language: Language) -> bool {
        let script = word.iter().find_map(|step| self.pieces.get(step.token.id).script);
        script.is_some_and(|script| script != language.script()) || is_english(&self.text(word), language)
    }
}

/// Whether `word` is one of English's function words, and not one of `language`'s too.
fn is_english(word: &str, language: Language) -> bool {
    let word = word.trim_matches(|c: char| !c.is_alphabetic());
    Language::ENGLISH.has_common_word(word) && !language.has_common_word(word)
}
