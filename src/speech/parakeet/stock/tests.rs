use std::fs;

use super::*;
use crate::speech::fixtures::{Case, copy, fixture};
use crate::speech::model::{Decode, Wanted};
use crate::speech::parakeet::search;
use crate::speech::window::Hints;
use crate::testing::runtime;

fn load(path: &Path) -> Result<StockNetwork> {
    runtime();
    assert!(Stock::is_layout(path));
    StockNetwork::new(&Stock::open(path)?, crate::testing::on_cpu(1))
}

fn assert_as_onnx_asr(path: &Path, expected: &str) {
    let network = load(path).unwrap();
    for case in Case::all(&format!("{expected}/expected.json")) {
        let encoded = network.encode(&[&case.audio()], Wanted::All).unwrap();
        let tokens = match &network.decoder {
            Some((graph, rules)) => search::plain(graph, rules, &encoded).unwrap().remove(0),
            None => network.tokens(&encoded, &[]).unwrap().remove(0),
        };
        let (ids, frames): (Vec<_>, Vec<_>) = tokens.iter().map(|token| (token.id, token.frame)).unzip();
        assert_eq!((ids, frames), (case.tokens, case.frames), "{expected}, {} samples", case.samples);
        // The two engines score a CTC run of several frames differently.
        for (token, logprob) in tokens.iter().zip(case.logprobs) {
            let comparable = expected == "onnx" || token.duration == 1;
            assert!(!comparable || (token.probability.ln() - logprob).abs() < 2e-3, "{token:?}, {logprob}");
        }
        // A mark that comes before any word is dropped.
        let letters = |text: &str| text.replace(' ', "").trim_start_matches(['.', ',', '?', '!']).to_owned();
        let words = Stock::open(path).unwrap().vocabulary.words(&tokens, 1.0);
        let text: String = words.iter().map(|word| word.word.as_str()).collect();
        assert_eq!(letters(&text), letters(&case.text));
    }
}

#[test]
fn tokens_equal_those_of_onnx_asr() {
    for folder in ["onnx", "onnx-ctc"] {
        assert_as_onnx_asr(&fixture(folder), folder);
    }
}

#[test]
fn windows_too_short_for_a_frame_give_no_words() {
    for folder in ["onnx", "onnx-ctc"] {
        let network = load(&fixture(folder)).unwrap();
        let encoded = network.encode(&[&[], &[0.1; 319], &[0.1; 320]], Wanted::All).unwrap();
        assert_eq!(encoded.iter().map(|window| window.frames).collect::<Vec<_>>(), [0, 0, 1]);
        assert_eq!(network.decode(&encoded, &[&Hints::default(); 3]).unwrap()[..2], [[], []]);
    }
}

#[test]
fn a_folder_needs_no_configuration() {
    let dir = copy("onnx");
    fs::remove_file(dir.path().join("config.json")).unwrap();
    assert_as_onnx_asr(dir.path(), "onnx");
}

#[cfg(unix)]
#[test]
fn a_folder_of_links_loads_as_the_hub_cache_leaves_it() {
    let dir = tempfile::tempdir().unwrap();
    for name in ["encoder-model.onnx", "decoder_joint-model.onnx", "vocab.txt", "config.json"] {
        std::os::unix::fs::symlink(fixture("onnx").join(name), dir.path().join(name)).unwrap();
    }
    assert_as_onnx_asr(dir.path(), "onnx");
}

#[test]
fn int8_graphs_are_used_only_when_asked_for_or_alone() {
    let dir = copy("onnx");
    let (float, int8) = (dir.path().join(ENCODERS[0]), dir.path().join(ENCODERS[2]));
    let asked = |scheme| Stock::open(dir.path())?.variant(scheme).map(|stock| stock.arithmetic());
    assert_eq!(asked(Scheme::Blocks).unwrap_err().kind(), ErrorKind::Setting);
    fs::copy(&float, &int8).unwrap();
    assert_eq!(asked(Scheme::Blocks).unwrap(), "int8-stock");
    assert_eq!(asked(Scheme::Half).unwrap_err().kind(), ErrorKind::Setting);
    let precision = |path: &Path| Stock::open(path).unwrap().arithmetic();
    assert_eq!([precision(dir.path()), precision(&int8)], ["f32", "int8-stock"]);
    fs::remove_file(float).unwrap();
    assert_eq!(asked(Scheme::Blocks).unwrap(), "int8-stock");
    assert_eq!(precision(dir.path()), "int8-stock");
}

#[test]
fn other_layouts_are_not_taken_for_this_one() {
    let dir = copy("wav2vec2-base");
    fs::write(dir.path().join("model.onnx"), "").unwrap();
    assert!(!Stock::is_layout(dir.path()) && !Stock::is_layout(&fixture("nemo/tdt.nemo")));
}

#[test]
fn a_bad_folder_is_refused_with_its_cause() {
    let encoder = fs::read(fixture("onnx/encoder-model.onnx")).unwrap();
    let cases: [(_, _, &[u8], _); 7] = [
        ("onnx", "config.json", br#"{"model_type": "gigaam"}"#, "`model_type`"),
        ("onnx", "config.json", br#"{"subsampling_factor": 4}"#, "does not subsample by 4"),
        ("onnx", "vocab.txt", b"a 0\n<blk> 1\n", "own vocab.txt"),
        ("onnx-ctc", "vocab.txt", b"a 0\n<blk> 1\n", "own vocab.txt"),
        ("onnx", "encoder-model.onnx.data", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("onnx", "encoder-model.onnx", &encoder[..1000], "cannot load"),
        ("onnx", "decoder_joint-model.onnx", &encoder, "inputs and outputs"),
    ];
    for (folder, file, bytes, why) in cases {
        let dir = copy(folder);
        fs::write(dir.path().join(file), bytes).unwrap();
        let error =
            load(dir.path()).and_then(|network| network.encode(&[&[0.1; 16_000]], Wanted::All)).unwrap_err();
        assert!(error.kind() == ErrorKind::Model && error.to_string().contains(why), "{file}: {error}");
    }
}
