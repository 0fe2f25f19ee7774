//! What the first pages of an Ogg tell of its streams.

use super::Undecodable;
use super::bytes::little_endian;

/// The serial numbers of an Ogg's audio streams, none of which is a default. Each has a first page to itself.
pub(super) fn audio_tracks(mut head: &[u8]) -> Vec<(u32, bool)> {
    let mut tracks = Vec::new();
    // Flag 2 marks a first page. Byte 26 counts the sizes that follow, whose sum is the body's.
    while head.starts_with(b"OggS\0\x02")
        && let Some(sizes) = head.get(26).and_then(|&count| head.get(27..27 + usize::from(count)))
    {
        let body = &head[27 + sizes.len()..];
        if [&b"\x01vorbis"[..], b"OpusHead", b"\x7fFLAC"].iter().any(|mark| body.starts_with(mark)) {
            tracks.push((little_endian(&head[14..18]) as u32, false));
        }
        head = body.get(sizes.iter().map(|&size| usize::from(size)).sum::<usize>()..).unwrap_or_default();
    }
    tracks
}

/// Refuses the streams that symphonia would skip to the file's end. Each is announced in the first pages.
pub(super) fn check(head: &[u8]) -> Result<(), Undecodable> {
    let find = |mark: &[u8]| head.windows(mark.len()).position(|bytes| bytes == mark);
    if find(b"Speex   ").is_some() {
        Err(Undecodable::Foreign("Speex audio".into()))
    } else if find(b"OpusHead").and_then(|at| head.get(at + 18)).is_some_and(|&family| family > 1) {
        Err(Undecodable::Foreign("Opus audio with an unusual channel layout".into()))
    } else if find(b"\x80theora").is_some()
        && find(b"\x01vorbis").or(find(b"OpusHead")).or(find(b"FLAC")).is_none()
    {
        Err(Undecodable::no_audio())
    } else {
        Ok(())
    }
}
