//! The real binary, as a user runs it. It fetches ONNX Runtime and wav2vec2 into a cache of its own.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::sync::Once;

use serde_json::Value;

const BINARY: &str = env!("CARGO_BIN_EXE_transcribe");
const WAV2VEC2: &str = "facebook/wav2vec2-base-960h";
/// A Parakeet with random weights, which is quick, and 8 s of a synthetic signal.
const TINY: &str = "tests/fixtures/parakeet-tdt";
const SIGNAL: &str = "tests/fixtures/audio.wav";
/// Words on the signal are discarded as lying on no speech, so a test that needs words takes this.
const CLIP: &str = "assets/check.ogg";

#[derive(Debug)]
struct Outcome {
    code: Option<i32>,
    out: String,
    err: String,
}

impl Outcome {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), out, err }
    }

    #[track_caller]
    fn succeeded(self) -> Self {
        assert_eq!(self.code, Some(0), "{self:?}");
        self
    }

    #[track_caller]
    fn json(self) -> Value {
        serde_json::from_str(&self.succeeded().out).unwrap()
    }

    /// It failed, printed no transcript, and its only error line is the last and says `text`.
    #[track_caller]
    fn failed_with(&self, text: &str) {
        let errors: Vec<_> = self.err.lines().skip_while(|line| !line.starts_with("error: ")).collect();
        assert!(matches!(self.code, Some(1 | 2)) && self.out.is_empty(), "{self:?}");
        assert!(errors.len() == 1 && errors[0].contains(text), "expected {text}: {self:?}");
    }
}

fn isolated(program: &str, args: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.current_dir(env!("CARGO_MANIFEST_DIR")).args(args);
    command.env("TRANSCRIBE_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    command
        .env("CUDA_VISIBLE_DEVICES", "")
        .env("HF_HUB_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("no-hub-cache"))
        .env_remove("PARAKEET_MODEL_PATH")
        .env_remove("PARAKEET_CHUNK_THRESHOLD_SECS");
    command
}

fn transcribe(args: &[&str]) -> Command {
    isolated(BINARY, args)
}

fn tiny(args: &[&str]) -> Outcome {
    Outcome::of(transcribe(args).args(["--model", TINY]))
}

/// With wav2vec2 in the cache, and a hub on loopback that answers everything with `status`.
fn with_hub(status: u16, args: &[&str]) -> Outcome {
    static PULL: Once = Once::new();
    PULL.call_once(|| drop(Outcome::of(&mut transcribe(&["pull", WAV2VEC2])).succeeded()));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .for_each(drop);
            let _ = write!(stream, "HTTP/1.1 {status} No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
        }
    });
    Outcome::of(transcribe(args).env("HF_ENDPOINT", endpoint).env("NO_PROXY", "127.0.0.1"))
}

fn write_wav(path: &Path, samples: impl IntoIterator<Item = i16>) -> String {
    let spec = hound::WavSpec {
        channels: 1,
        sample_rate: 16_000,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut writer = hound::WavWriter::create(path, spec).unwrap();
    samples.into_iter().for_each(|sample| writer.write_sample(sample).unwrap());
    writer.finalize().unwrap();
    path.to_str().unwrap().to_owned()
}

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn the_sample_is_transcribed_by_wav2vec2_when_the_hub_refuses_parakeet() {
    let outcome = with_hub(404, &["samples/hearing.mp3", "-f", "json"]);
    assert!(outcome.err.contains("Using facebook/wav2vec2-base-960h instead"), "{outcome:?}");
    assert!(outcome.err.trim_end().ends_with("8 cuts, 0 retries, 0 gaps"), "{outcome:?}");
    let json = outcome.json();
    let said = ["model", "fallback_from", "device", "precision"].map(|key| json[key].as_str().unwrap());
    assert_eq!(said, [WAV2VEC2, "nvidia/parakeet-tdt-0.6b-v3", "cpu", "int8"]);

    let words = |text: &str| {
        let spaced = text.to_lowercase().replace(|c: char| !c.is_alphabetic(), " ");
        spaced.split_whitespace().map(str::to_owned).collect::<Vec<_>>()
    };
    let script = words(include_str!("../samples/hearing.txt"));
    let errors = strsim::generic_levenshtein(&script, &words(json["text"].as_str().unwrap()));
    assert!(errors * 100 < script.len() * 4, "{errors} errors in {} words", script.len());
    let starts: Vec<_> =
        json["words"].as_array().unwrap().iter().map(|word| word["start"].as_f64().unwrap()).collect();
    assert!(starts.is_sorted() && starts[0] < 1.0 && starts[starts.len() - 1] > 138.0);
}

#[test]
fn a_named_model_a_stored_result_and_a_broken_hub_never_fall_back() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_str().unwrap();
    with_hub(403, &[CLIP, "--model", "nvidia/parakeet-tdt-0.6b-v3"]).failed_with("403");
    with_hub(401, &[CLIP, "-o", &format!("{path}/out.txt")]).failed_with("401");
    with_hub(404, &[CLIP, SIGNAL, "-o", path]).failed_with("404");
    with_hub(404, &["pull"]).failed_with("404");
    with_hub(400, &[CLIP]).failed_with("--model facebook/wav2vec2-base-960h is cached");
    assert_eq!(names(folder.path()), [""; 0]);
}

