//! Decoding by an installed ffmpeg, for what the built-in decoders refuse.

mod log;
mod output;

use std::io;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use super::container::Untagged;
use super::extent::Extent;
use super::input::Input;
use super::tracks::Choice;
use super::{Block, SAMPLE_RATE, Undecodable};
use log::Listing;
use output::Output;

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
    /// None if it ended without writing any.
    output: Option<Output>,
    log: Option<JoinHandle<Option<String>>>,
    listing: Listing,
    /// Which audio track is decoded.
    pub choice: Option<Choice>,
    pub extent: Extent,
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
    /// Starts it on the audio track at this place, or the default, and waits for its first output.
    pub(super) fn start(input: &Input, track: Option<usize>) -> Result<Ffmpeg, Failure> {
        let extent = Untagged::open(input.reader())
            .and_then(|(mut file, container)| Extent::of(&mut file, container))
            .map_err(|cause| Failure::Refused(cause.into()))?;
        // The tracks are known only from ffmpeg's log. So it is started on the first, which is nearly always the right
        // one, and started again if the log shows that another is.
        let mut ffmpeg = Ffmpeg::spawn(input, "0:a:0?")?;
        let tracks: Vec<_> =
            ffmpeg.listing.tracks.iter().map(|(&index, &is_default)| (index, is_default)).collect();
        let choice = Choice::among(&tracks, track).map_err(Failure::Refused)?;
        if let Some(choice) = choice.filter(|choice| Some(choice.id) != ffmpeg.listing.first) {
            // The first process must end before the second starts, since they would share the file's position.
            drop(ffmpeg);
            ffmpeg = Ffmpeg::spawn(input, &format!("0:{}", choice.id))?;
        }
        let complaint = match ffmpeg.output.is_none().then(|| ffmpeg.finish()) {
            Some(Exit::Recovered(why) | Exit::Failed(why)) => Some(why),
            Some(Exit::Clean) if choice.is_none() => Some("it wrote no audio".into()),
            // A track of no length gives no packet, without which the output cannot be opened.
            Some(Exit::Clean) | None => None,
        };
        if let Some(why) = complaint {
            let silent = why.contains("does not contain any stream");
            return Err(if silent {
                Failure::Refused(Undecodable::no_audio())
            } else {
                Failure::Failed(why)
            });
        }
        Undecodable::unless_plausible(SAMPLE_RATE as u32, ffmpeg.channels()).map_err(Failure::Refused)?;
        (ffmpeg.choice, ffmpeg.extent) = (choice, extent);
        Ok(ffmpeg)
    }

    /// Starts it on one stream, and waits for the header of its output.
    fn spawn(input: &Input, stream: &str) -> Result<Ffmpeg, Failure> {
        let failed = |cause: io::Error| Failure::Failed(format!("it could not be started: {cause}"));
        let file = input.handle().map_err(failed)?;
        let mut command = Command::new(&input.ffmpeg);
        // Ctrl-C reaches the terminal's whole group, and a server that drains still needs its decoders.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command
            .args(["-nostdin", "-hide_banner", "-nostats", "-loglevel", "level+info"])
            .args(["-format_whitelist", CONTAINERS])
            .args(INPUT)
            .args(["-map", stream])
            // The channels are kept, for our own downmix.
            .args(["-vn", "-sn", "-dn", "-af", &format!("aresample={SAMPLE_RATE}")])
            .args([
                "-map_metadata",
                "-1",
                "-map_chapters",
                "-1",
                "-c:a",
                "pcm_f32le",
                "-f",
                "matroska",
                "pipe:1",
            ])
            .env("AV_LOG_FORCE_NOCOLOR", "1")
            .stdin(file)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|cause| {
                if cause.kind() == io::ErrorKind::NotFound { Failure::NotInstalled } else { failed(cause) }
            })?;
        let (audio, log) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        let (sender, listing) = mpsc::channel();
        let log = Some(thread::spawn(move || log::follow(log, sender)));
        let output = Output::open(audio);
        let listing = listing.recv().unwrap_or_default();
        Ok(Ffmpeg { child, output, log, listing, choice: None, extent: Extent::Whole })
    }

    pub(super) fn channels(&self) -> usize {
        self.output.as_ref().map_or(1, |output| output.channels)
    }

    /// Whether the file says that the track is surround sound with a centre.
    pub(super) fn has_layout(&self) -> bool {
        !self.listing.has_guessed
            && self.choice.is_some_and(|choice| self.listing.surround.contains(&choice.id))
    }

    /// The length in seconds that the file claims.
    pub(super) fn duration(&self) -> Option<f64> {
        self.listing.duration
    }

    /// The length that the file claims, in the formats that state it exactly.
    pub(super) fn promised(&self) -> Option<f64> {
        self.duration().filter(|_| self.listing.is_counted)
    }

    /// Fills `block`, perhaps with nothing. False at the end.
    pub(super) fn read(&mut self, block: &mut Block) -> io::Result<bool> {
        self.output.as_mut().map_or(Ok(false), |output| output.read(block, self.listing.duration))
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
