//! `transcribe bench encoder`: the encoder by itself, for `bench/` to hold against PyTorch's.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use clap::Args;

use crate::atomic;
use crate::audio::{SAMPLE_RATE, read_all};
use crate::cli::console::Console;
use crate::cli::print;
use crate::cli::settings::EngineArgs;
use crate::error::{Result, cannot_write};
use crate::transcriber::Transcriber;

#[derive(Args)]
pub(in crate::cli) struct Encoder {
    /// A recording, which is cut into slices with no overlap
    file: PathBuf,
    /// Where to write what the decoder would read: every slice's frames, as f32
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// How many times to encode it
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    repeat: u8,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Encoder {
    pub fn run(&self, console: &Arc<Console>) -> Result<()> {
        let samples = read_all(&self.file)?;
        let (engine, slice) = Transcriber::engine_alone(&self.engine.options(&**console)?, console.clone())?;
        let windows: Vec<_> = samples.chunks((slice * SAMPLE_RATE as f64) as usize).collect();
        let (mut encoded, mut seconds) = (Vec::new(), Vec::new());
        for _ in 0..self.repeat {
            let start = Instant::now();
            encoded = engine.encode(&windows)?;
            seconds.push(start.elapsed().as_secs_f64());
        }
        atomic::replace(&self.out, |file| {
            encoded.iter().try_for_each(|window| file.write_all(bytemuck::cast_slice(&window.head)))
        })
        .map_err(cannot_write(&self.out))?;
        let frames: Vec<_> = encoded.iter().map(|window| window.frames).collect();
        let (device, precision, batch) = (engine.device().to_string(), engine.precision(), engine.batch());
        let json = serde_json::json!({
            "frames": frames, "seconds": seconds, "device": device, "precision": precision, "batch": batch,
        });
        print(&format!("{json}\n"))
    }
}
