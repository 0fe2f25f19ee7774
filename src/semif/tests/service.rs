//! The service's rules that need no transport, numbered as in `docs/semif.md`.

use std::path::Path;

use serde_json::{Value, json};

use super::*;
use crate::error::{ErrorKind, Result};
use crate::semif::calibration::Workloads;
use crate::semif::json::Object;
use crate::semif::probability::softmax;
use crate::semif::{Service, ServiceSettings};

pub(super) fn start(model: &Path, change: impl FnOnce(&mut ServiceSettings)) -> Result<Service> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, r#"{"calls": 2.5}"#).unwrap();
    let mut settings = ServiceSettings {
        model: model.into(),
        precision: Dtype::Auto,
        prompt: None,
        max_tokens: MAX_TOKENS,
        max_rows: 24,
        memory_cap: u64::MAX,
        workloads: Workloads::read(file.path())?,
    };
    change(&mut settings);
    let service = Service::open(&settings, settings.scorer(&store(), 1)?, &runtime(), &store(), roomy())?;
    service.warm_up().map(|()| service)
}

fn service() -> Service {
    start(&fixture("qwen"), |_| {}).unwrap()
}

/// One of the fixture's rows, with more members.
fn row(index: usize, more: Value) -> Value {
    let text = lines::text(&fixture("rows.jsonl")).unwrap();
    let mut row: Value = serde_json::from_str(text.lines().nth(index).unwrap()).unwrap();
    row.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    row
}

fn decide(service: &Service, request: &Value) -> Result<String> {
    let body = request.to_string();
    if request["decisions"].is_null() {
        service.decide(body.as_bytes())
    } else {
        service.decide_shared(body.as_bytes())
    }
}

fn reply(service: &Service, request: &Value) -> Value {
    serde_json::from_str(&decide(service, request).unwrap()).unwrap()
}

fn keys(text: &str) -> String {
    Object::parse(text).unwrap().0.into_keys().collect::<Vec<_>>().join(" ")
}

fn numbers(value: &Value) -> Vec<f64> {
    serde_json::from_value(value.clone()).unwrap()
}

#[test]
fn rule_1_only_local_files_are_loaded() {
    let refusal = |started: Result<Service>| started.err().unwrap().to_string();
    assert!(refusal(start("owner/name".as_ref(), |_| {})).contains("run `transcribe pull owner/name`"));
    let started = start(&fixture("qwen"), |settings| settings.prompt = Some("upstream".into()));
    assert!(refusal(started).contains("run `transcribe pull --semif-upstream`"));
}

#[test]
fn rule_2_results_keep_their_keys_and_a_workload_only_adds_a_view() {
    let (service, first) = (service(), "id option_ids probabilities option_logits input_tokens");
    let last = "prompt_sha256 prompt_version model readout probability_status";
    let direct = decide(&service, &row(1, json!({}))).unwrap();
    assert_eq!(keys(&direct), format!("{first} forward_seconds total_seconds {last}"));
    let request =
        json!({"state": row(1, json!({}))["state"], "decisions": [row(1, json!({}))], "workload": "calls"});
    let shared = decide(&service, &request).unwrap();
    let members = Object::parse(&shared).unwrap();
    let result = members.array("results").unwrap()[0].get();
    assert_eq!(keys(result), format!("{first} {last} calibrated"));
    let model = |result| keys(Object::parse(result).unwrap().0["model"].get());
    assert_eq!(model(&direct), "source revision dtype device engine engine_version");
    assert_eq!(model(result), model(&direct) + " serving_config");
    assert_eq!(
        keys(members.0["timing"].get()),
        "total_seconds encode_seconds prefix_tokens prefill_seconds replicate_seconds suffix_forward_seconds \
         batch_size true_suffix_tokens padded_suffix_tokens"
    );
    let [direct, result] = [&direct, result].map(|text| serde_json::from_str::<Value>(text).unwrap());
    assert_eq!(direct["probabilities"], result["probabilities"]);
    let probabilities = softmax(&numbers(&direct["option_logits"]), 2.5);
    assert_eq!(
        result["calibrated"],
        json!({"workload": "calls", "temperature": 2.5, "probabilities": probabilities})
    );
}

