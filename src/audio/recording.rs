//! A recording, from its bytes to the stream that the models hear.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use super::downmix::Downmix;
use super::extent::Extent;
use super::ffmpeg::{Exit, Failure, Ffmpeg};
use super::native::{Damage, End, Native};
use super::resample::Resample;
use super::tracks::Choice;
use super::{Block, Samples, Undecodable, input};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::report::{Quiet, Report};

/// A file or a pipe in any format, decoded as it is read. Memory does not grow with its length.
pub(crate) struct Recording {
    name: String,
    report: Arc<dyn Report>,
    /// None after the end.
    decoder: Option<Decoder>,
    /// The file and the program that can take over if the built-in decoder fails in mid-file.
    rescue: Option<(File, OsString)>,
    duration: Option<f64>,
    block: Block,
    converter: Option<Converter>,
    /// Seconds decoded so far.
    position: f64,
    /// Samples that were not numbers.
    invalid: u64,
}

enum Decoder {
    Native(Box<Native>),
    /// The number is of frames to drop. When ffmpeg takes over in mid-file it starts from the beginning, and the
    /// built-in decoder has given those frames already.
    Ffmpeg(Box<Ffmpeg>, usize),
}

/// Converts blocks of one rate and channel count.
struct Converter {
    shape: (u32, usize),
    downmix: Downmix,
    resample: Resample,
    mono: Vec<f32>,
}

/// A whole recording, in memory. Warnings are dropped.
pub(crate) fn read_all(path: &Path) -> Result<Vec<f32>> {
    Recording::open(path, Arc::new(Quiet))?.into_samples()
}

/// A whole recording that is built into the program.
pub(crate) fn decode_bytes(bytes: &'static [u8]) -> Result<Vec<f32>> {
    let name = "the built-in clip".to_string();
    let native =
        Native::open(Box::new(Cursor::new(bytes))).map_err(|refusal| refused(&name, refusal, None))?;
    Recording::new(name, Arc::new(Quiet), Decoder::Native(Box::new(native)), None).into_samples()
}

impl Recording {
    /// Opens the file, or standard input for `-`. Fails here, not on reading, unless it holds audio that can
    /// be decoded. A pipe is read to its end first.
    pub(crate) fn open(path: &Path, report: Arc<dyn Report>) -> Result<Recording> {
        Recording::open_with(path, report, OsStr::new("ffmpeg"))
    }

    pub(super) fn open_with(path: &Path, report: Arc<dyn Report>, ffmpeg: &OsStr) -> Result<Recording> {
        let name = input::name(path);
        let file = input::open(path)?;
        let copy = || file.try_clone().context(ErrorKind::Input, format_args!("cannot read {name}"));
        let by_ffmpeg = || Ffmpeg::start(ffmpeg, &file).map(|ffmpeg| Decoder::Ffmpeg(Box::new(ffmpeg), 0));
        let decoder = match Native::open(Box::new(copy()?)) {
            Ok(native) if native.lacks_treble => match by_ffmpeg() {
                Ok(decoder) => decoder,
                Err(_) => {
                    report.warning(&format!(
                        "{name} is HE-AAC, whose high frequencies need ffmpeg; going on without them, which may cost accuracy"
                    ));
                    // Trying ffmpeg moved the file's position.
                    let native =
                        Native::open(Box::new(copy()?)).map_err(|refusal| refused(&name, refusal, None))?;
                    Decoder::Native(Box::new(native))
                }
            },
            Ok(native) => Decoder::Native(Box::new(native)),
            Err(refusal @ (Undecodable::Final(_) | Undecodable::Unreadable(_))) => {
                return Err(refused(&name, refusal, None));
            }
            Err(refusal) => match by_ffmpeg() {
                Ok(decoder) => {
                    if let Undecodable::Damaged(why) = refusal {
                        report.warning(&format!(
                            "{name} is damaged or unusual ({why}); ffmpeg decodes what it can"
                        ));
                    }
                    decoder
                }
                Err(Failure::NotInstalled) => return Err(refused(&name, refusal, None)),
                Err(Failure::Refused(refusal)) => return Err(refused(&name, refusal, None)),
                Err(Failure::Failed(why)) => return Err(refused(&name, refusal, Some(why))),
            },
        };
        let choice = match &decoder {
            Decoder::Native(native) => native.choice,
            Decoder::Ffmpeg(ffmpeg, _) => ffmpeg.choice,
        };
        if let Some(notice) = choice.and_then(Choice::notice) {
            report.notice(&format!("{name} {notice}"));
        }
        Ok(Recording::new(name, report, decoder, Some((file, ffmpeg.into()))))
    }

