//! With ffmpeg: as the fallback, and as a second opinion.

use std::process::Command;

use super::*;
use crate::audio::Samples;

/// Runs ffmpeg on `input` and returns the file that it writes.
pub(super) fn convert(before: &str, input: &Path, after: &str) -> Vec<u8> {
    let output = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new("ffmpeg");
    command.args(["-v", "error", "-y"]).args(before.split_whitespace()).arg("-i").arg(input);
    assert!(command.args(after.split_whitespace()).arg(output.path()).status().unwrap().success());
    fs::read(output).unwrap()
}

/// The 2 s clip in another format.
pub(super) fn encoded(options: &str) -> Vec<u8> {
    convert("", &file("mono.flac"), options)
}

#[test]
#[ignore = "needs ffmpeg and reads ../shared"]
fn every_file_from_real_recorders_has_its_true_length() {
    assert_eq!(super::formats::check_collection("ffmpeg"), [""; 0]);
}

#[test]
#[ignore = "needs ffmpeg"]
fn opus_equals_libopus_in_every_mode() {
    for name in ["silk.opus", "hybrid.webm", "celt.mp4", "surround.opus"] {
        let reference = convert("-request_sample_fmt flt -c:a libopus", &file(name), "-c:a pcm_f32le -f wav");
        let likeness = likeness(&hear(&reference).unwrap().0[..31_000], &hear(&bytes(name)).unwrap().0);
        println!("{name}: {likeness} dB");
        assert!(likeness > 60.0, "{name}: {likeness} dB");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn what_is_not_built_in_is_decoded_whatever_the_file_is_called() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(if cfg!(unix) { "-i concat:a|b %d $(x) 'é'.m3u8" } else { "-i %d.m3u8" });
    for name in ["surround.m4a", "dolby.mka", "windows.wma", "broadcast.ts"] {
        fs::write(&path, bytes(name)).unwrap();
        let (samples, said) = hear_path(&path, "ffmpeg").unwrap();
        assert!((seconds(&samples) - 2.0).abs() < 0.1, "{name}: {} s", seconds(&samples));
        assert!((energy(&samples) / energy(&original()) - 1.0).abs() < 0.2, "{name}");
        assert_eq!(said, "", "{name}");
    }
    let mut recording = Recording::open(&path, Arc::new(Quiet)).unwrap();
    while recording.read(&mut Vec::new()).unwrap() {}
    assert!((recording.duration_hint().unwrap() - 2.0).abs() < 0.2);
}

#[test]
#[ignore = "needs ffmpeg"]
fn unannounced_he_aac_goes_to_ffmpeg() {
    let (samples, said) = hear_with(&implicit_sbr(43), "ffmpeg").unwrap();
    assert!((seconds(&samples) - 2.0).abs() < 0.01 && !said.contains("HE-AAC"), "{said}");
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_playlist_reaches_neither_a_file_nor_a_server() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let hls =
        |target: String| format!("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{target}\n#EXT-X-ENDLIST\n");
    let playlists = [
        hls(format!("http://{}/a.ts", server.local_addr().unwrap())),
        hls(file("broadcast.ts").display().to_string()),
        format!("ffconcat version 1.0\nfile '{}'\n", file("broadcast.ts").display()),
    ];
    for playlist in playlists {
        let error = hear_with(playlist.as_bytes(), "ffmpeg").unwrap_err();
        assert!(error.to_string().contains("is not audio"), "{error}");
    }
    assert_eq!(server.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
#[ignore = "needs ffmpeg"]
fn its_refusals_are_reported() {
    let cases = [
        (bytes("windows.wma")[..100].to_vec(), "(WMA) audio, and ffmpeg failed on it: "),
        (convert("", &file("no-audio.mp4"), "-c copy -f avi"), "has no audio track"),
    ];
    for (file, cause) in cases {
        let error = hear_with(&file, "ffmpeg").unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn it_takes_over_where_a_container_cannot_be_followed() {
    let clip = Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/check.ogg");
    let mut file = convert("", &clip, "-c:a libopus -cluster_time_limit 500 -f webm");
    let whole = seconds(&hear(&file).unwrap().0);
    let middle = file.len() / 2;
    // The next cluster claims to be larger than the file.
    let mut overlong = file.clone();
    let cluster = middle + file[middle..].windows(4).position(|id| id == b"\x1f\x43\xb6\x75").unwrap();
    overlong[cluster + 4] = 0x1f;
    assert!(hear(&overlong).unwrap().1.contains("damaged"));

    file[middle..middle + 1000].fill(0);
    let (samples, said) = hear_with(&file, "ffmpeg").unwrap();
    assert!(
        (seconds(&samples) - whole).abs() < 0.1 && said.contains("damaged"),
        "{} s: {said}",
        seconds(&samples)
    );
    let (samples, said) = hear(&file).unwrap();
    assert!(seconds(&samples) > whole / 3.0 && said.contains("damaged"), "{} s: {said}", seconds(&samples));
}

#[test]
#[ignore = "needs ffmpeg"]
fn sound_that_starts_after_its_video_keeps_its_place() {
    for (container, codec, ffmpeg) in
        [("mp4", "alac", NO_FFMPEG), ("matroska", "alac", NO_FFMPEG), ("matroska", "tta", "ffmpeg")]
    {
        let mut command = Command::new("ffmpeg");
        let output = tempfile::NamedTempFile::new().unwrap();
        command.args(["-v", "error", "-y", "-i"]).arg(file("no-audio.mp4"));
        command.args(["-itsoffset", "1", "-i"]).arg(file("mono.flac"));
        command.args(["-c:v", "copy", "-c:a", codec, "-f", container]).arg(output.path());
        assert!(command.status().unwrap().success());
        let (samples, _) = hear_path(output.path(), ffmpeg).unwrap();
        assert!(likeness(&original(), &samples[SAMPLE_RATE..]) > 60.0, "{container}");
    }
}

/// A script stands in for an ffmpeg that dies, and for one that never ends.
#[cfg(unix)]
#[test]
#[ignore = "needs ffmpeg"]
fn a_crash_is_an_error_and_an_abandoned_process_is_ended() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("output");
    fs::write(&output, encoded("-t 1 -c:a pcm_f32le -seekable 0 -f matroska")).unwrap();
    let output = output.display();
    let script = |name: &str, rest: &str| {
        let start = format!("echo $$ > \"$0.pid\"\necho 'Stream mapping:' >&2\ncat '{output}'");
        script(&folder.path().join(name), &format!("{start}\n{rest}"))
    };
    let dying = script("dying", "echo '[fatal] out of memory' >&2; exit 1");
    let error = hear_with(b"#!AMR\n", dying).unwrap_err().to_string();
    assert!(error.starts_with("ffmpeg failed at 0:01.0 of ") && error.ends_with("out of memory"), "{error}");

    let endless = script("endless", "exec sleep 600");
    drop(open(&file("windows.wma"), &endless).unwrap());
    let pid = fs::read_to_string(endless.with_extension("pid")).unwrap();
    assert!(!Command::new("sh").args(["-c", "kill -0 $0", pid.trim()]).output().unwrap().status.success());
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_recording_of_no_length_is_no_error() {
    assert_eq!(hear_with(&encoded("-t 0 -f au"), "ffmpeg").unwrap().0.len(), 0);
}
