//! The settings that belong to one recording.

use bytemuck::cast_slice;
use serde::{Deserialize, Serialize};

use super::choice::{ChannelChoice, TrackChoice};
use crate::digest::Key;
use crate::error::{ErrorKind, Result};
use crate::language::Language;
use crate::recognizer::Hints;
use crate::speakers::{SpeakerCount, Voice};
use crate::speech::terms::Terms;
use crate::transcript::checked_name;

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
    /// Names and jargon. The decoder favours them, and they are spelled as they are here. At most
    /// 100,000, of at most 200 characters each.
    pub terms: Vec<String>,
    /// The language that is spoken: an ISO 639-1 code such as `de`, a tag such as `pt-BR`, or an English name.
    /// Speech that is plainly in another language is still written in that one.
    pub language: Option<String>,
    /// Whether the channels are heard together or apart, or only one of them.
    pub channels: ChannelChoice,
    /// Which audio track is heard, or whether all are, apart.
    pub track: TrackChoice,
    /// Whether words are labelled with their speakers. Each of the next three implies it.
    pub diarize: bool,
    /// How many people speak, if that is known.
    pub speakers: Option<SpeakerCount>,
    /// Names for the speakers, in the order of their first words. Those whom a voice names are passed over.
    pub names: Vec<String>,
    /// People to find by their voices: at most 100. They are left out of the request's JSON.
    #[serde(skip)]
    pub voices: Vec<Voice>,
}

impl Request {
    /// The terms in a list as people write one: a line each, or with commas, semicolons or tabs between.
    pub(crate) fn split_terms(list: &str) -> impl Iterator<Item = String> {
        let terms = list.split(['\n', '\r', '\t', ',', ';']).map(str::trim).filter(|term| !term.is_empty());
        // A vast list is not read to its end: one term past the limit is enough for `Terms::new` to refuse it.
        terms.take(Terms::MOST + 1).map(str::to_owned)
    }

    /// The names in a list that has commas between them, or else semicolons, or a line for each. One that is left empty
    /// before another is kept, to be refused, since the rest would go to the wrong people.
    pub(crate) fn split_names(list: &str) -> impl Iterator<Item = &str> {
        let separator = if list.contains(';') { ';' } else { ',' };
        let lines = list.split(['\n', '\r']).map(move |line| line.trim_end_matches([separator, ' ', '\t']));
        lines.filter(|line| !line.is_empty()).flat_map(move |line| line.split(separator)).map(str::trim)
    }

    /// Whether its transcript is to have speakers, by their voices or by their channels.
    pub(crate) fn has_speakers(&self) -> bool {
        self.wants_labels() || self.channels == ChannelChoice::Split || self.track == TrackChoice::All
    }

    /// Whether it asks for the diarizer.
    pub(crate) fn wants_labels(&self) -> bool {
        self.diarize || self.speakers.is_some() || !self.names.is_empty() || !self.voices.is_empty()
    }

    /// Refuses what is past a limit, before any work is done.
    pub(crate) fn validate(&self) -> Result<()> {
        self.validate_speakers()?;
        self.hints().map(drop)
    }

    /// The part of that which making the hints does not repeat.
    pub(super) fn validate_speakers(&self) -> Result<()> {
        if self.names.len() > SpeakerCount::MOST || self.voices.len() > Voice::MOST {
            let (names, voices) = (SpeakerCount::MOST, Voice::MOST);
            return Err(ErrorKind::Setting
                .error(format_args!("at most {names} names and {voices} voices can be given")));
        }
        self.names.iter().try_for_each(|name| checked_name(name).map(drop))
    }

    /// The part that goes with each window.
    pub(super) fn hints(&self) -> Result<Hints> {
        // Taken apart, so that a new field does not compile until someone has asked whether it is a hint.
        let Self { terms, language, channels: _, track: _, diarize: _, speakers: _, names: _, voices: _ } =
            self;
        let language = Self::parse_language(language.as_deref().unwrap_or_default())?;
        Ok(Hints { terms: Terms::new(terms)?, language })
    }

