//! A Parakeet's dimensions, and reading them from a `transformers` folder.

use std::ops::RangeInclusive;
use std::path::Path;

use serde_json::Value;

use super::config_file::{ConfigFile, whole};
use super::mel::{FrontEnd, HOP};
use super::vocabulary::MAX_PIECES;
use crate::audio::SAMPLE_RATE;
use crate::error::Result;

// Each limit is several times the largest published model's figure.
pub(super) const WIDTH: RangeInclusive<usize> = 1..=8192;
pub(super) const FEED_FORWARD: RangeInclusive<usize> = 1..=32_768;
pub(super) const COUNT: RangeInclusive<usize> = 1..=256;
pub(super) const MELS: RangeInclusive<usize> = 1..=512;
const FFT: RangeInclusive<usize> = 2..=4096;

/// All that the graph needs to know, apart from which biases there are.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Config {
    pub front_end: FrontEnd,
    pub encoder: Encoder,
    pub head: Head,
    /// Blank included.
    pub vocab: usize,
    pub blank: usize,
}

/// A FastConformer with full relative attention, after depthwise subsampling by 8.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Encoder {
    /// Even, and a multiple of `heads`.
    pub hidden: usize,
    pub layers: usize,
    pub heads: usize,
    pub feed_forward: usize,
    /// Odd.
    pub conv_kernel: usize,
    pub subsampling_channels: usize,
    /// Whether the subsampling's output is multiplied by the square root of `hidden`.
    pub scale_input: bool,
}

/// What turns the encoder's frames into tokens.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Head {
    Ctc,
    Transducer {
        /// The width of the embedding and the LSTM.
        hidden: usize,
        /// The width that encoder and predictor are projected to.
        joint: usize,
        /// Of the LSTM.
        layers: usize,
        /// Empty for RNN-T.
        durations: Vec<usize>,
        max_symbols: usize,
    },
}

impl Config {
    /// From `config.json` and the feature extractor's settings. What they omit has `transformers`' default.
    pub(super) fn from_folder(dir: &Path) -> Result<Config> {
        let settings = ConfigFile::from_json(&dir.join("config.json"))?;
        let (head, vocab, blank) = match settings.text("model_type") {
            "parakeet_ctc" => (Head::Ctc, 1025, ("pad_token_id", 1024)),
            "parakeet_rnnt" => (transducer(&settings, Vec::new())?, 8193, ("blank_token_id", 8192)),
            "parakeet_tdt" => {
                let durations = durations(&settings, "durations")?.unwrap_or(vec![0, 1, 2, 3, 4]);
                (transducer(&settings, durations)?, 8193, ("blank_token_id", 8192))
            }
            _ => return Err(settings.refuse("model_type", "parakeet_tdt, parakeet_rnnt or parakeet_ctc")),
        };
        let vocab = settings.size("vocab_size", Some(vocab), 2..=MAX_PIECES)?;
        let blank = settings.size(blank.0, Some(blank.1), 0..=vocab - 1)?;
        let front_end = front_end(dir, settings.size("encoder_config.num_mel_bins", Some(80), MELS)?)?;
        Config { front_end, encoder: encoder(&settings)?, head, vocab, blank }.checked(&settings)
    }

    /// Refuses sizes that are possible alone but not together.
    pub(super) fn checked(self, settings: &ConfigFile) -> Result<Config> {
        let Encoder { hidden, heads, conv_kernel, .. } = self.encoder;
        if !hidden.is_multiple_of(heads) || !hidden.is_multiple_of(2) {
            return Err(settings
                .fault(format_args!("a width of {hidden} must be even and divide among {heads} heads")));
        }
        if conv_kernel.is_multiple_of(2) {
            return Err(settings.fault(format_args!("the convolution kernel must be odd, not {conv_kernel}")));
        }
        Ok(self)
    }
}

impl FrontEnd {
    /// Refuses a window that the transform cannot take.
    pub(super) fn checked(self, settings: &ConfigFile) -> Result<FrontEnd> {
        let FrontEnd { window, fft, preemphasis, .. } = self;
        if !FFT.contains(&fft) || !fft.is_multiple_of(2) || !(2..=fft).contains(&window) {
            return Err(settings
                .fault(format_args!("a {window}-sample window in a {fft}-point FFT is not supported")));
        }
        if !(0.0..=1.0).contains(&preemphasis) {
            return Err(settings.fault(format_args!("pre-emphasis must be 0 to 1, not {preemphasis}")));
        }
        Ok(self)
    }
}

