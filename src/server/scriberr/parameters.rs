//! A job's parameters. Scriberr's are kept and echoed. Only `callback_url`, `language`, `initial_prompt`, `diarize`,
//! `min_speakers`, `max_speakers` and our own change what is done.

use serde_json::{Map, Value, json};

use crate::server::App;
use crate::server::asked::Asked;
use crate::server::failure::{Failure, Reply};
use crate::server::upload::Upload;
use crate::transcriber::Request;

const DEFAULTS: &str = r#"{
    "model_family": "whisper", "model": "small", "device": "cpu", "compute_type": "float32", "output_format": "all",
    "task": "transcribe", "interpolate_method": "nearest", "vad_method": "pyannote", "segment_resolution": "sentence",
    "diarize_model": "pyannote",
    "device_index": 0, "batch_size": 8, "threads": 0, "chunk_size": 30, "best_of": 5, "beam_size": 5,
    "attention_context_left": 256, "attention_context_right": 256,
    "vad_onset": 0.5, "vad_offset": 0.363, "temperature": 0.0, "patience": 1.0, "length_penalty": 1.0,
    "temperature_increment_on_fallback": 0.2, "compression_ratio_threshold": 2.4, "logprob_threshold": -1.0,
    "no_speech_threshold": 0.6,
    "verbose": true, "fp16": true,
    "model_cache_only": false, "no_align": false, "return_char_alignments": false, "diarize": false,
    "speaker_embeddings": false, "suppress_numerals": false, "condition_on_previous_text": false,
    "highlight_words": false, "print_progress": false, "is_multi_track_enabled": false
}"#;
/// Present only if set. The secrets `hf_token` and `api_key` are of no use here, so they are not even stored.
const OPTIONAL_TEXTS: [&str; 6] =
    ["language", "callback_url", "model_dir", "align_model", "suppress_tokens", "initial_prompt"];
const OPTIONAL_COUNTS: [&str; 5] =
    ["min_speakers", "max_speakers", "max_line_width", "max_line_count", "max_new_tokens"];
/// Our own parameters: a text that lists them, or an array of texts.
const LISTS: [&str; 2] = ["terms", "names"];
/// Ours too: a word or a number each.
const CHOICES: [&str; 3] = ["channels", "track", "speakers"];

pub(super) fn defaults() -> Value {
    serde_json::from_str(DEFAULTS).expect("the defaults are JSON")
}

/// Whether `value` has the type of the parameter `key`. `None` if there is no such parameter.
fn fits(parameters: &Value, key: &str, value: &Value) -> Option<bool> {
    Some(match &parameters[key] {
        _ if LISTS.contains(&key) => {
            value.is_string() || value.as_array().is_some_and(|list| list.iter().all(Value::is_string))
        }
        // What is neither is refused with the request, and not passed over.
        _ if CHOICES.contains(&key) => !value.is_null(),
        Value::Null if OPTIONAL_TEXTS.contains(&key) => value.is_string(),
        Value::Null if OPTIONAL_COUNTS.contains(&key) => value.is_i64(),
        Value::Null => return None,
        Value::String(_) => value.is_string(),
        Value::Bool(_) => value.is_boolean(),
        default => value.is_i64() || (default.is_f64() && value.is_number()),
    })
}

/// `given` laid over `parameters`. Unknown keys and values of the wrong type are passed over.
fn overlay(mut parameters: Value, given: Map<String, Value>) -> Value {
    for (key, value) in given {
        if fits(&parameters, &key, &value) == Some(true) {
            parameters[key] = value;
        }
    }
    parameters
}

/// Those of `quick`, which unlike `start` refuses what it cannot read. A null leaves a value as it is.
pub(super) fn from_text(app: &App, json: &str) -> Reply<Value> {
    let defaults = defaults();
    let is_readable = |given: &Map<String, Value>| {
        given.iter().all(|(key, value)| value.is_null() || fits(&defaults, key, value) != Some(false))
    };
    let given = serde_json::from_str::<Option<_>>(json).ok().map(Option::unwrap_or_default);
    from_json(app, given.filter(is_readable).ok_or_else(|| Failure::bad("Invalid parameters JSON"))?)
}

