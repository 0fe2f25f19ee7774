//! The search on scripted models, whose every logit is known.

mod babble;
mod greedy;
mod revisions;
