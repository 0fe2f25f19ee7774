//! The system message, and the chat template that frames it.

use std::path::Path;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Value, context};
use serde::{Deserialize, Serialize};

use super::lines;
use crate::error::{Context, ErrorKind, Result};
use crate::weights::{read_json, read_text};

const TEMPLATE: &str = "chat template";

/// Scores, and so temperatures, hold for one wording only. A change of it needs a new version.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Prompt {
    #[serde(rename = "prompt_version")]
    pub version: String,
    pub system: String,
}

impl Default for Prompt {
    fn default() -> Self {
        let system = "You are given evidence, a criterion and lettered options. Judge the evidence by the \
                      criterion, and answer with the capital letter of the one option that fits best. Write \
                      nothing else.";
        Self { version: "transcribe-options-v1".into(), system: system.into() }
    }
}

impl Prompt {
    pub fn read(path: &Path) -> Result<Self> {
        let text = lines::text(path).map_err(|error| error.blaming(ErrorKind::Setting))?;
        let what =
            format_args!("{} must be JSON with the strings `prompt_version` and `system`", path.display());
        serde_json::from_str(&text).context(ErrorKind::Setting, what)
    }
}

/// A model's chat template, rendered as `transformers` renders it.
pub(super) struct Template {
    environment: Environment<'static>,
}

impl Template {
    pub fn open(folder: &Path) -> Result<Self> {
        let (file, settings) = (folder.join("chat_template.jinja"), folder.join("tokenizer_config.json"));
        let settings: serde_json::Value = if settings.exists() { read_json(&settings)? } else { ().into() };
        let inline = &settings["chat_template"];
        let named = inline.as_array().into_iter().flatten().find(|entry| entry["name"] == "default");
        let source = match named.map_or(inline, |entry| &entry["template"]).as_str() {
            _ if file.exists() => read_text(&file)?,
            Some(source) => source.to_owned(),
            None => {
                let why = "has no chat template: use the model's instruction-tuned form";
                return Err(ErrorKind::Model.error(format_args!("{} {why}", folder.display())));
            }
        };
        let mut template = Self::new(&source).context(ErrorKind::Model, folder.display())?;
        for name in ["bos_token", "eos_token", "pad_token", "unk_token"] {
            if let Some(token) = settings[name].as_str().or(settings[name]["content"].as_str()) {
                template.environment.add_global(name, token.to_owned());
            }
        }
        Ok(template)
    }

    pub fn new(source: &str) -> Result<Self> {
        let what = "its chat template cannot be read";
        let mut environment = Environment::new();
        let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
        environment.set_syntax(syntax.context(ErrorKind::Model, what)?);
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| {
            Err::<Value, _>(minijinja::Error::new(minijinja::ErrorKind::InvalidOperation, message))
        });
        environment
            .add_template_owned(TEMPLATE, source.replace("\r\n", "\n"))
            .context(ErrorKind::Model, what)?;
        Ok(Self { environment })
    }

    /// The text that the model continues with a letter.
    pub fn render(&self, prompt: &Prompt, payload: &str) -> Result<String> {
        let message = |role: &str, content: &str| context! { role => role, content => content };
        let messages = vec![message("system", &prompt.system), message("user", payload)];
        let settings = context! {
            messages => messages, tools => (), add_generation_prompt => true, enable_thinking => false,
        };
        let text = self.environment.get_template(TEMPLATE).and_then(|template| template.render(settings));
        text.context(ErrorKind::Model, "the model's chat template failed")
    }
}
