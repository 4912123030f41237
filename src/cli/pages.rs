//! `crucible report`.

use std::path::Path;

use anyhow::Result;

use super::args::{Format, ReportArgs};
use super::{Answer, summary};
use crate::error::{refuse, usage};
use crate::report::{self, Stored};
use crate::store::{Earlier, Paired, Report};
use crate::{store, text};

pub fn report(args: &ReportArgs, first: &Path, later: Option<&Path>, json: bool) -> Result<Answer> {
    let folder = later.unwrap_or(first);
    let mut result = store::read_any(folder)?;
    if later.is_some() {
        let earlier = store::read_any(first)?;
        for (path, run) in [(first, &earlier), (folder, &result)] {
            if run.mutants.is_empty() && !run.is_final() {
                refuse!(
                    "{} has no verdicts to compare: {}",
                    path.display(),
                    run.reason.as_deref().unwrap_or_default()
                );
            }
        }
        result.comparison = Some(Earlier::of(&earlier, first, args.ratchet)?.compare(&result));
        result.paired = Some(Paired::of(&earlier, &result));
    }
    let fails_a_gate =
        args.ratchet && result.comparison.as_ref().is_some_and(|comparison| comparison.fails());
    if args.ratchet && !fails_a_gate && !result.is_final() {
        refuse!("{} has no verdict, so the ratchet cannot pass. Mend that run first.", folder.display());
    }

    let stored = || match result.is_outline {
        true => usage!(
            "{} does not say where its mutants lie. Choose text, json, markdown or badge.",
            folder.display()
        ),
        false => Stored::open(&result, folder),
    };
    let format = args.format.unwrap_or(match &args.output {
        Some(file) => format_of(file),
        None if json => Format::Json,
        None => Format::Text,
    });
    let is_json = matches!(format, Format::Json | Format::Sarif | Format::Stryker | Format::Badge);
    if json && !is_json && args.output.is_none() {
        usage!("with --json, standard output is JSON. Leave it out, or send this format to a file with -o.");
    }
    let mut text = match format {
        Format::Text => screen(&result, args.output.is_none()),
        Format::Json => text::printable_json(&result),
        Format::Markdown => report::markdown(&result),
        Format::Html => report::html(&stored()?)?,
        Format::Sarif => report::sarif(&stored()?),
        Format::Stryker | Format::Badge if let Some(audit) = &result.audit => {
            let run = audit.score_run.iter().map(|run| format!(" Its mutants are in {}.", run.display()));
            usage!("an audit has no score of its own; choose another format.{}", run.collect::<String>())
        }
        Format::Stryker => report::stryker(&stored()?)?,
        Format::Badge => report::badge(&result),
        Format::Github => report::annotations(&stored()?),
    };
    if let Some(file) = &args.output {
        text::write_output(file, crate::sys::secrets::conceal(&std::mem::take(&mut text)).as_bytes())?;
        text.extend(json.then(|| text::printable_json(&result)));
    } else if format == Format::Text {
        text += &annotations(&result);
    }
    Ok(Answer::Page { text, fails_a_gate })
}

fn format_of(file: &Path) -> Format {
    match file.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "html" | "htm" => Format::Html,
        "md" => Format::Markdown,
        "json" => Format::Json,
        "sarif" => Format::Sarif,
        _ => Format::Text,
    }
}

fn screen(result: &Report, may_be_styled: bool) -> String {
    let mut screen = summary::render(result, summary::Occasion::Lookup);
    screen.extend(
        summary::failure(result, false)
            .map(|words| format!("The run ended with: {}\n", text::printable(&words))),
    );
    if may_be_styled { screen } else { console::strip_ansi_codes(&screen).into_owned() }
}

/// Empty outside GitHub Actions.
pub fn annotations(result: &Report) -> String {
    let is_there = std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true");
    let run = result
        .run_dir
        .as_deref()
        .filter(|_| is_there && !result.is_outline)
        .map(|folder| Stored::open(result, folder));
    run.and_then(Result::ok).map(|run| report::annotations(&run)).unwrap_or_default()
}
