//! Rows, and the text that they become.

use std::io::Write;
use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::*;
use crate::error::ErrorKind;
use crate::semif::encoder::sha256;
use crate::semif::prompt::Template;
use crate::testing::{seeded, shared};

const OPTIONS: &str = r#"[{"id": "y", "description": "Yes"}, {"id": "", "description": ""}]"#;

fn with_state(state: &str) -> String {
    format!(r#"{{"id": " ", "state": {state}, "question": "?", "options": {OPTIONS}}}"#)
}

fn payload(row: &Row) -> String {
    row.decision.payload(&row.state, &row.decision.orders()[0])
}

/// JSON texts with every way of writing a number and a string, and keys that repeat.
fn documents() -> impl Strategy<Value = String> {
    let escaped = |text: String| text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect::<String>();
    let text = || prop::collection::vec(any::<char>(), 0..6).prop_map(String::from_iter);
    let leaf = prop_oneof![
        "true|false|null|-?(0|[1-9][0-9]{0,30})",
        r"-?(0|[1-9][0-9]{0,18})(\.[0-9]{1,20})?([eE][+-]?[0-2]?[0-9])?",
        any::<u64>().prop_map(|bits| format!("{:e}", f64::from_bits(bits & !(1 << 52)))),
        // Few binary digits, so that two shortest spellings can be equally near.
        (1..4096, -70..70).prop_map(|(odd, power)| format!("{:.60e}", f64::from(odd) * 2_f64.powi(power))),
        text().prop_map(|text| serde_json::Value::from(text).to_string()),
        text().prop_map(move |text| format!("\"{}\\/\"", escaped(text))),
    ];
    leaf.prop_recursive(4, 30, 6, |inner| {
        let member =
            (r#"[abé]|\\u0061|\\n"#, inner.clone()).prop_map(|(key, value)| format!("\"{key}\" :{value}"));
        prop_oneof![
            prop::collection::vec(inner, 0..6).prop_map(|items| format!("[ {}]", items.join(",\t"))),
            prop::collection::vec(member, 0..6).prop_map(|members| format!("{{{} }}", members.join(","))),
        ]
    })
}

#[test]
fn the_payload_is_spelled_as_python_spells_it() {
    const SCRIPT: &str = r#"
import json, sys
for line in sys.stdin.buffer.read().splitlines():
    row = json.loads(line)
    options = [{"letter": l, "description": o["description"]} for l, o in zip("AB", row["options"])]
    payload = {"evidence": row["state"], "criterion": row["question"], "options": options}
    sys.stdout.buffer.write(json.dumps(payload, ensure_ascii=False).encode() + b"\n")
"#;
    let (mut runner, documents) = (TestRunner::new(seeded(1)), documents());
    let mut row = |_| with_state(&format!("[{}]", documents.new_tree(&mut runner).unwrap().current()));
    let rows: Vec<_> = (0..4000).map(&mut row).chain([with_state("[2.98023223876953125e-8]")]).collect();
    let python =
        Command::new("python3").args(["-c", SCRIPT]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut python = python.expect("this test needs python3");
    python.stdin.take().unwrap().write_all(rows.join("\n").as_bytes()).unwrap();
    let theirs = String::from_utf8(python.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(theirs.lines().count(), rows.len());
    for (row, theirs) in rows.iter().zip(theirs.lines()) {
        assert_eq!(payload(&Row::parse(row).unwrap()), theirs, "{row}");
    }
}

#[test]
fn a_bad_row_is_refused_with_its_fault() {
    let good = with_state("\"x\"");
    let nested = |depth: usize| with_state(&format!("{}\"[{{\\\"\"{}", "[".repeat(depth), "]".repeat(depth)));
    let options = |count: usize| {
        let options: Vec<_> =
            (0..count).map(|n| format!(r#"{{"id": "{n}", "description": "d", "n": 1}}"#)).collect();
        good.replace(OPTIONS, &format!("[{}]", options.join(",")))
    };
    for row in [good.clone(), nested(63), options(16), with_state("[null]"), with_state("[1e-400]")] {
        Row::parse(&row).unwrap();
    }
    let states =
        ["null", "10", "true", "\"\"", "[ ]", "{}"].map(|state| (with_state(state), "`state` must be"));
    let others = [
        (with_state("[NaN]"), "not valid JSON"),
        (with_state("{\"a\": [-1e400]}"), "infinite"),
        (with_state("\"\\ud800\""), "surrogate"),
        (with_state("{\"\\udc00\": 1}"), "surrogate"),
        (nested(64), "more than 64 deep"),
        (nested(200_000), "more than 64 deep"),
        (options(1), "2 to 16"),
        (options(17), "2 to 16"),
        (good.replace("\"y\"", "\"\""), "used twice"),
        (good.replace("\"Yes\"", "1"), "option 1: `description` must be a string"),
        (good.replace("\" \"", "\"\""), "`id` is empty"),
        (good.replace("\"?\"", "null"), "`question` must be a string"),
        (good.replace("state", "State"), "`state` is missing"),
        (format!("[{good}]"), "must be an object"),
        (format!("{good} x"), "not valid JSON"),
    ];
    for (row, fault) in states.into_iter().chain(others) {
        let error = Row::parse(&row).unwrap_err();
        assert!(error.kind() == ErrorKind::Input && error.to_string().contains(fault), "{fault}: {error}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn upstreams_prompt_in_qwens_template_gives_upstreams_hashes() {
    let file = |name: &str| shared(&format!("semif/{name}"));
    let template = Template::new(&lines::text(&file("qwen3.5-4b.chat_template.jinja")).unwrap()).unwrap();
    let hash = |prompt: &Prompt, row: &Row| sha256(&template.render(prompt, &payload(row)).unwrap());
    let prompt = Prompt::read(&file("prompt.json")).unwrap();
    for (name, count) in [("authored144", 144), ("perturbations108", 108)] {
        let rows = lines::read(&file(&format!("{name}.jsonl")), Row::parse).unwrap();
        let theirs =
            lines::read(&file(&format!("{name}.bf16-predictions.jsonl")), Prediction::parse).unwrap();
        let equal = |prompt: &Prompt| {
            let pairs = rows.iter().zip(&theirs);
            pairs.filter(|(row, theirs)| theirs.prompt_sha256 == Some(hash(prompt, row))).count()
        };
        assert_eq!((equal(&prompt), equal(&Prompt::default())), (count, 0));
    }
    let parse = |line: &str| Ok(serde_json::from_str::<serde_json::Value>(line).unwrap());
    let vectors = lines::read(&file("prompt-vectors.jsonl"), parse).unwrap();
    assert_eq!(vectors.len(), 12);
    for vector in vectors {
        let row = Row::parse(vector["row_json"].as_str().unwrap()).unwrap();
        assert_eq!(payload(&row), vector["payload"]);
        assert_eq!(hash(&prompt, &row), vector["prompt_sha256"]);
    }
}
