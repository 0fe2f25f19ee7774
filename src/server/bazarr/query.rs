//! What a request asks for, which this API puts in the URL. Other fields are passed over.

use serde::Deserialize;
use utoipa::IntoParams;

use crate::language::Language;
use crate::server::asked::{Asked, flag};
use crate::server::failure::{Failure, Reply};
use crate::transcriber::Request;
use crate::transcript::Format;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Encoding {
    /// `false` says that the file is bare samples: 16 kHz, mono, 16 bits, little-endian.
    encode: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Task {
    /// `transcribe`, the default. `translate` is refused.
    task: Option<String>,
    /// The language that is spoken, such as `de`.
    language: Option<String>,
    /// A glossary or any text. The decoder favours its names.
    initial_prompt: Option<String>,
    /// `txt` (the default), `srt`, `vtt`, `tsv` or `json`.
    output: Option<String>,
    /// Whether the segments of `json` list their words.
    word_timestamps: Option<String>,
    /// Whether speakers are labelled.
    diarize: Option<String>,
    /// With `diarize`, the fewest speakers that there may be.
    min_speakers: Option<String>,
    /// And the most.
    max_speakers: Option<String>,
}

impl Encoding {
    pub fn is_raw(&self) -> Reply<bool> {
        Ok(flag("encode", given(&self.encode))? == Some(false))
    }
}

impl Task {
    pub fn request(&self) -> Reply<Request> {
        match given(&self.task).unwrap_or("transcribe") {
            "transcribe" => {}
            "translate" => {
                return Err(Failure::bad(
                    "The model cannot translate: it writes speech down in the language that is spoken",
                ));
            }
            _ => return Err(Failure::bad("task must be transcribe")),
        }
        let (prompt, language) = (given(&self.initial_prompt), given(&self.language));
        let diarize = flag("diarize", given(&self.diarize))? == Some(true);
        let bounds = [&self.min_speakers, &self.max_speakers].map(|count| given(count)?.parse().ok());
        Asked { prompt, language, diarize, bounds, ..Asked::default() }.request()
    }

    pub fn language(&self) -> Reply<Option<Language>> {
        Request::parse_language(given(&self.language).unwrap_or_default()).map_err(Failure::bad)
    }

    pub fn format(&self) -> Reply<Format> {
        match given(&self.output).map_or(Ok(Format::Txt), str::parse) {
            Ok(format @ (Format::Txt | Format::Srt | Format::Vtt | Format::Tsv | Format::Json)) => Ok(format),
            _ => Err(Failure::bad("output must be txt, srt, vtt, tsv or json")),
        }
    }

    pub fn has_words(&self) -> Reply<bool> {
        Ok(flag("word_timestamps", given(&self.word_timestamps))? == Some(true))
    }
}

fn given(field: &Option<String>) -> Option<&str> {
    field.as_deref().filter(|text| !text.is_empty())
}
