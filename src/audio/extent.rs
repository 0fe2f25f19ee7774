//! Where a file should end, by the sizes in its headers.
//!
//! A decoder reports nothing when a file was cut short, or when it stops at a second file that was joined on. Holding
//! the stated size against the real one finds both, so that the user can be warned.

use std::io;

use super::bytes::{big_endian, little_endian};
use super::container::{Container, Untagged};
use super::{matroska, mp4};

/// No real file has this many chunks side by side.
const MOST_CHUNKS: usize = 4096;

/// How a file's size compares with what it states.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// It agrees, or nothing is stated.
    Whole,
    Truncated,
    /// Another recording starts at this byte.
    Joined(u64),
}

impl Extent {
    pub(super) fn of(file: &mut Untagged, container: Container) -> io::Result<Extent> {
        let mut head = file.bytes_at(0, 4096)?;
        head.resize(4096, 0);
        let end = match (container, &head[..4]) {
            (Container::Mp4, _) => return of_mp4(file),
            (Container::Flac, _) => return of_flac(file),
            (Container::Matroska, _) => matroska::stated_end(file)?,
            (_, b"caff") => return of_caf(file),
            (_, b"RIFF") => riff_end(file)?,
            (_, b"RF64" | b"BW64") => Some(little_endian(&head[20..28]).saturating_add(8)),
            (_, b"FORM" | b"RIFX") => stated(big_endian(&head[4..8])).map(|size| size + 8),
            // Wave64 follows a 16-byte signature with the size of all of it.
            (_, b"riff") => Some(little_endian(&head[16..24])).filter(|&size| size < i64::MAX as u64),
            // Sun AU states the sizes of its header and its data.
            (_, b".snd") => stated(big_endian(&head[8..12])).map(|size| size + big_endian(&head[4..8])),
            // ASF's file properties hold its size at byte 40, which is void if bit 0 of byte 88 is set.
            (_, b"\x30\x26\xb2\x75") => head
                .windows(89)
                .find(|object| object.starts_with(b"\xa1\xdc\xab\x8c\x47\xa9\xcf\x11"))
                .filter(|object| object[88] & 1 == 0)
                .map(|object| little_endian(&object[40..48])),
            _ => None,
        };
        Ok(match end.filter(|&end| end > 0) {
            // Writers forget the byte that pads an odd size, or forget to count it.
            Some(end) if end - 1 > file.size() => Extent::Truncated,
            Some(end) if file.recording_at(end)? => Extent::Joined(end),
            Some(end) if file.recording_at(end + 1)? => Extent::Joined(end + 1),
            _ => Extent::Whole,
        })
    }
}

/// A 32-bit size, unless it is what a writer leaves that cannot seek back: 0, or at or just under 2 or 4 GiB.
pub(super) fn stated(size: u64) -> Option<u64> {
    (!matches!(size, 0 | 0x7fff_0000..=0x8000_0100 | 0xffff_0000..=0xffff_ffff | u64::MAX)).then_some(size)
}

/// Makes a CAF that was written to a pipe state the size of its data, which symphonia needs.
pub(super) fn mend_caf(file: &mut Untagged) -> io::Result<()> {
    if let Some(&(at, u64::MAX)) = caf_chunks(file)?.last() {
        file.patch(at + 4, (file.size() - at - 12).to_be_bytes().to_vec());
    }
    Ok(())
}

/// A large AVI goes on in further RIFF chunks of the kind AVIX.
fn riff_end(file: &mut Untagged) -> io::Result<Option<u64>> {
    let mut end = 0;
    for _ in 0..MOST_CHUNKS {
        let header = file.bytes_at(end, 12)?;
        if header.len() < 12 || (end > 0 && !header.ends_with(b"AVIX")) {
            break;
        }
        let Some(size) = stated(little_endian(&header[4..8])) else { return Ok(None) };
        end += 8 + size;
    }
    Ok(Some(end))
}

/// An MP4 states no size for the whole, so its top-level boxes are walked.
fn of_mp4(file: &mut Untagged) -> io::Result<Extent> {
    let (mut at, mut has_index, mut has_samples) = (0, false, false);
    while let Some((kind, body)) = mp4::box_at(file, at, file.size())? {
        // A second file starts with a second index, with a type after both parts, or with another signature.
        let is_second = match &kind {
            b"moov" => has_index,
            b"mdat" | b"wide" => false,
            _ => has_index && has_samples && file.recording_at(at)?,
        };
        if is_second {
            return Ok(Extent::Joined(at));
        } else if body.end > file.size() && matches!(&kind, b"mdat" | b"moof") {
            return Ok(Extent::Truncated);
        }
        has_index |= &kind == b"moov";
        has_samples |= &kind == b"mdat";
        at = body.end;
    }
    Ok(Extent::Whole)
}

fn of_caf(file: &mut Untagged) -> io::Result<Extent> {
    Ok(match caf_chunks(file)?.last().copied() {
        None | Some((_, u64::MAX)) => Extent::Whole,
        Some((at, size)) if size > file.size() - at - 12 => Extent::Truncated,
        Some((at, size)) if file.recording_at(at + 12 + size)? => Extent::Joined(at + 12 + size),
        Some(_) => Extent::Whole,
    })
}

/// Where each chunk of a CAF starts, and the size that ends its 12-byte header. All ones means "the rest".
fn caf_chunks(file: &mut Untagged) -> io::Result<Vec<(u64, u64)>> {
    let (mut chunks, mut at) = (Vec::new(), 8);
    while chunks.len() < MOST_CHUNKS && !file.recording_at(at)? {
        let header = file.bytes_at(at, 12)?;
        if header.len() < 12 {
            break;
        }
        let size = big_endian(&header[4..]);
        chunks.push((at, size));
        at = (at + 12).saturating_add(size);
    }
    Ok(chunks)
}

/// FLAC states no size, so a second file is searched for: the signature, then a first block of 34 bytes.
fn of_flac(file: &mut Untagged) -> io::Result<Extent> {
    const STEP: u64 = 1 << 20;
    for at in (1..file.size()).step_by(STEP as usize) {
        let is_start = |bytes: &[u8]| matches!(bytes, [b'f', b'L', b'a', b'C', 0 | 0x80, 0, 0, 34]);
        if let Some(offset) = file.bytes_at(at, STEP + 7)?.windows(8).position(is_start) {
            return Ok(Extent::Joined(at + offset as u64));
        }
    }
    Ok(Extent::Whole)
}