/// A TDT model's durations, if `key` is set.
pub(super) fn durations(settings: &ConfigFile, key: &str) -> Result<Option<Vec<usize>>> {
    let read = |list: &Value| {
        let list = list.as_array().filter(|list| list.len() <= *COUNT.end())?;
        list.iter()
            .map(|duration| whole(duration).filter(|duration| duration <= COUNT.end()))
            .collect::<Option<_>>()
    };
    let refusal = || settings.refuse(key, format_args!("a list of frame counts up to {}", COUNT.end()));
    settings.get(key).map(|list| read(list).ok_or_else(refusal)).transpose()
}

/// Null turns pre-emphasis off, while leaving the key out gives the usual amount.
pub(super) fn preemphasis(settings: &ConfigFile, key: &str) -> Result<f32> {
    Ok(settings.number(key, if settings.written(key).is_some() { 0.0 } else { 0.97 })? as f32)
}

fn encoder(settings: &ConfigFile) -> Result<Encoder> {
    let key = |name: &str| format!("encoder_config.{name}");
    let size = |name, default, range| settings.size(&key(name), Some(default), range);
    let heads = size("num_attention_heads", 8, COUNT)?;
    let fixed: [(_, Value); 7] = [
        ("model_type", "parakeet_encoder".into()),
        ("hidden_act", "silu".into()),
        ("subsampler_hidden_act", "relu".into()),
        ("subsampling_factor", 8.into()),
        ("subsampling_conv_kernel_size", 3.into()),
        ("subsampling_conv_stride", 2.into()),
        ("num_key_value_heads", heads.into()),
    ];
    fixed.into_iter().try_for_each(|(name, value)| settings.expect(&key(name), value))?;
    Ok(Encoder {
        hidden: size("hidden_size", 1024, WIDTH)?,
        layers: size("num_hidden_layers", 24, COUNT)?,
        heads,
        feed_forward: size("intermediate_size", 4096, FEED_FORWARD)?,
        conv_kernel: size("conv_kernel_size", 9, COUNT)?,
        subsampling_channels: size("subsampling_conv_channels", 256, WIDTH)?,
        scale_input: settings.flag(&key("scale_input"), true)?,
    })
}

fn transducer(settings: &ConfigFile, durations: Vec<usize>) -> Result<Head> {
    settings.expect("hidden_act", "relu")?;
    let hidden = settings.size("decoder_hidden_size", Some(640), WIDTH)?;
    let layers = settings.size("num_decoder_layers", Some(2), COUNT)?;
    let max_symbols = settings.size("max_symbols_per_step", Some(10), COUNT)?;
    Ok(Head::Transducer { hidden, joint: hidden, layers, durations, max_symbols })
}

/// `transformers` 5 nests these settings in the processor's file, and 4 gave them their own. A fine-tune
/// often has neither.
fn front_end(dir: &Path, mels: usize) -> Result<FrontEnd> {
    for (file, prefix) in [("processor_config.json", "feature_extractor."), ("preprocessor_config.json", "")]
    {
        if !dir.join(file).exists() {
            continue;
        }
        let settings = ConfigFile::from_json(&dir.join(file))?;
        if !prefix.is_empty() && settings.get("feature_extractor").is_none() {
            continue;
        }
        let key = |name: &str| format!("{prefix}{name}");
        settings.expect(&key("sampling_rate"), SAMPLE_RATE)?;
        settings.expect(&key("hop_length"), HOP)?;
        settings.expect(&key("feature_size"), mels)?;
        let window = settings.size(&key("win_length"), Some(400), FFT)?;
        let fft = settings.size(&key("n_fft"), Some(512), FFT)?;
        let preemphasis = preemphasis(&settings, &key("preemphasis"))?;
        return FrontEnd { mels, window, fft, preemphasis }.checked(&settings);
    }
    Ok(FrontEnd::standard(mels))
}
