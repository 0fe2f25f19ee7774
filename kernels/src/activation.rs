//! What follows a linear layer.

use crate::form::COLUMNS;
use crate::math::Math;

/// The numbers are stored in packed layers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activation {
    /// The values as they are.
    None = 0,
    /// `x × sigmoid(x)`.
    Silu = 1,
    /// With the error function.
    Gelu = 2,
    /// The first half of a row times the sigmoid of the second.
    Glu = 3,
    /// The first half of a row times the SiLU of the second.
    SwiGlu = 4,
    /// Negative values become zero.
    Relu = 5,
}

/// How an output meets what was in its place.
pub(crate) trait Store {
    fn store(place: &mut f32, output: f32);
}

pub(crate) struct Replace;
pub(crate) struct Add;

impl Store for Replace {
    #[inline(always)]
    fn store(place: &mut f32, output: f32) {
        *place = output;
    }
}

impl Store for Add {
    #[inline(always)]
    fn store(place: &mut f32, output: f32) {
        *place += output;
    }
}

impl Activation {
    /// In the order of their numbers.
    pub const ALL: [Self; 6] = [Self::None, Self::Silu, Self::Gelu, Self::Glu, Self::SwiGlu, Self::Relu];

    /// How many values it makes of a row of `width`.
    pub fn outputs(self, width: usize) -> usize {
        if matches!(self, Self::Glu | Self::SwiGlu) { width / 2 } else { width }
    }

    /// Runs `work`, which is compiled once for each activation, so that its loops need not ask which this is.
    #[inline(always)]
    pub(crate) fn as_constant(self, work: impl FnOnce(Self)) {
        match self {
            Self::None => work(Self::None),
            Self::Silu => work(Self::Silu),
            Self::Gelu => work(Self::Gelu),
            Self::Glu => work(Self::Glu),
            Self::SwiGlu => work(Self::SwiGlu),
            Self::Relu => work(Self::Relu),
        }
    }

    /// Stores what it makes of `values` in `out`, which may be too short for all of that.
    #[inline(always)]
    pub(crate) fn apply<S: Store>(self, math: Math, values: &[f32; COLUMNS], out: &mut [f32]) {
        let (plain, gates) = values.split_at(COLUMNS / 2);
        let gated = out.iter_mut().zip(plain.iter().zip(gates));
        // One loop each, or they would not become vector code.
        match self {
            Self::Glu => {
                for (out, (value, &gate)) in gated {
                    S::store(out, value * math.sigmoid(gate));
                }
            }
            Self::SwiGlu => {
                for (out, (value, &gate)) in gated {
                    S::store(out, value * math.silu(gate));
                }
            }
            Self::None => {
                for (out, value) in out.iter_mut().zip(values) {
                    S::store(out, *value);
                }
            }
            Self::Silu => {
                for (out, &value) in out.iter_mut().zip(values) {
                    S::store(out, math.silu(value));
                }
            }
            Self::Gelu => {
                for (out, &value) in out.iter_mut().zip(values) {
                    S::store(out, math.gelu(value));
                }
            }
            Self::Relu => {
                for (out, &value) in out.iter_mut().zip(values) {
                    S::store(out, relu(value));
                }
            }
        }
    }
}

/// Unlike `max`, it keeps NaN.
#[inline(always)]
pub(crate) fn relu(x: f32) -> f32 {
    if x < 0.0 { 0.0 } else { x }
}
