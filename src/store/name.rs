//! Whether `--model` names something on disk or on the hub.

use std::path::Path;

use super::PARAKEET;
use crate::error::{ErrorKind, Result};

/// What to ask the hub for, or `None` if `model` is on disk.
pub(crate) fn hub_name(model: &Path) -> Result<Option<&str>> {
    if model.exists() {
        return Ok(None);
    }
    // A hub name is `owner/name`. Anything else was meant as a path.
    let is_name =
        |name: &&str| name.contains('/') && !name.starts_with(['.', '/', '~']) && !name.ends_with(".nemo");
    model.to_str().filter(is_name).map(Some).ok_or_else(|| {
        ErrorKind::Model.error(format_args!(
            "there is no model at {}: give a folder, a .nemo file or a hub name such as {PARAKEET}",
            model.display()
        ))
    })
}
