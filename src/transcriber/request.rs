//! The settings that belong to one recording.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::recognizer::Hints;
use crate::speech::terms::Terms;

/// What is asked for one recording, as the command line's flags of the same names. Start from
/// [`Request::default`], which asks for nothing special.
///
/// ```
/// let mut request = transcribe::Request::default();
/// request.terms = vec!["GitHub".into(), "Bank of America".into()];
/// ```
// Its JSON is stored with the server's jobs, so a new field must have a default that changes nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Request {
    /// Names and jargon. Where the model hears one, it is written with the capitals that it has here. At most
    /// 100,000, of at most 200 characters each.
    pub terms: Vec<String>,
}

impl Request {
    /// The terms in a list as people write one: a line each, or with commas, semicolons or tabs between.
    pub(crate) fn split_terms(list: &str) -> impl Iterator<Item = String> {
        let terms = list.split(['\n', '\r', '\t', ',', ';']).map(str::trim).filter(|term| !term.is_empty());
        // A vast list is not read to its end: one term past the limit is enough for `Terms::new` to refuse it.
        terms.take(Terms::MOST + 1).map(str::to_owned)
    }

    /// Refuses what is past a limit, before any work is done.
    pub(crate) fn validate(&self) -> Result<()> {
        self.hints().map(drop)
    }

    /// The part that goes with each window.
    pub(super) fn hints(&self) -> Result<Hints> {
        // Taken apart, so that a new field does not compile until someone has asked whether it is a hint.
        let Self { terms } = self;
        Ok(Hints { terms: Terms::new(terms)? })
    }

    /// The same for two requests that give the same transcript. `None` for the default, so that this still holds
    /// for what was written before a request had some field.
    pub(crate) fn digest(&self) -> Result<Option<String>> {
        // Taken apart likewise: a field that is not among the hints must be added to their digest here.
        let Self { terms: _ } = self;
        let digest = self.hints()?.digest();
        Ok((digest != Hints::default().digest()).then_some(digest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_gives_the_same_request_however_it_was_typed() {
        let digest = |list| Request { terms: Request::split_terms(list).collect() }.digest().unwrap();
        let clean = digest("GitHub\nNew York\n");
        assert!(clean.is_some() && digest("\n, \n").is_none());
        for list in [
            "New York\r\n\r\nGitHub",
            "GitHub, New York.",
            "\"GitHub\";\"New York\"",
            "- GitHub\r- New\u{a0}York ",
        ] {
            assert_eq!(digest(list), clean, "{list}");
        }
    }
}
