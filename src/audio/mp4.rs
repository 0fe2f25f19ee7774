//! What symphonia does not tell of an MP4: where each sound track starts, and the codecs it does not know.

use std::io;
use std::ops::Range;

use super::Undecodable;
use super::bytes::big_endian;
use super::container::Untagged;

/// No real file has this many boxes side by side before the last that is wanted here.
const MOST_BOXES: usize = 1024;

/// One sound track.
pub(super) struct Sound {
    pub id: u32,
    /// Whether it is enabled, which is how an MP4 marks its default.
    pub is_default: bool,
    /// Seconds of the movie that pass before the track starts.
    pub wait: f64,
    /// Seconds at the track's start that are not played: the encoder's delay, or a trimmed opening.
    pub skip: f64,
    /// The codec's name, if only ffmpeg decodes it.
    pub foreign: Option<&'static str>,
}

/// The sound tracks, of which there is at least one.
pub(super) fn sounds(file: &mut Untagged) -> Result<Vec<Sound>, Undecodable> {
    let Some(movie) = find(file, 0..file.size(), &[b"moov"])? else {
        let why = "is an MP4 without its index (the moov box): the recording or the copy was not finished";
        return Err(Undecodable::Final(why.into()));
    };
    if movie.end > file.size() {
        return Err(Undecodable::Damaged("it ends inside its index".into()));
    }
    let movie_scale = after_dates(&body(file, &movie, &[b"mvhd"])?);
    let tagged_delay = itunes_delay(file, movie.clone())?.unwrap_or(0);
    let mut sounds = Vec::new();
    let tracks = children(file, movie, b"trak")?;
    for track in &tracks {
        if body(file, track, &[b"mdia", b"hdlr"])?.get(8..12) != Some(b"soun") {
            continue;
        }
        let scale = after_dates(&body(file, track, &[b"mdia", b"mdhd"])?);
        let (wait, skip) = first_edit(&body(file, track, &[b"edts", b"elst"])?);
        let skip = if skip == 0 { tagged_delay } else { skip };
        let foreign = match body(file, track, &[b"mdia", b"minf", b"stbl", b"stsd"])?.get(12..16) {
            Some(b"samr" | b"sawb") => Some("AMR audio"),
            Some(b"ac-3" | b"ec-3") => Some("AC-3 audio"),
            Some(b"enca" | b"drms" | b"aavd") => return Err(Undecodable::Final("is encrypted (DRM)".into())),
            _ => None,
        };
        let header = body(file, track, &[b"tkhd"])?;
        sounds.push(Sound {
            id: after_dates(&header) as u32,
            is_default: number(&header, 0, 4) & 1 == 1,
            wait: wait as f64 / movie_scale.max(1) as f64,
            skip: skip as f64 / scale.max(1) as f64,
            foreign,
        });
    }
    match (tracks.is_empty(), sounds.is_empty()) {
        (true, _) => Err(Undecodable::Damaged("its index lists no tracks".into())),
        (_, true) => Err(Undecodable::no_audio()),
        _ => Ok(sounds),
    }
}

/// If the file was cut short, makes its last box end with it, or symphonia would refuse it all.
pub(super) fn mend_truncation(file: &mut Untagged) -> io::Result<()> {
    let mut at = 0;
    while let Some((kind, body)) = box_at(file, at, file.size())? {
        if body.end > file.size() {
            // Part of any box but the samples' is of no use.
            let kind = if &kind == b"mdat" { &kind } else { b"free" };
            let size = (file.size() - at).to_be_bytes();
            let header = match body.start - at {
                8 => [&size[4..], kind].concat(),
                _ => [&[0, 0, 0, 1], &kind[..], &size].concat(),
            };
            file.patch(at, header);
            break;
        }
        at = body.end;
    }
    Ok(())
}

