//! `transcribe serve` and `transcribe worker`: the commands that run until they are told to stop.

mod daemon;
mod flags;
mod step_aside;

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use tokio::net::TcpListener;

use self::daemon::Log;
use self::flags::{DecisionArgs, NatsArgs, StorageArgs, TenancyArgs, positive};
pub(super) use self::step_aside::StepAside;
use super::EngineArgs;
use super::data::DataDir;
use super::decide::SemifArgs;
use crate::budget::MIB;
use crate::device::DeviceChoice;
use crate::error::{Context, ErrorKind, Result};
use crate::fleet::worker;
use crate::jobs::{self, Job, Queue};
use crate::server::{self, Decisions, Secret, Speech};
use crate::transcriber::{Decider, LazyTranscriber, RunBy};

/// Host memory for the database, the connections' buffers and replies, and for each job's decoder and audio.
const SERVER: u64 = 32 * MIB;
const RUNNER: u64 = 16 * MIB;
const HOST: &str = "127.0.0.1";
const PORT: u16 = 8080;

/// An empty variable, as a compose file leaves one, is unset. So it is for the host and the folder.
fn port(text: &str) -> std::result::Result<u16, std::num::ParseIntError> {
    if text.is_empty() { Ok(PORT) } else { text.parse() }
}

#[derive(Args)]
pub(super) struct Serve {
    /// The address to listen on. Any but loopback needs $TRANSCRIBE_API_KEY
    #[arg(long, env = "TRANSCRIBE_HOST", default_value = HOST)]
    host: String,
    /// The port; 0 takes any that is free
    #[arg(long, env = "TRANSCRIBE_PORT", default_value_t = PORT, value_parser = port)]
    port: u16,
    #[command(flatten)]
    data: DataDir,
    /// The largest recording that may be uploaded
    #[arg(long, value_name = "MIB", default_value_t = 4096, value_parser = positive(1 << 30))]
    max_upload_mib: u32,
    /// The most jobs that may wait
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = positive(1 << 30))]
    max_queue: u32,
    /// The most connections at a time, beside those that only ask for the page or /health
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = positive(1 << 20))]
    max_connections: u32,
    /// How long a connection may be silent before or during a request
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = positive(86_400))]
    connection_timeout: u32,
    /// Jobs of about the same length that run at once [default: 1; 4 with --nats]
    #[arg(long, value_name = "N", value_parser = positive(256))]
    jobs: Option<u32>,
    /// How long running jobs may go on after SIGTERM, before they are left to the next start
    #[arg(long, value_name = "SECONDS", default_value_t = 25)]
    drain: u32,
    /// Let webhooks go to loopback and private addresses
    #[arg(long, env = "TRANSCRIBE_PRIVATE_WEBHOOKS", value_parser = clap::builder::FalseyValueParser::new())]
    private_webhooks: bool,
    /// Another site whose pages may use the server, such as https://notes.example
    #[arg(long, value_name = "ORIGIN", value_delimiter = ',')]
    allow_origin: Vec<String>,
    /// People whom every labelled job looks for: a sample of each, named by its file. Read anew for each job
    #[arg(long, value_name = "DIR")]
    voices: Option<PathBuf>,
    /// Serve decisions only
    #[arg(long, conflicts_with_all = ["model", "nats"])]
    no_speech: bool,
    /// With --nats, be a worker too
    #[arg(long, requires = "nats")]
    work: bool,
    /// With --nats, the most slices of one job that are out at a time
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = positive(4096))]
    nats_slices: u32,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    storage: StorageArgs,
    #[command(flatten)]
    tenancy: TenancyArgs,
    #[command(flatten)]
    nats: NatsArgs,
    #[command(flatten)]
    semif: SemifArgs,
    #[command(flatten)]
    decisions: DecisionArgs,
}

