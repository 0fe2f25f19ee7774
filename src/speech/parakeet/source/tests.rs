use std::fs;

use serde_json::{Value, json};
use tempfile::tempdir;

use super::*;
use crate::speech::fixtures::{copy, fixture};
use crate::speech::parakeet::config::{Encoder, Head};
use crate::speech::parakeet::mel::FrontEnd;
use crate::testing::shared;
use crate::weights::read_json;

fn open(path: &str) -> ParakeetFiles {
    ParakeetFiles::open(&fixture(path)).unwrap()
}

/// Sets a dotted key.
fn set(root: &mut Value, key: &str, value: Value) {
    *key.split('.').fold(root, |parent, name| &mut parent[name]) = value;
}

/// The TDT archive's configuration with one value changed.
fn nemo_with(key: &str, value: Value) -> Result<Config> {
    let settings = ConfigFile::from_yaml("", &Archive::open(&fixture("nemo/tdt.nemo"))?.config)?;
    let sections = ["preprocessor", "encoder", "decoder", "joint", "decoding"];
    let mut root = sections.iter().map(|&name| (name, settings.get(name).unwrap().clone())).collect();
    set(&mut root, key, value);
    Ok(nemo::read(&ConfigFile::new("tdt.nemo", root))?.0)
}

#[test]
fn an_archive_saved_by_nemo_is_the_same_model_as_its_folder() {
    let (folder, archive) = (open("parakeet-tdt"), open("nemo/tdt.nemo"));
    assert_eq!(archive.config, folder.config);
    assert!((0..65).all(|id| archive.vocabulary.spelling(id) == folder.vocabulary.spelling(id)));
    let file = fs::read(fixture("parakeet-tdt/model.safetensors")).unwrap();
    let file = safetensors::SafeTensors::deserialize(&file).unwrap();
    for (name, view) in file.iter().filter(|(name, _)| !name.ends_with("num_batches_tracked")) {
        let [ours, theirs] =
            [&archive, &folder].map(|source| source.weights.tensor(name, view.shape()).unwrap());
        assert!(ours == theirs, "{name}");
    }
}

#[test]
fn each_head_is_recognised() {
    let transducer = |durations: &[usize]| Head::Transducer {
        hidden: 24,
        joint: 24,
        layers: 1,
        durations: durations.to_vec(),
        max_symbols: 10,
    };
    let cases: [(_, _, _, &[usize]); 4] = [
        ("parakeet-rnnt", transducer(&[]), "joint.head.weight", &[65, 24]),
        ("parakeet-ctc", Head::Ctc, "ctc_head.weight", &[65, 64, 1]),
        ("nemo/ctc.nemo", Head::Ctc, "ctc_head.weight", &[65, 32, 1]),
        ("nemo/hybrid.nemo", transducer(&[0, 1, 2, 3, 4]), "joint.head.weight", &[70, 24]),
    ];
    for (path, head, last_layer, shape) in cases {
        let ParakeetFiles { config, weights, .. } = open(path);
        assert_eq!((config.head, config.vocab, config.blank), (head, 65, 64), "{path}");
        assert_eq!(config.front_end, FrontEnd::standard(80), "{path}");
        assert!(
            config.encoder.scale_input && weights.has("encoder.layers.0.self_attn.q_proj.bias"),
            "{path}"
        );
        weights.tensor(last_layer, shape).unwrap();
    }
}

#[test]
fn an_archive_is_found_by_content_or_alone_in_a_folder() {
    let dir = tempdir().unwrap();
    let add = |name| fs::copy(fixture("nemo/ctc.nemo"), dir.path().join(name)).unwrap();
    add("download");
    assert_eq!(ParakeetFiles::open(&dir.path().join("download")).unwrap().config.head, Head::Ctc);
    add("a.nemo");
    add("._a.nemo");
    assert_eq!(ParakeetFiles::open(dir.path()).unwrap().config.head, Head::Ctc);
    add("b.nemo");
    assert!(ParakeetFiles::open(dir.path()).unwrap_err().to_string().contains("holds 2 .nemo files"));
}

#[test]
fn a_folder_loads_as_an_editor_or_a_trainer_leaves_it() {
    let dir = copy("parakeet-tdt");
    let config = dir.path().join("config.json");
    let edited = format!("\u{feff}{}", fs::read_to_string(&config).unwrap().replace('\n', "\r\n"));
    fs::write(config, edited).unwrap();
    fs::remove_file(dir.path().join("processor_config.json")).unwrap();
    assert_eq!(ParakeetFiles::open(dir.path()).unwrap().config, open("parakeet-tdt").config);
}

