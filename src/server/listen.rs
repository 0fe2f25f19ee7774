//! Connections: how they are accepted, how long they may be silent, and how they end.

use std::sync::Arc;
use std::time::Duration;

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncWriteExt, copy, sink};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tower::Layer;

use super::visitor::{Lobby, Visitor};
use super::{App, routes};

/// The most bytes that a connection buffers, which is also the longest head of a request.
const BUFFER: usize = 64 * 1024;
/// Closing a socket with unread bytes resets it, and a client that is still sending would miss our refusal. So what
/// it sends is dropped for this long first.
const LINGER: Duration = Duration::from_secs(2);

/// Serves until `closing` is cancelled and the requests under way are answered.
pub(super) async fn serve(listener: TcpListener, app: App, closing: CancellationToken) {
    let (mut lobby, patience) = (Lobby::new(app.settings.most_connections), app.settings.patience);
    let router = routes::all(app);
    while let Some(accepted) = closing.run_until_cancelled(listener.accept()).await {
        let Ok((stream, peer)) =
            accepted.inspect_err(|cause| tracing::warn!("cannot accept a connection: {cause}"))
        else {
            sleep(Duration::from_millis(200)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        // A client that stops reading would keep its place for ever.
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(patience));
        let visitor = lobby.enter(peer.ip().to_canonical()).await;
        let turned_out = visitor.turned_out.clone();
        let conversation = converse(stream, visitor, router.clone(), patience, closing.clone());
        tokio::spawn(turned_out.run_until_cancelled_owned(conversation));
    }
    drop(listener);
    lobby.emptied().await;
}

async fn converse(
    mut stream: TcpStream,
    visitor: Arc<Visitor>,
    router: Router,
    patience: Duration,
    closing: CancellationToken,
) {
    let service = TowerToHyperService::new(Extension(visitor.clone()).layer(router));
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(BUFFER);
    let mut connection = Box::pin(builder.serve_connection(TokioIo::new(&mut stream), service));
    if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    } else {
        drop(connection);
        let _ = stream.shutdown().await;
        closing.run_until_cancelled(timeout(LINGER, copy(&mut stream, &mut sink()))).await;
    }
}
