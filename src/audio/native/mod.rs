//! Decoding inside the program, with symphonia's containers.

mod open;
mod reshape;

use std::collections::VecDeque;
use std::io;

use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_OPUS, CODEC_ID_VORBIS};
use symphonia::core::errors::Error;
use symphonia::core::formats::FormatReader;
use symphonia::core::packet::Packet;

use super::codec::{Codec, mpeg_shape};
use super::container::Container;
use super::edits::Edits;
use super::frames::Survey;
use super::guard::guarded;
use super::timeline::{LOOKAHEAD, Timeline};
use super::tracks::Choice;
use super::{Block, Undecodable};

/// After this many failures in a row, the container is given up.
const MOST_FAILURES: usize = 1000;

/// Why no more packets come.
#[derive(Debug)]
pub(super) enum End {
    Whole,
    /// The file stops sooner than it should.
    Truncated,
    /// The file goes on, but cannot be followed.
    Broken(String),
    /// A second file follows, which no decoder here reads.
    Joined,
    /// The next link of a chained Ogg starts.
    NextLink,
    /// The system failed to read the file.
    Unreadable(io::Error),
}

/// An open file.
pub(super) struct Native {
    container: Container,
    reader: Box<dyn FormatReader>,
    track: Track,
    /// Packets that were read ahead.
    ahead: VecDeque<Packet>,
    /// What the reader met after them, once it has stopped.
    end: Option<End>,
    /// How the file's headers show that it will end.
    ending: End,
    /// The latest time in seconds that a packet of any track has reached.
    reached: f64,
    /// Seconds of silence to give before `decoded`.
    silence: f64,
    decoded: Block,
    edits: Edits,
    /// Seconds that have been given out, before any edits.
    given: f64,
    /// The length in seconds that the file claims.
    pub duration: Option<f64>,
    /// Which audio track is decoded.
    pub choice: Option<Choice>,
    /// Whether its channels are loudspeakers in a standard layout.
    pub has_layout: bool,
    /// Empty unless the file is bare frames.
    pub survey: Survey,
    /// Why ffmpeg would decode it better, as a warning to follow the file's name.
    pub shortfall: Option<&'static str>,
    pub damage: Option<Damage>,
}

/// The damaged audio that silence has stood in for.
#[derive(Clone, Copy)]
pub(super) struct Damage {
    /// When the first was, in seconds.
    pub first: f64,
    pub seconds: f64,
}

/// The track that is being decoded.
struct Track {
    id: u32,
    params: AudioCodecParameters,
    codec: Codec,
    /// Seconds in one unit of its timestamps.
    tick: f64,
    timeline: Timeline,
    /// Frames that may still be dropped as the encoder's padding.
    padding: usize,
    /// The [`mpeg_shape`] of the last frame, in MPEG audio.
    shape: Option<(u8, u8, bool)>,
    /// The rate that the lengths of its AAC packets last showed.
    stamped_rate: Option<u32>,
    /// Its length in seconds, where the file states one that can be trusted.
    promised: Option<f64>,
    /// Seconds in the last good packet.
    packet_length: f64,
}

impl Native {
    /// How many channels the last packet had, or the first ones before any is read.
    pub(super) fn channels(&self) -> usize {
        match self.decoded.channels {
            0 => self.track.params.channels.as_ref().map_or(1, |channels| channels.count().max(1)),
            channels => channels,
        }
    }

    /// Fills `block`, perhaps with nothing, or says why there is no more.
    pub(super) fn read(&mut self, block: &mut Block) -> Result<(), End> {
        if self.edits.are_over() {
            // Whatever is wrong with the rest of this file, it is not played.
            return Err(if matches!(self.ending, End::Joined) { End::Joined } else { End::Whole });
        }
        if self.edits.need_audio() {
            self.read_unedited(block)?;
            self.edits.push(block);
        }
        self.edits.pop(block);
        Ok(())
    }

    /// The length in seconds, where the file states one that can be trusted.
    pub(super) fn promised(&self) -> Option<f64> {
        self.track.promised
    }

    fn read_unedited(&mut self, block: &mut Block) -> Result<(), End> {
        if self.silence <= 0.0 && self.decoded.samples.is_empty() {
            self.decode_packet()?;
        }
        (block.rate, block.channels) = (self.decoded.rate, self.decoded.channels);
        block.samples.clear();
        if self.silence > 0.0 {
            block.take_silence(&mut self.silence);
        } else {
            std::mem::swap(&mut block.samples, &mut self.decoded.samples);
        }
        self.given += block.seconds();
        Ok(())
    }

