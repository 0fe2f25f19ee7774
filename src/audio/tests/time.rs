//! Holes, edit lists and great lengths: sound is where a player would play it.

use super::external::{convert, encoded};
use super::*;
use crate::audio::Samples;
use crate::audio::timeline::Timeline;
use crate::testing::shared;

/// The seconds of silence that are put among packets of this length.
fn filled(stamps: &[f64], length: f64, claimed: Option<f64>) -> f64 {
    let mut timeline = Timeline::new(0.0, 0.2, claimed);
    (0..stamps.len()).map(|i| timeline.hole_before(stamps[i], length, stamps[i + 1..].iter().copied())).sum()
}

/// The length in seconds, and the seconds that hold sound, without keeping the samples.
fn outline(mut recording: Recording) -> Result<(f64, Vec<usize>)> {
    let (mut piece, mut count, mut loud) = (Vec::new(), 0, Vec::new());
    while recording.read(&mut piece)? {
        loud.extend(piece.iter().position(|sample| sample.abs() > 0.05).map(|at| (count + at) / SAMPLE_RATE));
        count += piece.len();
        piece.clear();
    }
    loud.dedup();
    Ok((count as f64 / SAMPLE_RATE as f64, loud))
}

fn start(bytes: &[u8], ffmpeg: &str) -> Result<Recording> {
    source(bytes, ffmpeg)?.recording(Selection::default(), Arc::new(Quiet))
}

#[test]
fn only_real_holes_in_the_timestamps_are_filled() {
    // When packets of 1 s are stamped, the length that the file claims, and the seconds of silence that are due.
    let cases: [(&[f64], Option<f64>, f64); 8] = [
        (&[7.0, 8.0, 12.0, 13.0], None, 3.0),
        (&[0.0, 1.0, 1.1, 1.2, 4.0], None, 0.0),
        (&[0.0, 1.1, 2.2, 3.3, 4.4], None, 0.0),
        (&[0.0, 1.0, 90_000.0, 3.0, 4.0], Some(5.0), 0.0),
        (&[0.0, 501.0, 1002.0, 1503.0], None, 500.0),
        (&[0.0, 1.0, 1802.0], None, 0.0),
        (&[0.0, 1.0, 1802.0], Some(1803.0), 1800.0),
        (&[0.0, 1.0, 1e7], Some(2e7), 0.0),
    ];
    for (stamps, claimed, due) in cases {
        assert_eq!(filled(stamps, 1.0, claimed), due, "{stamps:?}");
    }
}

#[test]
fn lost_packets_are_filled_for_an_hour_and_late_ones_are_not() {
    let length = 1024.0 / 48_000.0;
    let stamp = |n: u32| (f64::from(n) * length * 1000.0).floor() / 1000.0;
    let lossy: Vec<_> = (0..=168_000).filter(|n| n % 12 != 11).map(stamp).collect();
    assert!((filled(&lossy, length, None) - 14_000.0 * length).abs() < 0.002);
    // Every so often four packets arrive at once, by a clock that runs a little fast.
    let late: Vec<_> = (0..20_000).map(|n| 1.001 * stamp(if n % 40 / 4 == 5 { n | 3 } else { n })).collect();
    assert_eq!(filled(&late, length, None), 0.0);
}

