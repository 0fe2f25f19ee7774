//! What the model makes of a voice.

use half::f16;
use half::slice::HalfFloatSliceExt;
use half::vec::HalfFloatVecExt;
use serde::{Deserialize, Serialize};

/// A vector of unit length, or a weighted sum of such. Two of one voice point the same way.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Embedding(Vec<f32>);

/// One of unit length, as it is kept in memory and in a checkpoint.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Packed(Box<[f16]>);

impl Embedding {
    /// The direction of `values`. It is all zeros if they have none.
    pub fn unit(values: &[f32]) -> Self {
        let length = dot(values, values).sqrt();
        Self(values.iter().map(|value| if length.is_normal() { value / length } else { 0.0 }).collect())
    }

    pub fn packed(&self) -> Packed {
        Packed(Vec::from_f32_slice(&self.0).into())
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

impl Packed {
    pub fn unpacked(&self) -> Embedding {
        Embedding(self.0.to_f32_vec())
    }
}

impl From<Packed> for String {
    fn from(Packed(values): Packed) -> String {
        hex::encode(values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
    }
}

impl TryFrom<String> for Packed {
    type Error = hex::FromHexError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self(hex::decode(text)?.as_chunks().0.iter().copied().map(f16::from_le_bytes).collect()))
    }
}
