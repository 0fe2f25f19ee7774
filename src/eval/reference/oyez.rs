//! The JSON in which Oyez publishes an oral argument.

use serde::Deserialize;

use super::aside::without_asides;
use crate::error::{Context, ErrorKind, Result};
use crate::transcript::read::cue::Cue;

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
    speaker: Option<Person>,
    text_blocks: Vec<Block>,
}

#[derive(Deserialize)]
struct Person {
    name: Option<String>,
}

#[derive(Deserialize)]
struct Block {
    text: String,
}

/// What was said, turn by turn.
pub(super) fn speech(json: &str) -> Result<Vec<Cue>> {
    let argument: Argument =
        serde_json::from_str(json).context(ErrorKind::Input, "it is not an oral argument in Oyez's JSON")?;
    let transcript = argument.transcript.ok_or_else(|| {
        ErrorKind::Input.error("this JSON holds no Oyez `transcript`; the reference comes second")
    })?;
    let turns = transcript.sections.into_iter().flat_map(|section| section.turns);
    let cue = |OyezTurn { speaker, text_blocks }| {
        let blocks: Vec<_> = text_blocks.into_iter().map(|block| block.text).collect();
        Cue { speaker: speaker.and_then(|person| person.name), ..Cue::untimed(blocks.join("\n")) }
    };
    Ok(without_asides(&turns.map(cue).collect::<Vec<_>>(), &[('(', ')'), ('[', ']')]))
}
