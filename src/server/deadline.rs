//! A deadline for each request's body, so that one that trickles cannot hold its connection for ever.

use std::io;
use std::time::{Duration, Instant};

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use futures_util::{StreamExt, stream};
use tokio::time::timeout;

use super::App;

/// Bytes a second. Even live speech at 16 kbit/s is twice as fast.
const SLOWEST: f64 = 1024.0;

/// Makes the body fail once it has fallen behind the slowest rate by the server's patience. Going faster earns no
/// credit beyond that, so silence of that length always ends it.
pub(super) async fn impose(State(app): State<App>, request: Request) -> Request {
    if request.body().is_end_stream() {
        return request;
    }
    let patience = app.settings.patience;
    request.map(|body| {
        let start = (body.into_data_stream(), patience);
        Body::from_stream(stream::try_unfold(start, move |(mut chunks, left)| async move {
            let since = Instant::now();
            let late = |_| axum::Error::new(io::Error::new(io::ErrorKind::TimedOut, "it came too slowly"));
            let Some(chunk) = timeout(left, chunks.next()).await.map_err(late)?.transpose()? else {
                return Ok::<_, axum::Error>(None);
            };
            let earned = Duration::from_secs_f64(chunk.len() as f64 / SLOWEST);
            let left = (left.saturating_sub(since.elapsed()) + earned).min(patience);
            Ok(Some((chunk, (chunks, left))))
        }))
    })
}
