//! Groups of flags for the server and the worker.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::RangedI64ValueParser;

use crate::budget::MIB;
use crate::cli::decide::limit;
use crate::device::Allowance;
use crate::error::Result;
use crate::fleet::BrokerAddress;
use crate::jobs::Retention;
use crate::transcriber::Options;
use crate::transcriber::placement::Tenancy;

pub(super) fn positive(most: i64) -> RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..=most)
}

/// An empty variable, as a compose file leaves one, is unset.
#[derive(Clone, Copy)]
struct Days(Option<Duration>);

fn days(text: &str) -> std::result::Result<Days, &'static str> {
    if text.is_empty() {
        return Ok(Days(None));
    }
    let days = text.parse::<f64>().ok().filter(|&days| days > 0.0);
    let life = days.and_then(|days| Duration::try_from_secs_f64(days * 86_400.0).ok());
    life.map(|life| Days(Some(life)))
        .ok_or("give a number of days above 0, or leave it out to keep everything")
}

#[derive(Args)]
#[command(next_help_heading = "Storage")]
pub(super) struct StorageArgs {
    /// Delete each job, with its audio and transcript, this long after its last change [default: never]
    #[arg(long, env = "TRANSCRIBE_KEEP_DAYS", value_name = "DAYS", value_parser = days)]
    keep_days: Option<Days>,
    /// Delete only its audio after this long [default: never]
    #[arg(long, env = "TRANSCRIBE_KEEP_AUDIO_DAYS", value_name = "DAYS", value_parser = days)]
    keep_audio_days: Option<Days>,
    /// Refuse uploads that would leave less of the disk free [default: 128, or a tenth of a small disk]
    #[arg(long, value_name = "MIB")]
    keep_free_disk: Option<u32>,
}

impl StorageArgs {
    pub fn retention(&self) -> Retention {
        let [jobs, audio] = [self.keep_days, self.keep_audio_days].map(|days| days.and_then(|days| days.0));
        Retention { jobs, audio }
    }

    /// In bytes.
    pub fn margin(&self) -> Option<u64> {
        self.keep_free_disk.map(|mib| u64::from(mib) * MIB)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Sharing the device")]
pub(super) struct TenancyArgs {
    /// Unload a model that has not been used for this long; 0 keeps it
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    idle_unload: u32,
    /// Memory to leave free for other processes, by stepping aside if need be [default: 512 on a GPU, 0 on a CPU]
    #[arg(long, value_name = "MIB")]
    keep_free: Option<u32>,
    /// How long there must be room before the model comes back; it doubles beside a bursty neighbour
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = positive(86_400))]
    return_after: u32,
    /// Go on on the CPU while no GPU has room
    #[arg(long)]
    cpu_fallback: bool,
}

impl TenancyArgs {
    pub fn tenancy(&self, options: &Options) -> Tenancy {
        Tenancy {
            allowance: Allowance::new(options.memory_budget),
            keep_free: self.keep_free.map(|mib| u64::from(mib) * MIB),
            idle: (self.idle_unload > 0).then(|| Duration::from_secs(self.idle_unload.into())),
            return_after: Duration::from_secs(self.return_after.into()),
            cpu_fallback: self.cpu_fallback,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Workers")]
pub(super) struct NatsArgs {
    /// A NATS server with JetStream: nats://[USER:PASSWORD@|TOKEN@]HOST:4222, or tls://; several with commas
    #[arg(long, env = "TRANSCRIBE_NATS", value_name = "URL", hide_env_values = true)]
    nats: Option<String>,
    /// A .creds file, or a file with an NKey seed
    #[arg(long, value_name = "FILE", requires = "nats")]
    nats_creds: Option<PathBuf>,
    /// Require TLS, and trust this authority's certificate
    #[arg(long, value_name = "PEM", requires = "nats")]
    nats_ca: Option<PathBuf>,
    /// A client certificate
    #[arg(long, value_name = "PEM", requires_all = ["nats", "nats_key"])]
    nats_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "PEM", requires = "nats_cert")]
    nats_key: Option<PathBuf>,
}

impl NatsArgs {
    pub fn address(&self) -> Option<BrokerAddress> {
        Some(BrokerAddress {
            urls: self.nats.clone().filter(|urls| !urls.is_empty())?,
            credentials: self.nats_creds.clone(),
            authority: self.nats_ca.clone(),
            certificate: self.nats_cert.clone().zip(self.nats_key.clone()),
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Decisions")]
pub(super) struct DecisionArgs {
    /// The most decisions in progress [default: 16]
    #[arg(long, env = "SEMIF_MAX_QUEUE", value_name = "N", allow_negative_numbers = true)]
    semif_max_queue: Option<String>,
    /// The largest request [default: 1048576]
    #[arg(long, env = "SEMIF_MAX_BODY_BYTES", value_name = "BYTES", allow_negative_numbers = true)]
    semif_max_body_bytes: Option<String>,
}

impl DecisionArgs {
    /// The most requests, and the most bytes in one.
    pub fn limits(&self) -> Result<(usize, u64)> {
        let requests = limit(&self.semif_max_queue, "SEMIF_MAX_QUEUE", 16)?;
        Ok((
            requests.min(1 << 20),
            limit(&self.semif_max_body_bytes, "SEMIF_MAX_BODY_BYTES", 1 << 20)? as u64,
        ))
    }
}
