//! Decoding by an installed ffmpeg, for what the built-in decoders refuse.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};

use super::{Block, Refusal, SAMPLE_RATE};

/// The containers that ffmpeg may read. Playlists (hls, dash, concat) and the like are left out, so that no
/// recording can make it open another file.
const CONTAINERS: &str = "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dss,dts,dtshd,dv,eac3,flac,flv,ircam,loas,\
    matroska,mlp,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,oma,qcp,rm,shn,tak,truehd,tta,voc,w64,wav,\
    wtv,wv,xwma";

/// The file is given as standard input, so ffmpeg sees neither its name nor its extension. Where that cannot
/// be opened as a file, ffmpeg caches it in order to seek.
const INPUT: &[&str] = if cfg!(unix) {
    &["-protocol_whitelist", "file", "-i", "file:/dev/stdin"]
} else {
    &["-protocol_whitelist", "cache,pipe", "-read_ahead_limit", "-1", "-i", "cache:pipe:0"]
};

/// A running ffmpeg. Dropping it ends the process.
pub(super) struct Ffmpeg {
    child: Child,
    audio: ChildStdout,
    log: Option<JoinHandle<Option<String>>>,
    duration: Arc<OnceLock<f64>>,
    channels: usize,
    bytes: Vec<u8>,
}

/// Why ffmpeg gave no audio.
pub(super) enum Failure {
    NotInstalled,
    Refused(Refusal),
    /// With its own words.
    Failed(String),
}

impl Ffmpeg {
    /// Starts `program` on the file and waits for its first output.
    pub(super) fn start(program: &OsStr, file: &File) -> Result<Ffmpeg, Failure> {
        let failed = |cause: io::Error| Failure::Failed(format!("it could not be started: {cause}"));
        let mut file = file.try_clone().map_err(failed)?;
        file.rewind().map_err(failed)?;
        let mut child = Command::new(program)
            .args(["-nostdin", "-hide_banner", "-nostats", "-loglevel", "level+info"])
            .args(["-format_whitelist", CONTAINERS])
            .args(INPUT)
            // Holes in the timestamps become silence. The channels are kept, for our own downmix.
            .args(["-vn", "-sn", "-dn", "-af", &format!("aresample={SAMPLE_RATE}:async=1:first_pts=0")])
            .args(["-map_metadata", "-1", "-c:a", "pcm_f32be", "-f", "au", "pipe:1"])
            .env("AV_LOG_FORCE_NOCOLOR", "1")
            .stdin(file)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|cause| {
                if cause.kind() == io::ErrorKind::NotFound { Failure::NotInstalled } else { failed(cause) }
            })?;
        let (audio, log) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        let duration = Arc::new(OnceLock::new());
        let log = thread::spawn({
            let duration = Arc::clone(&duration);
            move || follow_log(log, &duration)
        });
        let mut ffmpeg = Ffmpeg { child, audio, log: Some(log), duration, channels: 0, bytes: Vec::new() };

        let Ok(channels) = read_header(&mut ffmpeg.audio) else {
            let why = ffmpeg.finish().unwrap_or_else(Some).unwrap_or("it wrote no audio".into());
            let silent = why.contains("does not contain any stream");
            return Err(if silent { Failure::Refused(Refusal::no_audio()) } else { Failure::Failed(why) });
        };
        Refusal::unless_plausible(SAMPLE_RATE as u32, channels).map_err(Failure::Refused)?;
        ffmpeg.channels = channels;
        Ok(ffmpeg)
    }

    /// The length in seconds that the file claims.
    pub(super) fn duration(&self) -> Option<f64> {
        self.duration.get().copied()
    }

    /// Fills `block`. False at the end.
    pub(super) fn read(&mut self, block: &mut Block) -> io::Result<bool> {
        let frame = 4 * self.channels;
        self.bytes.clear();
        (&mut self.audio).take(4096 * frame as u64).read_to_end(&mut self.bytes)?;
        let whole = &self.bytes[..self.bytes.len() - self.bytes.len() % frame];
        (block.rate, block.channels) = (SAMPLE_RATE as u32, self.channels);
        block.samples.clear();
        block.samples.extend(whole.as_chunks().0.iter().map(|&bytes| f32::from_be_bytes(bytes)));
        Ok(!whole.is_empty())
    }

    /// After the last output: why ffmpeg failed, or else the first damage that it got past.
    pub(super) fn finish(&mut self) -> Result<Option<String>, String> {
        let status = self.child.wait().map_err(|cause| cause.to_string())?;
        let complaint = self.log.take().and_then(|log| log.join().ok()).flatten();
        if status.success() { Ok(complaint) } else { Err(complaint.unwrap_or_else(|| status.to_string())) }
    }
}

impl Drop for Ffmpeg {
    fn drop(&mut self) {
        // Both fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Skips a Sun AU header and returns its channels. It is six big-endian numbers (signature, header size, data
/// size, encoding, rate, channels) and a comment.
fn read_header(audio: &mut impl Read) -> io::Result<usize> {
    let mut header = [[0; 4]; 6];
    audio.read_exact(header.as_flattened_mut())?;
    let [_, size, _, _, _, channels] = header.map(u32::from_be_bytes);
    io::copy(&mut audio.take(u64::from(size.saturating_sub(24))), &mut io::sink())?;
    Ok(channels as usize)
}

/// Reads the log to its end, lest ffmpeg block on it. Notes the duration and returns the first error.
fn follow_log(log: impl Read, duration: &OnceLock<f64>) -> Option<String> {
    let mut complaint = None;
    for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        if let Some((_, rest)) = line.split_once("  Duration: ") {
            let mut parts = rest.split(',').next().unwrap_or_default().split(':');
            if let Some(seconds) =
                parts.try_fold(0.0, |sum, part| Some(60.0 * sum + part.parse::<f64>().ok()?))
            {
                duration.get_or_init(|| seconds);
            }
        } else if let Some((_, error)) = line.split_once("[error] ").or_else(|| line.split_once("[fatal] ")) {
            let error = error.trim().trim_start_matches("file:/dev/stdin: ");
            // That there is no audio matters more than any complaint about the video.
            if complaint.is_none() || error.contains("does not contain any stream") {
                complaint = Some(error.chars().filter(|c| !c.is_control()).take(200).collect());
            }
        }
    }
    complaint
}
