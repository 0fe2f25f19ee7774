//! What a client asks to be done with a recording, in the fields that both APIs have.

use std::str::FromStr;

use super::failure::{Failure, Reply};
use super::prompt;
use crate::error::Error;
use crate::speech::terms::Terms;
use crate::transcriber::Request;

pub(super) const NO_TRANSLATION: &str =
    "translation was asked for, but the words are in the language that is spoken";

/// The fields as they were sent.
pub(super) struct Asked<'a> {
    /// Lists of terms.
    pub terms: Vec<&'a str>,
    pub prompt: Option<&'a str>,
    pub language: Option<&'a str>,
    pub channels: Option<&'a str>,
    pub track: Option<&'a str>,
}

impl Asked<'_> {
    /// Neither the prompt nor the language can make this fail: clients send them for other models, unasked.
    pub fn request(&self) -> Reply<Request> {
        let mut terms: Vec<_> = self.terms.iter().flat_map(|list| Request::split_terms(list)).collect();
        // These come last, so that a term that was listed keeps its spelling.
        let room = Terms::MOST.saturating_sub(terms.len());
        terms.extend(self.prompt.into_iter().flat_map(prompt::terms).take(room));
        let language = self.language.and_then(|language| Request::parse_language(language).ok()?);
        let request = Request {
            terms,
            language: language.map(|language| language.code().to_owned()),
            channels: choice("channels", self.channels)?,
            track: choice("track", self.track)?,
            ..Request::default()
        };
        request.validate().map_err(|error| Failure::bad(error).about("keywords"))?;
        Ok(request)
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
