//! A job's parameters, which Scriberr stores as columns and its API gives as an object of the same names.
//!
//! Only those listed here are brought, so that a secret never is: Scriberr keeps `hf_token` and `api_key` among them.

use serde_json::Value;

use super::row::Row;

const TEXTS_AND_NUMBERS: &str = "model_family model model_dir device device_index batch_size compute_type threads
    output_format task language align_model interpolate_method vad_method vad_onset vad_offset chunk_size min_speakers
    max_speakers diarize_model temperature best_of beam_size patience length_penalty suppress_tokens initial_prompt
    temperature_increment_on_fallback compression_ratio_threshold logprob_threshold no_speech_threshold max_line_width
    max_line_count segment_resolution attention_context_left attention_context_right max_new_tokens";
/// SQLite holds these as numbers.
const FLAGS: &str = "model_cache_only verbose no_align return_char_alignments diarize speaker_embeddings
    suppress_numerals condition_on_previous_text fp16 highlight_words print_progress is_multi_track_enabled";

pub(super) fn of(job: &Row) -> Value {
    let values =
        TEXTS_AND_NUMBERS.split_whitespace().filter_map(|name| Some((name, job.value(name)?.clone())));
    let flags = FLAGS.split_whitespace().filter_map(|name| Some((name, job.flag(name)?.into())));
    values.chain(flags).collect()
}
