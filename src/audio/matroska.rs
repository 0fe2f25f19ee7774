//! What symphonia does not tell of a Matroska or WebM file: where it means to end, and its default track.

use std::io;
use std::ops::Range;

use super::bytes::big_endian;
use super::container::Untagged;

const SEGMENT: u64 = 0x1853_8067;
const TRACKS: u64 = 0x1654_ae6b;
const TRACK_ENTRY: u64 = 0xae;
const TRACK_NUMBER: u64 = 0xd7;
const TRACK_TYPE: u64 = 0x83;
const FLAG_DEFAULT: u64 = 0x88;
const AUDIO: u64 = 2;

/// No real file has this many elements side by side before the last that is wanted here.
const MOST_ELEMENTS: usize = 1024;

/// The end of its segment. A browser states none.
pub(super) fn stated_end(file: &mut Untagged) -> io::Result<Option<u64>> {
    let segment = children(file, 0..file.size(), SEGMENT, 1)?.pop();
    Ok(segment.map(|segment| segment.end).filter(|&end| end != u64::MAX))
}

/// Each audio track's number, and whether it is a default.
pub(super) fn audio_tracks(file: &mut Untagged) -> io::Result<Vec<(u32, bool)>> {
    let Some(segment) = children(file, 0..file.size(), SEGMENT, 1)?.pop() else { return Ok(Vec::new()) };
    let Some(list) = children(file, segment, TRACKS, 1)?.pop() else { return Ok(Vec::new()) };
    let mut tracks = Vec::new();
    for entry in children(file, list, TRACK_ENTRY, MOST_ELEMENTS)? {
        let mut field = |id| -> io::Result<Option<u64>> {
            let Some(body) = children(file, entry.clone(), id, 1)?.pop() else { return Ok(None) };
            Ok(Some(big_endian(&file.bytes_at(body.start, (body.end - body.start).min(8))?)))
        };
        if let (Some(AUDIO), Some(number)) = (field(TRACK_TYPE)?, field(TRACK_NUMBER)?) {
            // A track is a default unless it says otherwise.
            tracks.push((number as u32, field(FLAG_DEFAULT)? != Some(0)));
        }
    }
    Ok(tracks)
}

/// The bodies of the first `most` elements of one kind in `parent`. One of unknown size ends at `u64::MAX`.
fn children(file: &mut Untagged, parent: Range<u64>, id: u64, most: usize) -> io::Result<Vec<Range<u64>>> {
    let (mut found, mut at) = (Vec::new(), parent.start);
    for _ in 0..MOST_ELEMENTS {
        if found.len() == most || at >= parent.end {
            break;
        }
        let header = file.bytes_at(at, 16)?;
        let Some(its_id) = number(&header) else { break };
        let Some(size) = number(&header[its_id.len()..]) else { break };
        let start = at + (its_id.len() + size.len()) as u64;
        // If all bits after the first set one are set too, the size is unknown.
        let unknown = (1u64 << (7 * size.len())) - 1;
        at = if big_endian(size) & unknown == unknown {
            u64::MAX
        } else {
            start + (big_endian(size) & unknown)
        };
        if big_endian(its_id) == id {
            found.push(start..at);
        }
    }
    Ok(found)
}

/// The bytes of the number in front, whose first set bit gives its width.
fn number(bytes: &[u8]) -> Option<&[u8]> {
    bytes.get(..=bytes.first().filter(|&&first| first != 0)?.leading_zeros() as usize)
}
