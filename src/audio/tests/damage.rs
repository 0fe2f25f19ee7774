//! Our own files, cut and corrupted on purpose.

use std::panic;
use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::*;

use super::*;
use crate::audio::guard::guarded;
use crate::testing::seeded;

const NATIVE: &[&str] = &[
    "stereo.mp3",
    "headerless.mp3",
    "mono.flac",
    "vorbis.ogg",
    "silk.opus",
    "hybrid.webm",
    "celt.mp4",
    "surround.opus",
    "aac.m4a",
    "adts.aac",
    "adpcm.wav",
    "mulaw.aiff",
    "video.mp4",
    "video.mkv",
];

#[test]
fn a_truncated_file_gives_what_it_holds_and_one_warning() {
    for name in [
        "stereo.mp3",
        "mono.flac",
        "vorbis.ogg",
        "silk.opus",
        "hybrid.webm",
        "adts.aac",
        "adpcm.wav",
        "mulaw.aiff",
        "video.mp4",
        "video.mkv",
    ] {
        let file = bytes(name);
        let (whole, _) = hear(&file).unwrap();
        let (part, said) = hear(&file[..file.len() * 3 / 4]).unwrap();
        assert!((0.8..1.8).contains(&seconds(&part)), "{name}: {} s", seconds(&part));
        assert!(likeness(&whole, &part[..part.len() - 1600]) > 60.0, "{name}");
        assert!(said.lines().count() == 1 && said.contains("truncated"), "{name}: {said}");
    }
}

#[test]
fn damage_in_the_middle_does_not_move_what_follows() {
    for name in ["mono.flac", "vorbis.ogg", "silk.opus", "aac.m4a", "video.mp4"] {
        let mut file = bytes(name);
        let (whole, _) = hear(&file).unwrap();
        let middle = file.len() / 2;
        file[middle..middle + 400].fill(0x55);
        let (heard, said) = hear(&file).unwrap();
        assert!(whole.len().abs_diff(heard.len()) <= 1, "{name}: {} for {}", heard.len(), whole.len());
        assert!(likeness(&whole[28_000..], &heard[28_000..]) > 10.0, "{name}");
        assert!(said.lines().count() == 1 && said.contains("silence stands in"), "{name}: {said}");
    }
}

#[test]
fn a_decoder_that_panics_gives_an_error() {
    assert!(guarded::<()>(|| panic!("injected")).is_err());
}

/// The hook belongs to the process, so this runs again in one that has no other test.
#[test]
fn decoding_leaves_the_panic_hook_alone_unless_the_program_asks() {
    const ALONE: &str = "TRANSCRIBE_TEST_ALONE";
    if std::env::var_os(ALONE).is_none() {
        let name = "audio::tests::damage::decoding_leaves_the_panic_hook_alone_unless_the_program_asks";
        let mut test = std::process::Command::new(std::env::current_exe().unwrap());
        let said =
            String::from_utf8(test.args(["--exact", name]).env(ALONE, "1").output().unwrap().stdout).unwrap();
        return assert!(said.contains(" 1 passed"), "{said}");
    }
    static SEEN: AtomicUsize = AtomicUsize::new(0);
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        SEEN.fetch_add(1, Ordering::Relaxed);
        print(info);
    }));
    let seen_after_a_decoders_panic = || {
        assert!(guarded::<()>(|| panic!("injected")).is_err());
        SEEN.load(Ordering::Relaxed)
    };
    hear(&bytes("stereo.mp3")).unwrap();
    assert_eq!(seen_after_a_decoders_panic(), 1);

    crate::audio::silence_decoder_panics();
    assert_eq!(seen_after_a_decoders_panic(), 1);
    assert!(panic::catch_unwind(|| panic!("not a decoder's")).is_err());
    assert_eq!(SEEN.load(Ordering::Relaxed), 2);
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn any_damage_gives_sound_samples_or_one_line(
        name in proptest::sample::select(NATIVE),
        // Cubed below, so that headers, at either end, are hit most.
        hits in proptest::collection::vec((-1.0..1.0f64, prop_oneof![Just(0), Just(0xff), any::<u8>()]), 0..8),
        kept in prop_oneof![Just(1.0), 0.0..1.0f64],
    ) {
        let mut file = bytes(name);
        let size = file.len();
        for (place, byte) in hits {
            file[(place.powi(3).rem_euclid(1.0) * size as f64) as usize % size] = byte;
        }
        match hear(&file[..(kept * size as f64) as usize]) {
            Ok((samples, _)) => prop_assert!(seconds(&samples) < 1300.0 && samples.iter().all(|x| x.abs() <= 1.0)),
            Err(error) => prop_assert_eq!(error.kind(), crate::error::ErrorKind::Input),
        }
    }
}
