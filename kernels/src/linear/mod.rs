//! Linear layers in integers, each with the norm before it and the activation after it.
//!
//! [`Dense::pack`] writes a layer's weights as words, in the order in which the GEMM reads them. A [`Chain`] runs such
//! layers straight from those words, so a file of them needs only to be mapped.

mod chain;
mod layer;
mod pack;
#[cfg(test)]
mod tests;

pub use self::chain::Chain;
pub use self::layer::WIDEST;
pub(crate) use self::layer::{Layer, Scratch};
pub use self::pack::Dense;
