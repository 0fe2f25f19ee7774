//! Tells HE-AAC from plain AAC when the header does not.
//!
//! HE-AAC is plain AAC for the low frequencies, with the high ones described in a fill element (SBR) at the
//! end of each frame. Symphonia skips that element without a word, which can cost speech its consonants.

/// The rates that a header can name, by their index.
pub(super) const RATES: [u32; 13] =
    [96_000, 88_200, 64_000, 48_000, 44_100, 32_000, 24_000, 22_050, 16_000, 12_000, 11_025, 8_000, 7_350];

const FILL: u32 = 0b110;
const END: u32 = 0b111;

/// Whether these frames carry SBR. One plain frame in about sixty looks as if it did, so they vote.
pub(super) fn has_sbr<'a>(frames: impl ExactSizeIterator<Item = &'a [u8]>) -> bool {
    let count = frames.len();
    count >= 4 && 3 * frames.filter(|frame| ends_with_sbr(frame)).count() >= count
}

/// Reads the frame backwards, since reading it forwards means decoding it.
fn ends_with_sbr(frame: &[u8]) -> bool {
    let bits = |at: usize, count: usize| {
        (at..at + count).fold(0, |sum, bit| (sum << 1) | u32::from((frame[bit / 8] >> (7 - bit % 8)) & 1))
    };
    // A frame closes with END and then zeros.
    let Some(last) = frame.iter().rposition(|&byte| byte != 0) else { return false };
    let Some(end) = (8 * last + 8 - frame[last].trailing_zeros() as usize).checked_sub(3) else {
        return false;
    };
    // FILL is followed by a 4-bit count of bytes. 15 means 14 plus the next 8 bits.
    let fills_before = |end: usize| {
        (0..270usize).filter_map(move |bytes| {
            let payload = end.checked_sub(8 * bytes)?;
            let (width, header) = match bytes as u32 {
                short @ ..15 => (7, (FILL << 4) | short),
                long => (15, (FILL << 12) | (15 << 8) | (long - 14)),
            };
            let start = payload.checked_sub(width)?;
            // The payload's first 4 bits give its kind.
            (bits(start, width) == header).then(|| (start, if bytes == 0 { 0 } else { bits(payload, 4) }))
        })
    };
    let is_sbr = |kind: u32| kind == 0xd || kind == 0xe;
    // Padding (kinds 0 and 1), which keeps the bit rate constant, may come after it.
    bits(end, 3) == END
        && fills_before(end).any(|(start, kind)| {
            is_sbr(kind) || (kind <= 1 && fills_before(start).any(|(_, kind)| is_sbr(kind)))
        })
}
