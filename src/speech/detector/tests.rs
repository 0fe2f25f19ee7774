use super::*;
use crate::testing;

#[test]
fn a_run_needs_certainty_length_or_company() {
    let cases = [
        ("certain", vec![(0.0, 5), (0.995, 10), (0.0, 5)], vec![(5, 15)]),
        ("a burst", vec![(0.0, 50), (0.95, 40), (0.0, 50)], vec![]),
        ("all that there is", vec![(0.0, 3), (0.95, 40), (0.0, 3)], vec![(3, 43)]),
        ("long", vec![(0.6, 100)], vec![(0, 100)]),
        ("fades", vec![(0.4, 5), (1.0, 10), (0.4, 5), (0.1, 20)], vec![(5, 20)]),
        ("dips", vec![(1.0, 10), (0.0, 6), (0.6, 10)], vec![(0, 26)]),
        ("in company", vec![(0.7, 10), (0.0, 30), (1.0, 10), (0.0, 90), (0.7, 10)], vec![(0, 10), (40, 50)]),
    ];
    for (case, levels, expected) in cases {
        let probabilities: Vec<f32> =
            levels.into_iter().flat_map(|(level, count)| vec![level; count]).collect();
        let runs: Vec<_> = speech_runs(&probabilities, &vec![0.1; probabilities.len()])
            .into_iter()
            .map(|run| (run.start, run.end))
            .collect();
        assert_eq!(runs, expected, "{case}");
    }
}

#[test]
fn a_likely_phrase_counts_beside_a_quiet_tail_but_not_amid_music() {
    let probabilities = [vec![0.95; 30], vec![0.0; 90]].concat();
    let runs = |rest| speech_runs(&probabilities, &[vec![0.1; 30], vec![rest; 90]].concat()).len();
    assert_eq!([runs(0.003), runs(0.1)], [1, 0]);
}

#[test]
fn gain_ignores_clicks_and_digital_silence_and_has_limits() {
    let quiet = [vec![0.0; 1000], vec![0.005; 100], vec![0.9]].concat();
    assert!((gain(&quiet) - 10.0).abs() < 0.01);
    assert_eq!([gain(&[0.3]), gain(&[1e-4]), gain(&[0.0]), gain(&[])], [1.0, MOST_GAIN, 1.0, 1.0]);
}

#[test]
fn noise_hum_silence_and_broken_samples_are_not_speech() {
    testing::runtime();
    let silero = Silero::load(&testing::store().speech_detector().unwrap()).unwrap();
    let mut seed = 1u32;
    let mut white = || {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        seed as f32 / u32::MAX as f32 - 0.5
    };
    let length = 5 * SAMPLE_RATE;
    let cases: [(&str, Vec<f32>); 6] = [
        ("loud noise", (0..length).map(|_| white()).collect()),
        ("faint noise", (0..length).map(|_| white() / 1000.0).collect()),
        ("hum", (0..length).map(|n| 0.3 * (n as f32 * 0.047).sin()).collect()),
        ("silence", vec![0.0; length]),
        ("not numbers", vec![f32::NAN; length]),
        ("less than a frame", vec![0.1; 100]),
    ];
    for (case, samples) in cases {
        assert!(silero.speech(&samples).unwrap().is_empty(), "{case}");
    }
}
