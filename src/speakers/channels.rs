//! A call that has one speaker on each channel, where the levels say who speaks better than any model.

use super::activity::Activity;
use super::cluster::Cluster;
use super::count::SpeakerCount;
use super::piece::Piece;
use super::{census, frame};
use crate::audio::Sides;

/// A channel is one person's if they have this share of its speech. The rest may be a recorded greeting, or noise.
const OWN_SHARE: f32 = 0.9;

/// A channel's sound counts as speech if it lasts this long, and lies this near to what the model heard as speech.
const SHORTEST: usize = frame::in_millis(150);
const NEAR: usize = frame::in_millis(200);

/// The activity and the voice prints, with a speaker for each side. None if `count` or the voices say that there are others.
pub(super) fn one_on_each(
    pieces: &[Piece],
    count: SpeakerCount,
    sides: &Sides,
) -> Option<(Activity, Vec<Cluster>)> {
    if !sides.is_whole() || !(count.least..=count.most).contains(&sides.count()) {
        return None;
    }
    let sounds = (0..sides.count()).flat_map(|side| {
        sides.sounds(side).map(move |seconds| (side, frame::at(seconds.start)..frame::at(seconds.end)))
    });
    let sounds = Activity::new(sides.count(), sounds);
    let speech = Activity::new(1, pieces.iter().map(|piece| (0, piece.frames.clone())));
    let spoken = sounds.spans().filter(|(_, frames)| frames.len() >= SHORTEST).flat_map(|(side, frames)| {
        let heard = speech.runs_in(0, &frames).iter();
        heard.map(move |run| {
            (side, run.start.saturating_sub(NEAR).max(frames.start)..(run.end + NEAR).min(frames.end))
        })
    });
    let activity = Activity::new(sides.count(), spoken);

    let print = |side: usize| {
        let is_own = |piece: &&Piece| {
            let is_active = |other: usize| 4 * activity.during(other, &piece.frames) > piece.frames.len();
            (0..sides.count()).all(|other| is_active(other) == (other == side))
        };
        let voices = census::speakers(pieces.iter().filter(is_own), SpeakerCount::ANY);
        let all: f32 = voices.iter().map(|voice| voice.seconds).sum();
        let chief = voices.into_iter().max_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap_or_default();
        (count.most == sides.count() || chief.seconds >= OWN_SHARE * all).then_some(chief)
    };
    let prints = (0..sides.count()).map(print).collect::<Option<_>>()?;
    Some((activity, prints))
}