/// From an edit list: the length of the empty edits in front, and where the first real one starts.
fn first_edit(list: &[u8]) -> (u64, u64) {
    // An edit is a duration, a start and a 4-byte speed. Version 1 widens the first two from 4 bytes to 8.
    let width = if list.first() == Some(&1) { 8 } else { 4 };
    let mut wait = 0u64;
    for edit in list.get(8..).unwrap_or_default().chunks_exact(2 * width + 4) {
        // A negative start marks an empty edit.
        if edit[width] < 0x80 {
            return (wait, number(edit, width, width));
        }
        wait = wait.saturating_add(number(edit, 0, width));
    }
    (0, 0)
}

/// The encoder's delay in samples from an `iTunSMPB` tag, which Apple's encoders write in place of an edit
/// list.
fn itunes_delay(file: &mut Untagged, movie: Range<u64>) -> io::Result<Option<u64>> {
    // `meta` has 4 bytes of version and flags before its children.
    let Some(meta) = find(file, movie, &[b"udta", b"meta"])? else { return Ok(None) };
    let Some(tags) = find(file, meta.start + 4..meta.end, &[b"ilst"])? else { return Ok(None) };
    for tag in children(file, tags, b"----")? {
        if body(file, &tag, &[b"name"])?.ends_with(b"iTunSMPB") {
            // After 8 bytes of type come hexadecimal numbers, the delay second. No encoder's is long.
            let value = body(file, &tag, &[b"data"])?;
            let text = String::from_utf8_lossy(value.get(8..).unwrap_or_default());
            let delay = text.split_whitespace().nth(1).and_then(|hex| u64::from_str_radix(hex, 16).ok());
            return Ok(delay.filter(|&delay| delay < 16_384));
        }
    }
    Ok(None)
}

/// The field after a header's two dates: the time scale in `mvhd` and `mdhd`, the track's id in `tkhd`.
fn after_dates(header: &[u8]) -> u64 {
    number(header, if header.first() == Some(&1) { 20 } else { 12 }, 4)
}

/// Big-endian, and 0 past the end.
fn number(bytes: &[u8], at: usize, width: usize) -> u64 {
    big_endian(bytes.get(at..at + width).unwrap_or_default())
}

/// The first 256 bytes of the box at `path`. A box that is missing reads as an empty one, whose numbers are all 0.
fn body(file: &mut Untagged, parent: &Range<u64>, path: &[&[u8; 4]]) -> io::Result<Vec<u8>> {
    match find(file, parent.clone(), path)? {
        Some(found) => file.bytes_at(found.start, (found.end - found.start).min(256)),
        None => Ok(Vec::new()),
    }
}

fn find(file: &mut Untagged, parent: Range<u64>, path: &[&[u8; 4]]) -> io::Result<Option<Range<u64>>> {
    let Some((kind, rest)) = path.split_first() else { return Ok(Some(parent)) };
    match children(file, parent, kind)?.into_iter().next() {
        Some(child) => find(file, child, rest),
        None => Ok(None),
    }
}

/// The bodies of the boxes of one kind that lie directly in `parent`.
fn children(file: &mut Untagged, parent: Range<u64>, kind: &[u8; 4]) -> io::Result<Vec<Range<u64>>> {
    let mut found = Vec::new();
    let mut at = parent.start;
    for _ in 0..MOST_BOXES {
        let Some((its_kind, body)) = box_at(file, at, parent.end)? else { break };
        at = body.end;
        if &its_kind == kind {
            found.push(body);
        }
    }
    Ok(found)
}

/// The kind and the body of the box at `at`, in a parent that ends at `end`.
pub(super) fn box_at(file: &mut Untagged, at: u64, end: u64) -> io::Result<Option<([u8; 4], Range<u64>)>> {
    let header = if at < end { file.bytes_at(at, 16)? } else { Vec::new() };
    let [_, _, _, _, a, b, c, d, ..] = header[..] else { return Ok(None) };
    // Size 0 runs to the end. Size 1 is followed by the real size, in 8 bytes.
    let (size, header_size) = match number(&header, 0, 4) {
        0 => (end - at, 8),
        1 => (number(&header, 8, 8), 16),
        size => (size, 8),
    };
    Ok((size >= header_size).then(|| ([a, b, c, d], at + header_size..at.saturating_add(size))))
}
