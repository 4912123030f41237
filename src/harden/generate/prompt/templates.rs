//! The templates in `prompts/`, and the filters that keep foreign text in its place there.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use minijinja::{Environment, UndefinedBehavior};

use crate::error::{Usage, usage};
use crate::text;

/// The built-in templates that `--prompts` can replace, by file name.
const TEMPLATES: [(&str, &str); 8] = [
    ("system.md", include_str!("../../../../prompts/system.md")),
    ("context.md", include_str!("../../../../prompts/context.md")),
    ("tester.md", include_str!("../../../../prompts/tester.md")),
    ("critic.md", include_str!("../../../../prompts/critic.md")),
    ("repair.md", include_str!("../../../../prompts/repair.md")),
    ("adversary-system.md", include_str!("../../../../prompts/adversary-system.md")),
    ("adversary-context.md", include_str!("../../../../prompts/adversary-context.md")),
    ("adversary.md", include_str!("../../../../prompts/adversary.md")),
];

/// The templates in a folder that replace built-in ones.
pub fn overrides(folder: &Path) -> Result<BTreeMap<String, String>> {
    let names = TEMPLATES.map(|(name, _)| name);
    let present = names.iter().filter(|name| folder.join(name).is_file());
    let found = present
        .map(|name| Ok((name.to_string(), text::read_as_saved(&folder.join(name))?)))
        .collect::<Result<BTreeMap<_, _>>>()?;
    if found.is_empty() {
        usage!(
            "{} holds no template; --prompts takes a folder with any of {}",
            folder.display(),
            names.join(", ")
        );
    }
    environment(&found)?;
    Ok(found)
}

/// The hash of every template in force, by file name.
pub fn hashes(overrides: &BTreeMap<String, String>, has_adversary: bool) -> BTreeMap<String, String> {
    let hash = |(name, built_in): (&str, &str)| {
        (
            name.to_owned(),
            text::sha256(overrides.get(name).map_or(built_in, String::as_str).replace("\r\n", "\n")),
        )
    };
    TEMPLATES
        .into_iter()
        .filter(|(name, _)| has_adversary || !name.starts_with("adversary"))
        .map(hash)
        .collect()
}

pub(super) fn environment(overrides: &BTreeMap<String, String>) -> Result<Environment<'static>> {
    let mut environment = Environment::new();
    environment.set_syntax(
        minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build()?,
    );
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("fenced", fenced);
    environment.add_filter("inline", inline);
    for (name, built_in) in TEMPLATES {
        environment
            .add_template_owned(name, overrides.get(name).map_or(built_in, String::as_str).to_owned())
            .map_err(template_error)?;
    }
    environment.add_template("repro.md", include_str!("../../../../prompts/repro.md"))?;
    environment.add_template("ways-in.md", include_str!("../../../../prompts/ways-in.md"))?;
    environment.add_template("tidy.md", include_str!("../../../../prompts/tidy.md"))?;
    Ok(environment)
}

pub(super) fn template_error(error: minijinja::Error) -> Usage {
    Usage(format!("a prompt template is wrong: {error}"))
}

/// A fence longer than any run of backticks inside, so that the text cannot end it.
fn fenced(text: &str, label: Option<&str>) -> String {
    let text = without_control_tokens(text);
    let fence = text::backticks(&text, 3);
    format!("{fence}{}\n{}\n{fence}", label.unwrap_or("rust"), text.replace("\r\n", "\n").trim_end())
}

/// A name that cannot end its line or its backticks.
fn inline(name: &str) -> String {
    format!("`{}`", without_control_tokens(&text::one_line(name, 300)).replace('`', "'"))
}

/// Some servers take `<|im_end|>` and its kin for the end of a turn. In a string, the escape means the same.
fn without_control_tokens(text: &str) -> String {
    let is_token = |rest: &str| {
        let after = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        after.len() < rest.len() && after.starts_with("|>")
    };
    let bars = text.match_indices("<|").filter(|(at, _)| is_token(&text[at + 2..]));
    text::splice(text, bars.map(|(at, _)| (at + 1..at + 2, "\\x7c")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_end_its_fence() {
        assert_eq!(fenced("/// ```\n````", None), "`````rust\n/// ```\n````\n`````");
    }
}
