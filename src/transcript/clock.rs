//! Times as people read them, and as files hold them.

/// `m:ss`, or `h:mm:ss` from an hour on.
pub(crate) fn clock(seconds: f64) -> String {
    let seconds = seconds.round() as u64;
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
    }
}

/// Whole milliseconds. What is negative or not a number gives 0.
pub(super) fn millis(seconds: f64) -> u64 {
    (seconds * 1000.0).round() as u64
}

/// For serde: seconds to three decimals, so that 0.24 is not written 0.24000000000000002.
pub(crate) fn rounded<S: serde::Serializer>(seconds: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(millis(*seconds) as f64 / 1000.0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_clock_carries() {
        for (seconds, text) in [(0.0, "0:00"), (59.6, "1:00"), (754.0, "12:34"), (3599.9, "1:00:00")] {
            assert_eq!(super::clock(seconds), text);
        }
    }
}
