use std::fs;
use std::ops::Range;

use super::*;
use crate::audio::SAMPLE_RATE;
use crate::eval::{Reference, corpus};
use crate::testing::noise;
use crate::transcript::Word;

fn transcript(text: &str) -> Transcript {
    let word = |(at, word)| Word::new(word, at as f64, at as f64 + 0.5, 1.0);
    Transcript::from_words(text.split_whitespace().enumerate().map(word).collect(), 30.0)
}

fn sample(kind: Kind, said: Option<&str>) -> Sample {
    Sample {
        name: "it".into(),
        kind,
        audio: vec![0.1; 30 * SAMPLE_RATE],
        reference: said.map(Reference::exact),
    }
}

#[test]
fn a_path_tells_its_kind() {
    for (path, kind) in [
        ("librispeech/1688", Kind::Read),
        ("Telephone/read-aloud", Kind::Telephone),
        ("other-languages/sv", Kind::OtherLanguages),
        ("mixed-languages/a", Kind::MixedLanguages),
        ("family/saxophone", Kind::Unsorted),
    ] {
        assert_eq!(Kind::of(path), kind, "{path}");
    }
}

#[test]
fn each_kind_gets_a_row_of_its_own_counts() {
    let rows = [
        (Kind::Read, Some("a b c d e f g h i j"), "a b c g h i j k"),
        (Kind::Read, Some("k l m n o p q r s t"), "k l m n o p q r s z"),
        (Kind::ShortClips, None, ""),
        (Kind::NoSpeech, Some(""), "Yeah."),
    ];
    let table =
        tables(&rows.map(|(kind, said, heard)| Row::new(&sample(kind, said), &transcript(heard), Some(1.0))));
    for line in [
        "| Read | 2 | 1.0 | 20 | 25.00% | 3 | 1 | 0 | 0 | 2.0 |",
        "| Short clips | 1 | 0.5 | 0 | - | 0 | 0 | 1 | 1 | 1.0 |",
        "| No speech | 1 | 0.5 | 0 | - | 0 | 1 | 0 | 0 | 1.0 |",
    ] {
        assert!(table.contains(line), "{table}");
    }
}

#[test]
fn terms_are_counted_where_they_are_missed_and_where_they_are_misplaced() {
    let sample = sample(Kind::Read, Some("ask Jimmie Dale and Otho and Jimmie Dale or another"));
    let without = transcript("ask Jimmy Dale and Otto and Jimmie Dale or another");
    let with = transcript("ask Jimmie Dale and Otho and Jimmie Dale or Otho");
    let counts = TermCounts::new(&sample, &["Jimmie Dale".into(), "Otho".into()], &without, &with).unwrap();
    assert_eq!((counts.said, counts.missed, counts.misplaced, counts.errors), (3, (2, 0), (0, 1), (2, 1)));
}

struct Deaf;

impl SpeechDetector for Deaf {
    fn speech(&self, _: &[f32]) -> Result<Vec<Range<usize>>> {
        Ok(Vec::new())
    }
}

#[test]
fn parts_are_cut_where_the_reference_says_and_the_seed_alone_chooses_them() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("other-languages.wav");
    let audio = [noise(1, 3 * SAMPLE_RATE), vec![1e-5; 2 * SAMPLE_RATE], noise(2, 5 * SAMPLE_RATE)].concat();
    Sample { audio, ..sample(Kind::Read, None) }.write_wav(&path).unwrap();
    fs::write(path.with_extension("txt"), "eins zwei\ntres").unwrap();
    let table = "start_s\tend_s\ttext\n0.0\t3.0\teins zwei\n5.0\t10.0\ttres\n";
    fs::write(path.with_extension("utterances.tsv"), table).unwrap();
    let samples = |seed| {
        let mut samples = Vec::new();
        let note = |it: &Sample, _: Option<&Pair>| {
            samples.push((it.kind, it.seconds(), it.reference.as_ref().map(|said| said.text.len())));
            Ok(())
        };
        each_sample(&corpus::pairs(folder.path()).unwrap(), &Deaf, seed, note).unwrap();
        samples
    };
    let first = samples(0);
    for (kind, seconds, letters) in [
        (Kind::OtherLanguages, 10.0, 14),
        (Kind::MixedLanguages, 8.4, 14),
        (Kind::SentencesAlone, 5.0, 4),
        (Kind::ShortClips, 3.0, 9),
        (Kind::NoSpeech, 1.7, 0),
    ] {
        let is_it =
            |it: &(Kind, f64, _)| it.0 == kind && (it.1 - seconds).abs() < 0.01 && it.2 == Some(letters);
        assert!(first.iter().any(is_it), "{kind:?}: {first:?}");
    }
    assert!(first == samples(0) && first != samples(1));
}
