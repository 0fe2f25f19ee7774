//! What a client asks to be done with a recording, in the fields that the APIs share.

use std::str::FromStr;

use super::failure::{Failure, Reply};
use super::prompt;
use crate::error::Error;
use crate::speakers::SpeakerCount;
use crate::speech::terms::Terms;
use crate::transcriber::Request;

pub(super) const NO_TRANSLATION: &str =
    "translation was asked for, but the words are in the language that is spoken";

/// The fields as they were sent.
#[derive(Default)]
pub(super) struct Asked<'a> {
    /// Lists of terms.
    pub terms: Vec<&'a str>,
    pub prompt: Option<&'a str>,
    pub language: Option<&'a str>,
    pub channels: Option<&'a str>,
    pub track: Option<&'a str>,
    pub diarize: bool,
    /// A number or a range.
    pub speakers: Option<&'a str>,
    /// `min_speakers` and `max_speakers`, of which 0 is none. Clients send them with every job, so they ask for no
    /// labels, and count only where something else does.
    pub bounds: [Option<i64>; 2],
    pub names: Vec<&'a str>,
}

impl Asked<'_> {
    /// Neither the prompt nor the language can make this fail: clients send them for other models, unasked.
    pub fn request(&self) -> Reply<Request> {
        let mut terms: Vec<_> = self.terms.iter().flat_map(|list| Request::split_terms(list)).collect();
        // These come last, so that a term that was listed keeps its spelling.
        let room = Terms::MOST.saturating_sub(terms.len());
        terms.extend(self.prompt.into_iter().flat_map(prompt::terms).take(room));
        let language = self.language.and_then(|language| Request::parse_language(language).ok()?);
        let speakers = self.speakers.filter(|text| !text.trim().is_empty()).map(str::parse).transpose();
        let mut request = Request {
            language: language.map(|language| language.code().to_owned()),
            channels: choice("channels", self.channels)?,
            track: choice("track", self.track)?,
            diarize: self.diarize,
            speakers: speakers.map_err(|error| Failure::bad(error).about("speakers"))?,
            names: self.names.iter().map(ToString::to_string).collect(),
            ..Request::default()
        };
        if request.wants_labels() && request.speakers.is_none() {
            request.speakers = self.bounded()?;
        }
        request.validate().map_err(|error| Failure::bad(error).about("names"))?;
        request.terms = terms;
        request.validate().map_err(|error| Failure::bad(error).about("keywords"))?;
        Ok(request)
    }

    fn bounded(&self) -> Reply<Option<SpeakerCount>> {
        let bound = |field: &str, given: Option<i64>| match given.map(usize::try_from) {
            None | Some(Ok(0)) => Ok(None),
            Some(Ok(count @ ..=SpeakerCount::MOST)) => Ok(Some(count)),
            _ => Err(Failure::bad(format_args!("{field} must be from 1 to {}", SpeakerCount::MOST))),
        };
        let (least, most) = (bound("min_speakers", self.bounds[0])?, bound("max_speakers", self.bounds[1])?);
        let count = SpeakerCount::new(least.unwrap_or(1), most.unwrap_or(SpeakerCount::MOST));
        Ok(Some(count.map_err(Failure::bad)?).filter(|&count| count != SpeakerCount::ANY))
    }
}

/// A yes or a no, if the field has either.
pub(super) fn flag(field: &'static str, text: Option<&str>) -> Reply<Option<bool>> {
    match text.map(str::to_ascii_lowercase).as_deref() {
        None => Ok(None),
        Some("true" | "1" | "yes" | "on") => Ok(Some(true)),
        Some("false" | "0" | "no" | "off") => Ok(Some(false)),
        Some(_) => Err(Failure::bad(format_args!("{field} must be true or false")).about(field)),
    }
}

fn choice<T: FromStr<Err = Error> + Default>(field: &'static str, text: Option<&str>) -> Reply<T> {
    let text = text.filter(|text| !text.is_empty());
    text.map_or_else(|| Ok(T::default()), str::parse).map_err(|error| Failure::bad(error).about(field))
}

/// What to tell a client whose `language` was passed over.
pub(super) fn language_notice(language: Option<&str>) -> Option<String> {
    let error = Request::parse_language(language?).err()?;
    Some(format!("{error}. It was told from the speech instead"))
}
