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
use symphonia::default::formats::*;

use super::{End, Native, Track};
use crate::audio::bytes::little_endian;
use crate::audio::codec::{Codec, mpeg_shape};
use crate::audio::container::{Container, Untagged};
use crate::audio::extent::{self, Extent};
use crate::audio::frames::Survey;
use crate::audio::guard::guarded;
use crate::audio::timeline::{Timeline, late_start};
use crate::audio::tracks::Choice;
use crate::audio::wav::Wav;
use crate::audio::{Block, Undecodable, aac, matroska, mp4};

/// How many packets are tried before a file is accepted.
const TRIAL: usize = 32;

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
    /// Succeeds only if the first packets decode.
    pub(in crate::audio) fn open(file: Box<dyn MediaSource>) -> Result<Native, Undecodable> {
        let (file, container) = Untagged::open(file)?;
        let opened = Native::open_as(file, container);
        // An MP3 caught from a stream starts in the middle of a frame, so an unknown file gets its trial too.
        if container == Container::Unknown { opened.map_err(|_| Undecodable::Unknown) } else { opened }
    }

    fn open_as(mut file: Untagged, container: Container) -> Result<Native, Undecodable> {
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
        let choice = Choice::among(&match container {
            Container::Mp4 => sounds.iter().map(|sound| (sound.id, sound.is_default)).collect(),
            Container::Matroska => matroska::audio_tracks(&mut file)?,
            Container::Ogg => ogg_tracks(&head),
            _ => Vec::new(),
        });
        if let Some(codec) = choice.and_then(|choice| sounds.get(choice.place)?.foreign) {
            return Err(Undecodable::Foreign(codec.into()));
        }
        let mut survey = Survey::default();
        match container {
            Container::Ogg => check_ogg(&head)?,
            Container::Mp4 => mp4::mend_truncation(&mut file)?,
            Container::Apple if is_caf => extent::mend_caf(&mut file)?,
            Container::Frames | Container::Unknown => survey = Survey::of(&mut file)?,
            _ => {}
        }
        file.rewind()?;
        let (source, ending, duration): (Box<dyn MediaSource>, _, _) = match container {
            Container::Wav => {
                let wav = Wav::open(file)?;
                // Recorders often leave the size of the whole file wrong, so the size of the data decides.
                let ending = match ending {
                    End::Joined => End::Joined,
                    _ if wav.truncated => End::Truncated,
                    _ => End::Whole,
                };
                (wav.plain, ending, wav.seconds)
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
        let mut native = Native {
            container,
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
            lacks_treble: false,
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
            self.lacks_treble = self.decoded.rate <= 24_000 && aac::has_sbr(frames);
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
        // Browsers stamp packets by the wall clock.
        let tolerance = if matches!(self.container, Container::Ogg | Container::Flac) { 0.03 } else { 0.2 };
        track.timeline = Timeline::new(skip, tolerance);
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

/// The chosen track. A later link of a chained Ogg has other tracks, of which the first is taken.
fn choose_track(
    reader: &dyn FormatReader,
    container: Container,
    choice: Option<Choice>,
) -> Result<Track, Undecodable> {
    let chosen = choice.and_then(|choice| reader.tracks().iter().find(|track| track.id == choice.id));
    let track = match choice {
        Some(choice) if choice.count > 1 && container != Container::Ogg => chosen,
        _ => chosen.or_else(|| reader.default_track(TrackType::Audio)),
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

/// The serial numbers of an Ogg's audio streams, none of which is a default. Each has a first page to itself.
fn ogg_tracks(mut head: &[u8]) -> Vec<(u32, bool)> {
    let mut tracks = Vec::new();
    // Flag 2 marks a first page. Byte 26 counts the sizes that follow, whose sum is the body's.
    while head.starts_with(b"OggS\0\x02")
        && let Some(sizes) = head.get(26).and_then(|&count| head.get(27..27 + usize::from(count)))
    {
        let body = &head[27 + sizes.len()..];
        if [&b"\x01vorbis"[..], b"OpusHead", b"\x7fFLAC"].iter().any(|mark| body.starts_with(mark)) {
            tracks.push((little_endian(&head[14..18]) as u32, false));
        }
        head = body.get(sizes.iter().map(|&size| usize::from(size)).sum::<usize>()..).unwrap_or_default();
    }
    tracks
}

/// Refuses the streams that symphonia would skip to the file's end. Each is announced in the first pages.
fn check_ogg(head: &[u8]) -> Result<(), Undecodable> {
    let find = |mark: &[u8]| head.windows(mark.len()).position(|bytes| bytes == mark);
    if find(b"Speex   ").is_some() {
        Err(Undecodable::Foreign("Speex audio".into()))
    } else if find(b"OpusHead").and_then(|at| head.get(at + 18)).is_some_and(|&family| family > 1) {
        Err(Undecodable::Foreign("Opus audio with an unusual channel layout".into()))
    } else if find(b"\x80theora").is_some()
        && find(b"\x01vorbis").or(find(b"OpusHead")).or(find(b"FLAC")).is_none()
    {
        Err(Undecodable::no_audio())
    } else {
        Ok(())
    }
}

fn stated_length(reader: &dyn FormatReader, id: u32) -> Option<f64> {
    let track = reader.tracks().iter().find(|track| track.id == id)?;
    let whole = reader.media_info();
    [(track.time_base, track.duration), (whole.time_base, whole.duration)]
        .into_iter()
        .filter_map(|(base, duration)| Some(base?.calc_duration(duration?)?.as_secs_f64()))
        .find(|&seconds| seconds > 0.0)
}
