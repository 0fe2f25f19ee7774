//! Opus, for which symphonia has containers but no decoder.

use opus_pure::OpusMSDecoder;

use super::Block;

/// Opus counts its delay and padding in samples at this rate, whatever was recorded.
const RATE: u32 = 48_000;

/// A packet holds at most 120 ms.
const MOST_FRAMES: usize = 5760;

/// A decoder for one to eight channels.
pub(super) struct Opus {
    decoder: OpusMSDecoder,
    gain: f32,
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
        // Any family but 0 states its streams. Their order is of no account, as all are mixed.
        let streams = [decoder.layout().nb_streams as u8, decoder.layout().nb_coupled_streams as u8];
        if family != 0 && head.get(11..13)? != streams {
            return None;
        }
        // The gain is in 256ths of a decibel.
        let gain = 10f32.powf(f32::from(u16_at(8) as i16) / (20.0 * 256.0));
        Some(Opus { decoder, gain, delay: f64::from(u16_at(2)) / f64::from(RATE) })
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
        block.samples.iter_mut().for_each(|sample| *sample *= self.gain);
        true
    }
}
