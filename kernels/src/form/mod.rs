//! The GEMM, in one form for each instruction set, and the one way to choose among them.
//!
//! Every form reads the same packed weights, and gives the exact sums of the same rounded rows.

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod amx;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "x86_64")]
mod avx512_vnni;
#[cfg(target_arch = "x86_64")]
mod avx_vnni;
#[cfg(target_arch = "x86_64")]
mod narrow;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "aarch64")]
mod neon_dot;
mod plain;
#[cfg(target_arch = "x86_64")]
mod ssse3;
#[cfg(test)]
mod tests;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod tile;

use std::sync::LazyLock;
use std::{env, fmt};

use pulp::{Arch, Simd, WithSimd};

use crate::math::Math;
use crate::rounding::{Bits, RowLayout};

/// The outputs that are packed together as a *strip*, and multiplied in one call.
pub(crate) const COLUMNS: usize = 64;
/// A strip is four *panels* of this many columns, one after another.
pub(crate) const PANEL: usize = 16;
/// One word of channels from each column of a panel: a cache line. A panel has one for each word of a row.
pub(crate) type Line = [u32; PANEL];
/// One row's sums for a strip.
pub(crate) type Sums = [i32; COLUMNS];

/// Copies rounded columns into their panel, a square of words at a time.
#[inline(always)]
pub(crate) fn interleave(rounded: &[u32], panel: &mut [Line]) {
    let depth = panel.len();
    for (index, lines) in panel.as_chunks_mut::<PANEL>().0.iter_mut().enumerate() {
        for (column, words) in (0..PANEL).zip(rounded.chunks_exact(depth)) {
            for (line, &word) in lines.iter_mut().zip(&words.as_chunks::<PANEL>().0[index]) {
                line[column] = word;
            }
        }
    }
}

/// The fastest first.
const KERNELS: &[&Kernel] = &[
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    &amx::KERNEL,
    #[cfg(target_arch = "x86_64")]
    &avx512_vnni::KERNEL,
    #[cfg(target_arch = "x86_64")]
    &avx_vnni::KERNEL,
    #[cfg(target_arch = "x86_64")]
    &avx512::KERNEL,
    #[cfg(target_arch = "x86_64")]
    &avx2::KERNEL,
    #[cfg(target_arch = "x86_64")]
    &ssse3::KERNEL,
    #[cfg(target_arch = "aarch64")]
    &neon_dot::KERNEL,
    #[cfg(target_arch = "aarch64")]
    &neon::KERNEL,
    &plain::KERNEL,
];

/// What the file of one instruction set provides.
struct Kernel {
    name: &'static str,
    /// If the CPU has the instructions: the vectors that the floats around the GEMM are to use.
    detect: fn() -> Option<Arch>,
    /// Whether `bytes` needs its rows rounded for narrow sums.
    has_narrow_sums: bool,
    /// The GEMM in 8 bits. Only for a CPU that `detect` accepts.
    bytes: unsafe fn(Product),
    /// The same in 16 bits.
    words: unsafe fn(Product),
}

/// The operands of the GEMM, whose lengths agree: there is a row for each of `sums`.
struct Product<'a> {
    rows: &'a [u32],
    stride: usize,
    /// The words of channels in a row, and the lines in a panel. A multiple of 16, and not zero.
    depth: usize,
    strip: &'a [Line],
    sums: &'a mut [Sums],
}

/// An instruction set that this CPU has.
#[derive(Clone, Copy)]
pub struct Form {
    kernel: &'static Kernel,
    vectors: Arch,
}

/// A name that is not one of this CPU's forms.
#[derive(Debug, Clone)]
pub struct UnknownForm(String);

impl Form {
    /// The environment variable that forces a form by its name.
    pub const VARIABLE: &str = "TRANSCRIBE_KERNELS";

    /// The one that [`Form::VARIABLE`] names, or else the fastest.
    pub fn chosen() -> Result<Self, UnknownForm> {
        static CHOSEN: LazyLock<Result<Form, UnknownForm>> =
            LazyLock::new(|| Form::named(&env::var_os(Form::VARIABLE).unwrap_or_default().to_string_lossy()));
        CHOSEN.clone()
    }

    /// The first that is [available](Form::available).
    pub fn fastest() -> Self {
        Self::available().next().unwrap_or(Self { kernel: &plain::KERNEL, vectors: Arch::Scalar })
    }

    /// All that this CPU has, the fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        KERNELS.iter().filter_map(|kernel| Self::of(kernel))
    }

    /// In lower case, with hyphens.
    pub fn name(self) -> &'static str {
        self.kernel.name
    }

    fn of(kernel: &'static Kernel) -> Option<Self> {
        Some(Self { kernel, vectors: (kernel.detect)()? })
    }

    fn named(name: &str) -> Result<Self, UnknownForm> {
        let wanted = name.trim().to_ascii_lowercase().replace('_', "-");
        // Only those that are wanted are tried, so that the variable can keep a form from running at all.
        let mut kernels =
            KERNELS.iter().filter(|kernel| ["", "auto", kernel.name].contains(&wanted.as_str()));
        kernels.find_map(|kernel| Self::of(kernel)).ok_or_else(|| UnknownForm(name.to_owned()))
    }

    pub(crate) fn has_narrow_sums(self) -> bool {
        self.kernel.has_narrow_sums
    }

    /// Sets `sums` to the products of rounded `rows` and one strip of weights. Most forms prefetch what follows it.
    pub(crate) fn multiply(self, layout: RowLayout, rows: &[u32], strip: &[Line], sums: &mut [Sums]) {
        let RowLayout { bits, depth, stride } = layout;
        assert!(rows.len() == sums.len() * stride && strip.len() * PANEL == depth * COLUMNS && depth > 0);
        let multiply = if bits == Bits::Eight { self.kernel.bytes } else { self.kernel.words };
        // SAFETY: a form is only made for a CPU that has its instructions, and the lengths agree.
        unsafe { multiply(Product { rows, stride, depth, strip, sums }) }
    }

    /// Runs `work` as compiled for this form's vectors. It, and all that it calls, must be `#[inline(always)]`.
    #[inline(always)]
    pub(crate) fn vectorize<T>(self, work: impl FnOnce(Math) -> T) -> T {
        self.with_simd(WithMath(work))
    }

    /// The same for work that names its vectors itself.
    #[inline(always)]
    pub(crate) fn with_simd<W: WithSimd>(self, work: W) -> W::Output {
        self.vectors.dispatch(work)
    }
}

struct WithMath<F>(F);

impl<T, F: FnOnce(Math) -> T> WithSimd for WithMath<F> {
    type Output = T;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> T {
        self.0(Math { lanes: S::F32_LANES })
    }
}

impl fmt::Display for UnknownForm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = Form::available().map(Form::name).collect();
        write!(f, "{} is `{}`, but this CPU can run only {}", Form::VARIABLE, self.0, names.join(", "))
    }
}

impl std::error::Error for UnknownForm {}
