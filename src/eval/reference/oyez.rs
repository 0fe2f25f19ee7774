//! The JSON in which Oyez publishes an oral argument.

use serde::Deserialize;

use super::aside::without_asides;
use crate::error::{Context, ErrorKind, Result};

#[derive(Deserialize)]
struct Argument {
    transcript: Option<Transcript>,
}

#[derive(Deserialize)]
struct Transcript {
    sections: Vec<Section>,
}

#[derive(Deserialize)]
struct Section {
    turns: Vec<OyezTurn>,
}

#[derive(Deserialize)]
struct OyezTurn {
    text_blocks: Vec<Block>,
}

#[derive(Deserialize)]
struct Block {
    text: String,
}

/// What was said, turn by turn.
pub(super) fn speech(json: &str) -> Result<String> {
    let argument: Argument =
        serde_json::from_str(json).context(ErrorKind::Input, "it is not an oral argument in Oyez's JSON")?;
    let transcript = argument.transcript.ok_or_else(|| {
        ErrorKind::Input.error("this JSON holds no Oyez `transcript`; the reference comes second")
    })?;
    let turns = transcript.sections.into_iter().flat_map(|section| section.turns);
    let blocks: Vec<String> = turns.flat_map(|turn| turn.text_blocks).map(|block| block.text).collect();
    Ok(without_asides(&blocks.join("\n"), &[('(', ')'), ('[', ']')]))
}
