//! Files of several tracks or parts, and files with a part missing: nothing is lost without a word.

use super::external::{convert, encoded};
use super::*;

#[test]
#[ignore = "needs ffmpeg"]
fn the_default_track_is_used_or_else_the_first_and_is_named() {
    // The first track is 1 s of mono, the second 2 s of stereo.
    let tracks = "-filter_complex [0]atrim=0:1[a];[0]pan=stereo|FL=c0|FR=c0[b] -map [a] -map [b] -ar 32000";
    let (first, second) =
        ("-disposition:0 default -disposition:1 0", "-disposition:0 0 -disposition:1 default");
    let cases = [
        ("-c:a flac -f matroska", second, NO_FFMPEG, 2, "the default"),
        ("-c:a flac -f matroska", first, NO_FFMPEG, 1, "the default"),
        ("-c:a aac -f mp4", second, NO_FFMPEG, 2, "the default"),
        ("-c:a:0 ac3 -c:a:1 aac -f mp4", second, NO_FFMPEG, 2, "the default"),
        ("-c:a libvorbis -f ogg", "", NO_FFMPEG, 1, "as none is the default"),
        ("-c:a:0 aac -c:a:1 ac3 -f mp4", second, "ffmpeg", 2, "the default"),
        ("-c:a:0 flac -c:a:1 ac3 -f matroska", second, "ffmpeg", 2, "the default"),
        ("-c:a ac3 -f matroska", "-disposition 0", "ffmpeg", 1, "as none is the default"),
        ("-c:a mp2 -f mpegts", "", "ffmpeg", 1, "as none is the default"),
    ];
    for (format, marks, ffmpeg, number, why) in cases {
        let (samples, said) = hear_with(&encoded(&format!("{tracks} {marks} {format}")), ffmpeg).unwrap();
        assert!((seconds(&samples) - f64::from(number)).abs() < 0.1, "{format}: {} s", seconds(&samples));
        let notice = format!("has 2 audio tracks; using only number {number}, {why}");
        assert!(said.lines().count() == 1 && said.ends_with(&notice), "{format}: {said}");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_stream_is_followed_through_changes_of_rate_and_channels() {
    let (mono, stereo) = ("-ar 48000", "-ar 48000 -af pan=stereo|FL=c0|FR=c0");
    let surround = "-ar 48000 -af pan=5.1|FC=c0";
    // A broadcast's timestamps: the 64 packets at 32 kHz last half as long again.
    let stamped = r"mp4 -bsf:a setts=ts=1024*N+512*clip(N-95\,0\,64)";
    let cases = [
        ("adts", [mono, stereo, mono], "", NO_FFMPEG),
        ("adts", [stereo, mono, stereo], "mp4", NO_FFMPEG),
        ("adts", [mono, stereo, mono], "matroska", NO_FFMPEG),
        ("adts", [mono, "-ar 44100", "-ar 16000 -af pan=stereo|FL=c0|FR=c0"], "", NO_FFMPEG),
        ("adts", [mono, "-ar 32000", mono], stamped, NO_FFMPEG),
        ("adts", [mono, surround, mono], "", "ffmpeg"),
        ("ac3", [mono, stereo, mono], "", "ffmpeg"),
    ];
    for (format, parts, container, ffmpeg) in cases {
        let joined = tempfile::NamedTempFile::new().unwrap();
        let mut file = parts.map(|part| encoded(&format!("{part} -f {format}"))).concat();
        if !container.is_empty() {
            fs::write(&joined, file).unwrap();
            file = convert("", joined.path(), &format!("-c copy -f {container}"));
        }
        let (samples, said) = hear_with(&file, ffmpeg).unwrap();
        let case = format!("{parts:?} {container}: {} s, {said}", seconds(&samples));
        assert!((6.0..6.2).contains(&seconds(&samples)), "{case}");
        assert_eq!(said.is_empty(), !parts.contains(&surround), "{case}");
        for part in samples.chunks_exact(samples.len() / 3) {
            let share = energy(part) / energy(&original());
            assert!((0.4..2.5).contains(&share), "{case}: {share}");
        }
    }
}

#[test]
fn adts_frames_are_played_at_the_rate_in_their_own_header() {
    let first = bytes("adts.aac");
    // The same frames, marked as 48 kHz, which has the same bands as 44.1 kHz.
    let (mut second, mut at) = (first.clone(), 0);
    while at < second.len() {
        second[at + 2] = (second[at + 2] & 0xc3) | (3 << 2);
        at += (crate::audio::bytes::big_endian(&second[at + 3..at + 6]) as usize >> 5) & 0x1fff;
    }
    let due = seconds(&hear(&first).unwrap().0) * (1.0 + 44.1 / 48.0);
    let (samples, said) = hear(&[first, second].concat()).unwrap();
    assert!((seconds(&samples) - due).abs() < 0.001 && said.is_empty(), "{} s: {said}", seconds(&samples));
}

#[test]
fn a_hole_among_bare_frames_is_reported_and_a_tag_is_not() {
    for name in ["stereo.mp3", "headerless.mp3", "adts.aac"] {
        let mut file = bytes(name);
        let ape = [&[b'x'; 20_000][..], b"APETAGEX", &[0; 24], b"TAG", &[b' '; 125]].concat();
        let id3 = [&b"ID3\x03\0\0\0\0\x7f\x7f"[..], &[0; 16_383]].concat();
        assert_eq!(hear(&[&file[..], &ape, &id3, &file, &ape].concat()).unwrap().1, "", "{name}");

        let size = file.len();
        file[size / 2..size * 3 / 4].fill(0);
        let (_, said) = hear(&file).unwrap();
        let lost: f64 = said.split_once("about ").expect(name).1[..4].parse().unwrap();
        assert!((0.4..0.6).contains(&lost) && said.contains("later times are early"), "{name}: {said}");
        assert!(!said.contains("truncated"), "{name}: {said}");
    }
}

#[test]
fn the_first_of_two_joined_files_is_whole_and_the_second_is_reported() {
    let cases = [
        ("adpcm.wav", "adpcm.wav"),
        ("adpcm.wav", "aac.m4a"),
        ("aac.m4a", "aac.m4a"),
        ("aac.m4a", "video.mp4"),
        ("video.mp4", "mono.flac"),
        ("mono.flac", "mono.flac"),
        ("mulaw.aiff", "mulaw.aiff"),
    ];
    for (first, second) in cases {
        let (samples, said) = hear(&[first, second].map(bytes).concat()).unwrap();
        assert!(samples == hear(&bytes(first)).unwrap().0, "{first}: {} s, {said}", seconds(&samples));
        assert!(said.lines().count() == 1 && said.contains("a second file joined"), "{first}: {said}");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_caf_is_whole_when_written_to_a_pipe_or_with_a_short_last_packet() {
    for options in ["-seekable 0 -f caf", "-c:a alac -af atrim=0:1.8 -f caf"] {
        let (samples, said) = hear(&encoded(options)).unwrap();
        assert!(seconds(&samples) >= 1.8 && likeness(&original(), &samples) > 60.0, "{options}");
        assert_eq!(said, "", "{options}");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn what_ffmpeg_decodes_is_reported_when_cut_or_joined() {
    for format in
        ["avi -c:a pcm_s16le", "w64", "au", "asf", "caf", "wav -c:a libmp3lame", "wv -frame_size 2048"]
    {
        let file = encoded(&format!("-f {format}"));
        assert_eq!(hear_with(&file, "ffmpeg").unwrap().1, "", "{format}");
        let (_, said) = hear_with(&file[..file.len() / 8 * 5], "ffmpeg").unwrap();
        assert!(said.contains("truncated") || said.contains("cut short"), "{format}: {said}");
        let (samples, said) = hear_with(&file.repeat(2), "ffmpeg").unwrap();
        let is_reported = said.contains("a second file joined") || said.contains("may be missing");
        assert!(is_reported || seconds(&samples) >= 4.0, "{format}: {said}");
    }
    for format in ["avi -c:a pcm_s16le", "au", "asf"] {
        assert_eq!(
            hear_with(&encoded(&format!("-seekable 0 -f {format}")), "ffmpeg").unwrap().1,
            "",
            "{format}"
        );
    }
}
