//! A score of speakers as rows to read and as JSON.

use serde_json::{Value, json};

use super::SpeakerScore;

impl SpeakerScore {
    /// Each row's name and value. The name of a part of the row before is indented.
    pub(in crate::eval) fn rows(&self) -> Vec<(&'static str, String)> {
        let mut rows = vec![("Speakers", self.counts())];
        if let Some(time) = &self.time {
            let collar = if time.collar > 0.0 {
                format!(", with a collar of {} s", time.collar)
            } else {
                String::new()
            };
            rows.push((
                "DER",
                format!("{:.2}% of {:.1} s of speech{collar}", 100.0 * time.rate(), time.speech),
            ));
            let parts = [
                ("  missed", time.missed),
                ("  false alarm", time.false_alarm),
                ("  confusion", time.confusion),
            ];
            let part = |seconds| format!("{:.2}% ({seconds:.1} s)", 100.0 * time.share(seconds));
            rows.extend(parts.map(|(name, seconds)| (name, part(seconds))));
        }
        if let Some(words) = &self.words {
            let share =
                format!("{:.2}% of words ({} of {})", 100.0 * words.rate(), words.wrong, words.judged);
            rows.push(("Wrong speaker", if words.judged > 0 { share } else { "no words to judge".into() }));
        }
        rows
    }

    /// For the page: the share of words that have the wrong speaker, and a note on it.
    pub(in crate::eval) fn card(&self) -> Option<(String, String)> {
        let words = self.words.as_ref()?;
        let note = format!("{} of {}<br>Speakers: {}", words.wrong, words.judged, self.counts());
        Some((format!("{:.2}%", 100.0 * words.rate()), note))
    }

    fn counts(&self) -> String {
        format!("{} found, {} in the reference", self.found, self.in_reference)
    }

    pub(in crate::eval) fn json(&self) -> Value {
        json!({
            "found": self.found,
            "reference": self.in_reference,
            "diarization": self.time.as_ref().map(|time| json!({
                "der": time.rate(),
                "speech": time.speech,
                "missed": time.missed,
                "false_alarm": time.false_alarm,
                "confusion": time.confusion,
                "collar": time.collar,
                "mapping": time.mapping,
            })),
            "words": self.words.as_ref().map(|words| json!({
                "rate": words.rate(),
                "judged": words.judged,
                "wrong": words.wrong,
                "mapping": words.mapping,
            })),
        })
    }
}