    fn decode_packet(&mut self) -> Result<(), End> {
        let is_aac = self.track.params.codec == CODEC_ID_AAC;
        self.read_ahead(if is_aac { reshape::STEADY } else { 1 + LOOKAHEAD });
        let Some(packet) = self.ahead.pop_front() else { return self.after_last_packet() };
        let track = &mut self.track;
        if track.shape.is_some() && track.shape != mpeg_shape(&packet) {
            // MP3s that were joined may differ in rate. A lone odd frame is a tag or a picture, misread.
            if self.ahead.front().and_then(mpeg_shape) != mpeg_shape(&packet) {
                return Ok(());
            }
            track.shape = mpeg_shape(&packet);
            if let Ok(codec) = Codec::new(&track.params, self.container) {
                track.codec = codec;
            }
        }

        let good =
            if is_aac { self.decode_aac(&packet)? } else { track.codec.decode(&packet, &mut self.decoded) };
        let track = &mut self.track;
        let time = packet.pts.get() as f64 * track.tick;
        let stated = packet.dur.get() as f64 * track.tick;
        // Symphonia has trimmed Vorbis already.
        let is_vorbis = track.params.codec == CODEC_ID_VORBIS;
        let trimmed = if is_vorbis { packet.trim_start.get() as f64 * track.tick } else { 0.0 };
        let length = match good {
            true => self.decoded.seconds() + trimmed,
            false if stated > 0.0 && stated <= 2.0 => stated,
            false => track.packet_length,
        };
        track.packet_length = length;
        // Bare frames and PCM have no timestamps but those that symphonia counts.
        let stamped =
            matches!(self.container, Container::Mp4 | Container::Matroska | Container::Ogg | Container::Flac);
        let later = self.ahead.iter().map(|packet| packet.pts.get() as f64 * track.tick);
        let hole = if stamped { track.timeline.hole_before(time, length, later) } else { 0.0 };
        let padding = if is_vorbis { 0 } else { (packet.trim_end.get() as usize).min(self.decoded.frames()) };
        let padding = padding.min(track.padding);
        if track.params.codec != CODEC_ID_OPUS {
            track.padding -= padding;
        }
        track.timeline.trim(&mut self.decoded, padding);

        // A file that was cut off ends in part of a packet, which is no damage of its own.
        let is_stub = !good
            && self.ahead.is_empty()
            && matches!((&self.ending, &self.end), (End::Truncated, _) | (_, Some(End::Truncated)));
        let bad = if good || is_stub { 0.0 } else { length };
        // Ogg and FLAC leave holes only where a checksum failed. Elsewhere a muted microphone does.
        let lost = bad + if matches!(self.container, Container::Ogg | Container::Flac) { hole } else { 0.0 };
        if lost > 0.0 {
            self.damage.get_or_insert(Damage { first: self.given, seconds: 0.0 }).seconds += lost;
        }
        self.silence += hole + bad;
        Ok(())
    }

    /// Starts the next link of a chained Ogg, or else says how the file ended.
    ///
    /// There are three witnesses: what the reader met (`end`), what the sizes in the headers foretold (`ending`), and
    /// whether the audio is as long as the file promised. A reader often takes a cut for a proper end, so the other
    /// two can overrule it.
    fn after_last_packet(&mut self) -> Result<(), End> {
        // Bytes that were skipped as damaged also shorten the audio, and have their own warning. How long they
        // lasted is only estimated, as the bit rate may vary, so they are allowed for generously.
        let slack = 0.1 + self.survey.gap.map_or(0.0, |gap| 1.0 + 4.0 * gap.seconds);
        let short = self.track.promised.is_some_and(|promised| self.given < promised - slack);
        match self.end.replace(End::Whole).unwrap_or(End::Whole) {
            End::NextLink => {
                self.end = None;
                self.start_track(&[]).map_err(|refusal| match refusal {
                    Undecodable::Foreign(what) => End::Broken(format!("it goes on as {what}")),
                    _ => End::Broken("its next part has no audio that can be decoded".into()),
                })
            }
            End::Whole | End::Broken(_) if matches!(self.ending, End::Truncated) => Err(End::Truncated),
            End::Whole | End::Truncated if matches!(self.ending, End::Joined) => Err(End::Joined),
            End::Whole if short => Err(End::Truncated),
            // One wrong size makes symphonia skip the rest of a Matroska file without an error. All its
            // tracks share one clock, so `reached` can be held against its length.
            End::Whole
                if self.container == Container::Matroska
                    && self.duration.is_some_and(|stated| self.reached < stated - 3.0) =>
            {
                Err(End::Broken("it ends before its stated length".into()))
            }
            End::Whole => Err(std::mem::replace(&mut self.ending, End::Whole)),
            end => Err(end),
        }
    }

    /// Reads until `count` of the track's packets are waiting, or the end is known.
    fn read_ahead(&mut self, count: usize) {
        // Symphonia is not told the length of these, so running into the file's end is their proper end.
        let open_ended =
            matches!(self.container, Container::Wav | Container::Telephone(_) | Container::Matroska);
        let mut failures = 0;
        while self.ahead.len() < count && self.end.is_none() {
            self.end = match guarded(|| self.reader.next_packet()) {
                Ok(Some(packet)) => {
                    let end = packet.pts.get() as f64 + packet.dur.get() as f64;
                    self.reached = self.reached.max(end * self.track.tick);
                    if packet.track_id == self.track.id {
                        self.ahead.push_back(packet);
                    }
                    None
                }
                Ok(None) => Some(End::Whole),
                Err(Error::ResetRequired) => Some(End::NextLink),
                Err(Error::IoError(cause)) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                    Some(if open_ended { End::Whole } else { End::Truncated })
                }
                Err(Error::IoError(cause))
                    if cause.kind() != io::ErrorKind::InvalidInput && cause.raw_os_error().is_some() =>
                {
                    Some(End::Unreadable(cause))
                }
                // These formats mark every frame or page, so their readers find the next by themselves.
                Err(Error::DecodeError(_) | Error::Unsupported(_))
                    if failures < MOST_FAILURES
                        && !matches!(self.container, Container::Mp4 | Container::Matroska) =>
                {
                    failures += 1;
                    None
                }
                Err(cause) => Some(End::Broken(cause.to_string())),
            };
        }
    }
}