#[test]
fn doctor_lists_the_cache_and_verifies_a_model() {
    let report = with_hub(404, &["doctor", "--verify", "--model", WAV2VEC2]).succeeded().out;
    for text in [
        "ONNX Runtime 1.",
        "MiB free",
        "model facebook/wav2vec2",
        "% word errors",
        "times real time",
        "peak memory",
    ] {
        assert!(report.contains(text), "{text} is not in {report}");
    }
    let random = tiny(&["doctor", "--verify"]);
    assert!(random.code == Some(1) && random.err.contains("garbles English speech"), "{random:?}");
    for (flag, value, cache, problem) in [
        ("--device", "cuda", "target/none", "cannot use cuda:0"),
        ("--model", "./nowhere", "target/none", "there is no model at"),
        ("--device", "cpu", "Cargo.toml/cache", "the cache cannot be written"),
    ] {
        let report = Outcome::of(transcribe(&["doctor", flag, value]).env("TRANSCRIBE_CACHE", cache));
        assert!(
            report.code == Some(1) && report.out.contains(&format!("PROBLEM      {problem}")),
            "{report:?}"
        );
    }
    let broken = Outcome::of(transcribe(&["doctor"]).env("ORT_DYLIB_PATH", "Cargo.toml"));
    assert!(broken.code == Some(1) && broken.out.contains("unset it to have one fetched"), "{broken:?}");
}

#[test]
fn every_layout_and_standard_input_give_the_same_words() {
    let words = |command: &mut Command| {
        // The ONNX fixture has positions for 8 s.
        let json = Outcome::of(command.args(["--precision", "f32", "--slice", "8", "-f", "json"])).json();
        json["words"]
            .as_array()
            .unwrap()
            .iter()
            .map(|word| format!("{} {}", word["word"], word["start"]))
            .collect::<Vec<_>>()
    };
    let expected = words(&mut transcribe(&[CLIP, "--model", TINY]));
    assert!(!expected.is_empty());
    for model in ["tests/fixtures/nemo/tdt.nemo", "tests/fixtures/onnx"] {
        assert_eq!(words(transcribe(&[CLIP]).env("PARAKEET_MODEL_PATH", model)), expected, "{model}");
    }
    let input = File::open(Path::new(env!("CARGO_MANIFEST_DIR")).join(CLIP)).unwrap();
    assert_eq!(words(transcribe(&["-", "--model", TINY]).stdin(input)), expected);
}

#[test]
fn slices_follow_the_flag_then_the_variable_and_never_pass_120_s() {
    for (flags, variable, first_end) in
        [(&[][..], "", 120.0), (&[], "300", 120.0), (&[], "40", 40.0), (&["--slice", "60"], "40", 60.0)]
    {
        let mut command = transcribe(&["samples/hearing.mp3", "--model", TINY, "-f", "json", "--no-retry"]);
        let cut = &Outcome::of(command.args(flags).env("PARAKEET_CHUNK_THRESHOLD_SECS", variable)).json()["cuts"]
            [0];
        assert_eq!(
            (cut["overlap_start"].as_f64(), cut["overlap_end"].as_f64()),
            (Some(first_end - 4.0), Some(first_end))
        );
    }
}

#[test]
fn outputs_take_their_format_from_their_names_and_one_bad_file_stops_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_str().unwrap();
    assert_eq!(tiny(&[SIGNAL, "-o", &format!("{path}/é 1.vtt")]).succeeded().out, "");
    assert!(fs::read_to_string(folder.path().join("é 1.vtt")).unwrap().starts_with("WEBVTT"));
    let several = tiny(&[SIGNAL, "missing.mp3", CLIP, "-f", "srt", "-o", path]);
    assert!(several.code == Some(1) && several.err.ends_with("error: 1 of 3 files failed\n"), "{several:?}");
    assert_eq!(names(folder.path()), ["audio.srt", "check.srt", "é 1.vtt"]);

    let notes = folder.path().join("check.srt");
    fs::write(&notes, "notes").unwrap();
    tiny(&[CLIP, "-f", "srt", "-o", path]).failed_with("check.srt exists; add --overwrite");
    assert_eq!(fs::read_to_string(&notes).unwrap(), "notes");
    tiny(&[CLIP, "-f", "srt", "-o", path, "--overwrite"]).succeeded();
    assert!(fs::read_to_string(&notes).unwrap().contains(" --> "));
}

