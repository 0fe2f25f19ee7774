//! The files in `files/` are all the same 2 s of synthetic speech; `make_files.sh` makes them.

mod channels;
mod damage;
mod external;
mod formats;
mod headers;
mod parts;
mod selection;
mod signal;
mod time;

use std::f32::consts::TAU;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Recording, SAMPLE_RATE, Selection, Source, decode_bytes};
use crate::error::Result;
use crate::report::{Quiet, Recorded};

/// Stands for a machine without ffmpeg.
const NO_FFMPEG: &str = "no-such-ffmpeg";

/// The samples, and what was reported on the way.
type Heard = (Vec<f32>, String);

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src/audio/tests/files").join(name)
}

fn bytes(name: &str) -> Vec<u8> {
    fs::read(file(name)).unwrap()
}

/// What the files were encoded from.
fn original() -> Vec<f32> {
    decode_bytes(include_bytes!("../../../assets/check.ogg")).unwrap()[..2 * SAMPLE_RATE].to_vec()
}

fn hear_path(path: &Path, ffmpeg: impl AsRef<OsStr>) -> Result<Heard> {
    hear_part(&Source::open_with(path, ffmpeg.as_ref())?, Selection::default())
}

fn hear_part(source: &Source, selection: Selection) -> Result<Heard> {
    let report = Arc::new(Recorded::default());
    let samples = source.recording(selection, report.clone())?.into_samples()?;
    Ok((samples, report.text()))
}

/// Under a name with a misleading extension.
fn source(bytes: &[u8], ffmpeg: impl AsRef<OsStr>) -> Result<Source> {
    let file = tempfile::Builder::new().suffix(".wav").tempfile().unwrap();
    fs::write(&file, bytes).unwrap();
    Source::open_with(file.path(), ffmpeg.as_ref())
}

fn hear_with(bytes: &[u8], ffmpeg: impl AsRef<OsStr>) -> Result<Heard> {
    hear_part(&source(bytes, ffmpeg)?, Selection::default())
}

/// Opens it, and reads nothing.
fn open(path: &Path, ffmpeg: impl AsRef<OsStr>) -> Result<Recording> {
    Source::open_with(path, ffmpeg.as_ref())?.recording(Selection::default(), Arc::new(Quiet))
}

fn hear(bytes: &[u8]) -> Result<Heard> {
    hear_with(bytes, NO_FFMPEG)
}

/// Makes a shell script that stands in for ffmpeg.
#[cfg(unix)]
fn script(path: &Path, text: &str) -> PathBuf {
    // Written by another process: a file that any of our threads holds open for writing cannot be run.
    let write = ["-c", "printf '#!/bin/sh\\n%s\\n' \"$1\" > \"$0\" && chmod +x \"$0\""];
    assert!(std::process::Command::new("sh").args(write).arg(path).arg(text).status().unwrap().success());
    path.into()
}

fn seconds(samples: &[f32]) -> f64 {
    samples.len() as f64 / SAMPLE_RATE as f64
}

fn scaled(samples: &[f32], gain: f32) -> Vec<f32> {
    samples.iter().map(|sample| sample * gain).collect()
}

fn energy(samples: &[f32]) -> f32 {
    samples.iter().map(|x| x * x).sum()
}

/// `[channels, frames] -> [frames, channels]`
fn interleaved(channels: &[&[f32]]) -> Vec<f32> {
    (0..channels[0].len()).flat_map(|i| channels.iter().map(move |channel| channel[i])).collect()
}

/// Signal to noise in decibels, over the length of the shorter. A shift of one sample ruins it.
fn likeness(wanted: &[f32], got: &[f32]) -> f32 {
    let (signal, noise) =
        (wanted.iter().zip(got)).fold((0.0, 0.0), |(s, n), (a, b)| (s + a * a, n + (a - b) * (a - b)));
    10.0 * (signal / noise).log10()
}

fn tone(hertz: f32, rate: u32, frames: usize) -> Vec<f32> {
    (0..frames)
        .map(|i| 0.5 * (TAU * (f64::from(hertz) * i as f64 / f64::from(rate)).fract() as f32).sin())
        .collect()
}

/// A WAV of floats with the 44-byte header, whose data size is at byte 40.
fn wav(rate: u32, channels: u16, samples: &[f32]) -> Vec<u8> {
    let size = 4 * samples.len() as u32;
    let block = channels.wrapping_mul(4);
    let mut file = [
        &b"RIFF"[..],
        &(36 + size).to_le_bytes(),
        b"WAVEfmt \x10\0\0\0\x03\0",
        &channels.to_le_bytes(),
        &rate.to_le_bytes(),
        &rate.wrapping_mul(block.into()).to_le_bytes(),
        &block.to_le_bytes(),
        b"\x20\0data",
        &size.to_le_bytes(),
    ]
    .concat();
    file.extend(samples.iter().flat_map(|sample| sample.to_le_bytes()));
    file
}

/// `adts.aac`'s kind of file with an SBR element, of zeros, put into every frame: HE-AAC that no header
/// announces. Its frames are silent.
fn implicit_sbr(frames: usize) -> Vec<u8> {
    // One channel with no bands; a fill element of 2 bytes and kind 0xd; the end.
    let bits = ["000 0000 10000000 0 00 0 000000 0 000", "110 0010 1101 0000 00000000", "111 0"]
        .concat()
        .replace(' ', "");
    let payload = (0..7).map(|i| u8::from_str_radix(&bits[8 * i..8 * i + 8], 2).unwrap());
    // Mono AAC-LC at 22,050 Hz, 14 bytes with this header.
    [0xff, 0xf1, 0x5c, 0x40, 0x01, 0xdf, 0xfc].into_iter().chain(payload).collect::<Vec<_>>().repeat(frames)
}
