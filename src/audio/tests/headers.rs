//! Files whose header contradicts itself, and files with none.

use super::external::encoded;
use super::*;
use crate::audio::{is_recording, telephone_extension};

/// A WAV of the clip in every channel, in samples of `width` bytes, whose header claims these sizes.
fn integer_wav(channels: u16, width: usize, bits: u16, block: u16) -> Vec<u8> {
    let sample = |value: f32| match ((value * 2f32.powi(31)) as i32).to_le_bytes() {
        [.., top] if width == 1 => vec![top ^ 0x80],
        bytes => bytes[4 - width..].to_vec(),
    };
    let data: Vec<_> =
        original().into_iter().flat_map(|value| sample(value).repeat(channels.into())).collect();
    let mut file = wav(16_000, channels, &vec![0.0; data.len() / 4]);
    file[20] = 1;
    file[32..36].copy_from_slice(&[block.to_le_bytes(), bits.to_le_bytes()].concat());
    file[44..].copy_from_slice(&data);
    file
}

#[test]
fn a_wav_whose_sizes_disagree_is_read_as_its_samples_are() {
    // Channels, the true bytes in a sample, and the header's bits in a sample and bytes in a block.
    let cases = [
        (1, 2, 16, 4),
        (1, 2, 16, 1),
        (2, 2, 16, 2),
        (2, 2, 16, 0),
        (1, 2, 16, 512),
        (1, 1, 8, 2),
        (1, 2, 8, 2),
        (1, 2, 0, 2),
        (2, 3, 24, 8),
        (2, 4, 24, 8),
        (1, 4, 16, 4),
    ];
    for case @ (channels, width, bits, block) in cases {
        let file = integer_wav(channels, width, bits, block);
        let (samples, _) = hear(&file).unwrap();
        assert!(seconds(&samples) == 2.0 && likeness(&original(), &samples) > 15.0, "{case:?}");
        assert_eq!(source(&file, NO_FFMPEG).unwrap().duration_hint().unwrap(), Some(2.0), "{case:?}");
    }
    let mut floats = wav(16_000, 1, &original());
    floats[32] = 8;
    assert!(hear(&floats).unwrap().0 == original());
}

#[test]
#[ignore = "needs ffmpeg"]
fn telephone_audio_is_read_by_its_name() {
    let folder = tempfile::tempdir().unwrap();
    for (law, names) in [("mulaw", ["a.ulaw", "a.UL", "a.mulaw"]), ("alaw", ["a.alaw", "a.al", "a.pcma"])] {
        let mut wav = encoded(&format!("-ar 8000 -c:a pcm_{law} -f wav"));
        let (due, bare) = (hear(&wav).unwrap(), encoded(&format!("-ar 8000 -f {law}")));
        for name in names {
            let path = folder.path().join(name);
            fs::write(&path, &bare).unwrap();
            assert!(is_recording(&path) && hear_path(&path, NO_FFMPEG).unwrap() == due, "{name}");
        }
        let stored = source(&bare, NO_FFMPEG).unwrap().with_extension(law);
        assert_eq!(stored.duration_hint().unwrap(), Some(2.0));
        // The size of a block, which these laws fix.
        wav[32] = 2;
        assert!(hear(&wav).unwrap() == due, "{law}");
    }
}

#[test]
fn a_header_or_text_outweighs_a_telephone_name_and_a_chance_signature_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("call.ul");
    fs::write(&path, bytes("mono.flac")).unwrap();
    assert!(hear_path(&path, NO_FFMPEG).unwrap() == hear(&bytes("mono.flac")).unwrap());

    fs::write(&path, "codeunit 50100 Grüße\n{\n}\n").unwrap();
    assert!(!is_recording(&path) && hear_path(&path, NO_FFMPEG).is_err());

    // Faint noise, which starts as an MP3 frame does.
    fs::write(&path, [0xff, 0xfb, 0x7e, 0x7c].repeat(2000)).unwrap();
    let (samples, said) = hear_path(&path, NO_FFMPEG).unwrap();
    assert_eq!((seconds(&samples), said.as_str()), (1.0, ""));
}

#[test]
fn a_media_type_names_the_law_unless_the_extension_does() {
    let cases = [
        ("audio/basic", "bin", Some("ulaw")),
        ("audio/PCMU", "", Some("ulaw")),
        ("audio/PCMA; rate=8000; channels=1", "raw", Some("alaw")),
        ("audio/PCMA; rate=16000", "raw", None),
        ("audio/basic", "al", None),
        ("application/octet-stream", "bin", None),
    ];
    for (media_type, own, due) in cases {
        assert_eq!(telephone_extension(media_type, own), due, "{media_type}");
    }
}