#[test]
fn bad_input_gets_one_line_and_leaves_no_file() {
    let (inputs, outputs) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (damaged, empty) = (inputs.path().to_str().unwrap(), inputs.path().join("empty.mp3"));
    fs::write(&empty, "").unwrap();
    for file in Path::new(env!("CARGO_MANIFEST_DIR")).join(TINY).read_dir().unwrap().map(Result::unwrap) {
        let bytes = fs::read(file.path()).unwrap();
        let kept = if file.file_name() == "model.safetensors" { bytes.len() / 2 } else { bytes.len() };
        fs::write(inputs.path().join(file.file_name()), &bytes[..kept]).unwrap();
    }
    let output = outputs.path().join("out.json");
    for (args, expected) in [
        (&["missing.mp3"][..], "missing.mp3"),
        (&[empty.to_str().unwrap()], "is empty"),
        (&["Cargo.toml"], "Cargo.toml"),
        (&[SIGNAL, "--slice", "4"], "less than the slice"),
        (&[SIGNAL, "--slice", "121"], "from 1 to 120"),
        (&[SIGNAL, "--slice", "nan"], "from 1 to 120"),
        (&[SIGNAL, "--overlap", "-1"], "at least 0"),
        (&["--threads", "1", "doctor"], "put the command before its flags"),
        (&[SIGNAL, "--threads", "0"], "--threads"),
        (&[SIGNAL, "--precision", "f16"], "needs a GPU"),
        (&[SIGNAL, "--device", "cuda"], "cannot use cuda:0"),
        (&[SIGNAL, "--model", damaged], "model.safetensors"),
        (&[SIGNAL, "--model", "./nowhere"], "there is no model at"),
        (&[SIGNAL, "--memory-budget", "20"], "MiB but the memory budget is 20 MiB"),
    ] {
        Outcome::of(transcribe(args).env("PARAKEET_MODEL_PATH", TINY).arg("-o").arg(&output))
            .failed_with(expected);
    }
    assert_eq!(names(outputs.path()), [""; 0]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_write_that_fails_keeps_the_old_file() {
    tiny(&[CLIP, "-o", "/dev/full"]).failed_with("No space left");
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.txt");
    let link = folder.path().join("link.txt");
    std::os::unix::fs::symlink("nowhere/out.txt", &link).unwrap();
    Outcome::of(transcribe(&[SIGNAL, "--model", "./never-opened", "-o"]).arg(&link))
        .failed_with("no such folder");
    fs::remove_file(link).unwrap();
    fs::write(&output, "old").unwrap();
    // A limit of no bytes on any file stands in for a full disk.
    let script = ["-c", "trap '' XFSZ; ulimit -f 0; exec \"$@\"", "sh", BINARY, CLIP, "--model", TINY, "-o"];
    Outcome::of(isolated("sh", &script).arg(&output)).failed_with("cannot write");
    assert_eq!(
        (names(folder.path()), fs::read_to_string(output).unwrap()),
        (vec!["out.txt".into()], "old".into())
    );
}

#[test]
fn silence_and_a_moment_give_empty_transcripts_and_a_truncated_file_what_it_holds() {
    let folder = tempfile::tempdir().unwrap();
    let silence = write_wav(&folder.path().join("silence.wav"), vec![0; 130 * 16_000]);
    let moment = write_wav(&folder.path().join("moment.wav"), (0..160).map(|at| at % 20 * 500));
    for path in [&silence, &moment] {
        let json = tiny(&[path, "-f", "json"]).json();
        assert_eq!(json["text"], "");
        assert!(
            ["words", "segments", "retries", "gaps"].iter().all(|key| json[key] == Value::Array(vec![])),
            "{json}"
        );
    }
    let cut = folder.path().join("cut.wav");
    fs::write(&cut, &include_bytes!("fixtures/audio.wav")[..44 + 5 * 32_000]).unwrap();
    let outcome = tiny(&[cut.to_str().unwrap(), "-f", "json"]);
    assert!(
        outcome.err.lines().any(|line| line.starts_with("warning: ") && line.contains("cut.wav")),
        "{outcome:?}"
    );
    assert_eq!(outcome.json()["duration"], 5.0);
}
