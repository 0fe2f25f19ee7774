//! What the downmix and the resampler do to the sound.

use super::*;

fn mix(channels: &[&[f32]]) -> Vec<f32> {
    hear(&wav(16_000, channels.len() as u16, &interleaved(channels))).unwrap().0
}

#[test]
fn any_rate_keeps_its_length_and_its_timing() {
    for rate in [8_000, 11_025, 22_050, 44_056, 44_100, 44_101, 48_000, 192_000] {
        let (samples, _) = hear(&wav(rate, 1, &tone(3001.0, rate, rate as usize))).unwrap();
        assert_eq!(samples.len(), SAMPLE_RATE, "{rate}");
        let likeness = likeness(&tone(3001.0, 16_000, SAMPLE_RATE)[800..15_200], &samples[800..]);
        assert!(likeness > 60.0, "{rate}: {likeness} dB");
    }
}

#[test]
fn the_band_is_kept_and_what_lies_above_is_not_folded_into_it() {
    let peak = |hertz: f32| {
        let (samples, _) = hear(&wav(48_000, 1, &tone(hertz, 48_000, 48_000))).unwrap();
        samples[2000..14_000].iter().fold(0.0, |peak, sample| sample.abs().max(peak))
    };
    assert!(peak(7700.0) > 0.49 && peak(8100.0) < 0.001, "{} {}", peak(7700.0), peak(8100.0));
}

#[test]
fn speech_survives_any_wiring() {
    let speech = original();
    let (dead, inverted) = (vec![0.0; speech.len()], scaled(&speech, -1.0));
    let cases: [(&str, &[&[f32]]); 6] = [
        ("both", &[&speech, &speech]),
        ("left", &[&speech, &dead]),
        ("right", &[&dead, &speech]),
        ("opposite", &[&speech, &inverted]),
        ("centre", &[&dead, &dead, &speech, &dead, &dead, &dead]),
        ("two of four opposite", &[&dead, &speech, &dead, &inverted]),
    ];
    for (case, channels) in cases {
        let likeness = likeness(&speech, &mix(channels));
        assert!(likeness > 30.0, "{case}: {likeness} dB");
    }
}

#[test]
fn unrelated_channels_are_averaged() {
    let (left, right) = (original(), tone(1000.0, 16_000, 2 * SAMPLE_RATE));
    let mean: Vec<_> = left.iter().zip(&right).map(|(a, b)| (a + b) / 2.0).collect();
    assert!(likeness(&mean[8000..], &mix(&[&left, &right])[8000..]) > 100.0);
}

#[test]
fn a_phase_that_turns_and_turns_back_is_followed_without_a_click() {
    let left = tone(100.0, 16_000, 3 * SAMPLE_RATE);
    let right: Vec<_> =
        left.iter().enumerate().map(|(i, x)| if i / SAMPLE_RATE == 1 { -x } else { *x }).collect();
    // Started off the steps' grid, so that weights change near the tone's peaks.
    let mixed = mix(&[&left[40..], &right[40..]]);
    for second in 0..3 {
        let start = second * SAMPLE_RATE + 8000;
        assert!(likeness(&left[start + 40..start + 7000], &mixed[start..]) > 60.0, "second {second}");
    }
    // The tone itself moves by up to 0.0197 a sample.
    assert!(mixed.windows(2).all(|pair| (pair[1] - pair[0]).abs() < 0.021));
}

#[test]
fn floats_that_are_not_numbers_harm_only_their_own_moment() {
    let mut samples = tone(440.0, 48_000, 48_000);
    samples[100..104].copy_from_slice(&[f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX]);
    let (heard, said) = hear(&wav(48_000, 1, &samples)).unwrap();
    assert!(heard.iter().all(|sample| sample.abs() <= 1.0));
    assert!(likeness(&tone(440.0, 16_000, 15_000)[1000..], &heard[1000..]) > 60.0);
    assert!(said.contains("has 3 samples that are not numbers"), "{said}");
}
