//! CPU kernels for neural networks in 8 and 16 bits. They take slices, and know nothing of the runtime that calls them.
//!
//! Nearly all of their time goes in one GEMM, which has a [`Form`] for each instruction set. Linear layers, attention
//! and subsampling are built on it. Matrices are row-major. A kernel trusts the lengths that it is given, and may panic
//! if they do not fit. No result depends on the number of threads.

mod activation;
pub mod attention;
mod buffer;
pub mod causal;
mod cpu;
pub mod depthwise;
mod form;
mod hadamard;
pub mod linear;
pub mod lstm;
mod math;
mod norm;
mod rounding;
pub mod subsampling;
#[cfg(test)]
mod testing;

pub use self::activation::Activation;
pub use self::buffer::Buffer;
pub use self::cpu::{Cpu, ScopedThreads, Threads};
pub use self::form::{Form, UnknownForm};
pub use self::math::transposed;
pub use self::norm::Norm;
pub use self::rounding::Bits;
