//! Recognises a file by its first bytes.
//!
//! Symphonia's own probe searches a megabyte for anything like a frame, so it takes an AVI or a broadcast
//! stream for a damaged MP3. So it gets only the files that are recognised here, and unknown ones, which
//! must then pass a stricter trial of their first packets.

use std::io::{self, Read, Seek, SeekFrom};

use symphonia::core::io::MediaSource;

use super::telephone::Law;

/// The kind of file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Container {
    Wav,
    Mp4,
    Matroska,
    Ogg,
    Flac,
    /// AIFF or CAF.
    Apple,
    /// Bare MP3 or AAC frames.
    Frames,
    /// Bare G.711 samples, which no signature marks.
    Telephone(Law),
    /// Only ffmpeg reads it. The text names it in messages.
    Foreign(&'static str),
    Unknown,
}

/// Offset, signature and what it marks.
const SIGNATURES: &[(usize, &[u8], Container)] = &[
    (0, b"RIFX", Container::Foreign("big-endian WAV audio")),
    (8, b"WAVE", Container::Wav),
    (4, b"ftyp", Container::Mp4),
    (4, b"moov", Container::Mp4),
    (4, b"mdat", Container::Mp4),
    (0, b"\0\0\0\x08wide", Container::Mp4),
    (0, b"\x1a\x45\xdf\xa3", Container::Matroska),
    (0, b"OggS", Container::Ogg),
    (0, b"fLaC", Container::Flac),
    (8, b"AIFF", Container::Apple),
    (8, b"AIFC", Container::Apple),
    (0, b"caff\0", Container::Apple),
    (0, b"#!AMR", Container::Foreign("AMR audio")),
    (0, b"\x30\x26\xb2\x75", Container::Foreign("Windows Media (WMA) audio")),
    (8, b"AVI ", Container::Foreign("AVI video")),
    (0, b"FLV\x01", Container::Foreign("Flash video")),
    (0, b"\0\0\x01\xba", Container::Foreign("an MPEG program stream")),
    (0, b"\x0b\x77", Container::Foreign("AC-3 audio")),
    (0, b"\x7f\xfe\x80\x01", Container::Foreign("DTS audio")),
    (0, b"wvpk", Container::Foreign("WavPack audio")),
    (0, b"MAC \x96", Container::Foreign("Monkey's Audio")),
    (0, b".snd", Container::Foreign("Sun AU audio")),
    (0, b".RMF", Container::Foreign("RealMedia audio")),
    (0, b"riff\x2e\x91", Container::Foreign("Wave64 audio")),
    (0, b"NIST_1A", Container::Foreign("NIST SPHERE audio")),
    (0, b"\x06\x0e\x2b\x34", Container::Foreign("MXF video")),
    (0, b"\x02dss", Container::Foreign("DSS dictation")),
    (0, b"\x03dss", Container::Foreign("DSS dictation")),
];

impl Container {
    /// What a file that starts with `head` is.
    pub(super) fn of(head: &[u8]) -> Container {
        let has = |at: usize, bytes: &[u8]| head.get(at..).is_some_and(|rest| rest.starts_with(bytes));
        if let Some(&(.., container)) = SIGNATURES.iter().find(|(at, bytes, _)| has(*at, bytes)) {
            return container;
        }
        // Transport packets start with 0x47 and are 188 bytes long; camcorders put 4 more before each.
        if (0..5).all(|i| has(i * 188, b"\x47")) || (0..5).all(|i| has(4 + i * 192, b"\x47")) {
            return Container::Foreign("an MPEG transport stream");
        }
        match head {
            // Frames start with 11 set bits. So does the byte order mark of UTF-16 text.
            [0xff, second, ..] if *second >= 0xe0 && *second < 0xfe => Container::Frames,
            _ => Container::Unknown,
        }
    }
}

/// Whether a file that starts with `head` can be bare samples: it has no header, and is not text.
pub(super) fn is_headerless(head: &[u8]) -> bool {
    // Samples often hold a signature of two bytes by chance.
    let has_header = Container::of(head) != Container::Unknown && !matches!(head, [0xff | 0x0b, ..]);
    // Source code goes by some of their extensions. The last character may be cut in two.
    let is_utf8 = str::from_utf8(head).map_or_else(|error| error.error_len().is_none(), |_| true);
    let is_text = is_utf8 && head.iter().any(u8::is_ascii_whitespace);
    !has_header && !is_text && id3_size(head).is_none()
}

