//! WAV and RF64 as recorders really leave them, rewritten on the fly into the plain form that symphonia
//! reads.

use std::io::{Cursor, Read, Seek, SeekFrom};

use symphonia::core::io::{MediaSource, ReadOnlySource};

use super::Undecodable;
use super::container::Untagged;
use super::extent::stated;

const PCM: u16 = 1;
const FLOAT: u16 = 3;
const EXTENSIBLE: u16 = 0xfffe;

/// No real file has this many chunks before its audio.
const MOST_CHUNKS: usize = 4096;

/// A WAV of unstated length that holds a format and the samples, and nothing else.
pub(super) struct Wav {
    pub plain: Box<dyn MediaSource>,
    /// Whether the header promises more audio than the file holds.
    pub truncated: bool,
    pub seconds: Option<f64>,
}

impl Wav {
    pub(super) fn open(mut file: Untagged) -> Result<Wav, Undecodable> {
        let (mut format, mut long_size) = (None, None);
        let mut at = 12;
        for _ in 0..MOST_CHUNKS {
            let Some((id, size)) = chunk_at(&mut file, at)? else { break };
            at += 8;
            match &id {
                b"fmt " => format = Some(file.bytes_at(at, size.min(1024))?),
                // RF64 keeps the data's real size 8 bytes into this chunk.
                b"ds64" => long_size = file.bytes_at(at + 8, 8)?.try_into().ok().map(u64::from_le_bytes),
                b"data" => {
                    let size = long_size.filter(|_| size == u64::from(u32::MAX)).unwrap_or(size);
                    let format =
                        format.ok_or(Undecodable::Damaged("its WAV header states no format".into()))?;
                    return Wav::of_data(file, plain_format(format)?, at, size);
                }
                _ => {}
            }
            at += size;
            // Chunks of odd size are padded with a zero, which some writers forget.
            if size % 2 == 1 && !file.bytes_at(at, 1)?.first().is_some_and(u8::is_ascii_alphabetic) {
                at += 1;
            }
        }
        Err(Undecodable::Damaged("it ends before its audio begins".into()))
    }

    fn of_data(mut file: Untagged, format: Vec<u8>, start: u64, claimed: u64) -> Result<Wav, Undecodable> {
        let present = file.size() - start;
        // A recorder that crashed, or passed 4 GiB, states too little: the audio goes on unless a tag
        // follows.
        let whole = claimed >= present || !tag_at(&mut file, start + claimed)?;
        let size = if whole { present } else { claimed };
        let size = size - size % u64::from(u16_at(&format, 12));

        let unknown = u32::MAX.to_le_bytes();
        let format_size = (format.len() as u32).to_le_bytes();
        let header = [&b"RIFF"[..], &unknown, b"WAVEfmt ", &format_size, &format, b"data", &unknown].concat();
        file.seek(SeekFrom::Start(start))?;
        let bytes_a_second = u32_at(&format, 8);
        Ok(Wav {
            plain: Box::new(ReadOnlySource::new(Cursor::new(header).chain(file.take(size)))),
            truncated: stated(claimed).is_some() && claimed > present + 1,
            seconds: (bytes_a_second > 0).then(|| size as f64 / f64::from(bytes_a_second)),
        })
    }
}

/// The format chunk without its speaker mask and count of valid bits, which are often wrong and never needed.
fn plain_format(mut format: Vec<u8>) -> Result<Vec<u8>, Undecodable> {
    if format.len() < 16 || (u16_at(&format, 0) == EXTENSIBLE && format.len() < 26) {
        return Err(Undecodable::Damaged("its WAV header is cut short".into()));
    }
    let (channels, block) = (u16_at(&format, 2), u16_at(&format, 12));
    Undecodable::unless_plausible(u32_at(&format, 4), channels.into())?;
    if block < channels {
        return Err(Undecodable::Damaged("its WAV header gives samples no size".into()));
    }
    // The extensible form holds the real tag at the front of its GUID.
    let tag = u16_at(&format, if u16_at(&format, 0) == EXTENSIBLE { 24 } else { 0 });
    format[..2].copy_from_slice(&tag.to_le_bytes());
    let foreign = match tag {
        PCM | FLOAT => {
            // Samples are aligned to the top of whole bytes, so 12 bits read as 16.
            format[14..16].copy_from_slice(&(block / channels).saturating_mul(8).to_le_bytes());
            format.truncate(16);
            return Ok(format);
        }
        // A-law and mu-law, with an empty extension.
        6 | 7 => return Ok([&format[..16], &[0, 0]].concat()),
        // Microsoft and IMA ADPCM.
        2 | 0x11 => return Ok(format),
        0x31 => "GSM audio".into(),
        0x50 | 0x55 => "MPEG audio inside a WAV".into(),
        _ => format!("audio in WAV codec {tag:#06x}"),
    };
    Err(Undecodable::Foreign(foreign))
}

fn chunk_at(file: &mut Untagged, at: u64) -> Result<Option<([u8; 4], u64)>, Undecodable> {
    Ok(match file.bytes_at(at, 8)?[..] {
        ref header @ [a, b, c, d, _, _, _, _] => Some(([a, b, c, d], u32_at(header, 4).into())),
        _ => None,
    })
}

/// Whether what lies at `at`, or after a byte of padding, is something other than more audio.
fn tag_at(file: &mut Untagged, at: u64) -> Result<bool, Undecodable> {
    for at in [at, at + 1] {
        let Some((id, size)) = chunk_at(file, at)? else { return Ok(true) };
        let named = id.iter().all(|byte| byte.is_ascii_alphanumeric() || b" _".contains(byte));
        if (named && at + size <= file.size()) || matches!(&id[..3], b"ID3" | b"TAG" | b"APE" | b"LIS") {
            return Ok(true);
        }
    }
    Ok(false)
}

fn u16_at(bytes: &[u8], at: usize) -> u16 {
    u16::from_le_bytes([bytes[at], bytes[at + 1]])
}

fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
}
