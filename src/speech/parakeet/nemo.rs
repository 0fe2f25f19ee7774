//! NeMo's configuration and tensor names, in our terms. What a configuration omits has NeMo's default.

use serde_json::{Value, json};

use super::config::{self, COUNT, Config, Encoder, FEED_FORWARD, Head, MELS, WIDTH};
use super::config_file::ConfigFile;
use super::mel::{FrontEnd, HOP, LOG_GUARD};
use super::vocabulary::{MAX_PIECES, Vocabulary};
use crate::audio::SAMPLE_RATE;
use crate::error::Result;

/// Parts of NeMo's tensor names, and what `transformers` calls them.
const RENAMES: [(&str, &str); 17] = [
    ("encoder.pre_encode.conv.", "encoder.subsampling.layers."),
    ("encoder.pre_encode.out.", "encoder.subsampling.linear."),
    (".conv.batch_norm.", ".conv.norm."),
    (".self_attn.linear_q.", ".self_attn.q_proj."),
    (".self_attn.linear_k.", ".self_attn.k_proj."),
    (".self_attn.linear_v.", ".self_attn.v_proj."),
    (".self_attn.linear_out.", ".self_attn.o_proj."),
    (".self_attn.linear_pos.", ".self_attn.relative_k_proj."),
    (".self_attn.pos_bias_", ".self_attn.bias_"),
    ("decoder.prediction.embed.", "decoder.embedding."),
    ("decoder.prediction.dec_rnn.lstm.", "decoder.lstm."),
    ("joint.enc.", "encoder_projector."),
    ("joint.pred.", "decoder.decoder_projector."),
    // The joint's last layer comes after its activation, and after dropout if it was trained with any.
    ("joint.joint_net.1.", "joint.head."),
    ("joint.joint_net.2.", "joint.head."),
    // A hybrid's second head, then a CTC model's only one.
    ("ctc_decoder.decoder_layers.0.", "ctc_head."),
    ("decoder.decoder_layers.0.", "ctc_head."),
];

/// A tensor's name in `transformers`.
pub(super) fn rename(name: &str) -> String {
    let rule = RENAMES.iter().find(|(theirs, _)| name.contains(theirs));
    rule.map_or_else(|| name.to_owned(), |(theirs, ours)| name.replacen(theirs, ours, 1))
}

/// Reads `model_config.yaml`. A hybrid model is read as its transducer.
pub(super) fn read(settings: &ConfigFile) -> Result<(Config, Vocabulary)> {
    expect_class(settings, "encoder", "ConformerEncoder")?;
    // These add layers that would otherwise be left out in silence.
    settings.expect("adapters", Value::Null)?;
    settings.expect("model_defaults.initialize_prompt_feature", false)?;
    let (head, pieces) = if settings.get("joint").is_some() {
        (transducer(settings)?, "joint.vocabulary")
    } else if settings.text("decoder._target_").ends_with(".ConvASRDecoder") {
        (Head::Ctc, "decoder.vocabulary")
    } else {
        return Err(settings.refuse("decoder._target_", "a TDT, RNN-T or CTC decoder"));
    };
    let vocabulary = vocabulary(settings, if settings.get(pieces).is_some() { pieces } else { "labels" })?;
    let blank = vocabulary.len();
    let (front_end, encoder) = (front_end(settings)?, encoder(settings)?);
    Ok((Config { front_end, encoder, head, vocab: blank + 1, blank }.checked(settings)?, vocabulary))
}

/// A section names its Python class, by a path that has changed between releases.
fn expect_class(settings: &ConfigFile, section: &str, class: &str) -> Result<()> {
    let key = format!("{section}._target_");
    if settings.text(&key).rsplit('.').next() == Some(class) {
        Ok(())
    } else {
        Err(settings.refuse(&key, class))
    }
}

fn expect_all<const N: usize>(settings: &ConfigFile, section: &str, fixed: [(&str, Value); N]) -> Result<()> {
    fixed.into_iter().try_for_each(|(name, value)| settings.expect(&format!("{section}.{name}"), value))
}

/// NeMo copies its tokenizer's pieces into the configuration, so the tokenizer's own files are not needed.
fn vocabulary(settings: &ConfigFile, key: &str) -> Result<Vocabulary> {
    let pieces =
        settings.get(key).and_then(Value::as_array).filter(|list| (1..MAX_PIECES).contains(&list.len()));
    let pieces =
        pieces.ok_or_else(|| settings.refuse(key, format_args!("a list of under {MAX_PIECES} pieces")))?;
    // WordPiece marks where words go on, not where they begin.
    if settings.text("tokenizer.type") == "wpe" {
        return Err(settings.refuse("tokenizer.type", "SentencePiece"));
    }
    let text = |piece: &Value| piece.as_str().map_or_else(|| piece.to_string(), str::to_owned);
    Ok(Vocabulary::new(pieces.iter().map(text).collect()))
}

