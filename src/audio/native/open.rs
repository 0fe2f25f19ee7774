//! Opening a file: which track to decode, and whether it can be.

use std::collections::VecDeque;
use std::io::Seek;
use std::sync::LazyLock;

use symphonia::core::codecs::CodecParameters;
use symphonia::core::codecs::audio::well_known::*;
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::{Hint, Probe};
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream, ReadOnlySource};
use symphonia::core::units::{Duration, TimeBase};
use symphonia::default::formats::*;

use super::{End, Native, Track};
use crate::audio::codec::{Codec, mpeg_shape};
use crate::audio::container::{Container, Untagged};
use crate::audio::edits::Edits;
use crate::audio::extent::{self, Extent};
use crate::audio::frames::Survey;
use crate::audio::guard::guarded;
use crate::audio::telephone::Law;
use crate::audio::timeline::{JITTER, Timeline, late_start};
use crate::audio::tracks::Choice;
use crate::audio::wav::Wav;
use crate::audio::{Block, Undecodable, aac, matroska, mp4, ogg};

/// How many packets are tried before a file is accepted.
const TRIAL: usize = 32;

const NO_TREBLE: &str =
    "is HE-AAC, whose high frequencies need ffmpeg; going on without them, which may cost accuracy";
const CROSSTALK: &str =
    "is 5.1 Vorbis, whose channels leak into each other without ffmpeg, which may cost accuracy";
const UNEDITED: &str = "has an edit list that repeats or reorders its audio, which needs ffmpeg; going on in the order of recording";

/// Containers only. Tags are of no use here, and a damaged one would fail the file.
static PROBE: LazyLock<Probe> = LazyLock::new(|| {
    let mut probe = Probe::new();
    probe.register_format::<AdtsReader<'_>>();
    probe.register_format::<AiffReader<'_>>();
    probe.register_format::<CafReader<'_>>();
    probe.register_format::<FlacReader<'_>>();
    probe.register_format::<IsoMp4Reader<'_>>();
    probe.register_format::<MkvReader<'_>>();
    probe.register_format::<MpaReader<'_>>();
    probe.register_format::<OggReader<'_>>();
    probe.register_format::<WavReader<'_>>();
    probe
});

impl Native {
    /// Opens the audio track at this place, or the default. Succeeds only if its first packets decode.
    pub(in crate::audio) fn open(
        file: Box<dyn MediaSource>,
        track: Option<usize>,
    ) -> Result<Native, Undecodable> {
        let (file, container) = Untagged::open(file)?;
        let opened = Native::open_as(file, container, track);
        // An MP3 caught from a stream starts in the middle of a frame, so an unknown file gets its trial too.
        if container == Container::Unknown { opened.map_err(|_| Undecodable::Unknown) } else { opened }
    }

    /// Opens a file that is all samples.
    pub(in crate::audio) fn open_telephone(
        file: Box<dyn MediaSource>,
        law: Law,
    ) -> Result<Native, Undecodable> {
        Native::open_as(Untagged::open(file)?.0, Container::Telephone(law), None)
    }

