//! Opus, for which symphonia has containers but no decoder.

use opus_pure::OpusMSDecoder;

use super::Block;

/// Opus counts its delay and padding in samples at this rate, whatever was recorded.
const RATE: u32 = 48_000;

/// A packet holds at most 120 ms.
const MOST_FRAMES: usize = 5760;

/// For three to eight channels, where each of WAV's order lies in Vorbis's, which Opus uses.
const VORBIS_PLACES: [&[usize]; 6] = [
    &[0, 2, 1],
    &[0, 1, 2, 3],
    &[0, 2, 1, 3, 4],
    &[0, 2, 1, 5, 3, 4],
    &[0, 2, 1, 6, 5, 3, 4],
    &[0, 2, 1, 7, 5, 6, 3, 4],
];

/// A decoder for one to eight channels.
pub(super) struct Opus {
    decoder: OpusMSDecoder,
    gain: f32,
    /// For each channel in WAV's order, as the other decoders give them, its place in this decoder's output.
    /// None for one that the file marks as silent.
    places: Vec<Option<usize>>,
    /// Seconds at the start that are the encoder's delay.
    pub delay: f64,
}

impl Opus {
    /// From an `OpusHead`, whose numbers are big-endian in an MP4. None for a layout that is not standard.
    pub(super) fn new(head: &[u8], big_endian: bool) -> Option<Opus> {
        let head = head.strip_prefix(b"OpusHead").filter(|head| head.len() >= 11)?;
        let u16_at = |at: usize| {
            let bytes = [head[at], head[at + 1]];
            if big_endian { u16::from_be_bytes(bytes) } else { u16::from_le_bytes(bytes) }
        };
        let (channels, family) = (head[1], head[10]);
        let decoder = OpusMSDecoder::new(RATE as i32, channels.into(), family).ok()?;
        // Any family but 0 states its streams.
        let streams = [decoder.layout().nb_streams as u8, decoder.layout().nb_coupled_streams as u8];
        if family != 0 && head.get(11..13)? != streams {
            return None;
        }
        // It also states which coded channel goes where, while the decoder assumes the usual table.
        let (count, usual) = (usize::from(channels), &decoder.layout().mapping);
        let stated = if family == 0 { usual } else { head.get(13..13 + count)? };
        let order = count.checked_sub(3).and_then(|index| VORBIS_PLACES.get(index));
        let places = (0..count)
            .map(|channel| stated[order.map_or(channel, |order| order[channel])])
            .map(|coded| usual.iter().position(|&own| own == coded))
            .collect();
        // The gain is in 256ths of a decibel.
        let gain = 10f32.powf(f32::from(u16_at(8) as i16) / (20.0 * 256.0));
        Some(Opus { decoder, gain, places, delay: f64::from(u16_at(2)) / f64::from(RATE) })
    }

    /// False if the packet is damaged.
    pub(super) fn decode(&mut self, packet: &[u8], block: &mut Block) -> bool {
        let channels = self.decoder.channels();
        (block.rate, block.channels) = (RATE, channels);
        block.samples.resize(MOST_FRAMES * channels, 0.0);
        // An empty packet would have the decoder invent 120 ms.
        let decoded =
            (!packet.is_empty()).then(|| self.decoder.decode(packet, MOST_FRAMES, &mut block.samples));
        let Some(Ok(frames)) = decoded else { return false };
        block.samples.truncate(frames * channels);
        let mut decoded = [0.0; 8];
        for frame in block.samples.chunks_exact_mut(channels) {
            decoded[..channels].copy_from_slice(frame);
            for (sample, place) in frame.iter_mut().zip(&self.places) {
                *sample = place.map_or(0.0, |place| self.gain * decoded[place]);
            }
        }
        true
    }
}