impl Serve {
    pub fn run(&self) -> Result<()> {
        let log = Log::start()?;
        let (mut options, semif, nats) =
            (self.engine.options(&*log)?, self.semif.settings()?, self.nats.address());
        let (key, token) =
            (Secret::from_variable("TRANSCRIBE_API_KEY")?, Secret::from_variable("SEMIF_API_TOKEN")?);
        let (most_decisions, largest_decision) = self.decisions.limits()?;
        let speech = match (self.no_speech, &semif) {
            (true, None) => return Err(ErrorKind::Setting.error("--no-speech needs --semif-model")),
            (true, Some(_)) => Speech::Off,
            _ if self.work => Speech::AsWorker,
            // Whoever wants decisions and names no speech model is not made to fetch one.
            (_, Some(_)) if options.model.is_none() => Speech::AtFirstJob,
            _ => Speech::AtStart,
        };
        let address = self.address()?;
        server::check_exposure(address, key.is_some())?;
        let folder = self.data.path()?;
        let runners = self.jobs.unwrap_or(if nats.is_some() { 4 } else { 1 }) as usize;
        if nats.is_some() && !self.work && semif.is_none() {
            options.device = DeviceChoice::Cpu;
        }
        let mut tenancy = self.tenancy.tenancy(&options);
        tenancy.allowance.host_overhead = SERVER + RUNNER * (runners * Job::LANES) as u64;
        let semif_cap = semif.as_ref().map_or(0, |semif| semif.memory_cap);
        tenancy.allowance.gpu_default = tenancy.allowance.gpu_default.saturating_add(semif_cap);

        let threads = options.thread_count();
        let run_by = if nats.is_some() && !self.work { RunBy::Workers } else { RunBy::ThisProcess };
        let transcriber = LazyTranscriber::new(options, tenancy, run_by, log)?;
        let decisions = semif.map(|semif| {
            if speech != Speech::Off {
                transcriber.make_way_for_another_model()?;
            }
            let decider = Decider::start(semif, transcriber.placement.clone(), threads)?;
            Result::Ok(Decisions::new(decider, token, most_decisions, largest_decision))
        });
        let decisions = decisions.transpose()?;
        let settings = server::ServerSettings {
            key,
            origins: self.allow_origin.clone(),
            largest_upload: u64::from(self.max_upload_mib) * MIB,
            most_connections: self.max_connections as usize,
            patience: Duration::from_secs(self.connection_timeout.into()),
            drain: Duration::from_secs(self.drain.into()),
            speech,
            broker: nats.map(|address| (address, self.nats_slices as usize)),
        };
        let (capacity, private_webhooks) = (self.max_queue as usize, self.private_webhooks);
        let jobs = jobs::QueueSettings {
            folder,
            capacity,
            runners,
            disk_margin: self.storage.margin(),
            retention: self.storage.retention(),
            private_webhooks,
            voices: self.voices.clone(),
            webhook: server::webhook,
        };
        daemon::run(async |[stop, hurry]| {
            let listener = TcpListener::bind(address).await;
            let listener =
                listener.context(ErrorKind::Network, format_args!("cannot listen on {address}"))?;
            tracing::info!("jobs are kept in {}", jobs.folder.display());
            server::run(listener, settings, Queue::open(jobs, transcriber)?, decisions, [stop, hurry]).await
        })
    }

    fn address(&self) -> Result<SocketAddr> {
        let host = if self.host.is_empty() { HOST } else { &self.host };
        let found = (host.trim_matches(['[', ']']), self.port).to_socket_addrs();
        let first = found.ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
        first
            .ok_or_else(|| ErrorKind::Setting.error(format_args!("--host `{}` is not an address", self.host)))
    }
}

#[derive(Args)]
pub(super) struct WorkerArgs {
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    tenancy: TenancyArgs,
    #[command(flatten)]
    nats: NatsArgs,
}

impl WorkerArgs {
    pub fn run(&self) -> Result<()> {
        let log: Arc<Log> = Log::start()?;
        let nats =
            self.nats.address().ok_or_else(|| ErrorKind::Setting.error("a worker needs --nats URL"))?;
        let options = self.engine.options(&*log)?;
        let mut tenancy = self.tenancy.tenancy(&options);
        tenancy.allowance.host_overhead = 2 * RUNNER;
        let transcriber = LazyTranscriber::new(options, tenancy, RunBy::ThisProcess, log)?;
        daemon::run(async |[stop, hurry]| {
            let Some(broker) = stop.run_until_cancelled(nats.connect(1)).await else { return Ok(()) };
            hurry.run_until_cancelled(worker::run(transcriber, broker?, stop)).await.unwrap_or(Ok(()))
        })
    }
}