#[test]
#[ignore = "needs ffmpeg"]
fn what_follows_lost_packets_keeps_its_time() {
    let cases = [
        ("aac", "matroska", NO_FFMPEG),
        ("aac", "mp4", NO_FFMPEG),
        ("libopus", "webm", NO_FFMPEG),
        ("libmp3lame", "matroska", NO_FFMPEG),
        ("ac3", "matroska", "ffmpeg"),
        ("aac", "flv", "ffmpeg"),
    ];
    for (codec, container, ffmpeg) in cases {
        let hear = |loss| {
            hear_with(&encoded(&format!("-ar 48000 -c:a {codec} {loss} -f {container}")), ffmpeg).unwrap().0
        };
        let (whole, lossy) = (hear(""), hear(r"-bsf:a noise=amount=0:drop=eq(mod(n\,12)\,7)*lt(n\,45)"));
        assert!(
            whole.len().abs_diff(lossy.len()) <= 32,
            "{codec} in {container}: {} for {}",
            lossy.len(),
            whole.len()
        );
        assert!(energy(&lossy) < 0.99 * energy(&whole), "{codec} in {container} lost nothing");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn holes_too_small_to_see_are_made_up_as_they_add_up() {
    for (codec, ffmpeg) in [("aac", NO_FFMPEG), ("ac3", "ffmpeg")] {
        let file = encoded(&format!("-af aresample=48000,asetpts=PTS*1.2 -c:a {codec} -f matroska"));
        let length = seconds(&hear_with(&file, ffmpeg).unwrap().0);
        assert!((2.3..2.45).contains(&length), "{codec}: {length} s");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_long_hole_is_silence_that_no_process_holds() {
    let folder = tempfile::tempdir().unwrap();
    for (codec, container, ffmpeg) in
        [("flac", "matroska", NO_FFMPEG), ("aac", "mp4", NO_FFMPEG), ("ac3", "matroska", "ffmpeg")]
    {
        let path = folder.path().join(codec);
        let jump = r"-af asetpts=PTS+gte(T\,1)*1800/TB";
        fs::write(&path, encoded(&format!("-ar 48000 -ac 2 -c:a {codec} {jump} -f {container}"))).unwrap();
        let (length, loud) = outline(open(&path, ffmpeg).unwrap()).unwrap();
        assert!((length - 1802.0).abs() < 0.1, "{codec}: {length} s");
        assert!(
            loud.contains(&1801) && loud.iter().all(|second| !(2..1801).contains(second)),
            "{codec}: {loud:?}"
        );
    }
    // Filled by ffmpeg, the hole takes over 1 GiB. Only what it allocates counts against this limit.
    #[cfg(target_os = "linux")]
    {
        let limited = script(
            &folder.path().join("limited"),
            "ulimit -d 600000; exec ffmpeg -threads 1 -filter_threads 1 \"$@\"",
        );
        let (length, _) = outline(open(&folder.path().join("ac3"), limited).unwrap()).unwrap();
        assert!((length - 1802.0).abs() < 0.1, "{length} s");
    }
}

#[test]
fn sound_after_a_long_silence_keeps_its_time() {
    let (samples, _) =
        hear(&wav(11_025, 1, &[vec![0.0; 30 * 11_025], tone(440.0, 11_025, 11_025)].concat())).unwrap();
    assert!(samples.len().abs_diff(31 * SAMPLE_RATE) <= 1, "{}", samples.len());
    assert!(likeness(&tone(440.0, 16_000, 15_000)[1000..], &samples[30 * SAMPLE_RATE + 1000..]) > 15.0);
}

#[test]
fn a_recording_that_states_over_a_week_is_refused_unread() {
    // A FLAC's count of samples ends at byte 26, and has 36 bits.
    let of_days = |days: u64| {
        let (mut file, count) = (bytes("mono.flac"), (days * 24 * 3600 * 16_000).to_be_bytes());
        file[21] |= count[3];
        file[22..26].copy_from_slice(&count[4..]);
        start(&file, NO_FFMPEG)
    };
    assert!(of_days(6).is_ok());
    assert!(of_days(8).err().unwrap().to_string().contains("is over 7 days long"));
}

/// The 2 s clip with this edit list, whose lengths and starts are in milliseconds.
fn edited(codec: &str, list: &[(u32, Option<u32>)]) -> Vec<u8> {
    // The index comes last, so it can grow without moving the samples.
    let mut file = encoded(&format!("-c:a {codec} -f mp4"));
    let find = |file: &[u8], kind: &[u8]| file.windows(4).rposition(|bytes| bytes == kind).unwrap() - 4;
    let entry = |&(length, start): &(u32, Option<u32>)| {
        [length, start.map_or(u32::MAX, |start| 16 * start), 0x1_0000]
    };
    let body = [list.len() as u32].into_iter().chain(list.iter().flat_map(entry)).flat_map(u32::to_be_bytes);
    let at = find(&file, b"elst") + 12;
    file.splice(at..at + 16, body);
    for kind in [b"moov", b"trak", b"edts", b"elst"] {
        let at = find(&file, kind);
        let size = u32::from_be_bytes(file[at..at + 4].try_into().unwrap()) + 12 * (list.len() as u32 - 1);
        file[at..at + 4].copy_from_slice(&size.to_be_bytes());
    }
    file
}

#[test]
#[ignore = "needs ffmpeg"]
fn an_edit_list_is_played() {
    let original = original();
    let part = |from: usize, to: usize| original[16 * from..16 * to].to_vec();
    let cases: [(&[_], _); 5] = [
        (&[(700, Some(0))], part(0, 700)),
        (&[(700, Some(500))], part(500, 1200)),
        (&[(0, Some(500))], part(500, 2000)),
        (&[(300, Some(100)), (500, Some(1300))], [part(100, 400), part(1300, 1800)].concat()),
        (
            &[(100, None), (300, Some(0)), (400, None), (500, Some(1000))],
            [vec![0.0; 1600], part(0, 300), vec![0.0; 6400], part(1000, 1500)].concat(),
        ),
    ];
    for (list, due) in cases {
        let (samples, said) = hear(&edited("alac", list)).unwrap();
        assert!(
            samples.len() == due.len() && likeness(&due, &samples) > 60.0,
            "{list:?}: {} s",
            seconds(&samples)
        );
        assert_eq!(said, "");
    }
    let trimmed = start(&edited("alac", &[(700, Some(0))]), NO_FFMPEG).unwrap();
    assert_eq!(trimmed.duration_hint(), Some(0.7));
    let (samples, _) = hear_with(&edited("aac -ac 6", &[(700, Some(0))]), "ffmpeg").unwrap();
    assert!((seconds(&samples) - 0.7).abs() < 0.07, "{} s", seconds(&samples));

    let repeated = edited("alac", &[(2000, Some(0)), (2000, Some(0))]);
    assert!((seconds(&hear_with(&repeated, "ffmpeg").unwrap().0) - 4.0).abs() < 0.1);
    let (samples, said) = hear(&repeated).unwrap();
    assert!(seconds(&samples) == 2.0 && said.contains("repeats or reorders"), "{said}");
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_fragmented_file_outlasts_its_edit_list() {
    let options = "-c:a aac -movflags frag_keyframe+delay_moov -frag_duration 300000 -use_editlist 1 -f mp4";
    let mut file = convert("", &file("mono.flac"), options);
    let at = file.windows(4).position(|bytes| bytes == b"elst").unwrap() + 12;
    file[at..at + 4].copy_from_slice(&300u32.to_be_bytes());
    assert!(seconds(&hear(&file).unwrap().0) >= 2.0);
}

#[test]
#[ignore = "needs ffmpeg and reads ../shared"]
fn files_that_once_failed_have_their_true_lengths() {
    let cases = [
        ("small-holes-drift.mkv", 6.04),
        ("trimmed-end.mov", 2.5),
        ("wav-block-align.wav", 2.06),
        ("headerless.ulaw", 2.06),
        ("long-hole.mka", 1805.02),
    ];
    for (name, due) in cases {
        let (length, _) = outline(open(&shared("failures").join(name), "ffmpeg").unwrap()).unwrap();
        assert!((length - due).abs() < 0.01, "{name}: {length} s");
    }
}