/// Those of `start`.
pub(super) fn from_json(app: &App, given: Map<String, Value>) -> Reply<Value> {
    let mut parameters = defaults();
    // Scriberr passes over a value of the wrong type. These are ours, and their loss would go unnoticed.
    for key in LISTS {
        if given.get(key).is_some_and(|list| !list.is_null() && fits(&parameters, key, list) == Some(false)) {
            return Err(Failure::bad(format_args!("{key} must be a text or an array of texts")));
        }
    }
    parameters["diarize_model"] = "pyannote/speaker-diarization-3.1".into();
    checked(app, overlay(parameters, given))
}

/// Those of `submit`.
pub(super) fn from_form(app: &App, form: &Upload) -> Reply<Value> {
    let mut parameters = defaults();
    for (key, value) in [("model", json!("base")), ("batch_size", json!(16)), ("compute_type", json!("int8"))]
    {
        parameters[key] = value;
    }
    let mut given = Map::new();
    let texts =
        ["model", "language", "compute_type", "device", "diarize_model", "callback_url", "initial_prompt"];
    for key in texts.into_iter().chain(CHOICES) {
        given.extend(form.field(key).map(|text| (key.to_owned(), text.into())));
    }
    for key in ["batch_size", "vad_onset", "vad_offset", "min_speakers", "max_speakers"] {
        let number =
            |text: &str| text.parse::<i64>().map(Value::from).or(text.parse::<f64>().map(Value::from)).ok();
        given.extend(form.field(key).and_then(number).map(|number| (key.to_owned(), number)));
    }
    for key in LISTS {
        let lists: Vec<_> = form.list(key).filter(|list| !list.is_empty()).collect();
        given.extend((!lists.is_empty()).then(|| (key.to_owned(), lists.join("\n").into())));
    }
    let diarize = match form.field("diarization") {
        Some(text) => text == "1" || text.eq_ignore_ascii_case("true"),
        None => matches!(form.field("diarize"), Some("1" | "t" | "T" | "true" | "True" | "TRUE")),
    };
    given.insert("diarize".into(), diarize.into());
    let parameters = overlay(parameters, given);
    if !matches!(parameters["diarize_model"].as_str(), Some("pyannote" | "nvidia_sortformer")) {
        return Err(Failure::bad("Invalid diarize_model. Must be 'pyannote' or 'nvidia_sortformer'"));
    }
    checked(app, parameters)
}

fn checked(app: &App, parameters: Value) -> Reply<Value> {
    callback_url(&parameters)
        .map_or(Ok(()), |url| app.queue.webhook_sender.check(url))
        .map_err(Failure::bad)?;
    Ok(parameters)
}

/// What the parameters ask to be done with the recording.
pub(super) fn request(parameters: &Value) -> Reply<Request> {
    let [terms, names] = LISTS.map(|key| {
        let given = &parameters[key];
        given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice).iter().filter_map(Value::as_str)
    });
    let [channels, track, speakers] = CHOICES.map(|key| match &parameters[key] {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    });
    let asked = Asked {
        channels: channels.as_deref(),
        track: track.as_deref(),
        terms: terms.collect(),
        prompt: parameters["initial_prompt"].as_str(),
        language: parameters["language"].as_str(),
        diarize: parameters["diarize"] == true,
        speakers: speakers.as_deref(),
        bounds: ["min_speakers", "max_speakers"].map(|key| parameters[key].as_i64()),
        // A name in an array may have a comma of its own.
        names: if parameters["names"].is_array() {
            names.collect()
        } else {
            names.flat_map(Request::split_names).collect()
        },
    };
    asked.request()
}

pub(super) fn callback_url(parameters: &Value) -> Option<&str> {
    parameters["callback_url"].as_str().filter(|url| !url.is_empty())
}
