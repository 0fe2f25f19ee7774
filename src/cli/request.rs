//! The flags that say what is to be done with each recording.

use std::path::PathBuf;

use clap::Args;

use crate::error::Result;
use crate::text;
use crate::transcriber::Request;

/// More than the most terms can take.
const LARGEST_LIST_MIB: u64 = 100;

#[derive(Args)]
pub(super) struct RequestArgs {
    /// Names and jargon, one on each line, to be written with the capitals that they have there
    #[arg(long, value_name = "FILE")]
    terms: Option<PathBuf>,
}

impl RequestArgs {
    pub fn request(&self) -> Result<Request> {
        let Some(path) = &self.terms else { return Ok(Request::default()) };
        let request = Request { terms: Request::split_terms(&text::read(path, LARGEST_LIST_MIB)?).collect() };
        request.validate().map_err(|error| error.within(path.display()))?;
        Ok(request)
    }
}
