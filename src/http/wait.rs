//! How long a server that is busy asks to be left alone.

use std::time::{Duration, SystemTime};

use ureq::http::Response;

/// The wait that a reply of 429 or 503 states, in `Retry-After` or `RateLimit`. It is a second at the least.
pub(crate) fn asked_wait<Body>(response: &Response<Body>) -> Option<Duration> {
    if !matches!(response.status().as_u16(), 429 | 503) {
        return None;
    }
    let values = |name| response.headers().get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    // A date is by the server's clock, which may not be ours.
    let now = values("date").find_map(|date| httpdate::parse_http_date(date).ok());
    let retries =
        values("retry-after").filter_map(|value| retry_after(value, now.unwrap_or_else(SystemTime::now)));
    let resets = values("ratelimit").flat_map(|value| value.split(',')).filter_map(reset);
    retries.chain(resets).max().map(|seconds| Duration::from_secs(seconds.clamp(1, u32::MAX.into())))
}

/// Seconds, or a date.
fn retry_after(value: &str, now: SystemTime) -> Option<u64> {
    let until = |date: SystemTime| date.duration_since(now).unwrap_or_default().as_secs();
    value.parse().ok().or_else(|| httpdate::parse_http_date(value).ok().map(until))
}

/// The seconds until a quota such as `"api";r=0;t=55` is renewed, if no request remains of it.
fn reset(quota: &str) -> Option<u64> {
    let parameter = |key: &str| {
        let mut parameters = quota.split(';').filter_map(|parameter| parameter.split_once('='));
        parameters.find(|(name, _)| name.trim() == key)?.1.trim().parse::<u64>().ok()
    };
    // The figure is in whole seconds, and may have been rounded down.
    parameter("t").filter(|_| parameter("r") == Some(0)).map(|seconds| seconds.saturating_add(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_is_the_longest_that_is_stated() {
        const NOON: (&str, &str) = ("date", "Wed, 01 Jan 2025 12:00:00 GMT");
        type Case = (u16, &'static [(&'static str, &'static str)], Option<u64>);
        let cases: [Case; 10] = [
            (429, &[("retry-after", "7")], Some(7)),
            (503, &[("retry-after", "0")], Some(1)),
            (429, &[NOON, ("retry-after", "Wed, 01 Jan 2025 12:02:00 GMT")], Some(120)),
            (429, &[("retry-after", "Wed, 01 Jan 2020 12:00:00 GMT")], Some(1)),
            (429, &[("ratelimit", "\"api\";r=0;t=55"), ("retry-after", "7")], Some(56)),
            (429, &[("ratelimit", "\"day\";r=9;t=9000, \"api\"; t=4; r=0")], Some(5)),
            (429, &[("ratelimit", "\"api\";r=3;t=55")], None),
            (429, &[("retry-after", "soon")], None),
            (429, &[("retry-after", "18446744073709551615")], Some(u32::MAX as u64)),
            (200, &[("retry-after", "7")], None),
        ];
        for (status, headers, seconds) in cases {
            let reply = Response::builder().status(status);
            let reply = headers.iter().fold(reply, |reply, &(name, value)| reply.header(name, value));
            assert_eq!(asked_wait(&reply.body(()).unwrap()), seconds.map(Duration::from_secs), "{headers:?}");
        }
    }
}
