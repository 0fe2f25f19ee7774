//! What is heard, and said, of several channels or tracks when the user chooses none.

use super::external::{convert, encoded};
use super::*;
use crate::testing::shared;

const SPLIT: &str = "--channels split (channels=split in the APIs)";

/// Seconds in the made-up recordings.
const LENGTH: usize = 8;

/// The clip, starting at each of these seconds, and silence elsewhere.
fn speech_at(starts: &[usize]) -> Vec<f32> {
    let (clip, mut samples) = (original(), vec![0.0; LENGTH * SAMPLE_RATE]);
    for start in starts {
        samples[start * SAMPLE_RATE..][..clip.len()].copy_from_slice(&clip);
    }
    samples
}

/// A note that swells and fades by 12 dB every second, from this point of its cycle.
fn music(hertz: f32, phase: f32) -> Vec<f32> {
    let swell = |i: usize| 0.5 + 0.3 * (TAU * (i as f32 / SAMPLE_RATE as f32 + phase)).sin();
    tone(hertz, 16_000, LENGTH * SAMPLE_RATE).iter().enumerate().map(|(i, x)| x * swell(i)).collect()
}

fn hiss(mut state: u32, gain: f32) -> Vec<f32> {
    let next = |_| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        gain * (state as i32 as f32 / i32::MAX as f32)
    };
    (0..LENGTH * SAMPLE_RATE).map(next).collect()
}

