use super::*;
use crate::transcript::{Cut, Gap, Handover, Word};

/// Word `index` of a text in which no word comes twice.
fn word(index: usize) -> String {
    let letters = index.to_string().bytes().map(|digit| char::from(digit - b'0' + b'a')).collect::<String>();
    format!("w{letters}")
}

fn book(words: usize, partial: bool) -> Reference {
    Reference { partial, ..Reference::exact(&(0..words).map(word).collect::<Vec<_>>().join(" ")) }
}

/// The transcript of a reading of `passages` (first word, end) at 2.5 words a second that lacks the `lost` words.
fn reading(passages: &[(usize, usize)], lost: Range<usize>) -> Transcript {
    let read: Vec<usize> = passages.iter().flat_map(|&(start, end)| start..end).collect();
    let words = read.iter().enumerate().filter(|(_, index)| !lost.contains(index)).map(|(at, &index)| {
        let start = at as f64 * 0.4;
        Word::new(word(index), start, start + 0.4, 1.0)
    });
    Transcript { words: words.collect(), duration: read.len() as f64 * 0.4, ..Transcript::default() }
}

fn omitted(score: &Score) -> Vec<usize> {
    score.omissions.iter().map(|omission| omission.words).collect()
}

#[test]
fn errors_are_counted_by_kind() {
    let counts =
        word_errors("Mr. Hale paid $5 for the old hat.", "mister hail paid five dollars for the hat too");
    assert_eq!((counts.words, counts.errors()), (9, 3));
    let counts = word_errors("a b c d e f g", "a x c e f g h");
    assert_eq!(counts, Counts { words: 7, substitutions: 1, deletions: 1, insertions: 1 });
    assert_eq!([counts, counts].into_iter().sum::<Counts>().rate(), 3.0 / 7.0);
    assert_eq!((word_errors("", "").rate(), word_errors("", "la la").rate()), (0.0, 2.0));
}

#[test]
fn lost_words_have_times_and_damage_their_cut() {
    let mut transcript = reading(&[(0, 100)], 45..50);
    let cut = |time| Cut { time, overlap_start: time, overlap_end: time, how: Handover::Hard, word: None };
    transcript.cuts = vec![cut(20.0), cut(30.0)];
    let score = score(&transcript, &book(100, false), None);
    let [lost] = score.lost.as_slice() else { panic!("{:?}", score.lost) };
    assert_eq!((lost.start.round(), lost.end.round(), lost.words), (18.0, 20.0, 5));
    assert_eq!(lost.text, "wef weg weh wei wej");
    let tenths: Vec<_> = score.errors().map(|error| (error.time * 10.0).round()).collect();
    assert_eq!(tenths, [182.0, 186.0, 190.0, 194.0, 198.0]);
    assert_eq!((score.damage.cut_rate(), score.damage.background_rate()), (Some(0.5), Some(0.0)));
}

#[test]
fn an_exact_reference_excuses_nothing() {
    let score = score(&reading(&[(20, 50), (60, 90)], 0..0), &book(100, false), Some(&[]));
    assert_eq!(score.lost.iter().map(|run| run.words).collect::<Vec<_>>(), [20, 10, 10]);
    assert!(score.omissions.is_empty());
}

#[test]
fn passages_that_were_not_read_are_not_errors() {
    type Case<'a> = (&'a [(usize, usize)], &'a [usize]);
    let cases: [Case; 4] = [
        (&[(0, 1000)], &[]),
        (&[(300, 400)], &[300, 600]),
        (&[(300, 400), (450, 500), (510, 600)], &[300, 50, 10, 400]),
        (&[(700, 750), (800, 850), (100, 150)], &[100, 50, 150, 550]),
    ];
    for (passages, expected) in cases {
        let score = score(&reading(passages, 0..0), &book(1000, true), None);
        assert_eq!((score.counts.errors(), omitted(&score).as_slice()), (0, expected), "{passages:?}");
    }
}

