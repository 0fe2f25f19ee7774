//! Playing the sound that was transcribed.
//!
//! A browser cannot be given the upload: it lacks some codecs, chooses its own track, and seeks in others by a guess.
//! Nor can our decoders begin in the middle and still agree with the transcript's times. So a recording is decoded
//! once, from its start, into a file that all its listeners share, and that is dropped whenever room is needed.

mod decoded;
mod reader;
mod sound;

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use self::decoded::Decoded;
pub(crate) use self::reader::SoundReader;
pub(crate) use self::sound::Sound;
use super::disk::Disk;
use crate::budget::MIB;
use crate::lock::locked;

/// The most sounds that are kept, and their bytes beside the newest's. Those that were read last stay.
const MOST: usize = 32;
const MOST_BYTES: u64 = 2048 * MIB;
/// The most that are being decoded. Someone who clicks down the list starts one at each click.
const MOST_UNFINISHED: usize = 3;
/// How long one is kept after it was last read.
const LIFE: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(super) struct Playback(Mutex<Vec<Arc<Decoded>>>);

impl Playback {
    /// A reader of a range of the sound's bytes. It starts the decoding, unless that has been done or the disk has no room.
    pub fn reader(&self, sound: Sound, range: Range<u64>, disk: &Disk) -> SoundReader {
        let mut all = locked(&self.0);
        let mut decoded = all.iter().find(|it| it.sound == sound && !it.is_discarded()).cloned();
        if decoded.is_none() {
            make_way(&mut all);
            if disk.has_room(sound.length) {
                decoded = Decoded::start(sound.clone(), disk.clone()).ok();
                all.extend(decoded.clone());
            }
        }
        SoundReader::new(sound, range, decoded)
    }

    pub fn discard(&self, id: &str) {
        keep(&mut locked(&self.0), |decoded| decoded.sound.id != id);
    }

    pub fn discard_idle(&self) {
        keep(&mut locked(&self.0), |decoded| decoded.last_read().elapsed() < LIFE);
    }

    pub fn discard_all(&self) {
        keep(&mut locked(&self.0), |_| false);
    }
}

/// Discards what would be past a limit with one more.
fn make_way(all: &mut Vec<Arc<Decoded>>) {
    all.sort_by_cached_key(|decoded| Reverse(decoded.last_read()));
    let (mut count, mut unfinished, mut bytes) = (1, 1, 0);
    keep(all, |decoded| {
        let (length, is_whole) = (decoded.sound.length, decoded.is_whole());
        let fits = count < MOST && bytes + length <= MOST_BYTES && (is_whole || unfinished < MOST_UNFINISHED);
        if fits {
            (count, unfinished, bytes) = (count + 1, unfinished + usize::from(!is_whole), bytes + length);
        }
        fits
    });
}

fn keep(all: &mut Vec<Arc<Decoded>>, mut is_wanted: impl FnMut(&Decoded) -> bool) {
    all.extract_if(.., |it| it.is_discarded() || !is_wanted(it)).for_each(|it| it.discard());
}
