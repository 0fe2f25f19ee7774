//! The flags and variables that add decisions to `transcribe serve`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;

use crate::budget::MIB;
use crate::error::{ErrorKind, Result};
use crate::semif::calibration::Workloads;
use crate::semif::{Dtype, MAX_TOKENS, ServiceSettings};

// Values are taken as text, since service files often set a variable to nothing, meaning not at all.
#[derive(Args, Default)]
#[command(next_help_heading = "Decisions")]
pub(in crate::cli) struct SemifArgs {
    /// Serve /decide with this language model: a folder, or a hub name that `transcribe pull` has fetched
    #[arg(long, env = "SEMIF_MODEL", value_name = "NAME|DIR")]
    semif_model: Option<OsString>,
    /// The most tokens in one prompt [default: 4096]
    #[arg(long, env = "SEMIF_MAX_TOKENS", value_name = "N", allow_negative_numbers = true)]
    semif_max_tokens: Option<String>,
    /// The most rows in one call, orderings counted [default: 512]
    #[arg(long, env = "SEMIF_MAX_ROWS", value_name = "N", allow_negative_numbers = true)]
    semif_max_rows: Option<String>,
    /// The most memory that decisions may hold [default: 12288]
    #[arg(long, env = "SEMIF_MEMORY_CAP_MIB", value_name = "MIB", allow_negative_numbers = true)]
    semif_memory_cap_mib: Option<String>,
    /// A JSON object of workloads and their temperatures
    #[arg(long, env = "SEMIF_CALIBRATION_FILE", value_name = "FILE")]
    semif_calibration_file: Option<OsString>,
    /// Another system prompt: a JSON file, or `upstream` for SemIf's own
    #[arg(long, env = "SEMIF_PROMPT", value_name = "FILE|upstream")]
    semif_prompt: Option<OsString>,
    /// The arithmetic to run the language model in [default: auto]
    #[arg(
        long,
        env = "SEMIF_PRECISION",
        value_name = "auto|float32|bfloat16|float16|int16|int8|int8-blocks"
    )]
    semif_precision: Option<String>,
}

impl SemifArgs {
    /// `None` if no model is named.
    pub fn settings(&self) -> Result<Option<ServiceSettings>> {
        let Some(model) = path(&self.semif_model) else { return Ok(None) };
        let cap = limit(&self.semif_memory_cap_mib, "SEMIF_MEMORY_CAP_MIB", 12_288)?;
        let workloads = path(&self.semif_calibration_file).map(|file| Workloads::read(&file));
        Ok(Some(ServiceSettings {
            model,
            precision: text(&self.semif_precision).map_or(Ok(Dtype::Auto), str::parse)?,
            prompt: path(&self.semif_prompt),
            max_tokens: limit(&self.semif_max_tokens, "SEMIF_MAX_TOKENS", MAX_TOKENS)?,
            max_rows: limit(&self.semif_max_rows, "SEMIF_MAX_ROWS", 512)?,
            memory_cap: (cap as u64).saturating_mul(MIB),
            workloads: workloads.transpose()?.unwrap_or_default(),
        }))
    }
}

/// An empty value is unset.
pub(in crate::cli) fn path(value: &Option<OsString>) -> Option<PathBuf> {
    value.as_ref().filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn text(value: &Option<String>) -> Option<&str> {
    value.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

/// Zero never means unlimited.
pub(in crate::cli) fn limit(value: &Option<String>, variable: &str, default: usize) -> Result<usize> {
    let Some(value) = text(value) else { return Ok(default) };
    value.parse().ok().filter(|&limit| limit > 0).ok_or_else(|| {
        let flag = variable.to_lowercase().replace('_', "-");
        ErrorKind::Setting.error(format_args!("--{flag} ({variable}) must be 1 or more, not `{value}`"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named() -> SemifArgs {
        SemifArgs { semif_model: Some("a/b".into()), ..SemifArgs::default() }
    }

    #[test]
    fn an_empty_value_is_unset() {
        assert!(SemifArgs { semif_model: Some("".into()), ..named() }.settings().unwrap().is_none());
        let args =
            SemifArgs { semif_max_rows: Some("".into()), semif_calibration_file: Some("".into()), ..named() };
        let ServiceSettings { max_tokens, max_rows, memory_cap, .. } = args.settings().unwrap().unwrap();
        assert_eq!((max_tokens, max_rows, memory_cap), (4096, 512, 12 << 30));
    }

    #[test]
    fn rule_6_impossible_settings_are_refused() {
        let refusal = |args: SemifArgs| {
            let error = args.settings().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Setting);
            error.to_string()
        };
        for value in ["0", "-1", "1.5", "many"].map(|value| Some(value.to_owned())) {
            assert!(
                refusal(SemifArgs { semif_memory_cap_mib: value.clone(), ..named() }).contains("CAP_MIB")
            );
            assert!(refusal(SemifArgs { semif_max_tokens: value.clone(), ..named() }).contains("MAX_TOKENS"));
            assert!(refusal(SemifArgs { semif_max_rows: value, ..named() }).contains("--semif-max-rows"));
        }
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("calibration.json");
        let args = || SemifArgs { semif_calibration_file: Some(file.clone().into()), ..named() };
        assert!(refusal(args()).contains("cannot read"));
        for text in ["", "[1]", r#"{"a": "1"}"#, r#"{"a": NaN}"#, r#"{"a": 0.049}"#, r#"{"a": 1, "b": 20.1}"#]
        {
            std::fs::write(&file, text).unwrap();
            assert!(refusal(args()).contains("calibration.json"), "{text}");
        }
        std::fs::write(&file, "\u{feff}{\"a\": 0.05,\r\n \"b\": 20}\r\n").unwrap();
        assert!(args().settings().is_ok());
    }
}
