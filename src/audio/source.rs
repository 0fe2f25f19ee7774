//! A file or a pipe that holds audio, from which any track or channel can be read, any number of times.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::decoder::Decoder;
use super::input::Input;
use super::levels::{AUDIBLE, Meter};
use super::recording::Recording;
use super::refusal::refused;
use super::telephone::Law;
use super::tracks::Choice;
use super::{LONGEST_RECORDING, SAMPLE_RATE, Samples, Undecodable};
use crate::error::{ErrorKind, Result};
use crate::interrupt;
use crate::report::{Quiet, Report};

/// The most tracks that are searched for sound. Each may have to be decoded to its end.
const MOST_SEARCHED: usize = 32;

/// A track with fewer audible steps than this holds a click at most.
const FEWEST_AUDIBLE: usize = 3;

/// The part of a file to read. Both count from 0, and messages count from 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Selection {
    /// Among the audio tracks, in the file's order. None leaves the choice to [`Source::track`].
    pub track: Option<usize>,
    /// None is the mix of all.
    pub channel: Option<usize>,
}

/// An audio track.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Track {
    /// What [`Selection::track`] calls it.
    pub index: usize,
    /// How many channels it starts with: at least one.
    pub channels: usize,
}

/// An open file, or the copy of a pipe. Nothing of it is held in memory.
///
/// Finish with one of its recordings before opening the next: except on Linux, two ffmpegs would share one position
/// in the file.
pub(crate) struct Source {
    input: Input,
    /// The track that stands in for a silent default, once that has been looked into.
    stand_in: OnceLock<Option<usize>>,
}

/// A whole recording, in memory. Warnings are dropped.
pub(crate) fn read_all(path: &Path) -> Result<Vec<f32>> {
    Recording::open(path, Arc::new(Quiet))?.into_samples()
}

impl Recording {
    /// The mix of the default track of a file, or of standard input for `-`.
    pub(crate) fn open(path: &Path, report: Arc<dyn Report>) -> Result<Recording> {
        Source::open(path)?.recording(Selection::default(), report)
    }
}

impl Source {
    /// Opens the file, or standard input for `-`. A pipe is read to its end. Nothing is decoded yet.
    pub(crate) fn open(path: &Path) -> Result<Source> {
        Source::open_with(path, OsStr::new("ffmpeg"))
    }

    pub(super) fn open_with(path: &Path, ffmpeg: &OsStr) -> Result<Source> {
        Ok(Source { input: Input::open(path, ffmpeg)?, stand_in: OnceLock::new() })
    }

    /// Reads a file that is stored under another name as if it had this extension.
    pub(crate) fn with_extension(mut self, extension: &str) -> Source {
        self.input.named_law = Law::of_extension(extension.as_ref());
        self
    }

    /// The length in seconds that the file claims. Fails unless its default track can be decoded.
    pub(crate) fn duration_hint(&self) -> Result<Option<f64>> {
        Ok(self.decoder(None)?.0.duration())
    }

    /// Every audio track, of which there is at least one. Fails if any cannot be decoded.
    pub(crate) fn tracks(&self) -> Result<Vec<Track>> {
        let count = self.decoder(Some(0))?.0.choice().count;
        (0..count).map(|index| self.track(Some(index))).collect()
    }

    /// The track that a [`Selection`] with this `track` reads. For None that is the default, or else the first, unless it
    /// is silent and another is not. Tracks are decoded only as far as their first sound.
    pub(crate) fn track(&self, track: Option<usize>) -> Result<Track> {
        let (decoder, _) = self.decoder_with_sound(track)?;
        Ok(Track { index: decoder.choice().place, channels: decoder.channels() })
    }

    /// The selected audio, from its start. Fails here, not on reading, unless it exists and can be decoded.
    pub(crate) fn recording(&self, selection: Selection, report: Arc<dyn Report>) -> Result<Recording> {
        let name = &self.input.name;
        let (decoder, warning) = self.decoder_with_sound(selection.track)?;
        let (choice, channels) = (decoder.choice(), decoder.channels());
        if let Some(channel) = selection.channel.filter(|&channel| channel >= channels) {
            let place = if choice.count > 1 {
                format!(" in audio track {}", choice.place + 1)
            } else {
                String::new()
            };
            let number = channel.saturating_add(1);
            return Err(ErrorKind::Input
                .error(format_args!("{name} has no channel {number}{place}: it has only {channels}")));
        }
        if let Some(warning) = warning {
            report.warning(&format!("{name} {warning}"));
        }
        let replaces_silence = self.stand_in.get() == Some(&Some(choice.place));
        if let Some(notice) = choice.notice(replaces_silence).filter(|_| selection.track.is_none()) {
            report.notice(&format!("{name} {notice}"));
        }
        Ok(Recording::new(name.clone(), report, decoder, selection.channel, Some(self.input.clone())))
    }

    /// As [`Source::decoder`], but passes over a default that is silent.
    fn decoder_with_sound(&self, track: Option<usize>) -> Result<(Decoder, Option<String>)> {
        let opened = self.decoder(track)?;
        let default = opened.0.choice();
        if track.is_some() || default.count == 1 {
            return Ok(opened);
        }
        drop(opened);
        self.decoder(self.stand_in(default)?)
    }

    /// The first track with sound, if the default has none.
    fn stand_in(&self, default: Choice) -> Result<Option<usize>> {
        if let Some(&known) = self.stand_in.get() {
            return Ok(known);
        }
        let mut found = None;
        // A default that fails is kept, so that its reading reports why. Any other that fails is passed over.
        if matches!(self.has_sound(default.place), Ok(false)) {
            let mut others = (0..default.count.min(MOST_SEARCHED)).filter(|&track| track != default.place);
            found = others.find(|&track| matches!(self.has_sound(track), Ok(true)));
        }
        interrupt::check()?;
        Ok(*self.stand_in.get_or_init(|| found))
    }

    fn has_sound(&self, track: usize) -> Result<bool> {
        let mut recording =
            self.recording(Selection { track: Some(track), channel: None }, Arc::new(Quiet))?;
        let (mut meter, mut samples, mut audible) = (Meter::new(SAMPLE_RATE as u32, 1), Vec::new(), 0);
        while audible < FEWEST_AUDIBLE && recording.read(&mut samples)? {
            interrupt::check()?;
            meter.push(&samples);
            samples.clear();
            audible += meter.levels[0].drain(..).filter(|&level| level > AUDIBLE).count();
        }
        Ok(audible >= FEWEST_AUDIBLE)
    }

    /// That of the track at this place, or of the default, with any warning about it.
    fn decoder(&self, track: Option<usize>) -> Result<(Decoder, Option<String>)> {
        let (decoder, warning) = Decoder::open(&self.input, track)?;
        if decoder.promised().is_some_and(|seconds| seconds > LONGEST_RECORDING) {
            return Err(refused(&self.input.name, Undecodable::too_long(), None));
        }
        // A container that lists no tracks has just the one.
        match track.filter(|&track| track != decoder.choice().place) {
            Some(track) => Err(refused(&self.input.name, Undecodable::no_track(track, 1), None)),
            None => Ok((decoder, warning)),
        }
    }
}