fn sum(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

fn plain(channels: &[&[f32]]) -> Vec<u8> {
    wav(16_000, channels.len() as u16, &interleaved(channels))
}

/// A WAV whose speaker mask says 5.1.
fn surround(channels: [&[f32]; 6]) -> Vec<u8> {
    let file = plain(&channels);
    // The extension's size, the valid bits, the mask, and a GUID that starts with the tag of floats.
    let extension = b"\x16\0\x20\0\x3f\0\0\0\x03\0\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71";
    [b"RIFF\0\0\0\0WAVEfmt \x28\0\0\0\xfe\xff", &file[22..36], extension, &file[36..]].concat()
}

/// Signal to noise in the 2 s from `start`, at whatever level it is heard.
fn clarity(wanted: &[f32], heard: &[f32], start: usize) -> f32 {
    let [wanted, heard] = [wanted, heard].map(|samples| &samples[start * SAMPLE_RATE..][..2 * SAMPLE_RATE]);
    likeness(wanted, &scaled(heard, (energy(wanted) / energy(heard)).sqrt()))
}

/// Speech from 3 s on, and louder music all round it.
fn film() -> (Vec<f32>, Vec<u8>) {
    let (speech, left, right) = (speech_at(&[3]), music(330.0, 0.0), music(440.0, 0.3));
    let file = surround([&left, &right, &scaled(&speech, 0.3), &music(55.0, 0.0), &right, &left]);
    (speech, file)
}

#[test]
fn speech_in_the_centre_is_heard_alone_and_the_rest_when_it_is_silent() {
    let (speech, file) = film();
    let (heard, said) = hear(&file).unwrap();
    assert_eq!((heard.len(), said.as_str()), (speech.len(), ""));
    assert!(clarity(&speech, &heard, 3) > 30.0, "{} dB", clarity(&speech, &heard, 3));
    assert!(energy(&heard[..SAMPLE_RATE]) > 10.0 && energy(&heard[7 * SAMPLE_RATE..]) > 10.0);
}

#[test]
#[ignore = "needs ffmpeg"]
fn the_centre_is_found_in_every_codec() {
    let ((speech, file), path) = (film(), tempfile::NamedTempFile::new().unwrap());
    fs::write(&path, file).unwrap();
    let cases = [
        ("-f flac", NO_FFMPEG),
        ("-c:a libopus -f ogg", NO_FFMPEG),
        ("-c:a pcm_s16le -f matroska", NO_FFMPEG),
        ("-af aformat=channel_layouts=7.1 -f flac", NO_FFMPEG),
        ("-c:a aac -f mp4", "ffmpeg"),
        ("-c:a wavpack -f wv", "ffmpeg"),
    ];
    for (format, ffmpeg) in cases {
        let (heard, _) = hear_with(&convert("", path.path(), format), ffmpeg).unwrap();
        assert!(clarity(&speech, &heard, 3) > 8.0, "{format}: {} dB", clarity(&speech, &heard, 3));
    }
    // These only count their channels, so the third is a microphone like any other.
    for (format, ffmpeg) in [("-f au", "ffmpeg"), ("-f aiff", NO_FFMPEG)] {
        let (heard, _) = hear_with(&convert("", path.path(), format), ffmpeg).unwrap();
        assert!(clarity(&speech, &heard, 3) < 0.0, "{format}");
    }
}

#[test]
fn speech_outside_the_centre_is_not_lost() {
    let (aside, none, noise) = (speech_at(&[3]), speech_at(&[]), hiss(1, 0.003));
    let centres = [
        ("silent", none.clone()),
        ("hiss", noise.clone()),
        ("soft music", scaled(&music(440.0, 0.0), 0.03)),
        ("an echo", sum(&scaled(&aside, 0.1), &noise)),
        ("another speaker before and after", speech_at(&[1, 5])),
    ];
    for (case, centre) in centres {
        let (heard, _) = hear(&surround([&aside, &none, &centre, &none, &none, &none])).unwrap();
        assert!(clarity(&aside, &heard, 3) > 10.0, "{case}: {} dB", clarity(&aside, &heard, 3));
    }
}

#[test]
fn channels_with_no_layout_are_all_kept() {
    let (speech, note, none) = (speech_at(&[0, 2, 4, 6]), music(440.0, 0.0), speech_at(&[]));
    let (heard, _) = hear(&plain(&[&note, &none, &speech, &none, &none, &none])).unwrap();
    assert!(clarity(&sum(&speech, &note), &heard, 3) > 60.0);
}

#[test]
fn only_different_speakers_on_the_channels_get_a_notice() {
    let (first, second, both, none) =
        (speech_at(&[0, 5]), speech_at(&[3]), speech_at(&[0, 3, 5]), speech_at(&[]));
    let late = [&[0.0; 80][..], &both[..both.len() - 80]].concat();
    let leaky = |own: &[f32], other: &[f32], seed| sum(&sum(own, &scaled(other, 0.1)), &hiss(seed, 0.002));
    let cases: [(&str, &[&[f32]], bool); 10] = [
        ("in turn", &[&first, &second], true),
        ("overlapping", &[&first, &speech_at(&[1])], true),
        ("leaking", &[&leaky(&first, &second, 1), &leaky(&second, &first, 2)], true),
        ("two of four", &[&none, &first, &none, &second], true),
        ("dual mono", &[&both, &both], false),
        ("inverted", &[&both, &scaled(&both, -1.0)], false),
        ("spaced microphones", &[&both, &scaled(&late, 0.6)], false),
        ("one side", &[&both, &hiss(1, 0.01)], false),
        ("speech and music", &[&both, &scaled(&music(440.0, 0.0), 0.1)], false),
        ("music from side to side", &[&music(330.0, 0.0), &music(440.0, 0.5)], false),
    ];
    for (case, channels, differ) in cases {
        let (_, said) = hear(&plain(channels)).unwrap();
        assert!(
            if differ { said.starts_with("notice") && said.contains(SPLIT) } else { said.is_empty() },
            "{case}: {said}"
        );
    }
    let call = source(&plain(&[&first, &second]), NO_FFMPEG).unwrap();
    assert_eq!(hear_part(&call, Selection { track: None, channel: Some(0) }).unwrap().1, "");
}

#[test]
#[ignore = "needs ffmpeg and reads ../shared"]
fn real_calls_get_the_notice_and_a_real_film_does_not() {
    let calls = [
        "failures/call-overlap",
        "speech/phone/harper-0002f70f",
        "speech/spokenwoz/SNG0072",
        "speech/spokenwoz/SNG1640",
    ];
    for call in calls {
        let (_, said) = hear_path(&shared(&format!("{call}.flac")), NO_FFMPEG).unwrap();
        assert!(said.contains(SPLIT), "{call}: {said}");
    }
    let film = Source::open(&shared("failures/surround-dialogue.ac3")).unwrap();
    let (heard, said) = hear_part(&film, Selection::default()).unwrap();
    let (centre, _) = hear_part(&film, Selection { track: None, channel: Some(2) }).unwrap();
    assert!(likeness(&centre, &heard) > 30.0 && said.is_empty(), "{} dB, {said}", likeness(&centre, &heard));
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_silent_track_is_passed_over_unless_it_is_asked_for_or_all_are() {
    let file = |gains: [&str; 3], format: &str| {
        let [a, b, c] = gains.map(|gain| format!("[0]volume={gain}"));
        encoded(&format!(
            "-filter_complex {a}[a];{b}[b];{c}[c] -map [a] -map [b] -map [c] -ar 32000 {format}"
        ))
    };
    for (format, ffmpeg) in
        [("-c:a flac -f matroska", NO_FFMPEG), ("-c:a aac -f mp4", NO_FFMPEG), ("-f mpegts", "ffmpeg")]
    {
        let source = source(&file(["0", "-70dB", "1"], format), ffmpeg).unwrap();
        let (heard, said) = hear_part(&source, Selection::default()).unwrap();
        assert!(energy(&heard) > 0.5 * energy(&original()), "{format}");
        assert!(said.contains("using only number 3") && said.ends_with("is silent"), "{format}: {said}");
        assert_eq!(source.track(None).unwrap().index, 2);
        assert!(energy(&hear_part(&source, Selection { track: Some(0), channel: None }).unwrap().0) < 1e-3);
    }
    for gains in [["0", "0", "0"], ["-35dB", "1", "1"]] {
        let (_, said) = hear(&file(gains, "-c:a flac -f matroska")).unwrap();
        assert!(said.contains("using only number 1"), "{gains:?}: {said}");
    }
}
