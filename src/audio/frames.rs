//! What symphonia does not tell of bare MP3 or AAC (ADTS) frames: the bytes that it skips between them, and
//! where AAC changes its rate or its channels.

use std::collections::VecDeque;
use std::io;

use super::aac;
use super::bytes::{big_endian, little_endian};
use super::container::{Untagged, id3_size};

/// Symphonia searches no further for the first frame.
const LATEST_START: u64 = 1 << 20;

/// Fewer stray bytes than this between two frames are padding, and no damage.
const LEAST_GAP: u64 = 32;
/// The same at either end of the file, where there may also be part of a frame.
const LEAST_MARGIN: u64 = 16_384;

/// What a walk over the frames' headers found.
#[derive(Default)]
pub(super) struct Survey {
    pub gap: Option<Gap>,
    /// Each AAC frame that differs from the one before: its number, and its rate and channels.
    pub changes: VecDeque<(u64, (u32, usize))>,
}

/// Bytes that are neither frames nor tags.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    /// When the first are met, in seconds.
    pub first: f64,
    /// How long all would last at the file's mean bit rate.
    pub seconds: f64,
}

struct Frame {
    size: u64,
    samples: u32,
    rate: u32,
    /// Of AAC only.
    channels: Option<usize>,
}

impl Survey {
    pub(super) fn of(file: &mut Untagged) -> io::Result<Survey> {
        let size = file.size();
        let mut buffer = ReadBuffer { file, start: 0, bytes: Vec::new() };
        let mut changes = VecDeque::new();
        let (mut at, mut count, mut seconds, mut framed) = (0, 0, 0.0, 0);
        let (mut stray, mut lost, mut first, mut shape) = (0, 0, None, None);
        while at < size && (count > 0 || at < LATEST_START) {
            let head = buffer.at(at)?;
            if let Some(tag) = Tag::of(head) {
                match tag {
                    Tag::Whole(size) => at += size,
                    Tag::Footer(size) => (at, stray) = (at + size, 0),
                }
                continue;
            }
            match Frame::of(head) {
                // Anything can look like one header, so after stray bytes it takes several in a row.
                Some(frame) if (count > 0 && stray == 0) || buffer.has_run(at)? => {
                    if stray >= if count == 0 { LEAST_MARGIN } else { LEAST_GAP } {
                        first.get_or_insert(seconds);
                        lost += stray;
                    }
                    if let Some(new) = frame.channels.map(|channels| (frame.rate, channels))
                        && shape != Some(new)
                        && buffer.has_run(at)?
                        && shape.replace(new).is_some()
                    {
                        changes.push_back((count, new));
                    }
                    (at, count, framed, stray) = (at + frame.size, count + 1, framed + frame.size, 0);
                    seconds += f64::from(frame.samples) / f64::from(frame.rate);
                }
                _ => (at, stray) = (at + 1, stray + 1),
            }
        }
        if count > 0 && stray >= LEAST_MARGIN {
            first.get_or_insert(seconds);
            lost += stray;
        }
        let gap = first.map(|first| Gap { first, seconds: seconds * lost as f64 / framed as f64 });
        Ok(Survey { gap, changes })
    }
}

impl Frame {
    fn of(head: &[u8]) -> Option<Frame> {
        let [0xff, kind @ 0xe0..=0xff, ..] = *head else { return None };
        let header = big_endian(head.get(..6)?);
        let bits = |at: u32, count: u32| (header >> (48 - at - count)) as usize & ((1 << count) - 1);
        // ADTS is "layer 0".
        if kind & 0xf6 == 0xf0 {
            let (rate, size) = (*aac::RATES.get(bits(18, 4))?, bits(30, 13) as u64);
            return (size > 7).then_some(Frame { size, samples: 1024, rate, channels: Some(bits(23, 3)) });
        }
        // MPEG 2 halves the rates of MPEG 1, and MPEG 2.5 halves them again.
        let halvings = [Some(2), None, Some(1), Some(0)][bits(11, 2)]?;
        let rate = [44_100u32, 48_000, 32_000].get(bits(20, 2))? >> halvings;
        let (samples, kilobits): (u32, [u32; 14]) = match (4 - bits(13, 2), halvings) {
            (1, 0) => (384, [32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448]),
            (2, 0) => (1152, [32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384]),
            (3, 0) => (1152, [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320]),
            (1, _) => (384, [32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256]),
            (layer @ (2 | 3), _) => (
                if layer == 2 { 1152 } else { 576 },
                [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160],
            ),
            _ => return None,
        };
        // A frame is a whole number of slots, of 4 bytes in layer 1, and one bit adds another.
        let slot = if samples == 384 { 4 } else { 1 };
        let slots = samples * 125 * kilobits.get(bits(16, 4).checked_sub(1)?)? / rate / slot;
        Some(Frame { size: u64::from((slots + bits(22, 1) as u32) * slot), samples, rate, channels: None })
    }
}

/// Metadata among the frames, with its size in bytes.
enum Tag {
    Whole(u64),
    /// The end of a tag that has no header. The stray bytes before it were its body, and no damage.
    Footer(u64),
}

impl Tag {
    fn of(head: &[u8]) -> Option<Tag> {
        match head.first()? {
            b'I' => id3_size(head).map(Tag::Whole),
            b'T' if head.starts_with(b"TAG") => Some(Tag::Whole(128)),
            b'L' if head.starts_with(b"LYRICS200") || head.starts_with(b"LYRICSEND") => Some(Tag::Footer(9)),
            // An APE tag's header, which bit 29 of the flags tells from its footer, gives the size of the rest.
            b'A' if head.starts_with(b"APETAGEX") && head.len() >= 24 => Some(match head[23] & 0x20 {
                0 => Tag::Footer(32),
                _ => Tag::Whole(32 + little_endian(&head[12..16])),
            }),
            _ => None,
        }
    }
}

/// The part of the file that is being walked.
struct ReadBuffer<'a> {
    file: &'a mut Untagged,
    start: u64,
    bytes: Vec<u8>,
}

impl ReadBuffer<'_> {
    /// The bytes from `at`: at least 32, unless the file ends.
    fn at(&mut self, at: u64) -> io::Result<&[u8]> {
        let end = self.start + self.bytes.len() as u64;
        if at < self.start || (at + 32 > end && end < self.file.size()) {
            // The buffer starts a little earlier, since the walk comes back after looking ahead for a run.
            self.start = at.saturating_sub(1 << 15);
            self.bytes = self.file.bytes_at(self.start, 1 << 18)?;
        }
        Ok(self.bytes.get((at - self.start) as usize..).unwrap_or_default())
    }

    /// Whether three like frames follow one another from `at`.
    fn has_run(&mut self, mut at: u64) -> io::Result<bool> {
        let mut shape = None;
        for _ in 0..3 {
            let Some(frame) = Frame::of(self.at(at)?) else { return Ok(false) };
            if *shape.get_or_insert((frame.rate, frame.channels)) != (frame.rate, frame.channels) {
                return Ok(false);
            }
            at += frame.size;
        }
        Ok(true)
    }
}
