//! Sound files, decoded without ffmpeg.

use super::*;
use crate::audio::Samples;
use crate::error::ErrorKind;
use crate::testing::shared;

#[test]
fn every_codec_gives_the_original_at_its_own_time() {
    let original = original();
    // The file, its least likeness in decibels, and the seconds of padding that nothing in it marks.
    let cases = [
        ("stereo.mp3", 15.0, 0.001),
        ("mono.flac", 60.0, 0.0),
        ("vorbis.ogg", 15.0, 0.001),
        ("silk.opus", 4.0, 0.001),
        ("hybrid.webm", 4.0, 0.02),
        ("celt.mp4", 10.0, 0.02),
        ("surround.opus", 10.0, 0.001),
        ("aac.m4a", 15.0, 0.064),
        ("adpcm.wav", 15.0, 0.13),
        ("video.mp4", 15.0, 0.024),
    ];
    for (name, least, padding) in cases {
        let (samples, said) = hear(&bytes(name)).unwrap();
        let (length, likeness) = (seconds(&samples), likeness(&original, &samples));
        assert!(
            (2.0..=2.0 + padding).contains(&length) && likeness > least,
            "{name}: {length} s, {likeness} dB"
        );
        assert_eq!(said, "", "{name}");
    }
}

#[test]
fn files_that_state_no_delay_lose_nothing() {
    for name in ["headerless.mp3", "adts.aac", "video.mkv"] {
        let (samples, said) = hear(&bytes(name)).unwrap();
        assert!((2.0..2.1).contains(&seconds(&samples)), "{name}: {}", seconds(&samples));
        assert_eq!(said, "", "{name}");
    }
}

#[test]
fn joined_files_are_read_to_the_end_through_changes_of_rate_and_codec() {
    let (samples, said) = hear(&["vorbis.ogg", "surround.opus", "vorbis.ogg"].map(bytes).concat()).unwrap();
    assert_eq!((seconds(&samples), said.as_str()), (6.0, ""));
    assert!(samples.chunks(2 * SAMPLE_RATE).all(|link| likeness(&original(), link) > 10.0));

    let (samples, said) = hear(&["stereo.mp3", "headerless.mp3", "stereo.mp3"].map(bytes).concat()).unwrap();
    assert!((6.0..6.2).contains(&seconds(&samples)), "{}", seconds(&samples));
    assert_eq!(said, "");
}

#[test]
fn a_joined_file_that_is_left_out_is_reported() {
    let (samples, said) = hear(&bytes("hybrid.webm").repeat(2)).unwrap();
    assert!(seconds(&samples) >= 2.0 && said.contains("a second file joined to it at 0:02.0"), "{said}");
}

#[test]
fn an_mp3_caught_in_mid_frame_or_behind_a_broken_tag_is_read() {
    let mp3 = bytes("headerless.mp3");
    assert!(seconds(&hear(&mp3[500..]).unwrap().0) > 1.5);
    let tagged = [&b"ID3\x03\0\0\0\0\0\x64"[..], &[0xff; 100], &mp3].concat();
    assert_eq!(hear(&tagged).unwrap(), hear(&mp3).unwrap());
}

#[test]
fn wavs_as_writers_leave_them_give_the_same_samples() {
    let samples = tone(440.0, 16_000, 5000);
    let clean = wav(16_000, 1, &samples);
    let sized = |riff: u32, data: u32| {
        [b"RIFF", &riff.to_le_bytes(), &clean[8..40], &data.to_le_bytes(), &clean[44..]].concat()
    };
    let before_data = |chunk: &[u8]| [&clean[..36], chunk, &clean[36..]].concat();
    let ds64 = [&b"ds64\x1c\0\0\0"[..], &[0; 8], &20_000u64.to_le_bytes(), &[0; 12]].concat();
    let list = b"LIST\x04\0\0\0INFO";
    let cases = [
        ("clean", clean.clone()),
        ("sizes of zero", sized(0, 0)),
        ("sizes of all ones", sized(u32::MAX, u32::MAX)),
        ("sizes just under 2 GiB", sized(0x7fff_f024, 0x7fff_f000)),
        ("sizes from before a crash", sized(4036, 4000)),
        ("a chunk after the data", [&clean[..], list].concat()),
        ("an odd chunk", before_data(b"note\x03\0\0\0abc\0")),
        ("an odd chunk, unpadded", before_data(b"note\x03\0\0\0abc")),
        ("RF64", [b"RF64\xff\xff\xff\xffWAVE", &ds64[..], &sized(0, u32::MAX)[12..], list].concat()),
    ];
    for (case, file) in cases {
        assert!(hear(&file).unwrap() == (samples.clone(), String::new()), "{case}");
    }
}

#[test]
fn the_shortest_files_decode() {
    let header = wav(44_100, 2, &[]);
    assert_eq!(hear(&header).unwrap(), (vec![], String::new()));
    assert_eq!(hear(&[&header[..], b"LIST\x04\0\0\0INFO"].concat()).unwrap().0.len(), 0);
    assert_eq!(hear(&wav(44_100, 2, &[0.1; 882])).unwrap().0.len(), 160);
}