    fn new(
        name: String,
        report: Arc<dyn Report>,
        decoder: Decoder,
        rescue: Option<(File, OsString)>,
    ) -> Recording {
        let duration = if let Decoder::Native(native) = &decoder { native.duration } else { None };
        let (decoder, block) = (Some(decoder), Block::default());
        Recording {
            name,
            report,
            decoder,
            rescue,
            duration,
            block,
            converter: None,
            position: 0.0,
            invalid: 0,
        }
    }

    /// Everything that has not been read yet.
    pub(crate) fn into_samples(mut self) -> Result<Vec<f32>> {
        let mut samples = Vec::new();
        while self.read(&mut samples)? {}
        Ok(samples)
    }

    /// Fills `self.block`, perhaps with nothing. Takes the decoder away at the end.
    fn decode(&mut self) -> Result<()> {
        self.block.samples.clear();
        let name = &self.name;
        match &mut self.decoder {
            Some(Decoder::Native(native)) => {
                if let Err(end) = native.read(&mut self.block) {
                    let (damage, gap) = (native.damage, native.survey.gap);
                    if let Some(gap) = gap {
                        self.warn(format!(
                            "is damaged: about {:.2} s could not be decoded, first at {}, so words may be missing and later times are early",
                            gap.seconds,
                            clock(gap.first)
                        ));
                    }
                    if let Some(Damage { first, seconds }) = damage {
                        let first = clock(first);
                        self.warn(format!(
                            "is damaged: silence stands in for {seconds:.2} s of audio, first at {first}"
                        ));
                    }
                    self.decoder = self.after(end)?;
                }
            }
            Some(Decoder::Ffmpeg(ffmpeg, given)) => {
                self.duration = self.duration.or(ffmpeg.duration());
                if ffmpeg
                    .read(&mut self.block)
                    .context(ErrorKind::Input, format_args!("cannot decode {name}"))?
                {
                    let frames = self.block.frames().min(*given);
                    self.block.samples.drain(..frames * self.block.channels);
                    *given -= frames;
                    return Ok(());
                }
                let exit = ffmpeg.finish();
                let end = match ffmpeg.extent {
                    Extent::Joined(_) => End::Joined,
                    Extent::Truncated => End::Truncated,
                    _ if ffmpeg.promised().is_some_and(|promised| self.position < promised - 0.5) => {
                        End::Truncated
                    }
                    Extent::Whole => End::Whole,
                };
                self.decoder = None;
                match exit {
                    Exit::Failed(why) => {
                        let what = format!("ffmpeg failed at {} of {name}", clock(self.position));
                        return Err(ErrorKind::Input.because(what, why));
                    }
                    Exit::Recovered(why) if self.position == 0.0 => {
                        return Err(refused(name, Undecodable::Damaged(why.clone()), Some(why)));
                    }
                    Exit::Recovered(why) => {
                        self.warn(format!("is damaged or cut short, so words may be missing (ffmpeg: {why})"))
                    }
                    Exit::Clean if matches!(end, End::Truncated) => {
                        self.decoder = self.after(End::Truncated)?
                    }
                    Exit::Clean => {}
                }
                // ffmpeg reads on into the second file in some formats, and not in others.
                if matches!(end, End::Joined) {
                    self.warn("has a second file joined to it, which may be left out".into());
                }
            }
            None => {}
        }
        Ok(())
    }

    /// Reports how the built-in decoder ended, and returns the one that takes over, if any.
    fn after(&mut self, end: End) -> Result<Option<Decoder>> {
        let at = clock(self.position);
        match end {
            End::Whole | End::NextLink => {}
            End::Truncated => self.warn(format!("is truncated: its audio stops at {at}")),
            End::Joined => self.warn(format!("has a second file joined to it at {at}, which is left out")),
            End::Unreadable(cause) => {
                self.decoder = None;
                return Err(cause)
                    .context(ErrorKind::Input, format_args!("cannot read {} past {at}", self.name));
            }
            End::Broken(why) => {
                if let Some(Ok(ffmpeg)) =
                    self.rescue.take().map(|(file, program)| Ffmpeg::start(&program, &file))
                {
                    self.warn(format!("is damaged at {at} ({why}); ffmpeg reads on from there"));
                    return Ok(Some(Decoder::Ffmpeg(
                        Box::new(ffmpeg),
                        (self.position * super::SAMPLE_RATE as f64) as usize,
                    )));
                }
                self.warn(format!("is damaged or truncated at {at} ({why}); anything later is left out, though ffmpeg may read it"));
            }
        }
        Ok(None)
    }

