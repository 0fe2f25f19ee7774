//! What is asked: a state, and decisions about it.

use std::collections::HashSet;

use super::json::{self, Object};
use super::{Orderings, excerpt, invalid};
use crate::error::{Context, ErrorKind, Result};

/// The options' letters, in order.
pub(super) const LETTERS: &str = "ABCDEFGHIJKLMNOP";

/// The evidence, as the JSON that the model reads.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct State(String);

#[derive(Debug, Clone)]
pub(crate) struct Decision {
    pub id: String,
    pub question: String,
    pub options: Vec<Choice>,
    /// The orders of the options to average over, if any.
    pub orderings: Option<Orderings>,
}

#[derive(Debug, Clone)]
pub(crate) struct Choice {
    pub id: String,
    pub description: String,
}

#[derive(Debug, Clone)]
pub(crate) struct Row {
    pub state: State,
    pub decision: Decision,
}

impl State {
    pub fn of_text(text: &str) -> Self {
        Self(json::quoted(text))
    }

    pub(super) fn read(object: &Object) -> Result<Self> {
        let mut spelled = String::new();
        json::spell(object.0.get("state").ok_or_else(|| invalid("`state` is missing"))?, &mut spelled)?;
        if !spelled.starts_with(['"', '[', '{']) || spelled.len() == 2 {
            return Err(invalid("`state` must be a string, an object or an array, and not empty"));
        }
        Ok(Self(spelled))
    }

    /// How every payload about this state begins.
    pub(super) fn opening(&self) -> String {
        format!("{{\"evidence\": {}", self.0)
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.len()
    }
}

impl Decision {
    /// A question whose options are `yes` and `no`.
    pub fn yes_or_no(id: &str, question: &str) -> Self {
        let option =
            |(id, description): (&str, &str)| Choice { id: id.into(), description: description.into() };
        let options = [("yes", "Yes"), ("no", "No")].map(option).into();
        Self { id: id.into(), question: question.into(), options, orderings: None }
    }

    pub fn parse(text: &str) -> Result<Self> {
        Self::read(&Object::parse(text)?)
    }

    pub(super) fn read(object: &Object) -> Result<Self> {
        let filled = |key: &str| match object.string(key)? {
            text if text.is_empty() => Err(invalid(format_args!("`{key}` is empty"))),
            text => Ok(text),
        };
        let (id, question, options) = (filled("id")?, filled("question")?, object.array("options")?);
        if !(2..=LETTERS.len()).contains(&options.len()) {
            return Err(invalid(format_args!("there must be 2 to 16 `options`, not {}", options.len())));
        }
        let choice = |raw| {
            let option = Object::of(raw, "it")?;
            Result::Ok(Choice { id: option.string("id")?, description: option.string("description")? })
        };
        let options = (1..).zip(options);
        let options =
            options.map(|(n, raw)| choice(raw).context(ErrorKind::Input, format_args!("option {n}")));
        let options: Vec<_> = options.collect::<Result<_>>()?;
        distinct("option", options.iter().map(|option| &*option.id))?;
        let orderings = object.optional_string("orderings")?.map(|text| text.parse()).transpose()?;
        Self { id, question, options, orderings: None }.or_ordered(orderings)
    }

    /// With these orderings, unless it names its own.
    pub fn or_ordered(self, orderings: Option<Orderings>) -> Result<Self> {
        let orderings = self.orderings.or(orderings);
        orderings.iter().try_for_each(|orderings| orderings.validate(self.options.len()))?;
        Ok(Self { orderings, ..self })
    }

    /// The orders in which its options are shown, the given one first.
    pub(super) fn orders(&self) -> Vec<Vec<usize>> {
        let count = self.options.len();
        self.orderings.map_or_else(|| vec![(0..count).collect()], |orderings| orderings.orders(count))
    }

    /// The user's message, with the options in `order`.
    pub(super) fn payload(&self, state: &State, order: &[usize]) -> String {
        let option = |(letter, &index): (char, &usize)| {
            let description = json::quoted(&self.options[index].description);
            format!("{{\"letter\": \"{letter}\", \"description\": {description}}}")
        };
        let options = LETTERS.chars().zip(order).map(option).collect::<Vec<_>>().join(", ");
        let (opening, question) = (state.opening(), json::quoted(&self.question));
        format!("{opening}, \"criterion\": {question}, \"options\": [{options}]}}")
    }

    /// About the length of what follows the state in its payload.
    pub(super) fn bytes(&self) -> usize {
        self.question.len() + self.options.iter().map(|option| option.description.len() + 40).sum::<usize>()
    }
}

impl Row {
    pub fn parse(text: &str) -> Result<Self> {
        Self::read(&Object::parse(text)?)
    }

    pub(super) fn read(object: &Object) -> Result<Self> {
        Ok(Self { decision: Decision::read(object)?, state: State::read(object)? })
    }
}

/// Refuses an id that comes twice among those of `kind`.
pub(crate) fn distinct<'a>(kind: &str, ids: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let mut seen = HashSet::new();
    match ids.into_iter().find(|id| !seen.insert(*id)) {
        Some(id) => Err(invalid(format_args!("the {kind} id {} is used twice", excerpt(id)))),
        None => Ok(()),
    }
}
