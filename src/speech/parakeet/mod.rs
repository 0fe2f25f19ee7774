//! NVIDIA's Parakeet: a FastConformer encoder with a TDT, RNN-T or CTC head.

mod config;
mod greedy;
mod mel;
mod nemo;
mod settings;
mod source;
mod vocabulary;
mod words;