    fn convert(&mut self, out: &mut Vec<f32>) {
        let block = &mut self.block;
        self.position += block.seconds();
        for sample in &mut block.samples {
            // One NaN would spread through the resampler and then through a whole slice. Floats may pass 1,
            // and are clipped only after the mix.
            if sample.is_finite() {
                *sample = sample.clamp(-64.0, 64.0);
            } else {
                *sample = 0.0;
                self.invalid += 1;
            }
        }
        let shape = (block.rate, block.channels);
        if let Some(old) = self.converter.take_if(|converter| converter.shape != shape) {
            old.finish(out);
        }
        self.converter.get_or_insert_with(|| Converter::new(shape)).push(&block.samples, out);
    }

    fn warn(&self, what: String) {
        self.report.warning(&format!("{} {what}", self.name));
    }
}

impl Samples for Recording {
    fn read(&mut self, out: &mut Vec<f32>) -> Result<bool> {
        let start = out.len();
        while out.len() == start && self.decoder.is_some() {
            self.decode()?;
            if !self.block.samples.is_empty() {
                self.convert(out);
            }
        }
        if self.decoder.is_none()
            && let Some(converter) = self.converter.take()
        {
            converter.finish(out);
            if self.invalid > 0 {
                self.warn(format!(
                    "has {} samples that are not numbers; silence stands in for them",
                    self.invalid
                ));
            }
        }
        out[start..].iter_mut().for_each(|sample| *sample = sample.clamp(-1.0, 1.0));
        Ok(out.len() > start)
    }

    fn duration_hint(&self) -> Option<f64> {
        match &self.decoder {
            Some(Decoder::Ffmpeg(ffmpeg, _)) => self.duration.or(ffmpeg.duration()),
            _ => self.duration,
        }
    }
}

impl Converter {
    fn new(shape @ (rate, channels): (u32, usize)) -> Converter {
        Converter {
            shape,
            downmix: Downmix::new(rate, channels),
            resample: Resample::new(rate),
            mono: Vec::new(),
        }
    }

    fn push(&mut self, samples: &[f32], out: &mut Vec<f32>) {
        self.downmix.push(samples, &mut self.mono);
        self.resample.push(&self.mono, out);
        self.mono.clear();
    }

    fn finish(mut self, out: &mut Vec<f32>) {
        self.downmix.finish(&mut self.mono);
        self.resample.push(&self.mono, out);
        self.resample.finish(out);
    }
}

/// The message for a file that was not opened. `ffmpeg` is what that program said, if it was run.
fn refused(name: &str, refusal: Undecodable, ffmpeg: Option<String>) -> Error {
    let why = match (refusal, ffmpeg) {
        (Undecodable::Unreadable(cause), _) => {
            return ErrorKind::Input.because(format_args!("{name} cannot be read"), cause);
        }
        (Undecodable::Final(why), _) => why,
        (Undecodable::Foreign(what), None) => {
            format!("is {what}, which needs ffmpeg; install ffmpeg, or convert the file to WAV, FLAC or MP3")
        }
        (Undecodable::Foreign(what), Some(why)) => format!("is {what}, and ffmpeg failed on it: {why}"),
        (Undecodable::Damaged(why), None) => {
            format!("is damaged or unusual ({why}); installing ffmpeg may help")
        }
        (Undecodable::Damaged(why), Some(_)) => format!("is damaged and cannot be decoded: {why}"),
        (Undecodable::Unknown, None) => {
            "is not audio or video in a known format; if it is a rare one, install ffmpeg".into()
        }
        (Undecodable::Unknown, Some(_)) => "is not audio or video in a known format".into(),
    };
    ErrorKind::Input.error(format_args!("{name} {why}"))
}

/// `m:ss.s`, or `h:mm:ss.s` from an hour on.
fn clock(seconds: f64) -> String {
    let tenths = (seconds * 10.0).round() as u64;
    let (minutes, rest) = (tenths / 600, format!("{:02}.{}", tenths / 10 % 60, tenths % 10));
    if minutes < 60 {
        format!("{minutes}:{rest}")
    } else {
        format!("{}:{:02}:{rest}", minutes / 60, minutes % 60)
    }
}
