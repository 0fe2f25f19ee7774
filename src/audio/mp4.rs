//! What symphonia does not tell of an MP4: which parts of each sound track are played, and the codecs it does not know.

use std::io;
use std::ops::Range;

use super::Undecodable;
use super::bytes::big_endian;
use super::container::Untagged;
use super::edits::Edit;
use super::timeline::late_start;

/// No real file has this many boxes side by side before the last that is wanted here.
const MOST_BOXES: usize = 1024;

/// No real edit list has this many bytes.
const LONGEST_LIST: u64 = 1 << 20;

/// Seconds by which an edit may start before the last one ends, as rounding or an encoder's delay leaves it.
const OVERLAP: f64 = 0.1;

/// An entry of an edit list, in seconds.
struct Entry {
    length: f64,
    /// Where it starts in the track. None for an empty edit, which is a pause.
    start: Option<f64>,
    is_normal_speed: bool,
}

/// One sound track.
pub(super) struct Sound {
    pub id: u32,
    /// Whether it is enabled, which is how an MP4 marks its default.
    pub is_default: bool,
    /// Seconds of the movie that pass before the track starts.
    pub wait: f64,
    /// Seconds at the track's start that are not played: the encoder's delay, or a trimmed opening.
    pub skip: f64,
    /// What is played after `wait` and `skip`. None if that goes back in the track.
    pub edits: Option<Vec<Edit>>,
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
    let is_fragmented = find(file, movie.clone(), &[b"mvex"])?.is_some();
    let mut sounds = Vec::new();
    let tracks = children(file, movie, b"trak")?;
    for track in &tracks {
        if body(file, track, &[b"mdia", b"hdlr"])?.get(8..12) != Some(b"soun") {
            continue;
        }
        let scale = after_dates(&body(file, track, &[b"mdia", b"mdhd"])?);
        let list = find(file, track.clone(), &[b"edts", b"elst"])?
            .filter(|list| list.end - list.start <= LONGEST_LIST);
        let list = list.map_or(Ok(Vec::new()), |list| file.bytes_at(list.start, list.end - list.start))?;
        let entries = entries(&list, movie_scale, scale);
        let (pauses, played) =
            entries.split_at(entries.iter().position(|entry| entry.start.is_some()).unwrap_or(0));
        let skip = played.first().and_then(|first| first.start).filter(|&start| start > 0.0);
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
            wait: pauses.iter().map(|pause| pause.length).sum(),
            skip: skip.unwrap_or(tagged_delay as f64 / scale.max(1) as f64),
            edits: edits(played, is_fragmented),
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

/// An edit list's lengths are in the movie's time scale, and its starts in the track's.
fn entries(list: &[u8], movie_scale: u64, track_scale: u64) -> Vec<Entry> {
    // An edit is a length, a start and a 4-byte speed. Version 1 widens the first two from 4 bytes to 8.
    let width = if list.first() == Some(&1) { 8 } else { 4 };
    let entry = |edit: &[u8]| Entry {
        length: number(edit, 0, width) as f64 / movie_scale.max(1) as f64,
        // A negative start marks an empty edit.
        start: (edit[width] < 0x80).then(|| number(edit, width, width) as f64 / track_scale.max(1) as f64),
        is_normal_speed: number(edit, 2 * width, 4) == 0x1_0000,
    };
    list.get(8..).unwrap_or_default().chunks_exact(2 * width + 4).map(entry).collect()
}

/// The steps that play these entries, from the start of the first. None if one goes back in the track.
fn edits(entries: &[Entry], is_fragmented: bool) -> Option<Vec<Edit>> {
    let is_followed = entries.iter().all(|entry| entry.start.is_none() || entry.is_normal_speed);
    let Some(mut position) = entries.first().and_then(|first| first.start).filter(|_| is_followed) else {
        return Some(vec![Edit::Play(f64::INFINITY)]);
    };
    let mut edits = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let Some(start) = entry.start else {
            edits.push(Edit::Wait(late_start(entry.length)));
            continue;
        };
        if start < position - OVERLAP {
            return None;
        }
        // The list of a fragmented file is written before its length is known, and others leave 0 for "the rest".
        let is_open = index + 1 == entries.len() && (is_fragmented || entry.length == 0.0);
        let from = start.max(position);
        let to = if is_open { f64::INFINITY } else { (start + entry.length).max(from) };
        edits.extend([Edit::Skip(from - position), Edit::Play(to - from)]);
        position = to;
    }
    Some(edits)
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