    fn open_as(
        mut file: Untagged,
        container: Container,
        wanted: Option<usize>,
    ) -> Result<Native, Undecodable> {
        if let Container::Foreign(what) = container {
            return Err(Undecodable::Foreign(what.into()));
        }
        let ending = match Extent::of(&mut file, container)? {
            Extent::Whole => End::Whole,
            Extent::Truncated => End::Truncated,
            Extent::Joined(at) => {
                file.cut(at);
                End::Joined
            }
        };
        let head = file.bytes_at(0, 2048)?;
        let is_caf = head.starts_with(b"caff");
        let sounds = if container == Container::Mp4 { mp4::sounds(&mut file)? } else { Vec::new() };
        let listed = match container {
            Container::Mp4 => sounds.iter().map(|sound| (sound.id, sound.is_default)).collect(),
            Container::Matroska => matroska::audio_tracks(&mut file)?,
            Container::Ogg => ogg::audio_tracks(&head),
            _ => Vec::new(),
        };
        let choice = Choice::among(&listed, wanted)?;
        if let Some(codec) = choice.and_then(|choice| sounds.get(choice.place)?.foreign) {
            return Err(Undecodable::Foreign(codec.into()));
        }
        let mut survey = Survey::default();
        match container {
            Container::Ogg => ogg::check(&head)?,
            Container::Mp4 => mp4::mend_truncation(&mut file)?,
            Container::Apple if is_caf => extent::mend_caf(&mut file)?,
            Container::Frames | Container::Unknown => survey = Survey::of(&mut file)?,
            _ => {}
        }
        file.rewind()?;
        let mut names_centre = false;
        let (source, ending, duration): (Box<dyn MediaSource>, _, _) = match container {
            Container::Wav => {
                let wav = Wav::open(file)?;
                names_centre = wav.names_centre;
                // Recorders often leave the size of the whole file wrong, so the size of the data decides.
                let ending = match ending {
                    End::Joined => End::Joined,
                    _ if wav.truncated => End::Truncated,
                    _ => End::Whole,
                };
                (wav.plain, ending, wav.seconds)
            }
            Container::Telephone(law) => {
                let wav = Wav::of_telephone(file, law)?;
                (wav.plain, End::Whole, wav.seconds)
            }
            // Told the size of a Matroska or AIFF file that was cut short, symphonia would refuse all of it.
            Container::Matroska => (Box::new(ReadOnlySource::new(file)), ending, None),
            Container::Apple if !is_caf && matches!(ending, End::Truncated) => {
                (Box::new(ReadOnlySource::new(file)), ending, None)
            }
            _ => (Box::new(file), ending, None),
        };
        let stream = MediaSourceStream::new(source, Default::default());
        let reader = guarded(|| PROBE.probe(&Hint::new(), stream, Default::default(), Default::default()))
            .map_err(|cause| match cause {
                Error::IoError(cause) => cause.into(),
                cause => Undecodable::Damaged(cause.to_string()),
            })?;
        let track = choose_track(&*reader, container, choice)?;
        // These codecs define a layout for each number of channels. Matroska cannot state one, and is mostly films.
        let has_layout = names_centre
            || container == Container::Matroska
            || matches!(track.params.codec, CODEC_ID_ALAC | CODEC_ID_FLAC | CODEC_ID_OPUS | CODEC_ID_VORBIS);
        let mut native = Native {
            container,
            has_layout,
            choice,
            survey,
            duration: duration.or_else(|| stated_length(&*reader, track.id)),
            track,
            reader,
            ahead: VecDeque::new(),
            end: None,
            ending,
            reached: 0.0,
            silence: 0.0,
            decoded: Block::default(),
            given: 0.0,
            edits: Edits::default(),
            shortfall: None,
            damage: None,
        };
        native.start_track(&sounds)?;
        Ok(native)
    }

    /// Chooses a track, tries its first packets and works out where its time starts.
    pub(super) fn start_track(&mut self, sounds: &[mp4::Sound]) -> Result<(), Undecodable> {
        self.track = choose_track(&*self.reader, self.container, self.choice)?;
        self.read_ahead(TRIAL);
        self.try_packets()?;

        let track = &mut self.track;
        let codec = track.params.codec;
        if codec == CODEC_ID_AAC {
            // SBR doubles the rate, and players stop at 48 kHz.
            let frames = self.ahead.iter().map(|packet| &packet.data[..]);
            self.shortfall = (self.decoded.rate <= 24_000 && aac::has_sbr(frames)).then_some(NO_TREBLE);
        } else if codec == CODEC_ID_VORBIS && self.decoded.channels == 6 {
            // Symphonia undoes the coupling of channels first step first, and not last step first. The order
            // matters only where a channel is in several steps, as in libvorbis's 5.1.
            self.shortfall = Some(CROSSTALK);
        } else if matches!(codec, CODEC_ID_MP1 | CODEC_ID_MP2 | CODEC_ID_MP3) {
            track.shape = self.ahead.front().and_then(mpeg_shape);
        }

        let first = self.ahead.front().map_or(0.0, |packet| packet.pts.get() as f64 * track.tick);
        let sound = sounds.iter().find(|sound| sound.id == track.id);
        let skip = match (&track.codec, sound) {
            // An edit list includes the codec's delay. One that skips everything is damaged.
            (_, Some(sound)) if sound.skip > 0.0 && self.duration.is_none_or(|all| sound.skip < all) => {
                sound.skip
            }
            (Codec::Opus(opus), _) => opus.delay,
            _ if codec == CODEC_ID_VORBIS => 0.0,
            // What is stamped before 0 is the encoder's delay.
            _ => (-first).clamp(0.0, 1.0),
        };
        let has_video = self.reader.first_track(TrackType::Video).is_some();
        self.silence += late_start(match sound {
            Some(sound) => sound.wait,
            None if has_video && self.container == Container::Matroska => first,
            None => 0.0,
        });
        track.timeline = match self.container {
            // These count samples, so they have no jitter, and an Ogg's length is only its last timestamp.
            Container::Ogg | Container::Flac => Timeline::new(skip, 0.03, None),
            // Not the track's own length, which in an MP4 is only the sum of its packets'.
            _ => Timeline::new(skip, JITTER, whole_length(&*self.reader)),
        };
        // An edit list that skips everything is damaged.
        if let Some(sound) = sound.filter(|sound| self.duration.is_none_or(|all| sound.skip < all)) {
            match &sound.edits {
                Some(edits) => self.edits = Edits::new(self.silence, edits),
                None => self.shortfall = Some(UNEDITED),
            }
            self.duration = match (self.edits.length(), self.duration) {
                (Some(edited), Some(all)) => Some(edited.min(self.silence + all)),
                (edited, all) => edited.or(all),
            };
        }
        Ok(())
    }

