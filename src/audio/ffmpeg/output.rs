//! The audio that ffmpeg writes: 16 kHz floats in Matroska, which keeps their timestamps.
//!
//! ffmpeg could fill the holes in those itself, but it would hold each whole hole in memory.

use std::collections::VecDeque;
use std::io;
use std::process::ChildStdout;

use symphonia::core::errors::Error;
use symphonia::core::formats::FormatReader;
use symphonia::core::io::{MediaSourceStream, ReadOnlySource};
use symphonia::core::packet::Packet;
use symphonia::default::formats::MkvReader;

use crate::audio::guard::guarded;
use crate::audio::timeline::{JITTER, LOOKAHEAD, Timeline, late_start};
use crate::audio::{Block, SAMPLE_RATE};

pub(super) struct Output {
    /// None after its end.
    reader: Option<MkvReader<'static>>,
    pub channels: usize,
    /// Seconds in one unit of the timestamps.
    tick: f64,
    /// Packets that were read ahead.
    ahead: VecDeque<Packet>,
    /// None before the first packet.
    timeline: Option<Timeline>,
    /// Seconds of silence to give before `next`.
    silence: f64,
    next: Vec<f32>,
}

impl Output {
    /// Waits for the header. None if there is none.
    pub(super) fn open(pipe: ChildStdout) -> Option<Output> {
        let stream = MediaSourceStream::new(Box::new(ReadOnlySource::new(pipe)), Default::default());
        let reader = guarded(|| MkvReader::try_new(stream, Default::default())).ok()?;
        let track = reader.tracks().first()?;
        let base = track.time_base?;
        Some(Output {
            channels: track.codec_params.as_ref()?.audio()?.channels.as_ref()?.count(),
            tick: f64::from(base.numer.get()) / f64::from(base.denom.get()),
            reader: Some(reader),
            ahead: VecDeque::new(),
            timeline: None,
            silence: 0.0,
            next: Vec::new(),
        })
    }

    /// Fills `block`, perhaps with nothing. False at the end. `duration` is the length that the file claims.
    pub(super) fn read(&mut self, block: &mut Block, duration: Option<f64>) -> io::Result<bool> {
        if self.silence <= 0.0 && self.next.is_empty() {
            self.read_ahead()?;
            let Some(packet) = self.ahead.pop_front() else { return Ok(false) };
            let frames = packet.data.len() / (4 * self.channels);
            let floats = packet.data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
            self.next.extend(floats.take(frames * self.channels));

            let time = |packet: &Packet| packet.pts.get() as f64 * self.tick;
            let timeline = self.timeline.get_or_insert_with(|| {
                self.silence = late_start(time(&packet));
                Timeline::new(0.0, JITTER, duration)
            });
            let length = frames as f64 / SAMPLE_RATE as f64;
            self.silence += timeline.hole_before(time(&packet), length, self.ahead.iter().map(time));
        }
        (block.rate, block.channels) = (SAMPLE_RATE as u32, self.channels);
        block.samples.clear();
        if self.silence > 0.0 {
            block.take_silence(&mut self.silence);
        } else {
            std::mem::swap(&mut block.samples, &mut self.next);
        }
        Ok(true)
    }

    fn read_ahead(&mut self) -> io::Result<()> {
        while self.ahead.len() <= LOOKAHEAD
            && let Some(reader) = &mut self.reader
        {
            match guarded(|| reader.next_packet()) {
                Ok(Some(packet)) => self.ahead.push_back(packet),
                Ok(None) => self.reader = None,
                // A pipe states no length, so this is its proper end.
                Err(Error::IoError(cause)) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                    self.reader = None
                }
                Err(cause) => return Err(io::Error::other(cause)),
            }
        }
        Ok(())
    }
}
