//! `transcribe step-aside`

use clap::Args;
use serde_json::{Value, json};

use crate::cli::connection::api_key;
use crate::cli::console::Console;
use crate::error::{Context, ErrorKind, Result};
use crate::http::{self, Client};

#[derive(Args)]
pub(in crate::cli) struct StepAside {
    /// The server, whose key is taken from $TRANSCRIBE_API_KEY
    #[arg(
        long,
        value_name = "URL",
        env = "TRANSCRIBE_SERVER",
        default_value = "http://127.0.0.1:8080",
        hide_env_values = true
    )]
    server: String,
    /// The device to free [default: every GPU, or the CPU where there is none]
    #[arg(long, value_name = "cpu|cuda:N")]
    device: Option<String>,
    /// Come back after this long [default: not before --back]
    #[arg(long = "for", value_name = "SECONDS")]
    seconds: Option<u64>,
    /// Let the server use its devices again
    #[arg(long, conflicts_with_all = ["device", "seconds"])]
    back: bool,
}

impl StepAside {
    /// Returns once the device is free, so that a script can start its own work next.
    pub fn run(&self, console: &Console) -> Result<()> {
        let scheme = if self.server.contains("://") { "" } else { "http://" };
        let (server, route) =
            (self.server.trim_end_matches('/'), if self.back { "step-back" } else { "step-aside" });
        // This is an order to one machine nearby, and carries the key.
        let mut request = Client::new(http::direct()).post(&format!("{scheme}{server}/api/v1/admin/{route}"));
        if let Some(key) = api_key()? {
            request = request.header("X-API-Key", key);
        }
        let body = json!({"device": self.device, "seconds": self.seconds}).to_string();
        let what = format!("cannot reach {server}");
        let mut reply = request.content_type("application/json").send(body).map_err(|cause| {
            match http::tls_trouble(&cause) {
                Some(trouble) => ErrorKind::Network.because(&what, trouble),
                None => ErrorKind::Network.because(&what, cause),
            }
        })?;
        let body = reply.body_mut().read_to_vec().context(ErrorKind::Network, &what)?;
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let Some(devices) = body["devices"].as_array() else {
            let why = body["error"].as_str().unwrap_or("it is not a transcribe server");
            return Err(ErrorKind::Refused.error(format_args!("{server} answered {}: {why}", reply.status())));
        };
        for device in devices {
            let state = if device["given_up"] == true { "is free" } else { "may be used by the server" };
            console.line(&format!("{} {state}", device["device"].as_str().unwrap_or("?")));
        }
        Ok(())
    }
}
