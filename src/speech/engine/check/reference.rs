//! What the default model's encoder gives for the self-check's slice in f32, kept as a sketch.
//!
//! A recipe that agrees with it needs no other to be converted and run beside it. For other weights it is far off, and
//! proves nothing.

use half::f16;

use super::trial::difference;
use crate::speech::model::Encoded;

/// `[frames, SUMS]` in little-endian f16. `slow_the_stored_sketch_is_that_of_the_default_model` says how to renew it.
const STORED: &[u8] = include_bytes!("../../../../assets/check.sketch");
/// The numbers that stand for a frame.
const SUMS: usize = 16;

/// The [`difference`] between the stored output and this one, if they have as many frames.
pub(super) fn difference_from_stored(encoded: &Encoded) -> Option<f64> {
    let stored = stored();
    (stored.frames == encoded.frames).then(|| difference(&stored, &sketch(encoded)))
}

fn stored() -> Encoded {
    let hidden: Vec<_> =
        STORED.as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).to_f32()).collect();
    Encoded { frames: hidden.len() / SUMS, hidden, head: Vec::new() }
}

/// A count sketch of each frame: every channel goes into one sum, with a sign that is fixed but looks random. On average
/// that keeps the distances between outputs, whichever frames and channels they differ in.
fn sketch(encoded: &Encoded) -> Encoded {
    let width = encoded.hidden.len() / encoded.frames.max(1);
    let mut hidden = vec![0.0; encoded.frames * SUMS];
    for (index, value) in encoded.hidden.iter().enumerate() {
        let channel = index % width;
        let is_flipped = (channel as u32).pow(2).wrapping_mul(0x9E37_79B9) >> 31 == 1;
        hidden[index / width * SUMS + channel % SUMS] += if is_flipped { -value } else { *value };
    }
    Encoded { frames: encoded.frames, hidden, head: Vec::new() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audio::SAMPLE_RATE;
    use crate::nn::recipe::{Recipe, Scheme};
    use crate::speech::clip::clip;
    use crate::speech::fixtures::loaded;
    use crate::speech::model::Wanted;
    use crate::store::PARAKEET;
    use crate::testing::{noise, store};

    #[test]
    fn a_sketch_shows_a_fault_in_one_channel_or_one_frame_at_its_true_size() {
        let reference = Encoded { frames: 300, hidden: noise(1, 300 * 1024), head: Vec::new() };
        let faults: [fn(usize) -> bool; 3] = [|at| at % 1024 == 77, |at| at / 1024 == 5, |_| true];
        for is_faulty in faults {
            let mut other = reference.clone();
            let values = other.hidden.iter_mut().zip(noise(2, 300 * 1024)).enumerate();
            values.filter(|(at, _)| is_faulty(*at)).for_each(|(_, (value, error))| *value += error);
            let ratio = difference(&sketch(&reference), &sketch(&other)) / difference(&reference, &other);
            assert!((0.6..1.5).contains(&ratio), "{ratio}");
        }
    }

    #[test]
    fn an_output_with_the_stored_sketch_agrees_with_it() {
        // With one channel for each sum, sketching only flips signs, so it undoes itself.
        assert_eq!(difference_from_stored(&sketch(&stored())), Some(0.0));
    }

    #[test]
    fn another_models_output_is_far_from_the_stored_one() {
        let of = |frames| Encoded { frames, hidden: noise(1, frames * 64), head: Vec::new() };
        assert!(difference_from_stored(&of(1500)).unwrap() > 0.9);
        assert_eq!(difference_from_stored(&of(1499)), None);
    }

    #[test]
    #[ignore = "converts the real Parakeet"]
    fn slow_the_stored_sketch_is_that_of_the_default_model() {
        let model = crate::speech::open_model(&store().model(PARAKEET).unwrap()).unwrap();
        let slice: Vec<_> = clip().unwrap().into_iter().cycle().take(120 * SAMPLE_RATE).collect();
        let encoded =
            loaded(&*model, Recipe::cpu(Scheme::Float)).0.encode(&[&slice], Wanted::All).unwrap().remove(0);
        if !difference_from_stored(&encoded).is_some_and(|apart| apart < 0.002) {
            let bytes = sketch(&encoded).hidden.into_iter().flat_map(|sum| f16::from_f32(sum).to_le_bytes());
            let path = std::env::temp_dir().join("check.sketch");
            std::fs::write(&path, bytes.collect::<Vec<_>>()).unwrap();
            panic!("if the clip or the model has changed, copy {} to assets/", path.display());
        }
    }
}