#[test]
fn what_cannot_be_decoded_is_refused_on_opening_with_its_cause() {
    let mut state = 1u32;
    let mut random = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as u8
    };
    let utf16 =
        "\u{feff}Minutes of the meeting. ".repeat(500).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases = [
        (vec![], "is empty"),
        (b"Dear all,\n".to_vec(), "is not audio"),
        (utf16, "is not audio"),
        ((0..300_000).map(|_| random()).collect(), "is not audio"),
        (bytes("no-audio.mp4"), "has no audio track"),
        (bytes("no-audio.ogv"), "has no audio track"),
        (bytes("discrete.opus"), "unusual channel layout, which needs ffmpeg"),
        (bytes("no-audio.mkv"), "has no audio track"),
        (bytes("aac.m4a")[..5000].to_vec(), "without its index"),
        (wav(16_000, 1, &[])[..30].to_vec(), "is damaged"),
        (wav(1, 1, &[0.0]), "a sample rate of 1 Hz"),
        (wav(u32::MAX, 1, &[0.0]), "a sample rate of 4294967295 Hz"),
        (wav(16_000, 0, &[0.0]), "claims 0 channels"),
        (wav(16_000, 9000, &[0.0]), "claims 9000 channels"),
        (b"#!AMR\n".to_vec(), "is AMR audio, which needs ffmpeg; install"),
        (bytes("windows.wma"), "(WMA) audio, which needs ffmpeg"),
        (bytes("surround.m4a"), "AAC audio with 6 channels, which needs ffmpeg"),
        (bytes("dolby.mka"), "AC-3 audio, which needs ffmpeg"),
        (bytes("broadcast.ts"), "transport stream, which needs ffmpeg"),
    ];
    let folder = tempfile::tempdir().unwrap();
    let check = |path: &Path, cause: &str| {
        let error = open(path, NO_FFMPEG).err().expect(cause);
        let message = error.to_string();
        assert!(message.starts_with(path.to_str().unwrap()) && message.contains(cause), "{cause}: {message}");
        assert_eq!(error.kind(), ErrorKind::Input);
    };
    let path = folder.path().join("talk.mp3");
    check(&path, "does not exist");
    check(folder.path(), "is a directory");
    for (contents, cause) in cases {
        fs::write(&path, contents).unwrap();
        check(&path, cause);
    }
}

#[test]
fn unannounced_he_aac_is_decoded_in_part_with_a_warning() {
    let (samples, said) = hear(&implicit_sbr(43)).unwrap();
    assert!((seconds(&samples) - 2.0).abs() < 0.01);
    assert!(said.starts_with("warning:") && said.contains("is HE-AAC"), "{said}");
}

#[cfg(unix)]
#[test]
fn a_pipe_is_read_even_with_its_index_at_the_end_and_an_endless_one_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    std::thread::scope(|scope| {
        scope.spawn(|| fs::write(&pipe, bytes("aac.m4a")).unwrap());
        assert!(hear_path(&pipe, NO_FFMPEG).unwrap() == hear(&bytes("aac.m4a")).unwrap());
    });
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::io::copy(&mut std::io::repeat(b'y'), &mut fs::File::create(&pipe).unwrap()).unwrap_err()
        });
        assert!(hear_path(&pipe, NO_FFMPEG).unwrap_err().to_string().contains("is not audio"));
    });
}

#[test]
fn the_sample_streams_in_small_pieces_and_outlasts_a_slice() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("samples/hearing.mp3");
    let mut recording = Recording::open(&path, Arc::new(Quiet)).unwrap();
    let hint = recording.duration_hint().unwrap();
    // Moved, as the pipeline may move it.
    let length = std::thread::spawn(move || {
        let (mut piece, mut length) = (Vec::new(), 0.0);
        while recording.read(&mut piece).unwrap() {
            assert!(piece.len() < SAMPLE_RATE);
            length += seconds(&piece);
            piece.clear();
        }
        assert!(!recording.read(&mut piece).unwrap());
        length
    });
    let length = length.join().unwrap();
    assert!(length > 130.0 && (length - hint).abs() < 0.01, "{length} s, said to be {hint}");
}

/// Checks each file of the collection, and returns the names of those that need ffmpeg.
pub(super) fn check_collection(ffmpeg: &str) -> Vec<String> {
    let table = fs::read_to_string(shared("formats/formats.tsv")).unwrap();
    let (mut wrong, mut refused) = (Vec::new(), Vec::new());
    for row in table.lines().skip(1) {
        let cells: Vec<_> = row.split('\t').collect();
        let is_due = |said: &str| match cells[0] {
            // A man reads on one channel, and a woman on the other.
            "wav-extensible-12bit.wav" => said.contains("different speakers"),
            name => said.is_empty() || name.contains("bad-frame"),
        };
        let heard = hear_path(&shared("formats").join(cells[0]), ffmpeg);
        match (heard.map(|(samples, said)| (seconds(&samples), said)), cells[6].parse::<f64>()) {
            (Ok((length, said)), Ok(wanted)) if (length - wanted).abs() <= 0.15 && is_due(&said) => {}
            (Err(error), Err(_)) if error.to_string().contains("has no audio track") => {}
            (Err(error), Ok(_)) if error.to_string().contains("needs ffmpeg") => {
                refused.push(cells[0].into())
            }
            other => wrong.push(format!("{}: {other:?}", cells[0])),
        }
    }
    assert!(table.lines().count() > 30 && wrong.is_empty(), "{wrong:#?}");
    refused
}

#[test]
#[ignore = "reads ../shared"]
fn files_from_real_recorders_have_their_true_lengths() {
    assert_eq!(
        check_collection(NO_FFMPEG),
        ["amr-nb.amr", "amr-wb.amr", "3gp-amr-nb.3gp", "wma-v2-speech.wma"]
    );
}
