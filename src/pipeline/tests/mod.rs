//! The pipeline on scripted speech, where what was said and when is known exactly.

mod doubt;
mod edges;
mod flow;
mod handover;
mod overlap;
mod recordings;
mod retry;
mod script;
mod slicing;
