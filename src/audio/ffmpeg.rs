//! Decoding by an installed ffmpeg, for what the built-in decoders refuse.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::container::Untagged;
use super::extent::Extent;
use super::timeline::late_start;
use super::tracks::Choice;
use super::{Block, SAMPLE_RATE, Undecodable};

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

/// The containers that hold nothing but audio and count its samples, so that their duration is exact.
const COUNTED: [&str; 8] = ["ape", "flac", "mpc", "mpc8", "nistsphere", "tak", "tta", "wv"];

/// Logs the time of the first frame, before any audio is written. `aresample=first_pts=0` would fill that time
/// itself, but again from 0 at every change of rate or channels, which restarts the filters.
const LOG_START: &str = "asetpts='if(N,PTS,PTS+0*print(T))'";

/// What ffmpeg's log says of the file before it decodes.
#[derive(Default)]
struct Listing {
    duration: Option<f64>,
    is_counted: bool,
    /// Whether each audio stream is a default, by its index. Those without channels are left out.
    tracks: BTreeMap<u32, bool>,
    /// The index of the first audio stream, with channels or without.
    first: Option<u32>,
}

/// A running ffmpeg. Dropping it ends the process.
pub(super) struct Ffmpeg {
    child: Child,
    audio: ChildStdout,
    log: Option<JoinHandle<Option<String>>>,
    listing: Listing,
    /// Gives the time of the first frame. None once it has.
    start: Option<Receiver<f64>>,
    /// Frames of silence to give before `bytes`.
    silence: usize,
    /// Which audio track is decoded.
    pub choice: Option<Choice>,
    pub extent: Extent,
    channels: usize,
    bytes: Vec<u8>,
}

/// Why ffmpeg gave no audio.
pub(super) enum Failure {
    NotInstalled,
    Refused(Undecodable),
    /// With its own words.
    Failed(String),
}

/// How ffmpeg ended.
pub(super) enum Exit {
    Clean,
    /// It got past some damage. The text is its first complaint.
    Recovered(String),
    Failed(String),
}

impl Ffmpeg {
    /// Starts `program` on the file and waits for its first output.
    pub(super) fn start(program: &OsStr, file: &File) -> Result<Ffmpeg, Failure> {
        let extent = file
            .try_clone()
            .and_then(|file| Untagged::open(Box::new(file)))
            .and_then(|(mut file, container)| Extent::of(&mut file, container))
            .map_err(|cause| Failure::Refused(cause.into()))?;
        // The tracks are known only from ffmpeg's log. So it is started on the first, which is nearly always the right
        // one, and started again if the log shows that another is.
        let (mut ffmpeg, mut header) = Ffmpeg::spawn(program, file, "0:a:0?")?;
        let tracks: Vec<_> =
            ffmpeg.listing.tracks.iter().map(|(&index, &is_default)| (index, is_default)).collect();
        let choice = Choice::among(&tracks);
        if let Some(choice) = choice.filter(|choice| Some(choice.id) != ffmpeg.listing.first) {
            // The first process must end before the second starts, since they would share the file's position.
            drop(ffmpeg);
            (ffmpeg, header) = Ffmpeg::spawn(program, file, &format!("0:{}", choice.id))?;
        }
        let Some(channels) = header else {
            let why = match ffmpeg.finish() {
                Exit::Clean => "it wrote no audio".into(),
                Exit::Recovered(why) | Exit::Failed(why) => why,
            };
            let silent = why.contains("does not contain any stream");
            return Err(if silent {
                Failure::Refused(Undecodable::no_audio())
            } else {
                Failure::Failed(why)
            });
        };
        Undecodable::unless_plausible(SAMPLE_RATE as u32, channels).map_err(Failure::Refused)?;
        (ffmpeg.channels, ffmpeg.choice, ffmpeg.extent) = (channels, choice, extent);
        Ok(ffmpeg)
    }

