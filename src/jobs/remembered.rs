//! The voices that a user has asked the server to remember. Each is a name and a sample, and outlives its job.

use std::ops::Range;

use super::database::RememberedVoice;
use super::job::{Job, now};
use super::job_voices;
use super::playback::Sound;
use super::queue::{Change, Queue, Refusal, State};
use crate::error::Result;
use crate::lock::locked;
use crate::report::Report;
use crate::speakers::Voice;
use crate::transcriber::Request;

/// Seconds. A shorter stretch is mostly the edges of a turn, which are the least sure to be its speaker's.
const SHORTEST_STRETCH: f64 = 0.5;
/// The fewest seconds in a sample.
const SHORTEST_SAMPLE: f64 = 3.0;
const TOO_SHORT: &str = "Cannot remember this voice: it is heard alone for less than 3 seconds";
const TOO_MANY: &str = "At most 100 voices can be remembered: forget one first";

impl Queue {
    /// Oldest first.
    pub fn remembered(&self) -> Result<Vec<RememberedVoice>> {
        self.state().database.voices()
    }

    /// Stores a sample of the job's sound under a name, in place of any that has that name. It is taken from the
    /// stretches in which the speaker is `alone`.
    pub fn remember(&self, job: &Job, name: &str, alone: Vec<Range<f64>>) -> Change<RememberedVoice> {
        let sound = Sound::of(job).filter(|_| job.has_audio);
        let sound = sound.ok_or(Refusal::Status("Cannot remember this voice: its audio has been removed"))?;
        let stretches = longest(alone);
        if stretches.iter().map(length).sum::<f64>() < SHORTEST_SAMPLE {
            return Err(Refusal::Status(TOO_SHORT));
        }
        let sampling = locked(&self.sampling);
        let sample = sound.excerpts(&stretches)?;
        drop(sampling);
        let bytes = sample.len() as u64;
        self.make_room(bytes)?;
        let id = uuid::Uuid::new_v4().to_string();
        let voice = RememberedVoice { id, name: name.to_owned(), created_at: now(), bytes };
        self.contention.outwait(|| {
            let state = self.state();
            let State { database, reserve, .. } = &*state;
            self.check_upgraded(&state)?;
            let known = database.voices()?;
            let earlier = known.iter().find(|known| known.name == name);
            if earlier.is_none() && known.len() >= Voice::MOST {
                return Err(Refusal::Status(TOO_MANY));
            }
            let stored = database.atomically(|| {
                earlier.map_or(Ok(()), |earlier| database.delete_voice(&earlier.id))?;
                database.add_voice(&voice, &sample)
            });
            stored.map_err(|error| self.refusal_for(error))?;
            reserve.cover(bytes);
            Ok(voice.clone())
        })
    }

    /// Removes a voice from every file, even on a full disk. False if there is no such voice.
    pub fn forget(&self, id: &str) -> Change<bool> {
        self.contention.outwait(|| {
            let state = self.state();
            if !state.database.voices()?.iter().any(|voice| voice.id == id) {
                return Ok(false);
            }
            state
                .reserve
                .lend(|| state.database.delete_voice(id))
                .map_err(|error| self.refusal_for(error))?;
            Ok(true)
        })
    }

    /// What a run of the job is to do. If it is labelled, the remembered voices come after its own and the folder's.
    pub(super) fn request_of(&self, job: &Job, report: &dyn Report) -> Request {
        let mut request = self.voices.request(job, report);
        if request.wants_labels() {
            match self.remembered_voices() {
                Ok(voices) => job_voices::add(&mut request.voices, voices, report),
                Err(error) => report.warning(&format!("the remembered voices were not looked for: {error}")),
            }
        }
        request
    }

    /// The queue is free between one and the next.
    fn remembered_voices(&self) -> Result<Vec<Voice>> {
        let mut voices = Vec::new();
        for RememberedVoice { id, name, .. } in self.remembered()? {
            let Some(sample) = self.state().database.voice_sample(&id)? else { continue };
            let pairs = sample.as_chunks().0.iter();
            let samples: Vec<_> = pairs.map(|&pair| f32::from(i16::from_le_bytes(pair)) / 32_768.0).collect();
            voices.push(Voice::new(&name, &samples)?);
        }
        Ok(voices)
    }
}

fn length(stretch: &Range<f64>) -> f64 {
    stretch.end - stretch.start
}

/// The longest of the stretches, as far as a sample has room, in order.
fn longest(mut stretches: Vec<Range<f64>>) -> Vec<Range<f64>> {
    stretches.sort_by(|a, b| length(b).total_cmp(&length(a)));
    let mut room = Voice::LONGEST as f64;
    for stretch in &mut stretches {
        stretch.end = stretch.end.min(stretch.start + room);
        room -= length(stretch);
    }
    stretches.retain(|stretch| length(stretch) >= SHORTEST_STRETCH);
    stretches.sort_by(|a, b| a.start.total_cmp(&b.start));
    stretches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_is_the_longest_stretches_up_to_its_limit() {
        assert_eq!(longest(vec![0.0..2.0, 3.0..15.0, 20.0..40.0]), [3.0..13.0, 20.0..40.0]);
        assert_eq!(longest(vec![0.0..0.25, 1.0..2.0, 3.0..5.0]), [1.0..2.0, 3.0..5.0]);
    }
}
