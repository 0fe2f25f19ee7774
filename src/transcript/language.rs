//! The language of each segment, and of the recording.

use std::collections::BTreeMap;

use super::Transcript;
use super::segment::Segment;
use crate::language::{Evidence, Language, identify};

impl Transcript {
    /// Fills in `language`, here and in each segment, from the text. `stated` settles only what that leaves open.
    pub(crate) fn tell_languages(&mut self, stated: Option<Language>) {
        let languages = of_segments(&self.segments, stated);
        for (segment, language) in self.segments.iter_mut().zip(&languages) {
            segment.language = language.map(|language| language.code().to_owned());
        }
        // One sentence that can be told says nothing of a recording that is mostly nonsense.
        let told: usize = words_by_language(&self.segments, &languages).values().sum();
        let is_mostly_told = 2 * told >= self.segments.iter().map(length).sum();
        let prevailing = commonest(&self.segments, &languages).filter(|_| is_mostly_told);
        self.language = prevailing.map(|language| language.code().to_owned());
    }

    /// The language that prevails, if it is plainly not `stated`: under a quarter of the words are in that one.
    pub(crate) fn language_instead_of(&self, stated: Language) -> Option<Language> {
        let is_stated = |segment: &&Segment| segment.language.as_deref() == Some(stated.code());
        let words: usize = self.segments.iter().filter(is_stated).map(length).sum();
        self.known_language().filter(|&heard| heard != stated && 4 * words < self.words.len())
    }

    pub(crate) fn known_language(&self) -> Option<Language> {
        Language::parse(self.language.as_deref()?)
    }
}

/// A segment that cannot be told alone takes the language of its neighbours, or else of the recording, or else the
/// stated one: the first that its text allows.
fn of_segments(segments: &[Segment], stated: Option<Language>) -> Vec<Option<Language>> {
    let own: Vec<_> = segments.iter().map(|segment| identify(&segment.text)).collect();
    // Short sentences may tell together what none does alone.
    let untold = segments.iter().zip(&own).filter(|(_, own)| own.is_none());
    let together = identify(&untold.map(|(segment, _)| &*segment.text).collect::<Vec<_>>().join(" "));
    let commonest = commonest(segments, &own);
    let before = latest(segments.iter().zip(&own));
    let mut after = latest(segments.iter().zip(&own).rev());
    after.reverse();

    let borrowed = |at: usize| {
        let text = &segments[at].text;
        let evidence = Evidence::of(text);
        let allowed = |language: Option<Language>| language.filter(|&language| evidence.allows(language));
        match (allowed(before[at]), allowed(after[at])) {
            // Between two languages, its own words must decide.
            (Some(one), Some(other)) if one != other => {
                let (for_one, for_other) = (evidence.lead(one), evidence.lead(other));
                (for_one != for_other).then_some(if for_one > for_other { one } else { other })
            }
            (one, other) => (one.or(other).or(allowed(commonest)).or(allowed(together)))
                .or_else(|| stated.filter(|&stated| evidence.allows_stated(stated, text))),
        }
    };
    (0..segments.len()).map(|at| own[at].or_else(|| borrowed(at))).collect()
}

/// For each segment, the language of the same speaker's last one so far that has any.
fn latest<'a>(segments: impl Iterator<Item = (&'a Segment, &'a Option<Language>)>) -> Vec<Option<Language>> {
    let mut by_speaker = BTreeMap::new();
    let update = |(segment, own): (&'a Segment, &Option<Language>)| {
        let latest = by_speaker.entry(&segment.speaker).or_insert(None);
        *latest = own.or(*latest);
        *latest
    };
    segments.map(update).collect()
}

fn commonest(segments: &[Segment], languages: &[Option<Language>]) -> Option<Language> {
    let most = words_by_language(segments, languages).into_iter().max_by_key(|&(_, words)| words);
    most.map(|(language, _)| language)
}

fn words_by_language(segments: &[Segment], languages: &[Option<Language>]) -> BTreeMap<Language, usize> {
    let mut words = BTreeMap::new();
    for (segment, language) in segments.iter().zip(languages) {
        language.iter().for_each(|&language| *words.entry(language).or_default() += length(segment));
    }
    words
}

fn length(segment: &Segment) -> usize {
    segment.text.split_whitespace().count()
}
