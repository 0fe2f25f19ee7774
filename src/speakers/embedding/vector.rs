//! What the model makes of a voice.

use half::f16;
use serde::{Deserialize, Serialize};

/// A vector of unit length, or a weighted sum of such. Two of one voice point the same way.
///
/// A unit is rounded to f16, which is how a checkpoint holds it, so a resumed run has the very same.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Embedding(Vec<f32>);

impl Embedding {
    /// The direction of `values`. It is all zeros if they have none.
    pub fn unit(values: &[f32]) -> Self {
        let length = dot(values, values).sqrt();
        let scaled =
            |value: &f32| if length.is_normal() { f16::from_f32(value / length).to_f32() } else { 0.0 };
        Self(values.iter().map(scaled).collect())
    }

    pub fn direction(&self) -> Self {
        Self::unit(&self.0)
    }

    pub fn add(&mut self, other: &Self, weight: f32) {
        self.0.resize(other.0.len().max(self.0.len()), 0.0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own += weight * other);
    }

    pub fn dot(&self, other: &Self) -> f32 {
        dot(&self.0, &other.0)
    }

    pub fn length(&self) -> f32 {
        self.dot(self).sqrt()
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        self.dot(other) / (self.length() * other.length()).max(f32::MIN_POSITIVE)
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    let shared = a.len().min(b.len());
    ndarray::aview1(&a[..shared]).dot(&ndarray::aview1(&b[..shared]))
}

impl From<Embedding> for String {
    fn from(Embedding(values): Embedding) -> String {
        hex::encode(values.iter().flat_map(|&value| f16::from_f32(value).to_le_bytes()).collect::<Vec<_>>())
    }
}

impl TryFrom<String> for Embedding {
    type Error = hex::FromHexError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self(
            hex::decode(text)?
                .as_chunks()
                .0
                .iter()
                .map(|&bytes| f16::from_le_bytes(bytes).to_f32())
                .collect(),
        ))
    }
}
