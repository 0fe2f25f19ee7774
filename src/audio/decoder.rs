//! The decoder of one audio track: a built-in one where it will do, or else ffmpeg.

use super::Undecodable;
use super::ffmpeg::{Failure, Ffmpeg};
use super::input::Input;
use super::native::Native;
use super::refusal::refused;
use super::tracks::Choice;
use crate::error::Result;

pub(super) enum Decoder {
    Native(Box<Native>),
    /// The number is of frames to drop. When ffmpeg takes over in mid-file it starts from the beginning, and the
    /// built-in decoder has given those frames already.
    Ffmpeg(Box<Ffmpeg>, usize),
}

impl Decoder {
    /// Opens the audio track at this place, or the default. Also gives any warning, to follow the file's name.
    pub(super) fn open(input: &Input, track: Option<usize>) -> Result<(Decoder, Option<String>)> {
        let by_ffmpeg = || Ffmpeg::start(input, track).map(|ffmpeg| Decoder::Ffmpeg(Box::new(ffmpeg), 0));
        let refuse = |refusal, ffmpeg| Err(refused(&input.name, refusal, ffmpeg));
        let native = match input.law() {
            Some(law) => Native::open_telephone(input.reader(), law),
            None => Native::open(input.reader(), track),
        };
        match native {
            Ok(native) => {
                if native.shortfall.is_some()
                    && let Ok(decoder) = by_ffmpeg()
                {
                    return Ok((decoder, None));
                }
                let warning = native.shortfall.map(str::to_owned);
                Ok((Decoder::Native(Box::new(native)), warning))
            }
            Err(refusal @ (Undecodable::Final(_) | Undecodable::Unreadable(_))) => refuse(refusal, None),
            Err(refusal) => match (by_ffmpeg(), refusal) {
                (Ok(decoder), Undecodable::Damaged(why)) => {
                    Ok((decoder, Some(format!("is damaged or unusual ({why}); ffmpeg decodes what it can"))))
                }
                (Ok(decoder), _) => Ok((decoder, None)),
                (Err(Failure::NotInstalled), refusal) | (Err(Failure::Refused(refusal)), _) => {
                    refuse(refusal, None)
                }
                (Err(Failure::Failed(why)), refusal) => refuse(refusal, Some(why)),
            },
        }
    }

    /// Which audio track it decodes.
    pub(super) fn choice(&self) -> Choice {
        let choice = match self {
            Decoder::Native(native) => native.choice,
            Decoder::Ffmpeg(ffmpeg, _) => ffmpeg.choice,
        };
        choice.unwrap_or(Choice::ONLY)
    }

    /// How many channels the track starts with.
    pub(super) fn channels(&self) -> usize {
        match self {
            Decoder::Native(native) => native.channels(),
            Decoder::Ffmpeg(ffmpeg, _) => ffmpeg.channels(),
        }
    }

    /// Whether the file says that its channels are loudspeakers, of which the third, if any, is the centre.
    pub(super) fn has_layout(&self) -> bool {
        match self {
            Decoder::Native(native) => native.has_layout,
            Decoder::Ffmpeg(ffmpeg, _) => ffmpeg.has_layout(),
        }
    }

    /// The length in seconds, in the formats that state it exactly.
    pub(super) fn promised(&self) -> Option<f64> {
        match self {
            Decoder::Native(native) => native.promised(),
            Decoder::Ffmpeg(ffmpeg, _) => ffmpeg.promised(),
        }
    }

    /// The length in seconds that the file claims.
    pub(super) fn duration(&self) -> Option<f64> {
        match self {
            Decoder::Native(native) => native.duration,
            Decoder::Ffmpeg(ffmpeg, _) => ffmpeg.duration(),
        }
    }
}
