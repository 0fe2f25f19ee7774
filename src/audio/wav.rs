//! WAV and RF64 as recorders really leave them, rewritten on the fly into the plain form that symphonia
//! reads.

use std::io::{self, Cursor, Read, Seek, SeekFrom};

use symphonia::core::io::{MediaSource, ReadOnlySource};

use super::Undecodable;
use super::container::Untagged;
use super::extent::stated;
use super::telephone::{self, Law};

const PCM: u16 = 1;
const FLOAT: u16 = 3;
const A_LAW: u16 = 6;
const MU_LAW: u16 = 7;
const EXTENSIBLE: u16 = 0xfffe;

/// No real file has this many chunks before its audio.
const MOST_CHUNKS: usize = 4096;

/// A WAV of unstated length that holds a format and the samples, and nothing else.
pub(super) struct Wav {
    pub plain: Box<dyn MediaSource>,
    /// Whether the header promises more audio than the file holds.
    pub truncated: bool,
    pub seconds: Option<f64>,
    /// Whether its speaker mask starts with left, right and centre.
    pub names_centre: bool,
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
                    let names_centre =
                        format.len() > 20 && u16_at(&format, 0) == EXTENSIBLE && format[20] & 7 == 7;
                    let format = plain_format(format, &mut file, at)?;
                    return Ok(Wav { names_centre, ..Wav::of_data(file, format, at, size)? });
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

    /// A file that is all samples.
    pub(super) fn of_telephone(file: Untagged, law: Law) -> Result<Wav, Undecodable> {
        let (tag, size) = (if law == Law::A { A_LAW } else { MU_LAW }, file.size());
        Wav::of_data(file, format_chunk(tag, 1, telephone::RATE, 1), 0, size)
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
            names_centre: false,
            seconds: (bytes_a_second > 0).then(|| size as f64 / f64::from(bytes_a_second)),
        })
    }
}

/// The format chunk without its speaker mask and count of valid bits, which are often wrong and which symphonia checks.
/// The samples start at `data`.
fn plain_format(mut format: Vec<u8>, file: &mut Untagged, data: u64) -> Result<Vec<u8>, Undecodable> {
    if format.len() < 16 || (u16_at(&format, 0) == EXTENSIBLE && format.len() < 26) {
        return Err(Undecodable::Damaged("its WAV header is cut short".into()));
    }
    let (channels, block) = (u16_at(&format, 2), u16_at(&format, 12));
    Undecodable::unless_plausible(u32_at(&format, 4), channels.into())?;
    // The extensible form holds the real tag at the front of its GUID.
    let tag = u16_at(&format, if u16_at(&format, 0) == EXTENSIBLE { 24 } else { 0 });
    format[..2].copy_from_slice(&tag.to_le_bytes());
    // Samples are aligned to the top of whole bytes, so 12 bits read as 16.
    let (by_bits, by_block) = (u16_at(&format, 14).div_ceil(8), block / channels);
    let plain = |width: Option<u16>| match width {
        Some(width) => Ok(format_chunk(tag, channels, u32_at(&format, 4), width)),
        None => Err(Undecodable::Damaged("its WAV header gives samples no usable size".into())),
    };
    let foreign = match tag {
        // Either field may be wrong, and 24 bits may really lie in 4 bytes. So the samples decide.
        PCM if by_bits != by_block && [by_bits, by_block].iter().all(|width| (1..=4).contains(width)) => {
            let [bits, block] = [by_bits, by_block].map(|width| roughness(file, data, channels, width));
            return plain(Some(if block? < bits? { by_block } else { by_bits }));
        }
        PCM => return plain([by_bits, by_block].into_iter().find(|width| (1..=4).contains(width))),
        FLOAT => return plain([by_bits, by_block].into_iter().find(|width| matches!(width, 4 | 8))),
        A_LAW | MU_LAW => return plain(Some(1)),
        // Microsoft and IMA ADPCM.
        2 | 0x11 if block < channels => return plain(None),
        2 | 0x11 => return Ok(format),
        0x31 => "GSM audio".into(),
        0x50 | 0x55 => "MPEG audio inside a WAV".into(),
        _ => format!("audio in WAV codec {tag:#06x}"),
    };
    Err(Undecodable::Foreign(foreign))
}

/// The format of samples that are `width` bytes each.
fn format_chunk(tag: u16, channels: u16, rate: u32, width: u16) -> Vec<u8> {
    let block = channels * width;
    // The two laws need an empty extension.
    let extension: &[u8] = if matches!(tag, A_LAW | MU_LAW) { &[0, 0] } else { &[] };
    [
        &tag.to_le_bytes()[..],
        &channels.to_le_bytes(),
        &rate.to_le_bytes(),
        &(rate * u32::from(block)).to_le_bytes(),
        &block.to_le_bytes(),
        &(8 * width).to_le_bytes(),
        extension,
    ]
    .concat()
}

/// The mean step from one frame to the next, at several places in the data, if samples are `width` bytes. Sound is
/// smoothest when it is read rightly.
fn roughness(file: &mut Untagged, data: u64, channels: u16, width: u16) -> io::Result<f64> {
    const PLACES: u64 = 16;
    // Whole frames of any width, so that all widths are tried on the same bytes.
    let unit = 12 * u64::from(channels);
    let value = |sample: &[u8]| match *sample {
        [unsigned] => f64::from(unsigned) * 256.0 - 32_768.0,
        [.., low, high] => f64::from(i16::from_le_bytes([low, high])),
        [] => 0.0,
    };
    let (mut sum, mut count) = (0.0, 0.0_f64);
    for place in 0..PLACES {
        let at = data + file.size().saturating_sub(data) / PLACES * place / unit * unit;
        let values: Vec<_> = file.bytes_at(at, 512 * unit)?.chunks_exact(width.into()).map(value).collect();
        for (earlier, later) in values.iter().zip(values.iter().skip(channels.into())) {
            (sum, count) = (sum + (later - earlier).abs(), count + 1.0);
        }
    }
    Ok(sum / count.max(1.0))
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