/// The size of the ID3v2 tag in front. Its header is 10 bytes and ends with the body's size, 7 bits a byte.
/// Flag 0x10 adds a footer.
pub(super) fn id3_size(head: &[u8]) -> Option<u64> {
    let [b'I', b'D', b'3', 2..=4, _, flags, a, b, c, d, ..] = *head else { return None };
    let size = [a, b, c, d].iter().fold(0, |size, byte| (size << 7) | u64::from(byte & 0x7f));
    Some(size + if flags & 0x10 == 0 { 10 } else { 20 })
}

/// A file without the ID3 tags in front of it, which may be damaged and may hold pictures that resemble
/// audio.
pub(super) struct Untagged {
    file: Box<dyn MediaSource>,
    start: u64,
    len: u64,
    /// Whether more bytes follow `len`, which are not to be read.
    is_cut: bool,
    /// Bytes that are read in place of the file's own, and where.
    patch: Option<(u64, Vec<u8>)>,
}

impl Untagged {
    /// Positioned at the first byte after the tags.
    pub(super) fn open(mut file: Box<dyn MediaSource>) -> io::Result<(Untagged, Container)> {
        let end = file.seek(SeekFrom::End(0))?;
        let mut start = 0;
        loop {
            let mut head = Vec::new();
            file.seek(SeekFrom::Start(start))?;
            (&mut file).take(1024).read_to_end(&mut head)?;
            if let Some(size) = id3_size(&head) {
                start = end.min(start + size);
            } else {
                file.seek(SeekFrom::Start(start))?;
                return Ok((
                    Untagged { file, start, len: end - start, is_cut: false, patch: None },
                    Container::of(&head),
                ));
            }
        }
    }

    /// Bytes after the tags.
    pub(super) fn size(&self) -> u64 {
        self.len
    }

    /// From now on the file ends at `at`.
    pub(super) fn cut(&mut self, at: u64) {
        (self.len, self.is_cut) = (at, true);
    }

    /// Whether another recording starts at `at`.
    pub(super) fn recording_at(&mut self, at: u64) -> io::Result<bool> {
        let tag = id3_size(&self.bytes_at(at, 10)?);
        let head = self.bytes_at(at + tag.unwrap_or(0), 1024)?;
        Ok(match Container::of(&head) {
            Container::Unknown => false,
            // Samples often hold a signature of two bytes by chance.
            _ if matches!(head[0], 0xff | 0x0b) => tag.is_some(),
            _ => true,
        })
    }

    /// From now on the file reads as if `bytes` stood at `at`.
    pub(super) fn patch(&mut self, at: u64, bytes: Vec<u8>) {
        self.patch = Some((at, bytes));
    }

    /// Up to `count` bytes from `at`: fewer at the end of the file.
    pub(super) fn bytes_at(&mut self, at: u64, count: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.seek(SeekFrom::Start(at.min(self.len)))?;
        self.take(count).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl Read for Untagged {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.patch.is_none() && !self.is_cut {
            return self.file.read(buffer);
        }
        let position = self.file.stream_position()?.saturating_sub(self.start);
        let room = self.len.saturating_sub(position).min(buffer.len() as u64) as usize;
        let count = self.file.read(&mut buffer[..room])?;
        let Some((at, bytes)) = &self.patch else { return Ok(count) };
        for (at, &byte) in (*at..).zip(bytes) {
            if (position..position + count as u64).contains(&at) {
                buffer[(at - position) as usize] = byte;
            }
        }
        Ok(count)
    }
}

impl Seek for Untagged {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let to = match to {
            // A damaged index can point further than the system will seek.
            SeekFrom::Start(at) if at > self.len => return Err(io::ErrorKind::UnexpectedEof.into()),
            SeekFrom::Start(at) => SeekFrom::Start(self.start + at),
            SeekFrom::End(by) => SeekFrom::Start((self.start + self.len).saturating_add_signed(by)),
            relative => relative,
        };
        Ok(self.file.seek(to)?.saturating_sub(self.start))
    }
}

impl MediaSource for Untagged {
    fn is_seekable(&self) -> bool {
        true
    }

    fn byte_len(&self) -> Option<u64> {
        Some(self.len)
    }
}
