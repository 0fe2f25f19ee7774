//! Reading one track or one channel.

use super::external::{convert, encoded};
use super::*;
use crate::audio::Samples;

fn channel(channel: usize) -> Selection {
    Selection { track: None, channel: Some(channel) }
}

fn refusal(source: &Source, selection: Selection) -> String {
    hear_part(source, selection).unwrap_err().to_string()
}

#[test]
fn each_channel_is_read_alone_and_one_that_is_not_there_is_refused() {
    let (left, right) = (original(), tone(1000.0, 16_000, 2 * SAMPLE_RATE));
    let source = source(&wav(16_000, 2, &interleaved(&[&left, &right])), NO_FFMPEG).unwrap();
    assert_eq!(source.tracks().unwrap().iter().map(|track| track.channels).collect::<Vec<_>>(), [2]);
    // One reading does not disturb another that is under way.
    let (mut first, mut samples) = (source.recording(channel(0), Arc::new(Quiet)).unwrap(), Vec::new());
    first.read(&mut samples).unwrap();
    assert!(hear_part(&source, channel(1)).unwrap() == (right, String::new()));
    assert!([samples, first.into_samples().unwrap()].concat() == left);

    assert!(refusal(&source, channel(2)).ends_with("has no channel 3: it has only 2"));
    let second = Selection { track: Some(1), channel: None };
    assert!(refusal(&source, second).ends_with("has no audio track 2: it has only 1"));
}

#[cfg(unix)]
#[test]
fn a_pipe_can_be_read_more_than_once() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let source = std::thread::scope(|scope| {
        scope.spawn(|| fs::write(&pipe, bytes("stereo.mp3")).unwrap());
        Source::open(&pipe).unwrap()
    });
    for index in 0..source.track(None).unwrap().channels {
        assert!(likeness(&original(), &hear_part(&source, channel(index)).unwrap().0) > 15.0);
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn every_decoder_numbers_the_channels_alike() {
    let tones = [500.0, 800.0, 1100.0, 60.0, 1700.0, 2000.0].map(|hertz| tone(hertz, 16_000, 24_000));
    let plain = tempfile::NamedTempFile::new().unwrap();
    fs::write(&plain, wav(16_000, 6, &interleaved(&tones.each_ref().map(Vec::as_slice)))).unwrap();
    let cases = [
        ("-f flac", NO_FFMPEG),
        ("-c:a libopus -f ogg", NO_FFMPEG),
        ("-c:a libopus -f mp4", NO_FFMPEG),
        ("-c:a libvorbis -f ogg", "ffmpeg"),
        ("-c:a alac -f mp4", NO_FFMPEG),
        ("-c:a aac -f mp4", "ffmpeg"),
    ];
    for (format, ffmpeg) in cases {
        let source = source(&convert("", plain.path(), &format!("-ar 48000 {format}")), ffmpeg).unwrap();
        for (index, tone) in tones.iter().enumerate() {
            let likeness = likeness(tone, &hear_part(&source, channel(index)).unwrap().0);
            assert!(likeness > 5.0, "{format}, channel {index}: {likeness} dB");
        }
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn tracks_are_listed_and_each_is_read_alone() {
    // The first track is 1 s of mono. The second is 2 s of stereo, whose left is silent.
    let tracks = "-filter_complex [0]atrim=0:1[a];[0]pan=stereo|FR=c0[b] -map [a] -map [b] -ar 32000";
    let cases = [
        ("-c:a flac -f matroska", NO_FFMPEG),
        ("-c:a aac -f mp4", NO_FFMPEG),
        ("-c:a libvorbis -f ogg", NO_FFMPEG),
        ("-c:a:0 aac -c:a:1 ac3 -f mp4", "ffmpeg"),
        ("-c:a:0 ac3 -c:a:1 flac -f matroska", "ffmpeg"),
        ("-c:a mp2 -f mpegts", "ffmpeg"),
    ];
    for (format, ffmpeg) in cases {
        let source = source(&encoded(&format!("{tracks} {format}")), ffmpeg).unwrap();
        let listed: Vec<_> =
            source.tracks().unwrap().iter().map(|track| (track.index, track.channels)).collect();
        assert_eq!(listed, [(0, 1), (1, 2)], "{format}");
        let select = |track, channel| Selection { track: Some(track), channel };
        let part = |track, channel| hear_part(&source, select(track, channel)).unwrap();
        for (track, length) in [(0, 1.0), (1, 2.0)] {
            let (samples, said) = part(track, None);
            assert!((seconds(&samples) - length).abs() < 0.1 && said.is_empty(), "{format}: {said}");
        }
        assert!(energy(&part(1, Some(0)).0) < 0.01 * energy(&part(1, Some(1)).0), "{format}");
        assert!(
            refusal(&source, select(2, None)).ends_with("has no audio track 3: it has only 2"),
            "{format}"
        );
        let message = refusal(&source, select(0, Some(1)));
        assert!(message.ends_with("has no channel 2 in audio track 1: it has only 1"), "{message}");
    }
}