    /// A language as people and clients name one. An empty text and `auto` are none.
    pub(crate) fn parse_language(text: &str) -> Result<Option<Language>> {
        let text = text.trim();
        if text.is_empty() || text.eq_ignore_ascii_case("auto") {
            return Ok(None);
        }
        Language::parse(text).map(Some).ok_or_else(|| {
            let start: String = text.chars().take(40).flat_map(char::escape_debug).collect();
            ErrorKind::Setting.error(format_args!(
                "there is no language `{start}`: give a code such as en, de or pt-BR, or auto"
            ))
        })
    }

    /// The same for two requests that give the same transcript. `None` for the default, so that this still holds
    /// for what was written before a request had some field.
    pub(crate) fn digest(&self) -> Result<Option<String>> {
        // Taken apart likewise: a field that is not among the hints must be added to their digest here.
        let Self { terms: _, language: _, channels, track, diarize: _, speakers, names, voices } = self;
        let labels = self.wants_labels().then(|| {
            let key = Key::default().with(speakers.unwrap_or(SpeakerCount::ANY).to_string());
            let key = names.iter().fold(key, Key::with).with("");
            let with_voice = |key: Key, voice: &Voice| key.with(&voice.name).with(cast_slice(&voice.samples));
            voices.iter().fold(key, with_voice).finish()
        });
        let others = channels.key().into_iter().chain(track.key()).chain(labels);
        let digest =
            others.fold(self.hints()?.digest(), |digest, key| Key::default().with(digest).with(key).finish());
        Ok((digest != Hints::default().digest()).then_some(digest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_gives_the_same_request_however_it_was_typed() {
        let digest = |list| {
            Request { terms: Request::split_terms(list).collect(), ..Request::default() }.digest().unwrap()
        };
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

    #[test]
    fn names_are_read_as_they_are_typed_and_none_is_skipped() {
        let names = |list| Request::split_names(list).map(str::to_owned).collect::<Vec<_>>();
        for list in ["Ann,Bo", " Ann , Bo, ", "Ann\r\n\r\nBo\n", "Ann; Bo;"] {
            assert_eq!(names(list), ["Ann", "Bo"], "{list}");
        }
        assert_eq!(names("Lee, Ann; Bo"), ["Lee, Ann", "Bo"]);
        for list in [",Bo", "Ann,,Bo", "Ann,\u{200b}", "\u{202e}"] {
            assert!(Request { names: names(list), ..Request::default() }.validate().is_err(), "{list}");
        }
    }

    #[test]
    fn each_choice_of_channels_and_track_has_its_own_digest_and_survives_storage() {
        let mut digests = std::collections::HashSet::new();
        for (channels, track) in ["mix", "Split", "1", " 2"]
            .iter()
            .flat_map(|it| ["auto", "ALL", "1", "2"].map(|track| (it, track)))
        {
            let (channels, track) = (channels.parse().unwrap(), track.parse().unwrap());
            let request = Request { channels, track, ..Request::default() };
            assert!(digests.insert(request.digest().unwrap()));
            assert_eq!(serde_json::from_value::<Request>(serde_json::json!(request)).unwrap(), request);
        }
        assert!(digests.contains(&None));
        assert_eq!(serde_json::from_str::<Request>(r#"{"terms": []}"#).unwrap(), Request::default());
        for bad in ["", "0", "-1", "1.5", "both"] {
            assert!(bad.parse::<ChannelChoice>().is_err() && bad.parse::<TrackChoice>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_language_is_in_the_digest_however_it_was_spelled_and_none_adds_nothing() {
        let digest =
            |language: &str| Request { language: Some(language.into()), ..Request::default() }.digest();
        assert_eq!(digest("de-AT").unwrap(), digest("German").unwrap());
        assert_ne!(digest("de").unwrap(), digest("fr").unwrap());
        assert_eq!([digest("").unwrap(), digest("Auto").unwrap()], [None, None]);
        assert!(digest("xx").unwrap_err().to_string().contains("no language `xx`"));
        let hints = Hints::default();
        assert_eq!(hints.digest(), Key::default().with(hints.terms.digest()).finish());
    }
}
