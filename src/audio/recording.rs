//! A recording, from its bytes to the stream that the models hear.

use std::io::Cursor;
use std::sync::Arc;

use super::convert::{Converter, Findings};
use super::decoder::Decoder;
use super::extent::Extent;
use super::ffmpeg::{Exit, Ffmpeg};
use super::input::Input;
use super::native::{Damage, End, Native};
use super::refusal::refused;
use super::voices::Sides;
use super::{Block, LONGEST_RECORDING, Samples, Undecodable};
use crate::error::{Context, ErrorKind, Result};
use crate::report::{Quiet, Report};

/// A file or a pipe in any format, decoded as it is read. Memory does not grow with its length.
pub(crate) struct Recording {
    name: String,
    report: Arc<dyn Report>,
    /// None after the end.
    decoder: Option<Decoder>,
    /// The file, for ffmpeg to take over if the built-in decoder fails in mid-file.
    rescue: Option<Input>,
    /// The place of the audio track that is read.
    track: usize,
    duration: Option<f64>,
    block: Block,
    /// None after the end.
    converter: Option<Converter>,
    /// Seconds decoded so far.
    position: f64,
    sides: Option<Sides>,
}

/// A whole recording that is built into the program.
pub(crate) fn decode_bytes(bytes: &'static [u8]) -> Result<Vec<f32>> {
    let name = "the built-in clip".to_string();
    let native =
        Native::open(Box::new(Cursor::new(bytes)), None).map_err(|refusal| refused(&name, refusal, None))?;
    Recording::new(name, Arc::new(Quiet), Decoder::Native(Box::new(native)), None, None).into_samples()
}

impl Recording {
    pub(super) fn new(
        name: String,
        report: Arc<dyn Report>,
        decoder: Decoder,
        channel: Option<usize>,
        rescue: Option<Input>,
    ) -> Recording {
        Recording {
            name,
            report,
            rescue,
            track: decoder.choice().place,
            duration: decoder.duration(),
            converter: Some(Converter::new(channel, decoder.has_layout())),
            decoder: Some(decoder),
            block: Block::default(),
            position: 0.0,
            sides: None,
        }
    }

    /// Mixes all the channels alike, though they be those of surround sound. Nothing may have been read yet.
    pub(crate) fn with_every_channel(self) -> Recording {
        Recording { converter: Some(Converter::new(None, false)), ..self }
    }

    /// The channels that hold different speakers, if it is a mix of such. That is known once all of it is read.
    pub(crate) fn sides(&self) -> Option<&Sides> {
        self.sides.as_ref()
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
                    self.rescue.take().map(|input| Ffmpeg::start(&input, Some(self.track)))
                {
                    self.warn(format!("is damaged at {at} ({why}); ffmpeg reads on from there"));
                    self.duration = self.duration.or(ffmpeg.duration());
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

    fn warn(&self, what: String) {
        self.report.warning(&format!("{} {what}", self.name));
    }
}

impl Samples for Recording {
    fn read(&mut self, out: &mut Vec<f32>) -> Result<bool> {
        let start = out.len();
        while out.len() == start && self.decoder.is_some() {
            self.decode()?;
            self.position += self.block.seconds();
            if self.position > LONGEST_RECORDING {
                return Err(refused(&self.name, Undecodable::too_long(), None));
            }
            if let Some(converter) = &mut self.converter {
                converter.push(&mut self.block, out);
            }
        }
        if self.decoder.is_none()
            && let Some(converter) = self.converter.take()
        {
            let Findings { invalid, sides } = converter.finish(out);
            self.sides = sides;
            if let Some(count) = self.sides.as_ref().map(Sides::count) {
                self.report.notice(&format!(
                    "{} seems to have different speakers on {count} channels, and their mix may lose words where they \
                     overlap; --channels split (channels=split in the APIs) transcribes each alone",
                    self.name
                ));
            }
            if invalid > 0 {
                self.warn(format!("has {invalid} samples that are not numbers; silence stands in for them"));
            }
        }
        out[start..].iter_mut().for_each(|sample| *sample = sample.clamp(-1.0, 1.0));
        Ok(out.len() > start)
    }

    fn duration_hint(&self) -> Option<f64> {
        self.duration
    }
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
