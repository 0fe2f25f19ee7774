//! Packets to samples.

use symphonia::core::codecs::audio::well_known::*;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error;
use symphonia::core::packet::Packet;

use super::container::Container;
use super::guard::guarded;
use super::opus::Opus;
use super::{Block, Undecodable};

/// The decoder of one track.
pub(super) enum Codec {
    Symphonia(Box<dyn AudioDecoder>),
    Opus(Box<Opus>),
}

impl Codec {
    pub(super) fn new(params: &AudioCodecParameters, container: Container) -> Result<Codec, Undecodable> {
        let channels = params.channels.as_ref().map_or(1, |channels| channels.count().max(1));
        Undecodable::unless_plausible(
            params.sample_rate.filter(|&rate| rate > 1).unwrap_or(48_000),
            channels,
        )?;
        let codec = guarded(|| {
            if params.codec == CODEC_ID_OPUS {
                let head = params.extra_data.as_deref().unwrap_or_default();
                let opus =
                    Opus::new(head, container == Container::Mp4).ok_or(Error::Unsupported("layout"))?;
                return Ok(Codec::Opus(Box::new(opus)));
            }
            // Symphonia's trimming ends an MP3 at its estimated length, which can be far short of the real
            // one. So only Vorbis trims itself.
            let mut options = AudioDecoderOptions::default();
            options.gapless = params.codec == CODEC_ID_VORBIS;
            symphonia::default::get_codecs().make_audio_decoder(params, &options).map(Codec::Symphonia)
        });
        codec.map_err(|cause| match cause {
            Error::Unsupported(_) => Undecodable::Foreign(name(params)),
            cause => Undecodable::Damaged(cause.to_string()),
        })
    }

    /// Replaces the block's samples with the packet's. False, and none, if the packet is damaged.
    pub(super) fn decode(&mut self, packet: &Packet, block: &mut Block) -> bool {
        let decoded = guarded(|| match self {
            Codec::Opus(opus) => Ok(opus.decode(&packet.data, block)),
            Codec::Symphonia(decoder) => {
                let audio = decoder.decode(packet)?;
                let (rate, channels) = (audio.spec().rate(), audio.num_planes());
                if Undecodable::unless_plausible(rate, channels).is_err() {
                    return Ok(false);
                }
                (block.rate, block.channels) = (rate, channels);
                audio.copy_to_vec_interleaved(&mut block.samples);
                Ok(true)
            }
        })
        .unwrap_or(false);
        if !decoded {
            block.samples.clear();
        }
        decoded
    }
}

/// What a message calls a codec that the built-in decoders refuse.
fn name(params: &AudioCodecParameters) -> String {
    let channels = params.channels.as_ref().map_or(0, |channels| channels.count());
    match params.codec {
        CODEC_ID_AAC if channels > 2 => format!("AAC audio with {channels} channels"),
        CODEC_ID_AAC => "HE-AAC or another extended kind of AAC audio".into(),
        CODEC_ID_OPUS => "Opus audio with an unusual channel layout".into(),
        CODEC_ID_AC3 | CODEC_ID_EAC3 => "AC-3 audio".into(),
        CODEC_ID_DCA => "DTS audio".into(),
        CODEC_ID_TRUEHD => "TrueHD audio".into(),
        CODEC_ID_SPEEX => "Speex audio".into(),
        CODEC_ID_WAVPACK => "WavPack audio".into(),
        CODEC_ID_WMA => "Windows Media (WMA) audio".into(),
        _ => "audio in a codec that is not built in".into(),
    }
}

/// The parts of an MPEG audio frame's header that a decoder needs to stay the same: version and layer,
/// sample rate, and whether it is mono.
pub(super) fn mpeg_shape(packet: &Packet) -> Option<(u8, u8, bool)> {
    match packet.data[..] {
        [0xff, kind, rate, mode, ..] => Some((kind & 0x1e, rate & 0x0c, mode >> 6 == 3)),
        _ => None,
    }
}
