//! Where a Matroska or WebM file means to end, which symphonia does not tell.

use std::io;

use super::container::Untagged;
use super::native::End;

const FILE_ID: &[u8] = b"\x1a\x45\xdf\xa3";
const SEGMENT_ID: &[u8] = b"\x18\x53\x80\x67";

/// How the file will turn out to end, going by the size of its segment. A browser states none.
pub(super) fn ending(file: &mut Untagged) -> io::Result<End> {
    let head = file.bytes_at(0, 256)?;
    let Some(at) = head.windows(12).position(|bytes| bytes.starts_with(SEGMENT_ID)) else {
        return Ok(End::Whole);
    };
    // A size's first set bit gives its width in bytes. If all later bits are set, it is unknown.
    let width = (head[at + 4].leading_zeros() as usize + 1).min(8);
    let unknown = (1u64 << (7 * width)) - 1;
    let size = head[at + 4..][..width].iter().fold(0, |size, &byte| (size << 8) | u64::from(byte)) & unknown;
    let end = (at + 4 + width) as u64 + size;
    Ok(if size != unknown && end > file.size() {
        End::Truncated
    } else if size != unknown && file.bytes_at(end, 4)? == FILE_ID {
        End::Joined
    } else {
        End::Whole
    })
}
