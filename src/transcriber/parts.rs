//! The parts of a file that a request wants transcribed: one, or each of its tracks or channels.

use std::path::Path;
use std::sync::Arc;

use super::choice::{ChannelChoice, TrackChoice};
use super::request::Request;
use crate::audio::{Mix, Recording, Samples, Selection, Source};
use crate::error::{ErrorKind, Result};
use crate::report::{Quiet, Report};
use crate::transcript::speaker_name;

/// Each costs as much as a recording of its own, and a small file can claim thousands.
const MOST_PARTS: usize = 64;

/// An open file. Its parts are decoded one after the other, so memory does not grow with their number.
pub(crate) struct Parts {
    source: Source,
    parts: Vec<Part>,
    /// The first part, which is opened at once so that a bad file is refused before a model is loaded.
    first: Recording,
    report: Arc<dyn Report>,
}

struct Part {
    selection: Selection,
    /// None unless the request tells parts apart.
    speaker: Option<String>,
}

impl Parts {
    /// The path `-` is standard input.
    pub fn open(path: &Path, request: &Request, report: Arc<dyn Report>) -> Result<Self> {
        let source = Source::open(path)?;
        let parts = list(&source, request)?;
        if parts.len() > MOST_PARTS {
            let (name, count) = (path.display(), parts.len());
            return Err(ErrorKind::Input.error(format_args!(
                "{name} has {count} channels or tracks, and at most {MOST_PARTS} are transcribed apart"
            )));
        }
        let first = source.recording(parts[0].selection, report.clone())?;
        Ok(Self { source, parts, first, report })
    }

    /// All the parts at once, as a listener hears them. Nothing is reported.
    pub fn mixed(path: &Path, request: &Request) -> Result<Mix<Recording>> {
        // A track's channels need only the one decoder.
        let is_split = request.channels == ChannelChoice::Split;
        let channels = if is_split { ChannelChoice::Mix } else { request.channels };
        let parts =
            list(&Source::open(path)?, &Request { channels, track: request.track, ..Request::default() })?;
        let recordings = parts.iter().map(|part| {
            // Recordings that are read side by side cannot share a source.
            let recording = Source::open(path)?.recording(part.selection, Arc::new(Quiet))?;
            Ok(if is_split { recording.with_every_channel() } else { recording })
        });
        recordings.collect::<Result<_>>().map(Mix::new)
    }

    pub fn count(&self) -> usize {
        self.parts.len()
    }

    /// The length in seconds that the first part claims.
    pub fn duration_hint(&self) -> Option<f64> {
        self.first.duration_hint()
    }

    /// The audio of a request that tells no parts apart.
    pub fn into_only(self) -> Recording {
        debug_assert_eq!(self.count(), 1);
        self.first
    }

    /// Each part's speaker and audio, which is opened only when it is reached. Drop one before taking the next.
    pub(super) fn recordings(self) -> impl Iterator<Item = Result<(Option<String>, Recording)>> {
        let Self { source, parts, first, report } = self;
        let (mut first, mut last_track) = (Some(first), None);
        parts.into_iter().map(move |Part { selection, speaker }| {
            // What is wrong with a track was said at its first channel.
            let is_again = last_track.replace(selection.track) == Some(selection.track);
            let report = if is_again { Arc::new(Quiet) } else { report.clone() };
            Ok((speaker, first.take().map_or_else(|| source.recording(selection, report), Ok)?))
        })
    }
}

/// At least one, track by track.
fn list(source: &Source, request: &Request) -> Result<Vec<Part>> {
    let tracks = match request.track {
        TrackChoice::Auto => vec![None],
        TrackChoice::All => source.tracks()?.iter().map(|track| Some(track.index)).collect(),
        TrackChoice::Only(number) => vec![Some(number.get() - 1)],
    };
    let mut parts = Vec::new();
    for track in tracks {
        let channels = match request.channels {
            ChannelChoice::Mix => vec![None],
            ChannelChoice::Split => (0..source.track(track)?.channels).map(Some).collect(),
            ChannelChoice::Only(number) => vec![Some(number.get() - 1)],
        };
        for channel in channels {
            let selection = Selection { track, channel };
            // A later track that lacks the one channel fails now, and not after the others are transcribed.
            if !parts.is_empty() && matches!(request.channels, ChannelChoice::Only(_)) {
                source.recording(selection, Arc::new(Quiet))?;
            }
            let speaker = speaker_name(
                track.filter(|_| request.track == TrackChoice::All),
                channel.filter(|_| request.channels == ChannelChoice::Split),
            );
            parts.push(Part { selection, speaker });
        }
    }
    Ok(parts)
}
