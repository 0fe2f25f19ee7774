//! From a call's logits to its answers.

use super::{Mode, Scorer, Scores};
use crate::error::Result;
use crate::semif::answer::{About, Answer, Answers, Reading, Timed};
use crate::semif::combined::Combined;
use crate::semif::invalid;
use crate::semif::probability::softmax;
use crate::semif::row::{Decision, Row, State, distinct};

// The values that SemIf's result format fixes, which clients may match on.
const READOUT_DIRECT: &str =
    "native full-vocabulary last-position logits restricted to declared answer slots";
const READOUT_SHARED: &str = "native selected suffix-position logits";
const PROBABILITY_STATUS: &str = "conditional option score; uncalibrated as decision confidence";
const SERVING_CONFIG: &str = "native-state-prefix-parallel-v1";

impl Scorer {
    /// Answers one row. Its orderings, if it has any, are one shared call.
    pub fn direct(&self, row: &Row) -> Result<Timed> {
        let (decisions, shares) = (std::slice::from_ref(&row.decision), row.decision.orderings.is_some());
        let mode = if shares { Mode::Shared } else { Mode::Direct };
        let Answers { mut results, timing } =
            self.answers(decisions, self.score(&row.state, decisions, mode)?);
        let mut answer = results.swap_remove(0);
        if let Answer::Single(reading) = &mut answer {
            reading.forward_seconds = Some(timing.prefill_seconds + timing.suffix_forward_seconds);
            reading.total_seconds = Some(timing.total_seconds);
            (reading.readout, reading.model.serving_config) = (READOUT_DIRECT, None);
        }
        Ok(Timed { answer, timing: shares.then_some(timing) })
    }

    /// Answers decisions about one state, which is read once.
    pub fn shared(&self, state: &State, decisions: &[Decision]) -> Result<Answers> {
        if decisions.is_empty() {
            return Err(invalid("there must be at least one decision"));
        }
        distinct("decision", decisions.iter().map(|decision| &*decision.id))?;
        Ok(self.answers(decisions, self.score(state, decisions, Mode::Shared)?))
    }

    fn answers(&self, decisions: &[Decision], scores: Scores) -> Answers {
        let mut rows = scores.rows.into_iter();
        let answer = |decision: &Decision| {
            let (orders, id) = (decision.orders(), &decision.id);
            let ids =
                |order: &[usize]| order.iter().map(|&index| decision.options[index].id.clone()).collect();
            let mut readings = Vec::new();
            for (number, (order, (prompt, logits))) in orders.iter().zip(&mut rows).enumerate() {
                let option_logits: Vec<_> = logits[..order.len()].iter().map(|&logit| logit.into()).collect();
                readings.push(Reading {
                    id: if decision.orderings.is_some() { format!("{id}#{number}") } else { id.clone() },
                    option_ids: ids(order),
                    probabilities: softmax(&option_logits, 1.0),
                    option_logits,
                    input_tokens: prompt.tokens.len(),
                    forward_seconds: None,
                    total_seconds: None,
                    prompt_sha256: prompt.sha256,
                    prompt_version: self.prompt().version.clone(),
                    model: About { serving_config: Some(SERVING_CONFIG), ..self.about().clone() },
                    readout: READOUT_SHARED,
                    probability_status: PROBABILITY_STATUS,
                    calibrated: None,
                });
            }
            if decision.orderings.is_none() {
                return Answer::Single(Box::new(readings.swap_remove(0)));
            }
            let runs =
                orders.iter().zip(&readings).map(|(order, reading)| (&order[..], &reading.option_logits[..]));
            let combined = Combined::new(&decision.options, &runs.collect::<Vec<_>>());
            Answer::Averaged { id: id.clone(), option_ids: ids(&orders[0]), orderings: readings, combined }
        };
        Answers { results: decisions.iter().map(answer).collect(), timing: scores.timing }
    }
}
