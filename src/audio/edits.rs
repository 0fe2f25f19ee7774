//! Plays a track as an MP4's edit list says: without what was cut from its middle or its end.

use std::collections::VecDeque;

use super::Block;

/// One step through a track, with its length in seconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Edit {
    /// Infinite for all the rest.
    Play(f64),
    Skip(f64),
    /// Silence that the track does not hold.
    Wait(f64),
}

pub(super) struct Edits {
    /// Those still to do.
    steps: VecDeque<Edit>,
    /// Audio that is neither played nor skipped yet.
    held: Block,
}

impl Default for Edits {
    fn default() -> Edits {
        Edits::new(0.0, &[Edit::Play(f64::INFINITY)])
    }
}

impl Edits {
    /// The first `lead` seconds of audio pass before the steps begin.
    pub(super) fn new(lead: f64, steps: &[Edit]) -> Edits {
        Edits { steps: [Edit::Play(lead)].iter().chain(steps).copied().collect(), held: Block::default() }
    }

    /// The seconds that are left to give, unless that is all the rest.
    pub(super) fn length(&self) -> Option<f64> {
        let length = |step: &Edit| match *step {
            Edit::Play(seconds) | Edit::Wait(seconds) => seconds,
            Edit::Skip(_) => 0.0,
        };
        Some(self.steps.iter().map(length).sum::<f64>()).filter(|length| length.is_finite())
    }

    pub(super) fn are_over(&self) -> bool {
        self.steps.is_empty()
    }

    pub(super) fn need_audio(&self) -> bool {
        self.held.samples.is_empty() && !matches!(self.steps.front(), Some(Edit::Wait(_)))
    }

    /// Takes the block's audio, when it is needed.
    pub(super) fn push(&mut self, block: &mut Block) {
        std::mem::swap(&mut self.held, block);
    }

    /// Fills `block` with what is played next, perhaps nothing.
    pub(super) fn pop(&mut self, block: &mut Block) {
        let held = &mut self.held;
        (block.rate, block.channels) = (held.rate, held.channels);
        block.samples.clear();
        let is_done = match self.steps.front_mut() {
            Some(Edit::Play(left)) if *left > held.seconds() => {
                *left -= held.seconds();
                std::mem::swap(held, block);
                false
            }
            Some(Edit::Skip(left)) if *left > held.seconds() => {
                *left -= held.seconds();
                held.samples.clear();
                false
            }
            Some(&mut step @ (Edit::Play(left) | Edit::Skip(left))) => {
                let frames = ((left * f64::from(held.rate)).round() as usize).min(held.frames());
                let part = held.samples.drain(..frames * held.channels);
                if matches!(step, Edit::Play(_)) {
                    block.samples.extend(part);
                }
                true
            }
            Some(Edit::Wait(left)) => {
                block.take_silence(left);
                *left <= 0.0
            }
            None => false,
        };
        if is_done {
            self.steps.pop_front();
        }
    }
}
