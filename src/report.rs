//! How the lower layers tell the user what they are doing, without knowing who is listening.

/// Receives notices and progress. The command line prints them to standard error.
pub trait Report: Send + Sync {
    /// A choice that was made for the user, as one line.
    fn notice(&self, _line: &str) {}

    /// Something that may have harmed the result, as one line.
    fn warning(&self, _line: &str) {}

    /// `done` of `total` bytes of the download `name` have arrived. The last call has `done == total`.
    fn download(&self, _name: &str, _done: u64, _total: Option<u64>) {}

    /// A model is being made ready for its first use, and has come to `step`. `share` is how much of that is done, from
    /// 0 to 1, if it can be told. A step's last call has 1.
    fn preparing(&self, _step: &str, _share: Option<f64>) {}

    /// `done` of about `total` seconds of the recording are transcribed.
    fn progress(&self, _done: f64, _total: Option<f64>) {}
}

/// A step of [`Report::preparing`], which ends when this is dropped.
pub(crate) struct Step<'a> {
    report: &'a dyn Report,
    name: String,
}

impl<'a> Step<'a> {
    pub fn begin(report: &'a dyn Report, name: String) -> Self {
        report.preparing(&name, None);
        Self { report, name }
    }

    /// `share` may be an estimate that overshoots.
    pub fn reached(&self, share: f64) {
        self.report.preparing(&self.name, Some(share.min(0.99)));
    }
}

impl Drop for Step<'_> {
    fn drop(&mut self) {
        self.report.preparing(&self.name, Some(1.0));
    }
}

/// Discards everything.
pub struct Quiet;

impl Report for Quiet {}

/// Keeps notices and warnings for a test to read.
#[cfg(test)]
#[derive(Default)]
pub(crate) struct Recorded(std::sync::Mutex<Vec<String>>);

#[cfg(test)]
impl Recorded {
    /// One line each, starting "notice: " or "warning: ".
    pub fn text(&self) -> String {
        self.0.lock().unwrap().join("\n")
    }
}

#[cfg(test)]
impl Report for Recorded {
    fn notice(&self, line: &str) {
        self.0.lock().unwrap().push(format!("notice: {line}"));
    }

    fn warning(&self, line: &str) {
        self.0.lock().unwrap().push(format!("warning: {line}"));
    }
}
