use super::*;
use crate::speakers::activity::Activity;
use crate::speakers::{Cluster, Diarization, Known, Roll, SpeakerCount, voice_print};
use crate::transcript::{Format, Transcript, Word};

/// A word each 0.3 s, where `_` is a pause.
fn transcript(text: &str) -> Transcript {
    let words = text.split(' ').zip(0..).filter(|(word, _)| *word != "_");
    let words = words.map(|(word, at)| Word::new(word, 0.3 * f64::from(at), 0.3 * f64::from(at + 1), 1.0));
    Transcript::from_words(words.collect(), 60.0)
}

/// `heard` has a character for each word: the speaker who is active, `&` for both, or `.` for nobody.
fn labelled(text: &str, heard: &str) -> Transcript {
    let spans = heard.chars().zip(0..).flat_map(|(who, at)| {
        let frames = frame::at(0.3 * f64::from(at))..frame::at(0.3 * f64::from(at + 1));
        ['a', 'b']
            .into_iter()
            .zip(0..)
            .filter(move |&(own, _)| who == own || who == '&')
            .map(move |(_, it)| (it, frames.clone()))
    });
    let mut transcript = transcript(text);
    let diarization = Diarization { activity: Activity::new(2, spans), prints: vec![Cluster::default(); 2] };
    diarization.label(&mut transcript, &Roll { names: vec!["A".into(), "B".into()], voices: Vec::new() });
    transcript
}

#[test]
fn a_change_of_speaker_goes_where_the_words_break() {
    for (text, heard, expected) in [
        // The turn's edge is a word late.
        ("Is it red? No it is blue.", "aaaabbb", "A: Is it red?\nB: No it is blue.\n"),
        // A murmur under a sentence takes none of its words.
        ("I went to the shop and then home.", "aaabbaaa", "A: I went to the shop and then home.\n"),
        ("Were you there? Yes. And then?", "aaabaa", "A: Were you there?\nB: Yes.\nA: And then?\n"),
        ("were you there _ _ yes _ _ and then", "aaa..b..aa", "A: were you there\nB: yes\nA: and then\n"),
        ("I was going to say no you were not.", "bbbbbaaaa", "A: I was going to say\nB: no you were not.\n"),
        ("I think that we should. Do we?", "aa&&&bb", "A: I think that we should.\nB: Do we?\n"),
        // Words that nobody was heard in go to the nearest.
        ("Good. _ _ _ _ Well. Then go.", "a......bb", "A: Good.\nB: Well.\nB: Then go.\n"),
        ("Nobody was heard.", "", "A: Nobody was heard.\n"),
    ] {
        assert_eq!(labelled(text, heard).render(Format::Txt), expected);
    }
}

#[test]
fn turns_may_overlap_and_every_speaker_has_one() {
    let turns = labelled("I think so. Do we?", "aa&bb").turns;
    assert!(turns[0].end > turns[1].start && turns[0].speaker != turns[1].speaker);
    let turns = labelled("Nobody was heard.", "").turns;
    assert!(matches!(&turns[..], [turn] if turn.start < 0.05 && (turn.end - 0.9).abs() < 0.05));
}

#[test]
fn voices_come_before_names_and_a_stranger_stays_unnamed() {
    let pieces = pieces((0..24).map(|at| at / 8), false);
    let voice = |name: &str, person| {
        let print = voice_print(&super::pieces([person; 50], false)[45..]).unwrap();
        Known { name: name.to_owned(), print, is_narrowband: false }
    };
    let called = |names: &[&str], voices| {
        let words =
            (0..3).map(|at| Word::new("Yes.", 20.0 * f64::from(at) + 5.0, 20.0 * f64::from(at) + 5.5, 1.0));
        let mut transcript = Transcript::from_words(words.collect(), 60.0);
        let roll = Roll { names: names.iter().map(ToString::to_string).collect(), voices };
        Diarization::of(&pieces, SpeakerCount::ANY, None).label(&mut transcript, &roll);
        transcript.words.into_iter().map(|word| word.speaker.unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(called(&[], vec![voice("Clerk", 1), voice("Absent", 7)]), ["Speaker 1", "Clerk", "Speaker 3"]);
    assert_eq!(called(&["Clerk", "Chair"], vec![voice("Clerk", 1)]), ["Chair", "Clerk", "Speaker 3"]);
    assert_eq!(called(&["Speaker 2"], vec![]), ["Speaker 2", "Speaker 3", "Speaker 4"]);
}

#[test]
fn a_sample_from_a_telephone_must_match_more_closely() {
    let [own, other] = [0, 1].map(|person| voice_print(&pieces([person; 40], false)).unwrap());
    let mut alike = own.clone();
    alike.sum.add(&other.sum, 0.8);
    let name = |print: &Cluster, is_narrowband| {
        let voices = vec![Known { name: "Agent".into(), print: own.clone(), is_narrowband }];
        Roll { names: Vec::new(), voices }.call(&[print])[0].is_some()
    };
    assert_eq!([name(&own, true), name(&alike, true), name(&alike, false)], [true, false, true]);
}
