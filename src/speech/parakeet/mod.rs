//! NVIDIA's Parakeet: a FastConformer encoder with a TDT, RNN-T or CTC head.

mod config;
#[cfg(test)]
mod expected;
mod greedy;
mod mel;
mod nemo;
mod settings;
mod source;
mod vocabulary;
mod words;
