use proptest::prelude::*;
use serde_json::Value;

use super::*;
use crate::testing::{seeded, shared};

/// The words of space-separated pieces, each two frames long and three after the last, as `word start-end`.
fn spell(pieces: &str) -> String {
    let vocabulary = Vocabulary::new(pieces.split(' ').map(str::to_owned).collect());
    let token = |id| Token { id, frame: 3 * id, duration: 2, probability: 1.0 };
    let words = vocabulary.words(&(0..vocabulary.len()).map(token).collect::<Vec<_>>(), 1.0);
    words
        .iter()
        .map(|word| format!("{} {}-{}", word.word, word.start, word.end))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn pieces_join_into_timed_words() {
    let cases = [
        ("W ell ▁I", "Well 0-5 I 6-8"),
        ("▁at ▁ 6 0", "at 0-2 60 3-11"),
        ("▁ 5 % ▁ $ 2", "5% 0-8 $2 9-17"),
        ("▁so , ▁my .", "so, 0-2 my. 6-8"),
        ("▁don ' t", "don't 0-8"),
        ("▁sí ▁¿ Qué ?", "sí 0-2 ¿Qué? 6-8"),
        ("▁a ▁- ▁b", "a 0-2 - 3-3 b 6-8"),
        ("▁quoi ▁ ? ▁Oui", "quoi? 0-2 Oui 9-11"),
        (". ▁Then", "Then 3-5"),
        ("<|en|> ▁λέξει <unk> <pad> ▁ <unk> ▁a ▁", "λέξεις 3-5 a 18-20"),
        ("▁ <0xD1> <0x91> ж", "ёж 0-11"),
        ("▁a <0xD1> ▁ <0x07> ▁b <0x0A> c", "a 0-5 b 12-14 c 18-20"),
        ("▁of▁the ▁ < 3", "of 0-0 the 0-2 <3 3-11"),
        ("<unk>", ""),
    ];
    for (pieces, expected) in cases {
        assert_eq!(spell(pieces), expected, "{pieces}");
    }
}

#[test]
fn the_unknown_piece_is_a_letter_only_where_one_can_stand() {
    for (pieces, expected) in [
        ("▁вс <unk> ▁ещ <unk> , ▁ид <unk> т ▁ <unk> лка ▁е <unk> .", "всё ещё, идёт ёлка её."),
        ("▁τη <unk> ▁καλό <unk> .", "της καλός."),
        ("▁газета ▁ <unk> Правда <unk> ▁ <unk> ▁ <unk> так <unk> .", "газета Правда так."),
        ("▁ <unk> жизнь <unk> ▁ <unk> и ▁наказание <unk> ▁Сколково <unk>", "жизнь и наказание Сколково"),
        ("▁ <unk> Νέα <unk> , ▁ <unk> καλό <unk> <unk> ▁σ <unk> ▁αυτό", "Νέα, καλός σ αυτό"),
        ("▁ <unk> Νέα ▁caf <unk> ▁п <unk> ять", "Νέα caf п'ять"),
    ] {
        let spelled = spell(pieces);
        assert_eq!(spelled.split(' ').step_by(2).collect::<Vec<_>>().join(" "), expected);
    }
}

#[test]
fn confidence_is_the_least_probable_spoken_token() {
    let vocabulary = Vocabulary::new(["▁a", "b", "."].map(str::to_owned).into());
    let tokens = [(0, 0.9), (1, 0.6), (2, 0.1)];
    let tokens = tokens.map(|(id, probability)| Token { id, frame: id, duration: 1, probability });
    assert_eq!(vocabulary.words(&tokens, 0.08)[0].confidence, 0.6);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn times_never_run_backwards_and_no_letter_is_lost(
        steps in prop::collection::vec((0_usize..9, 0_usize..3, 0_usize..5), 0..30),
    ) {
        let pieces = ["▁a", "a", "▁", ",", "▁¿", "▁-", "<unk>", "<0xD1>"];
        let mut frame = 0;
        let tokens: Vec<_> = steps.iter().map(|&(id, skip, duration)| {
            frame += skip;
            Token { id, frame, duration, probability: 0.5 }
        }).collect();
        let words = Vocabulary::new(pieces.map(str::to_owned).into()).words(&tokens, 0.08);
        prop_assert!(words.iter().flat_map(|word| [word.start, word.end]).is_sorted());
        prop_assert!(words.iter().all(|word| !word.word.is_empty() && !word.word.contains(' ')));
        let letters: usize = words.iter().map(|word| word.word.matches('a').count()).sum();
        prop_assert_eq!(letters, tokens.iter().filter(|token| token.id < 2).count());
    }
}

fn v3() -> Vocabulary {
    Vocabulary::from_vocab_txt(&shared("parakeet/onnx/vocab.txt")).unwrap()
}

fn recorded(name: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(shared(&format!("parakeet/recorded/{name}"))).unwrap();
    serde_json::Deserializer::from_str(&text).into_iter().map(Result::unwrap).collect()
}

fn frames(seconds: &Value) -> usize {
    (seconds.as_f64().unwrap() / 0.08).round() as usize
}

fn whole(number: &Value) -> usize {
    number.as_u64().unwrap() as usize
}

fn text(words: &[Word]) -> String {
    words.iter().map(|word| word.word.as_str()).collect::<Vec<_>>().join(" ")
}

/// Each word must run from its first token's recorded start to the recorded end of its last one with a letter.
fn assert_as_recorded(vocabulary: &Vocabulary, tokens: &[Token], ends: &[usize], expected: &Value) {
    let mut spans: Vec<[usize; 2]> = Vec::new();
    for (token, &end) in tokens.iter().zip(ends) {
        let spelling = vocabulary.spelling(token.id);
        match spans.last_mut().filter(|_| spelling[0] != b' ') {
            Some(span) if spelling[0].is_ascii_alphabetic() => span[1] = end,
            Some(_) => {}
            None => spans.push([token.frame, end]),
        }
    }
    let words = vocabulary.words(tokens, 0.08);
    assert_eq!(text(&words), expected.as_str().unwrap());
    let found: Vec<_> =
        words.iter().map(|word| [word.start, word.end].map(|at| frames(&at.into()))).collect();
    assert_eq!(found, spans);
}

#[test]
#[ignore = "reads ../shared"]
fn the_recorded_jfk_tokens_give_their_text_and_times() {
    let clip = &recorded("jfk-tokens.json")[0];
    let listed = clip["tokens"].as_array().unwrap();
    let token = |token: &Value| Token {
        id: whole(&token["id"]),
        frame: whole(&token["frame"]),
        duration: whole(&token["duration"]),
        probability: token["probability"].as_f64().unwrap() as f32,
    };
    let tokens: Vec<_> = listed.iter().map(token).collect();
    let ends: Vec<_> = listed.iter().map(|token| frames(&token["end"])).collect();
    assert_as_recorded(&v3(), &tokens, &ends, &clip["text"]);
    // Its comma comes at 2.96 s, lasts 0.32 s and has a probability of 0.91.
    let word = &v3().words(&tokens, 0.08)[4];
    assert_eq!((word.word.as_str(), word.end, word.confidence), ("Americans,", 34.0 * 0.08, 0.9999));
}

#[test]
#[ignore = "reads ../shared"]
fn the_recorded_librispeech_tokens_give_their_text_and_times() {
    let (vocabulary, utterances) = (v3(), recorded("librispeech-1272-tokens.jsonl"));
    assert_eq!(utterances.len(), 5);
    for utterance in utterances {
        let column = |name: &str, read: fn(&Value) -> usize| {
            Some(utterance[name].as_array()?.iter().map(read).collect::<Vec<_>>())
        };
        let ids = column("token_ids", whole).unwrap();
        // The last two were recorded without times.
        let starts = column("start_s", frames).unwrap_or((0..ids.len()).collect());
        let ends = column("end_s", frames).unwrap_or((1..=ids.len()).collect());
        let durations = column("durations", whole).unwrap_or(vec![1; ids.len()]);
        let token =
            |at: usize| Token { id: ids[at], frame: starts[at], duration: durations[at], probability: 1.0 };
        let tokens: Vec<_> = (0..ids.len()).map(token).collect();
        assert_as_recorded(&vocabulary, &tokens, &ends, &utterance["text"]);
    }
}

#[test]
#[ignore = "reads ../shared"]
fn the_recorded_reference_gives_its_text_and_times() {
    let (vocabulary, clip) = (v3(), &recorded("librispeech-2086-reference.json")[0]);
    let listed = clip["tokens"].as_array().unwrap();
    let token = |token: &Value| {
        // The recording shows the first piece without its space.
        let piece = token["token"].as_str().unwrap().as_bytes();
        let id = (0..vocabulary.len()).find(|&id| vocabulary.spelling(id) == piece).unwrap();
        let frame = frames(&token["start"]);
        Token { id, frame, duration: frames(&token["end"]) - frame, probability: 1.0 }
    };
    let tokens: Vec<_> = listed.iter().map(token).collect();
    let ends: Vec<_> = listed.iter().map(|token| frames(&token["end"])).collect();
    assert_as_recorded(&vocabulary, &tokens, &ends, &clip["text"]);
}

#[test]
#[ignore = "reads ../shared"]
fn of_v3s_control_range_only_the_digits_are_text() {
    let vocabulary = v3();
    assert_eq!((vocabulary.len(), vocabulary.blank()), (8193, 8192));
    let ids = [279, 7863].into_iter().chain(0..274).chain([8192]);
    let tokens: Vec<_> = ids.map(|id| Token { id, frame: 0, duration: 1, probability: 1.0 }).collect();
    assert_eq!(text(&vocabulary.words(&tokens, 0.08)), "a 0123456789");
}
