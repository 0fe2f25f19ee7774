//! Activations, written without branches or library calls so that loops over them become vector code.

/// What follows a linear layer. The numbers are stored in converted graphs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Activation {
    None = 0,
    Silu = 1,
    Gelu = 2,
    /// The first half of a row times the sigmoid of the second.
    Glu = 3,
    /// The first half of a row times the SiLU of the second.
    SwiGlu = 4,
}

impl Activation {
    /// The one that a graph stores as `number`.
    pub fn numbered(number: i64) -> Option<Self> {
        [Self::None, Self::Silu, Self::Gelu, Self::Glu, Self::SwiGlu]
            .into_iter()
            .find(|&known| known as i64 == number)
    }

    /// How many values it makes of a row of `width`.
    pub fn outputs(self, width: usize) -> usize {
        if matches!(self, Self::Glu | Self::SwiGlu) { width / 2 } else { width }
    }
}

/// 1.5 × 2²³. Floats of this size are one apart, so adding it to a small number rounds that number, and leaves the
/// nearest integer in the low bits of the sum. Unlike `round` and `as`, this is one vector instruction on any CPU.
pub(super) const ROUNDER: f32 = 12_582_912.0;

/// Within a millionth of `eˣ`, relatively. It saturates outside ±80, which keeps results clear of subnormals.
#[inline(always)]
pub(super) fn exp(x: f32) -> f32 {
    let x = x.clamp(-80.0, 80.0);
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let whole = shifted - ROUNDER;
    // ln 2 in two parts, the first exact in a few bits.
    let r = x - whole * (355.0 / 512.0) + whole * 2.121_944_4e-4;
    let series = 1.0
        + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0))))));
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

#[inline(always)]
pub(super) fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

#[inline(always)]
pub(super) fn silu(x: f32) -> f32 {
    x * sigmoid(x)
}

/// By formula 7.1.26 of Abramowitz and Stegun for the error function, which is good to 1.5e-7.
#[inline(always)]
pub(super) fn gelu(x: f32) -> f32 {
    let z = x.abs() * std::f32::consts::FRAC_1_SQRT_2;
    let t = 1.0 / (1.0 + 0.327_591_1 * z);
    let series =
        t * (0.254_829_6 + t * (-0.284_496_72 + t * (1.421_413_8 + t * (-1.453_152_1 + t * 1.061_405_4))));
    0.5 * (x + x.abs() * (1.0 - series * exp(-z * z)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_is_close_and_keeps_nan() {
        for x in (-8000..8000).map(|step| step as f32 / 100.0) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-6, "{x}");
        }
        assert!(exp(f32::NEG_INFINITY) < 1e-34);
        assert!(exp(f32::NAN).is_nan());
    }

    #[test]
    fn gelu_has_its_known_values() {
        for (x, expected) in
            [(0.0, 0.0), (1.0, 0.841_344_7), (-1.0, -0.158_655_3), (-30.0, 0.0), (30.0, 30.0)]
        {
            assert!((gelu(x) - expected).abs() < 1e-6, "{x}");
        }
    }
}
