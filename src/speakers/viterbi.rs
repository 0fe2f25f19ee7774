//! The best speaker for each of a row of things, when a change of speaker has a cost.

use super::cluster::higher;

/// `step` fills in each speaker's score for one thing, and gives the cost, which is not negative, of a change just
/// before it. Memory grows with the things plus the speakers, and not with their product.
pub(super) fn best_path(
    things: usize,
    speakers: usize,
    mut step: impl FnMut(usize, &mut [f32]) -> f32,
) -> Vec<usize> {
    // For each speaker, the score of the best path that ends with them, and where their last turn on it began.
    let (mut totals, mut since) = (vec![0.0_f32; speakers], vec![0; speakers]);
    // For each thing, the speaker and that beginning of the best path that ends there.
    let mut leaders = Vec::with_capacity(things);
    let mut scores = vec![0.0; speakers];
    for index in 0..things {
        let cost = step(index, &mut scores);
        for ((total, since), score) in totals.iter_mut().zip(&mut since).zip(&scores) {
            if *total < -cost {
                (*total, *since) = (-cost, index);
            }
            *total += score;
        }
        let (best, leader) = totals.iter().copied().zip(0..).reduce(higher).expect("there is a speaker");
        totals.iter_mut().for_each(|total| *total -= best);
        leaders.push((leader, since[leader]));
    }
    let (mut path, mut end) = (vec![0; things], things);
    while end > 0 {
        let (speaker, start) = leaders[end - 1];
        path[start..end].fill(speaker);
        end = start;
    }
    path
}