#[test]
fn a_folder_that_the_graph_cannot_run_is_refused_by_name() {
    let (config, processor) = ("config.json", "processor_config.json");
    let cases = [
        (config, "model_type", json!("whisper"), "`model_type` is \"whisper\""),
        (config, "hidden_act", json!("tanh"), "`hidden_act`"),
        (config, "blank_token_id", json!(65), "`blank_token_id`"),
        (config, "durations", json!([0, -1]), "`durations`"),
        (config, "vocab_size", json!(1025), "tokenizer.json"),
        (config, "encoder_config.hidden_act", json!("gelu"), "gelu"),
        (config, "encoder_config.subsampling_factor", json!(4), "subsampling_factor"),
        (config, "encoder_config.hidden_size", json!(1_u64 << 40), "1 to 8192"),
        (config, "encoder_config.hidden_size", json!(63), "2 heads"),
        (config, "encoder_config.num_attention_heads", json!(0), "num_attention_heads"),
        (config, "encoder_config.conv_kernel_size", json!(8), "odd"),
        (processor, "feature_extractor.sampling_rate", json!(8000), "only 16000"),
        (processor, "feature_extractor.feature_size", json!(80), "feature_size"),
        (processor, "feature_extractor.win_length", json!(600), "600-sample window"),
    ];
    for (file, key, value, why) in cases {
        let dir = copy("parakeet-tdt");
        let mut root = read_json(&dir.path().join(file)).unwrap();
        set(&mut root, key, value);
        fs::write(dir.path().join(file), root.to_string()).unwrap();
        let error = ParakeetFiles::open(dir.path()).unwrap_err();
        assert!(error.kind() == ErrorKind::Model && error.to_string().contains(why), "{key}: {error}");
    }
}

#[test]
fn an_archive_that_the_graph_cannot_run_is_refused_by_name() {
    let cases = [
        ("encoder._target_", json!("nemo.collections.asr.modules.ConvASREncoder")),
        ("encoder.subsampling", json!("striding")),
        ("encoder.subsampling_factor", json!(4)),
        ("encoder.causal_downsampling", json!(true)),
        ("encoder.conv_context_size", json!("causal")),
        ("encoder.conv_norm_type", json!("layer_norm")),
        ("encoder.att_context_size", json!([128, 128])),
        ("encoder.att_context_size", json!([[70, 13], [-1, -1]])),
        ("encoder.self_attention_model", json!("abs_pos")),
        ("encoder.reduction", json!("pooling")),
        ("encoder.feat_out", json!(32)),
        ("encoder.n_layers", json!(1_000_000)),
        ("preprocessor.normalize", json!("NA")),
        ("preprocessor.normalize", Value::Null),
        ("preprocessor.sample_rate", json!(8000)),
        ("decoder.normalization_mode", json!("layer")),
        ("joint.jointnet.activation", json!("tanh")),
        ("joint.num_extra_outputs", json!(3)),
        ("adapters", json!({"medical": {}})),
    ];
    for (key, value) in cases {
        let error = nemo_with(key, value).unwrap_err().to_string();
        assert!(error.starts_with("tdt.nemo: ") && error.contains(key), "{key}: {error}");
    }
    let local = nemo_with("encoder.self_attention_model", json!("rel_pos_local_attn"));
    assert!(local.unwrap_err().to_string().contains("local attention"));
}

#[test]
fn other_spellings_of_the_same_archive_are_accepted() {
    let cases = [
        ("encoder.att_context_size", Value::Null),
        ("encoder.att_context_size", json!([[-1, -1], [70, 13]])),
        ("encoder.conv_context_size", json!([4, 4])),
        ("preprocessor.n_fft", Value::Null),
        ("preprocessor.highfreq", json!(8000.0)),
        ("preprocessor.log_zero_guard_value", json!(5.960464477539063e-8)),
        ("decoding.greedy.max_symbols", Value::Null),
    ];
    let expected = open("nemo/tdt.nemo").config;
    for (key, value) in cases {
        assert_eq!(nemo_with(key, value).unwrap(), expected, "{key}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn v3s_own_configuration_is_read() {
    let encoder = Encoder {
        hidden: 1024,
        layers: 24,
        heads: 8,
        feed_forward: 4096,
        conv_kernel: 9,
        subsampling_channels: 256,
        scale_input: false,
    };
    let head = Head::Transducer {
        hidden: 640,
        joint: 640,
        layers: 2,
        durations: vec![0, 1, 2, 3, 4],
        max_symbols: 10,
    };
    let expected = Config { front_end: FrontEnd::standard(128), encoder, head, vocab: 8193, blank: 8192 };
    assert_eq!(Config::from_folder(&shared("parakeet/transformers")).unwrap(), expected);
}
