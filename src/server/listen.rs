//! Connections: how many there may be, how long they may be silent, and how they end.

use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncWriteExt, copy, sink};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{App, routes};

/// The most bytes that a connection buffers, which is also the longest head of a request.
const BUFFER: usize = 64 * 1024;
/// Closing a socket with unread bytes resets it, and a client that is still sending would miss our refusal. So what
/// it sends is dropped for this long first.
const LINGER: Duration = Duration::from_secs(2);
/// Connections past the limit that are told so at a time. Any more are just closed.
const REFUSALS: usize = 64;
const BUSY: &[u8] = b"HTTP/1.1 429 Too Many Requests\r\nretry-after: 5\r\nconnection: close\r\n\
    content-type: application/json\r\ncontent-length: 32\r\n\r\n{\"error\":\"Too many connections\"}";

/// Serves until `closing` is cancelled and the requests under way are answered.
pub(super) async fn serve(listener: TcpListener, app: App, closing: CancellationToken) {
    let (most, patience) = (app.settings.most_connections, app.settings.patience);
    let (places, refusals) = (Arc::new(Semaphore::new(most)), Arc::new(Semaphore::new(REFUSALS)));
    let service = TowerToHyperService::new(routes::all(app));
    while let Some(accepted) = closing.run_until_cancelled(listener.accept()).await {
        let Ok((mut stream, _)) =
            accepted.inspect_err(|cause| tracing::warn!("cannot accept a connection: {cause}"))
        else {
            sleep(Duration::from_millis(200)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        // A client that stops reading would keep its place for ever.
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(patience));
        if let Ok(place) = places.clone().try_acquire_owned() {
            let (service, closing) = (service.clone(), closing.clone());
            tokio::spawn(async move {
                let mut builder = http1::Builder::new();
                builder.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(BUFFER);
                let mut connection = Box::pin(builder.serve_connection(TokioIo::new(&mut stream), service));
                if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
                    connection.as_mut().graceful_shutdown();
                    let _ = connection.await;
                } else {
                    drop(connection);
                    closing.run_until_cancelled(linger(stream)).await;
                }
                drop(place);
            });
        } else if let Ok(refusal) = refusals.clone().try_acquire_owned() {
            tokio::spawn(async move {
                let _ = stream.write_all(BUSY).await;
                linger(stream).await;
                drop(refusal);
            });
        }
    }
    drop(listener);
    let _ = places.acquire_many(most as u32).await;
}

async fn linger(mut stream: TcpStream) {
    let _ = stream.shutdown().await;
    let _ = timeout(LINGER, copy(&mut stream, &mut sink())).await;
}
