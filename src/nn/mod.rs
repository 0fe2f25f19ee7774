//! What a neural network is built from.
//!
//! `graph` writes a model as ONNX graphs, by a `recipe`. Beside the standard operators, a graph may use those of
//! `custom_ops`, through which ONNX Runtime calls our own CPU kernels. Those are the crate in `kernels/`.

mod blocks;
pub(crate) mod custom_ops;
pub(crate) mod graph;
pub(crate) mod recipe;

use kernels::Form;

use crate::error::{ErrorKind, Result};

/// The instruction set that our kernels use.
pub(crate) fn form() -> Form {
    Form::chosen().unwrap_or_else(|_| Form::fastest())
}

/// The same, or an error if the user has asked for one that this CPU lacks. No conversion is loaded without it.
pub(crate) fn checked_form() -> Result<Form> {
    Form::chosen().map_err(|unknown| ErrorKind::Setting.error(unknown))
}
