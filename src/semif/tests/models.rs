//! Logits against transformers', by every path.

use std::path::Path;

use super::*;
use crate::error::ErrorKind;
use crate::semif::encoder::PromptEncoder;
use crate::semif::model::{Form, LanguageModel, LanguageNetwork};
use crate::semif::passes::Passes;
use crate::semif::row::{Decision, State};
use crate::semif::scorer::Mode;

#[test]
fn f32_equals_transformers_and_another_models_logits_do_not() {
    for (index, model) in MODELS.into_iter().enumerate() {
        let (scorer, control) = (scorer(model, Dtype::F32, roomy()), expected(MODELS[(index + 1) % 3]));
        for ((row, theirs), control) in rows().iter().zip(expected(model)).zip(control) {
            let answer = scorer.direct(row).unwrap().answer;
            let ours = &answer.readings()[0];
            assert_eq!(Some(&ours.prompt_sha256), theirs.prompt_sha256.as_ref());
            assert_eq!(
                (Some(ours.input_tokens), &ours.option_ids),
                (theirs.input_tokens, &theirs.option_ids)
            );
            assert!(gap(&ours.option_logits, &theirs.option_logits) < 1e-4, "{model} {}", theirs.id);
            assert!(gap(&ours.option_logits, &control.option_logits) > 1e-2);
        }
    }
}

#[test]
fn integers_stay_near_transformers() {
    for (model, precision, most) in [
        ("llama", Dtype::Auto, 1e-3),
        ("qwen", Dtype::Auto, 1e-2),
        ("llama", Dtype::Int8, 0.1),
        ("llama", Dtype::Int8Blocks, 0.1),
    ] {
        let scorer = scorer(model, precision, roomy());
        for (row, theirs) in rows().iter().zip(expected(model)) {
            assert!(gap(&logits(&scorer, row), &theirs.option_logits) < most, "{model} {precision:?}");
        }
    }
}

#[test]
fn shared_equals_direct_whatever_the_state_ends_with() {
    let decisions: Vec<_> = rows().into_iter().skip(1).step_by(2).map(|row| row.decision).collect();
    let ends = [")", ";", "}", "]", ".", " ", "\\\"", "\\n", "é", "7", "\\u0301", "<|end|>"];
    let shapes = |end| [format!(r#"{{"c": "x{end}"}}"#), format!(r#"["x{end}"]"#), format!(r#""x{end}""#)];
    for (model, precision) in [("llama", Dtype::Auto), ("qwen", Dtype::F32)] {
        let (scorer, mut shortened) = (scorer(model, precision, roomy()), Vec::new());
        for text in ends.into_iter().flat_map(shapes) {
            let body = format!(r#"{{"state": {text}}}"#);
            let state = State::read(&crate::semif::json::Object::parse(&body).unwrap()).unwrap();
            let scores = scorer.score(&state, &decisions, Mode::Shared).unwrap();
            assert!(
                (scores.nominal_prefix - 2..=scores.nominal_prefix).contains(&scores.timing.prefix_tokens)
            );
            if scores.timing.prefix_tokens < scores.nominal_prefix {
                shortened.push(text.clone());
            }
            for (decision, (_, shared)) in decisions.iter().zip(&scores.rows) {
                let direct = logits(&scorer, &Row { state: state.clone(), decision: decision.clone() });
                assert!(gap(shared, &direct) < 1e-4, "{model} {text}");
            }
        }
        // Upstream's own prefix is refused for these.
        assert!([")", ";", "}"].iter().all(|end| shortened.contains(&shapes(end)[0])), "{shortened:?}");
        assert!(!shortened.contains(&shapes("7")[2]));
    }
}

pub(super) struct Bench {
    pub encoder: PromptEncoder,
    pub network: LanguageNetwork,
}

impl Bench {
    /// A model on the CPU in any form. `edit` is given the graph's file.
    pub fn new(name: &str, form: Form, edit: impl Fn(&Path)) -> Self {
        runtime();
        let (folder, model) =
            (tempfile::tempdir().unwrap(), Arc::new(LanguageModel::open(&fixture(name)).unwrap()));
        let encoder = PromptEncoder::open(&fixture(name), &Prompt::default()).unwrap();
        model.convert(form, encoder.slots(), folder.path()).unwrap();
        edit(&folder.path().join(form.file()));
        let network = LanguageNetwork::load(model, form, folder.path(), &crate::testing::on_cpu(1)).unwrap();
        Self { encoder, network }
    }

    /// The logits of the first three rows, which share a state.
    pub fn run(&self, passes: &mut Passes) -> crate::Result<Vec<Vec<f32>>> {
        let rows = rows();
        let decisions: Vec<Decision> = rows[..3].iter().map(|row| row.decision.clone()).collect();
        let batch = self.encoder.encode(&rows[0].state, &decisions, MAX_TOKENS)?;
        let mut past = self.network.start();
        passes.extend(&mut past, batch.shared())?;
        Ok(passes.read(&mut past, &batch.suffixes())?.0)
    }
}

#[test]
fn a_damaged_or_foreign_model_is_refused_by_name() {
    for (file, from, to, fault) in [
        ("config.json", "\"llama\"", "\"gemma\"", "not \"gemma\""),
        ("config.json", "\"llama3\"", "\"yarn\"", "yarn is not supported"),
        ("config.json", "\"num_key_value_heads\": 2", "\"num_key_value_heads\": 0", "num_key_value_heads"),
        ("config.json", "\"num_hidden_layers\": 3", "\"num_hidden_layers\": 4", "layers.3"),
        ("tokenizer.json", "\"model\"", "\"other\"", "not a tokenizer"),
        ("tokenizer.json", "{\"type\": \"NFC\"}", "{\"type\": \"Lowercase\"}", "for the answer A"),
        ("chat_template.jinja", "'system', ", "'tool', ", "Only a system"),
        ("chat_template.jinja", "| trim", "| upper", "alters"),
    ] {
        let folder = copied("llama");
        let text = std::fs::read_to_string(folder.path().join(file)).unwrap();
        std::fs::write(folder.path().join(file), text.replace(from, to)).unwrap();
        let error = service::start(folder.path(), |_| {}).err().expect(fault);
        assert!(error.kind() == ErrorKind::Model && error.to_string().contains(fault), "{error}");
    }
}