#[test]
fn rules_3_to_5_orderings_are_one_batch_and_are_combined_by_id() {
    let service = service();
    let rotated = row(1, json!({"orderings": "rotations"}));
    assert_eq!(keys(&decide(&service, &rotated).unwrap()), "id option_ids orderings combined timing");
    let decisions = [rotated, row(0, json!({})), row(1, json!({"id": "all", "orderings": "all"}))];
    let shared = reply(&service, &json!({"state": decisions[0]["state"], "decisions": decisions}));
    assert_eq!(shared["timing"]["batch_size"], 3 + 1 + 6);
    let orders = |entry: &Value| {
        let order = |result: &Value| {
            let ids = result["option_ids"].as_array().unwrap().iter().map(|id| &id.as_str().unwrap()[2..3]);
            format!("{}={}", result["id"].as_str().unwrap(), ids.collect::<String>())
        };
        entry["orderings"].as_array().unwrap().iter().map(order).collect::<Vec<_>>().join(" ")
    };
    // The third letters of replacement, refund and advice.
    assert_eq!(orders(&shared["results"][0]), "wish#0=pfv wish#1=fvp wish#2=vpf");
    assert_eq!(orders(&shared["results"][2]), "all#0=pfv all#1=pvf all#2=fpv all#3=fvp all#4=vpf all#5=vfp");

    let (mut request, mut sums) = (row(1, json!({})), [0.0; 3]);
    for permit in 0..3 {
        let direct = reply(&service, &request);
        assert_eq!(direct["prompt_sha256"], shared["results"][0]["orderings"][permit]["prompt_sha256"]);
        for (place, probability) in numbers(&direct["probabilities"]).into_iter().enumerate() {
            sums[(place + permit) % 3] += probability.ln();
        }
        request["options"].as_array_mut().unwrap().rotate_left(1);
    }
    assert!(gap(&numbers(&shared["results"][0]["combined"]["probabilities"]), &softmax(&sums, 3.0)) < 1e-4);
}

#[test]
fn rules_7_and_8_a_model_that_fails_its_warm_up_does_not_start() {
    let folder = copied("llama");
    let refusal = || start(folder.path(), |_| {}).err().unwrap().to_string();
    // Tokens that span the state's end make even an ordinary prefix fall short.
    let path = folder.path().join("tokenizer.json");
    let text = lines::text(&path).unwrap();
    std::fs::write(&path, text.replace("<|begin|>", "is open\\\", ")).unwrap();
    std::fs::remove_file(folder.path().join("tokenizer_config.json")).unwrap();
    assert!(refusal().contains("where they should share"), "{}", refusal());

    std::fs::write(&path, text).unwrap();
    let path = folder.path().join("config.json");
    std::fs::write(&path, lines::text(&path).unwrap().replace("1e-06", "-1e9")).unwrap();
    assert!(refusal().contains("warm-up failed") && refusal().contains("not finite"), "{}", refusal());
}

#[test]
fn rule_11_calls_from_many_threads_get_their_own_answers() {
    // The lines as they are: a `Value` would sort a state's keys, and so change its prompt.
    let (service, text) = (&service(), lines::text(&fixture("rows.jsonl")).unwrap());
    std::thread::scope(|scope| {
        for (line, theirs) in text.lines().zip(expected("qwen")) {
            scope.spawn(move || {
                let reply: Value = serde_json::from_str(&service.decide(line.as_bytes()).unwrap()).unwrap();
                let ours = numbers(&reply["option_logits"]);
                assert!(gap(&ours, &theirs.option_logits) < 1e-2);
            });
        }
    });
}

#[test]
fn rule_12_invalid_input_is_refused_and_the_limits_themselves_pass() {
    let tokens = expected("qwen")[2].input_tokens.unwrap();
    let service = start(&fixture("qwen"), |settings| settings.max_tokens = tokens).unwrap();
    let all = row(2, json!({"orderings": "all"}));
    let shared = |decisions: Value| json!({"state": "x", "decisions": decisions});
    for (request, fault) in [
        (row(2, json!({"question": "On which day did it arrive? ?"})), "over the limit"),
        (row(2, json!({"state": "word ".repeat(200_000)})), "over the limit"),
        (row(0, json!({"workload": "other"})), "not among those calibrated"),
        (row(0, json!({"workload": 1})), "`workload` must be a string"),
        (row(0, json!({"orderings": "some"})), "rotations or all"),
        (row(7, json!({"orderings": "all"})), "at most 4 options"),
        (row(2, json!({"orderings": "all", "id": "x".repeat(50_000)})), "over 1 MiB"),
        (shared(json!([])), "at least one"),
        (shared(json!([all, 5])), "decision 2: it must be an object"),
        (shared(json!([row(0, json!({})), row(0, json!({}))])), "used twice"),
        (shared(json!([all, row(0, json!({}))])), "has 25 rows"),
    ] {
        let error = decide(&service, &request).unwrap_err();
        assert!(error.kind() == ErrorKind::Input && error.to_string().contains(fault), "{fault}: {error}");
    }
    assert_eq!(service.decide(b"\xff").unwrap_err().kind(), ErrorKind::Input);
    assert_eq!(reply(&service, &row(2, json!({"orderings": null})))["input_tokens"], tokens);
    assert_eq!(reply(&service, &shared(json!([all])))["timing"]["batch_size"], 24);
    assert!(start(&fixture("qwen"), |settings| settings.max_tokens = 1).is_ok());
}