fn front_end(settings: &ConfigFile) -> Result<FrontEnd> {
    expect_class(settings, "preprocessor", "AudioToMelSpectrogramPreprocessor")?;
    let fixed = [
        ("sample_rate", json!(SAMPLE_RATE)),
        ("window_stride", json!(HOP as f64 / SAMPLE_RATE as f64)),
        ("n_window_size", Value::Null),
        ("window", json!("hann")),
        ("normalize", json!("per_feature")),
        ("lowfreq", json!(0)),
        ("log", json!(true)),
        ("log_zero_guard_type", json!("add")),
        ("log_zero_guard_value", json!(LOG_GUARD)),
        ("mag_power", json!(2)),
        ("mel_norm", json!("slaney")),
        ("frame_splicing", json!(1)),
        ("exact_pad", json!(false)),
    ];
    expect_all(settings, "preprocessor", fixed)?;
    if settings.get("preprocessor.highfreq").is_some() {
        settings.expect("preprocessor.highfreq", SAMPLE_RATE / 2)?;
    }
    let window = (settings.number("preprocessor.window_size", 0.02)? * SAMPLE_RATE as f64) as usize;
    let front_end = FrontEnd {
        mels: settings.size("preprocessor.features", Some(64), MELS)?,
        window,
        fft: settings.size("preprocessor.n_fft", window.checked_next_power_of_two(), WIDTH)?,
        preemphasis: config::preemphasis(settings, "preprocessor.preemph")?,
    };
    front_end.checked(settings)
}

fn encoder(settings: &ConfigFile) -> Result<Encoder> {
    full_attention(settings)?;
    // The defaults of these two are a plain Conformer's, so they must be written out.
    if settings.text("encoder.subsampling") != "dw_striding" {
        return Err(settings.refuse("encoder.subsampling", "dw_striding"));
    }
    if settings.get("encoder.subsampling_factor") != Some(&json!(8)) {
        return Err(settings.refuse("encoder.subsampling_factor", 8));
    }
    let fixed = [
        ("self_attention_model", json!("rel_pos")),
        ("causal_downsampling", json!(false)),
        ("conv_norm_type", json!("batch_norm")),
        ("reduction", Value::Null),
    ];
    expect_all(settings, "encoder", fixed)?;
    let hidden = settings.size("encoder.d_model", None, WIDTH)?;
    let conv_kernel = settings.size("encoder.conv_kernel_size", Some(31), COUNT)?;
    if settings.get("encoder.conv_context_size").is_some() {
        settings.expect("encoder.conv_context_size", vec![conv_kernel / 2; 2])?;
    }
    // A width of -1 means the model's.
    let width = |key| match settings.get(key).is_none_or(|width| *width == -1) {
        true => Ok(hidden),
        false => settings.size(key, None, WIDTH),
    };
    if width("encoder.feat_out")? != hidden {
        return Err(settings.refuse("encoder.feat_out", -1));
    }
    Ok(Encoder {
        hidden,
        layers: settings.size("encoder.n_layers", None, COUNT)?,
        heads: settings.size("encoder.n_heads", Some(4), COUNT)?,
        feed_forward: hidden
            * settings.size("encoder.ff_expansion_factor", Some(4), 1..=FEED_FORWARD.end() / hidden)?,
        conv_kernel,
        subsampling_channels: width("encoder.subsampling_conv_channels")?,
        scale_input: settings.flag("encoder.xscaling", true)?,
    })
}

fn full_attention(settings: &ConfigFile) -> Result<()> {
    // A model trained with several contexts runs with the first. -1 is no limit on that side.
    let context = settings.get("encoder.att_context_size");
    let context = context.map(|context| context.get(0).filter(|first| first.is_array()).unwrap_or(context));
    let limited = context.is_some_and(|context| *context != json!([-1, -1]));
    if limited || settings.text("encoder.self_attention_model") == "rel_pos_local_attn" {
        return Err(settings.fault(format_args!(
            "it uses local attention (`encoder.att_context_size` is {}), and only full attention is supported; \
             name another model, such as nvidia/parakeet-tdt-1.1b",
            context.unwrap_or(&Value::Null)
        )));
    }
    Ok(())
}

fn transducer(settings: &ConfigFile) -> Result<Head> {
    expect_class(settings, "decoder", "RNNTDecoder")?;
    expect_class(settings, "joint", "RNNTJoint")?;
    expect_all(settings, "decoder", [("normalization_mode", Value::Null), ("blank_as_pad", json!(true))])?;
    settings.expect("joint.jointnet.activation", "relu")?;
    let hidden = settings.size("decoder.prednet.pred_hidden", None, WIDTH)?;
    // A wider cell would be projected down to `hidden`.
    if settings.number("decoder.prednet.rnn_hidden_size", -1.0)? > hidden as f64 {
        return Err(settings.refuse("decoder.prednet.rnn_hidden_size", -1));
    }
    // Logits beyond the vocabulary are durations in TDT, but further blanks in a multi-blank RNN-T.
    let extra = settings.size("joint.num_extra_outputs", Some(0), 0..=*COUNT.end())?;
    let mut durations = Vec::new();
    for key in ["decoding.durations", "loss.tdt_kwargs.durations", "model_defaults.tdt_durations"] {
        if durations.len() != extra {
            durations = config::durations(settings, key)?.unwrap_or_default();
        }
    }
    if durations.len() != extra {
        return Err(settings.refuse("joint.num_extra_outputs", "one for each of `decoding.durations`"));
    }
    let max_symbols = settings.size("decoding.greedy.max_symbols_per_step", Some(10), COUNT)?;
    Ok(Head::Transducer {
        hidden,
        joint: settings.size("joint.jointnet.joint_hidden", None, WIDTH)?,
        layers: settings.size("decoder.prednet.pred_rnn_layers", None, COUNT)?,
        durations,
        max_symbols: settings.size("decoding.greedy.max_symbols", Some(max_symbols), COUNT)?,
    })
}
