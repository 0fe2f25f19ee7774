//! AAC that changes its rate or its channels on the way, as broadcasts and joined files do. Symphonia's
//! decoder keeps those that it was made with.

use symphonia::core::audio::{Channels, Position};
use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::codecs::audio::well_known::CODEC_ID_AAC;
use symphonia::core::packet::Packet;

use super::{End, Native};
use crate::audio::codec::Codec;
use crate::audio::container::Container;
use crate::audio::{Block, aac};

/// So many packets in a row must last as long as those of another rate before it is believed.
pub(super) const STEADY: usize = 16;

const FRAME: f64 = 1024.0;

impl Native {
    /// Decodes an AAC packet, with a new decoder if it needs one. False if it is damaged.
    pub(super) fn decode_aac(&mut self, packet: &Packet) -> Result<bool, End> {
        let number = packet.pts.get().max(0) as u64 / FRAME as u64;
        if let Some(&(from, (rate, channels))) = self.survey.changes.front()
            && from <= number
        {
            self.survey.changes.pop_front();
            self.track.codec =
                decoder(rate, channels).ok_or(End::Broken("it goes on as surround AAC audio".into()))?;
            self.decoded.rate = rate;
        } else if let Some(rate) = self.rate_by_durations(packet)
            && self.track.stamped_rate.replace(rate).is_some_and(|earlier| earlier != rate)
            && let Some(codec) = decoder(rate, self.decoded.channels)
        {
            self.track.codec = codec;
            self.decoded.rate = rate;
        }
        if self.track.codec.decode(packet, &mut self.decoded) {
            return Ok(true);
        }
        // Only ADTS announces other channels. They are believed if they suit the next packet too.
        for channels in [1, 2] {
            let suits = |packet: &Packet| {
                let mut codec = decoder(self.decoded.rate, channels)?;
                let mut block = Block::default();
                codec.decode(packet, &mut block).then_some((codec, block))
            };
            if let Some((codec, block)) = self.ahead.front().and_then(suits).and_then(|_| suits(packet)) {
                (self.track.codec, self.decoded) = (codec, block);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// An MP4 states one rate, but the true length of every packet.
    fn rate_by_durations(&self, packet: &Packet) -> Option<u32> {
        if self.container != Container::Mp4 || self.ahead.len() + 1 < STEADY {
            return None;
        }
        let fits = |packet: &Packet, rate: u32| {
            (packet.dur.get() as f64 * self.track.tick * f64::from(rate) / FRAME - 1.0).abs() < 0.005
        };
        let rate = aac::RATES.into_iter().find(|&rate| fits(packet, rate))?;
        self.ahead.iter().take(STEADY - 1).all(|packet| fits(packet, rate)).then_some(rate)
    }
}

fn decoder(rate: u32, channels: usize) -> Option<Codec> {
    let positions = match channels {
        1 => Position::FRONT_LEFT,
        2 => Position::FRONT_LEFT | Position::FRONT_RIGHT,
        _ => return None,
    };
    let mut params = AudioCodecParameters::new();
    params.for_codec(CODEC_ID_AAC).with_sample_rate(rate).with_channels(Channels::Positioned(positions));
    Codec::new(&params, Container::Frames).ok()
}
