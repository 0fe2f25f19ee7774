//! Telling a language from a text.
//!
//! There are two witnesses: the text's common words and letters, and `whatlang`'s trigrams. Either alone must be
//! sure, and the other must not object. When both name the same language, less will do.

use whatlang::Info;

use super::{Evidence, Language, Script};

/// Leads, in words. At the first the trigrams are not asked, at the second they must not be sure of another
/// language, and at the third they must agree.
const DECISIVE: f32 = 5.0;
const CLEAR: f32 = 3.0;
const SLIGHT: f32 = 1.5;

/// The share of common words that real speech has. Nonsense hits on a few by chance.
const USUAL_COVERAGE: f32 = 0.25;
const LEAST_COVERAGE: f32 = 0.1;

/// The words from which a text is expected to have some common ones. From twice as many, trigrams alone may name a
/// language that is not the model's.
const LONG: usize = 8;

/// The language of the text, or `None` if it cannot be told with confidence.
pub(crate) fn identify(text: &str) -> Option<Language> {
    Evidence::of(text).identify(text)
}

impl Evidence {
    /// `text` is the one that this is the evidence of.
    fn identify(&self, text: &str) -> Option<Language> {
        let best = self.best();
        let (lead, coverage) = (self.lead(best), self.coverage(best));
        if lead >= DECISIVE && coverage >= USUAL_COVERAGE {
            return Some(best);
        }
        // The trigrams know no Maltese, and would name another language.
        let maltese = Language("mt");
        let maltese_lead = self.lead(maltese);
        if maltese_lead > 0.0 || (maltese_lead == 0.0 && self.coverage(maltese) > 0.0) {
            return (maltese_lead >= CLEAR).then_some(maltese);
        }
        let trigrams = whatlang::detect(text)?;
        let named = Language::parse(trigrams.lang().code())?;
        if self.bears_out(named, &trigrams) {
            return Some(named);
        }
        (lead >= CLEAR && coverage >= USUAL_COVERAGE && !trigrams.is_reliable()).then_some(best)
    }

    /// Whether the words give enough support to the language that the trigrams name.
    fn bears_out(&self, named: Language, trigrams: &Info) -> bool {
        let (lead, coverage) = (self.lead(named), self.coverage(named));
        match named.script() {
            _ if !self.is_in_script_of(named) => false,
            Script::Greek | Script::Other => trigrams.is_reliable(),
            _ if named.is_in_model() => {
                (lead >= SLIGHT && coverage >= LEAST_COVERAGE)
                    || (lead >= 0.0 && coverage > 0.0 && trigrams.is_reliable())
            }
            _ => {
                trigrams.is_reliable()
                    && self.words >= 2 * LONG
                    && self.coverage(self.best()) < USUAL_COVERAGE
            }
        }
    }

    /// Whether the text might be in `language`: it says no more for any other, and is not long without its words.
    pub fn allows(&self, language: Language) -> bool {
        let lacks_its_words =
            language.is_in_model() && self.words >= LONG && self.coverage(language) < LEAST_COVERAGE / 2.0;
        self.is_in_script_of(language) && self.lead(language) > -1.0 && !lacks_its_words
    }

    /// The same for a language that nothing in the recording bears out, to which the trigrams must not object either.
    pub fn allows_stated(&self, stated: Language, text: &str) -> bool {
        let named = || Language::parse(whatlang::detect(text).filter(Info::is_reliable)?.lang().code());
        self.allows(stated) && (self.coverage(stated) > 0.0 || named().is_none_or(|named| named == stated))
    }
}