#[test]
fn speech_without_words_is_our_loss_wherever_it_lies() {
    let cases = [("start", 300..330), ("middle", 340..370), ("beside a skip", 370..400), ("end", 670..700)];
    for (name, lost) in cases {
        let at = if lost.start < 400 { lost.start - 300 } else { lost.start - 500 } as f64 * 0.4;
        let foreign = reading(&[(300, 400), (600, 700)], lost);
        let ours = Transcript {
            device: "cpu".into(),
            gaps: vec![Gap { start: at, end: at + 12.0 }],
            ..foreign.clone()
        };
        let speech = [0.0..40.0, 40.0..80.0];
        for (transcript, speech) in [(&foreign, Some(&speech[..])), (&ours, None), (&foreign, None)] {
            let counts = score(transcript, &book(1000, true), speech).counts;
            assert!((27..=30).contains(&counts.deletions), "{name}: {counts:?}");
            assert_eq!(counts.errors(), counts.deletions, "{name}");
        }
    }
}

#[test]
fn a_silence_where_the_reader_skips_is_no_loss() {
    let score = score(&reading(&[(0, 100)], 40..70), &book(100, true), Some(&[0.0..16.0, 28.0..40.0]));
    assert_eq!((score.counts.errors(), omitted(&score)), (0, vec![30]));
}

#[test]
fn finding_the_span_hides_no_other_error() {
    let doubled = score(&reading(&[(300, 400), (380, 500)], 0..0), &book(1000, true), None);
    assert_eq!(doubled.counts, Counts { words: 200, insertions: 20, ..Counts::default() });

    let mut transcript = reading(&[(300, 400), (600, 700)], 0..0);
    for at in [0, 98, 100, 199] {
        transcript.words[at].word = "wrong".into();
    }
    let counts = score(&transcript, &book(1000, true), None).counts;
    assert_eq!(counts, Counts { words: 200, substitutions: 4, ..Counts::default() });

    transcript.words.remove(97);
    transcript.words[98].word = "wrong".into();
    let counts = score(&transcript, &book(1000, true), None).counts;
    assert_eq!((counts.insertions, counts.substitutions), (0, 5));

    let nothing = score(&Transcript::default(), &book(1000, true), None);
    assert_eq!(nothing.counts.deletions, 1000);
}

proptest::proptest! {
    #![proptest_config(crate::testing::seeded(500))]

    #[test]
    fn every_word_of_the_reference_is_scored_or_omitted_once(
        text in proptest::collection::vec(0usize..12, 1..300),
        passages in proptest::collection::vec((0usize..300, 0usize..40), 0..8),
        pause in 0.0..4.0,
    ) {
        let heard = passages.iter().flat_map(|&(start, length)| text.iter().skip(start).take(length));
        let words = heard.enumerate().map(|(at, &index)| {
            let start = at as f64 * (0.4 + pause);
            Word::new(word(index), start, start + 0.4, 1.0)
        });
        let transcript = Transcript { words: words.collect(), ..Transcript::default() };
        let written = text.iter().map(|&index| word(index)).collect::<Vec<_>>().join(" ");
        let score = score(&transcript, &Reference { partial: true, ..Reference::exact(&written) }, None);
        proptest::prop_assert_eq!(score.counts.words + omitted(&score).iter().sum::<usize>(), text.len());
    }
}

/// The exact words of real readings stand in for a perfect transcript, so every error is the span finder's or
/// the reader's.
#[test]
#[ignore = "reads ../shared"]
fn real_recordings_are_found_in_their_published_texts() {
    let cases = [
        ("librispeech/1688-142285", "gutenberg/4276.txt"),
        ("librispeech/460-172359", "gutenberg/3533.txt"),
        ("scotus/85-1088-bench", "scotus/raw/85-1088.oyez.json"),
    ];
    for (recording, published) in cases {
        let corpus = crate::testing::shared("corpus");
        let mut transcript =
            crate::transcript::read::read_transcript(&corpus.join(format!("{recording}.utterances.tsv")))
                .unwrap()
                .unwrap();
        let reference = Reference::read(&corpus.join(published)).unwrap();
        let whole = score(&transcript, &reference, None);
        assert!(whole.counts.rate() < 0.01, "{recording}: {:?}", whole.errors().collect::<Vec<_>>());

        let before = transcript.words.len();
        transcript.words.retain(|word| !(50.0..65.0).contains(&word.start));
        let removed = (before - transcript.words.len()) as f64;
        let found = (score(&transcript, &reference, None).counts.deletions - whole.counts.deletions) as f64;
        assert!((0.9..1.1).contains(&(found / removed)), "{recording}: {found} of {removed} lost words");
    }
}
