//! Figures for Prometheus.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::App;
use super::failure::{Failure, Reply};
use crate::error::Result;
use crate::jobs::Status;

/// No value comes from a request, so their number is bounded.
type Labels = Vec<(&'static str, String)>;
type Gauges = Family<Labels, Gauge<f64, AtomicU64>>;

pub(super) struct Metrics {
    requests: Family<Labels, Counter>,
    latency: Family<Labels, Histogram>,
}

impl Default for Metrics {
    fn default() -> Self {
        let latency =
            Family::<_, _>::new_with_constructor(|| Histogram::new(exponential_buckets(0.005, 4.0, 9)));
        Self { requests: Family::default(), latency }
    }
}

impl Metrics {
    pub fn count(&self, route: String, status: u16, time: Duration) {
        self.latency.get_or_create(&vec![("route", route.clone())]).observe(time.as_secs_f64());
        self.requests.get_or_create(&vec![("route", route), ("status", status.to_string())]).inc();
    }
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", tag = "operation", responses(
    (status = 200, description = "OpenMetrics text", body = String),
))]
pub(super) async fn metrics(State(app): State<App>) -> Reply<impl IntoResponse> {
    let counts =
        app.queue(|queue| Status::ALL.iter().map(|&status| queue.count(status)).collect::<Result<Vec<_>>>());
    let [jobs, caps, held, waiting, away]: [Gauges; 5] = Default::default();
    let evictions = Family::<Labels, Counter>::default();
    for (status, count) in Status::ALL.iter().zip(counts.await?) {
        jobs.get_or_create(&vec![("status", status.name().to_owned())]).set(count as f64);
    }
    for slot in app.queue.transcriber.placement.in_use() {
        let (device, statement) = (vec![("device", slot.name())], slot.ledger.statement());
        caps.get_or_create(&device).set(statement.cap_bytes as f64);
        away.get_or_create(&device).set(f64::from(!slot.is_open()));
        for holding in statement.tenants {
            let tenant = [&device[..], &[("tenant", holding.name.to_owned())]].concat();
            waiting.get_or_create(&tenant).set(holding.waiting as f64);
            evictions.get_or_create(&tenant).inc_by(holding.evictions);
            let parts = [
                ("model", holding.model_bytes),
                ("cache", holding.cache_bytes),
                ("working", holding.working_bytes),
            ];
            for (part, bytes) in parts {
                held.get_or_create(&[&tenant[..], &[("part", part.to_owned())]].concat()).set(bytes as f64);
            }
        }
    }
    let seconds = app.queue.transcribed.load(Ordering::Relaxed) as f64 / 1000.0;
    let mut registry = Registry::with_prefix("transcribe");
    registry.register("http_requests", "Requests answered", app.metrics.requests.clone());
    registry.register("http_request_seconds", "Time to the reply's head", app.metrics.latency.clone());
    registry.register("jobs", "Jobs that are stored", jobs);
    registry.register("audio_seconds", "Audio in completed jobs", ConstCounter::new(seconds));
    registry.register("memory_cap_bytes", "The budget, or what other processes leave of it", caps);
    registry.register("memory_leased_bytes", "Memory that is leased", held);
    registry.register("memory_waiting", "Calls that wait for a turn", waiting);
    registry.register("evictions", "Times that a model was unloaded", evictions);
    registry.register("stepped_aside", "1 while the speech model keeps off the device", away);
    let mut text = String::new();
    encode(&mut text, &registry).map_err(Failure::internal)?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
