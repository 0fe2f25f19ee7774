//! Groups of embeddings, and agglomerative clustering of them.

use super::embedding::Embedding;

/// Some pieces of speech.
#[derive(Debug, Clone, Default)]
pub(crate) struct Cluster {
    /// Of their embeddings, each weighted by its seconds.
    pub(super) sum: Embedding,
    pub(super) seconds: f32,
}

impl Cluster {
    pub(super) fn of(embedding: &Embedding, seconds: f32) -> Self {
        let mut cluster = Self { sum: Embedding::default(), seconds };
        cluster.sum.add(embedding, seconds);
        cluster
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        self.sum.add(&other.sum, 1.0);
        self.seconds += other.seconds;
    }

    /// The mean cosine between a piece of each: average linkage, which needs no more than the sums.
    pub(super) fn mean_cosine(&self, other: &Self) -> f32 {
        self.sum.dot(&other.sum) / (self.seconds * other.seconds)
    }

    /// How much worse their pieces would fit one centre than their own two, as in Ward's method.
    pub(super) fn cost_of_joining(&self, other: &Self) -> f32 {
        let (own, others) = (self.sum.length(), other.sum.length());
        own + others - (own * own + others * others + 2.0 * self.sum.dot(&other.sum)).max(0.0).sqrt()
    }
}

/// Joins the two clusters with the highest `affinity` for as long as that is above `floor` and over `fewest` are left.
pub(super) fn agglomerate(
    mut clusters: Vec<Cluster>,
    affinity: impl Fn(&Cluster, &Cluster) -> f32,
    floor: f32,
    fewest: usize,
) -> Vec<Cluster> {
    let count = clusters.len();
    // Each row holds a cluster's affinities to those before it. One that is gone has none.
    let mut rows: Vec<Vec<f32>> = (0..count)
        .map(|row| clusters[..row].iter().map(|other| affinity(&clusters[row], other)).collect())
        .collect();
    let best_of = |row: &[f32]| row.iter().copied().zip(0..).fold((f32::NEG_INFINITY, 0), higher);
    let mut best: Vec<_> = rows.iter().map(|row| best_of(row)).collect();
    let mut is_left = vec![true; count];
    for _ in fewest.max(1)..count {
        let (highest, gone) = best.iter().map(|best| best.0).zip(0..).fold((f32::NEG_INFINITY, 0), higher);
        if highest <= floor {
            break;
        }
        let (kept, absorbed) = (best[gone].1, std::mem::take(&mut clusters[gone]));
        clusters[kept].absorb(&absorbed);
        (is_left[gone], best[gone].0) = (false, f32::NEG_INFINITY);
        for other in (0..count).filter(|&other| is_left[other] && other != kept) {
            let value = affinity(&clusters[kept], &clusters[other]);
            rows[kept.max(other)][kept.min(other)] = value;
            if other > gone {
                rows[other][gone] = f32::NEG_INFINITY;
            }
            if other > kept {
                let is_stale = [kept, gone].contains(&best[other].1);
                best[other] =
                    if is_stale { best_of(&rows[other]) } else { higher(best[other], (value, kept)) };
            }
        }
        best[kept] = best_of(&rows[kept]);
    }
    clusters.into_iter().zip(is_left).filter_map(|(cluster, is_left)| is_left.then_some(cluster)).collect()
}

/// Of two scores with their indices, the higher, or the first if they are equal.
pub(super) fn higher(a: (f32, usize), b: (f32, usize)) -> (f32, usize) {
    if b.0 > a.0 { b } else { a }
}