    /// Decodes the waiting packets with a spare decoder, and so learns the rate and channels.
    fn try_packets(&mut self) -> Result<(), Undecodable> {
        let mut codec = Codec::new(&self.track.params, self.container)?;
        let good = self.ahead.iter().filter(|packet| codec.decode(packet, &mut self.decoded)).count();
        self.decoded.samples.clear();
        let enough = match self.container {
            Container::Unknown => good >= 8 && 4 * good >= 3 * self.ahead.len(),
            Container::Wav | Container::Apple if self.ahead.is_empty() => {
                matches!(self.end, Some(End::Whole))
            }
            _ => good > 0,
        };
        if enough {
            return Ok(());
        } else if !self.ahead.is_empty() {
            return Err(Undecodable::Damaged("its first packets do not decode".into()));
        }
        // There are no packets at all. That is no fault in a recording of no length, or in an empty link of a chain.
        if let Some(End::Unreadable(cause)) = self.end.take_if(|end| matches!(end, End::Unreadable(_))) {
            return Err(Undecodable::Unreadable(cause));
        }
        match &self.end {
            Some(End::Broken(why)) => Err(Undecodable::Damaged(why.clone())),
            Some(End::Whole) if self.container != Container::Frames && self.track.promised.is_none() => {
                Ok(())
            }
            Some(End::NextLink) => Ok(()),
            _ => Err(Undecodable::Damaged("it ends before its audio begins".into())),
        }
    }
}

/// The chosen track. A later link of a chained Ogg has other tracks, of which that at the same place is taken, or else the first.
fn choose_track(
    reader: &dyn FormatReader,
    container: Container,
    choice: Option<Choice>,
) -> Result<Track, Undecodable> {
    let chosen = choice.and_then(|choice| reader.tracks().iter().find(|track| track.id == choice.id));
    let is_audio = |track: &&symphonia::core::formats::Track| track.track_type() == Some(TrackType::Audio);
    let track = match choice {
        Some(choice) if choice.count > 1 && container != Container::Ogg => chosen,
        _ => chosen
            .or_else(|| reader.tracks().iter().filter(is_audio).nth(choice?.place))
            .or_else(|| reader.default_track(TrackType::Audio)),
    };
    let Some((track, Some(CodecParameters::Audio(params)))) = track.map(|track| (track, &track.codec_params))
    else {
        // A track that symphonia cannot identify may well be audio.
        let identified = |track: &symphonia::core::formats::Track| {
            matches!(track.codec_params, Some(CodecParameters::Video(_) | CodecParameters::Subtitle(_)))
        };
        let silent = matches!(container, Container::Matroska) && reader.tracks().iter().all(identified);
        return Err(if silent {
            Undecodable::no_audio()
        } else {
            Undecodable::Foreign("in a codec that is not built in".into())
        });
    };
    let rate = f64::from(params.sample_rate.unwrap_or(48_000).max(1));
    // An MP3 states its length only in the header that also states its delay. Any other is an estimate.
    // ffmpeg counts a CAF's last packet as full.
    let exact = (matches!(container, Container::Flac | Container::Apple)
        && reader.format_info().short_name != "caf")
        || (container == Container::Frames && track.delay.is_some());
    Ok(Track {
        id: track.id,
        codec: Codec::new(params, container)?,
        params: params.clone(),
        tick: track
            .time_base
            .map_or(1.0 / rate, |base| f64::from(base.numer.get()) / f64::from(base.denom.get())),
        timeline: Timeline::default(),
        padding: if params.codec == CODEC_ID_OPUS { usize::MAX } else { track.padding.unwrap_or(0) as usize },
        shape: None,
        stamped_rate: None,
        promised: track.num_frames.filter(|&frames| exact && frames > 0).map(|frames| frames as f64 / rate),
        packet_length: 0.0,
    })
}

fn stated_length(reader: &dyn FormatReader, id: u32) -> Option<f64> {
    let track = reader.tracks().iter().find(|track| track.id == id)?;
    length(track.time_base, track.duration).or_else(|| whole_length(reader))
}

fn whole_length(reader: &dyn FormatReader) -> Option<f64> {
    length(reader.media_info().time_base, reader.media_info().duration)
}

fn length(base: Option<TimeBase>, duration: Option<Duration>) -> Option<f64> {
    Some(base?.calc_duration(duration?)?.as_secs_f64()).filter(|&seconds| seconds > 0.0)
}
