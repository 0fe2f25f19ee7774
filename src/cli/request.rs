//! The flags that say what is to be done with each recording.

use std::path::PathBuf;

use clap::Args;

use crate::error::Result;
use crate::text;
use crate::transcriber::{ChannelChoice, Request, TrackChoice};

/// More than the most terms can take.
const LARGEST_LIST_MIB: u64 = 100;

#[derive(Args)]
pub(super) struct RequestArgs {
    /// Names and jargon, one on each line: the decoder favours them, and they are spelled as they are there
    #[arg(long, value_name = "FILE")]
    terms: Option<PathBuf>,
    /// The language that is spoken, such as de or pt-BR. Speech that is plainly in another stays in that
    /// [default: auto]
    #[arg(long, value_name = "CODE")]
    language: Option<String>,
    /// Hear the channels together, or each alone as a speaker, or only this one, from 1
    #[arg(long, value_name = "mix|split|N", default_value = "mix")]
    channels: ChannelChoice,
    /// Hear only this audio track, from 1, or each alone as a speaker
    #[arg(long, value_name = "auto|all|N", default_value = "auto")]
    track: TrackChoice,
}

impl RequestArgs {
    pub fn request(&self) -> Result<Request> {
        let Self { channels, track, .. } = *self;
        let mut request = Request { language: self.language.clone(), channels, track, ..Request::default() };
        request.validate()?;
        if let Some(path) = &self.terms {
            request.terms = Request::split_terms(&text::read(path, LARGEST_LIST_MIB)?).collect();
            request.validate().map_err(|error| error.within(path.display()))?;
        }
        Ok(request)
    }
}
