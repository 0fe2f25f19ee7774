//! Numbers as headers store them, in up to 8 bytes.

pub(super) fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |sum, &byte| (sum << 8) | u64::from(byte))
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |sum, &byte| (sum << 8) | u64::from(byte))
}
