//! Writing speakers into a transcript.

use super::activity::Activity;
use super::cluster::Cluster;
use super::diarization::Diarization;
use super::naming::Roll;
use super::{frame, words};
use crate::transcript::{Transcript, Turn, numbered_speaker};

impl Diarization {
    /// Gives every word a speaker, in place of any that it had. Returns how many people have words.
    pub fn label(&self, transcript: &mut Transcript, roll: &Roll) -> usize {
        let speakers = words::speakers(&transcript.words, &self.activity);
        // Words that no turn holds are mostly times that have strayed into a pause, so they make turns only for
        // someone who would have none.
        let is_unheard = |(speaker, frames): &(usize, _)| self.activity.distance(*speaker, frames).is_none();
        let unheard =
            speakers.iter().copied().zip(transcript.words.iter().map(words::frames)).filter(is_unheard);
        let activity = Activity::new(self.prints.len(), self.activity.spans().chain(unheard));
        write(transcript, &speakers, &activity, &self.prints, roll, |_, place| numbered_speaker(place))
    }
}

/// The same for a transcript whose `parts` were heard apart, and are its speakers. Each has its name and its voice print.
/// None if the words are no longer called after their parts.
pub(crate) fn label_parts(
    transcript: &mut Transcript,
    parts: Vec<(String, Cluster)>,
    roll: &Roll,
) -> Option<usize> {
    let (names, prints): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    let part = |speaker: &Option<String>| names.iter().position(|name| Some(name) == speaker.as_ref());
    let speakers = transcript.words.iter().map(|word| part(&word.speaker)).collect::<Option<Vec<_>>>()?;
    let activity =
        Activity::new(names.len(), speakers.iter().copied().zip(transcript.words.iter().map(words::frames)));
    Some(write(transcript, &speakers, &activity, &prints, roll, |speaker, _| names[speaker].clone()))
}

/// `unnamed` is given a speaker and their place in the order of first words. One who has no words gets no turns.
fn write(
    transcript: &mut Transcript,
    speakers: &[usize],
    activity: &Activity,
    prints: &[Cluster],
    roll: &Roll,
    unnamed: impl Fn(usize, usize) -> String,
) -> usize {
    let mut order = Vec::new();
    for &speaker in speakers {
        if !order.contains(&speaker) {
            order.push(speaker);
        }
    }
    let called = roll.call(&order.iter().map(|&speaker| &prints[speaker]).collect::<Vec<_>>());
    let mut names = vec![None; prints.len()];
    for (place, (&speaker, name)) in order.iter().zip(&called).enumerate() {
        // A user may have given "Speaker 2" as another's name.
        let is_free = |label: &String| !called.iter().chain(&names).flatten().any(|taken| taken == label);
        let mut labels = std::iter::once(unnamed(speaker, place)).chain((place..).map(numbered_speaker));
        names[speaker] = name.clone().or_else(|| labels.find(is_free));
    }
    let duration = transcript.duration;
    let turns = activity.spans().filter_map(|(speaker, frames)| {
        let [start, end] = [frames.start, frames.end].map(|frame| frame::time(frame).min(duration));
        (start < end).then_some(Turn { start, end, speaker: names[speaker].clone()? })
    });
    transcript.set_speakers(speakers.iter().map(|&speaker| names[speaker].clone()), turns.collect());
    order.len()
}