    /// Starts it on one stream, and also gives the number of channels, unless it ends without writing audio.
    fn spawn(program: &OsStr, file: &File, stream: &str) -> Result<(Ffmpeg, Option<usize>), Failure> {
        let failed = |cause: io::Error| Failure::Failed(format!("it could not be started: {cause}"));
        let mut file = file.try_clone().map_err(failed)?;
        file.rewind().map_err(failed)?;
        let mut command = Command::new(program);
        // Ctrl-C reaches the terminal's whole group, and a server that drains still needs its decoders.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command
            .args(["-nostdin", "-hide_banner", "-nostats", "-loglevel", "level+info"])
            .args(["-format_whitelist", CONTAINERS])
            .args(INPUT)
            .args(["-map", stream])
            // Holes in the timestamps become silence. The channels are kept, for our own downmix.
            .args(["-vn", "-sn", "-dn", "-af", &format!("{LOG_START},aresample={SAMPLE_RATE}:async=1")])
            .args(["-map_metadata", "-1", "-c:a", "pcm_f32be", "-f", "au", "pipe:1"])
            .env("AV_LOG_FORCE_NOCOLOR", "1")
            .stdin(file)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|cause| {
                if cause.kind() == io::ErrorKind::NotFound { Failure::NotInstalled } else { failed(cause) }
            })?;
        let (mut audio, log) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        let (sender, listing) = mpsc::channel();
        let (start_sender, start) = mpsc::channel();
        let log = Some(thread::spawn(move || follow_log(log, sender, start_sender)));
        let header = read_header(&mut audio).ok();
        let listing = listing.recv().unwrap_or_default();
        let (choice, extent, start, bytes) = (None, Extent::Whole, Some(start), Vec::new());
        Ok((
            Ffmpeg { child, audio, log, listing, choice, extent, start, silence: 0, channels: 0, bytes },
            header,
        ))
    }

    /// The length in seconds that the file claims.
    pub(super) fn duration(&self) -> Option<f64> {
        self.listing.duration
    }

    /// The length that the file claims, in the formats that state it exactly.
    pub(super) fn promised(&self) -> Option<f64> {
        self.duration().filter(|_| self.listing.is_counted)
    }

    /// Fills `block`. False at the end.
    pub(super) fn read(&mut self, block: &mut Block) -> io::Result<bool> {
        let frame = 4 * self.channels;
        if self.bytes.is_empty() {
            (&mut self.audio).take(4096 * frame as u64).read_to_end(&mut self.bytes)?;
        }
        // ffmpeg logs the first frame's time before it writes any audio, so this does not wait. The time limit is
        // only for a version of ffmpeg whose log we cannot read.
        if let Some(Ok(start)) = self.start.take().map(|start| start.recv_timeout(Duration::from_secs(5))) {
            self.silence = (late_start(start) * SAMPLE_RATE as f64).round() as usize;
        }
        (block.rate, block.channels) = (SAMPLE_RATE as u32, self.channels);
        block.samples.clear();
        if self.silence > 0 {
            block.samples.resize(self.silence.min(4096) * self.channels, 0.0);
            self.silence -= block.frames();
        } else {
            let whole = &self.bytes[..self.bytes.len() - self.bytes.len() % frame];
            block.samples.extend(whole.as_chunks().0.iter().map(|&bytes| f32::from_be_bytes(bytes)));
            self.bytes.clear();
        }
        Ok(!block.samples.is_empty())
    }

    /// Waits for it to end, after its last output.
    pub(super) fn finish(&mut self) -> Exit {
        let status = match self.child.wait() {
            Ok(status) => status,
            Err(cause) => return Exit::Failed(cause.to_string()),
        };
        match self.log.take().and_then(|log| log.join().ok()).flatten() {
            None if status.success() => Exit::Clean,
            Some(complaint) if status.success() => Exit::Recovered(complaint),
            complaint => Exit::Failed(complaint.unwrap_or_else(|| status.to_string())),
        }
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

impl Listing {
    /// Takes in a line of the log, without its level.
    fn note(&mut self, line: &str) {
        if let Some(rest) = line.strip_prefix("Input #0, ") {
            self.is_counted = rest.split(',').next().is_some_and(|format| COUNTED.contains(&format));
        } else if let Some(rest) = line.strip_prefix("  Duration: ") {
            let mut parts = rest.split(',').next().unwrap_or_default().split(':');
            self.duration = parts.try_fold(0.0, |sum, part| Some(60.0 * sum + part.parse::<f64>().ok()?));
        } else if let Some(rest) = line.trim_start().strip_prefix("Stream #0:")
            && rest.contains(": Audio: ")
            && let Some(Ok(index)) = rest.split(|c: char| !c.is_ascii_digit()).next().map(str::parse::<u32>)
        {
            self.first = Some(self.first.map_or(index, |first| first.min(index)));
            // A broadcast may announce a track that it never sends.
            if !rest.contains(", 0 channels") {
                self.tracks.insert(index, rest.contains(" (default)"));
            }
        }
    }
}

/// Reads the log to its end, lest ffmpeg block on it. Sends the listing and the start, and returns the first
/// error.
fn follow_log(log: impl Read, sender: Sender<Listing>, start: Sender<f64>) -> Option<String> {
    let (mut complaint, mut listing) = (None, Some(Listing::default()));
    for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        // Either line ends the listing, and comes before any audio is written. They are matched anywhere in the line,
        // since ffmpeg leaves out the level after a line that it did not finish.
        if line.contains("Stream mapping:") || line.contains("Output #0") {
            listing.take().and_then(|listing| sender.send(listing).ok());
        } else if let Some(Ok(time)) = line.split_once("[info] ").map(|(_, rest)| rest.trim_end().parse()) {
            // Only the first is waited for.
            let _ = start.send(time);
        } else if let Some((listing, line)) = listing.as_mut().zip(line.strip_prefix("[info] ")) {
            listing.note(line);
        } else if let Some((_, error)) = line.split_once("[error] ").or_else(|| line.split_once("[fatal] ")) {
            let error = error.trim().trim_start_matches("file:/dev/stdin: ");
            // That there is no audio matters more than any complaint about the video.
            if complaint.is_none() || error.contains("does not contain any stream") {
                complaint = Some(error.chars().filter(|c| !c.is_control()).take(200).collect());
            }
        }
    }
    listing.and_then(|listing| sender.send(listing).ok());
    complaint
}
