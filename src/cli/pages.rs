//! `crucible report`.

use anyhow::Result;

use super::args::{Format, ReportArgs};
use super::{Answer, summary};
use crate::error::refuse;
use crate::receipt::{Earlier, Paired, Report, RunFolder};
use crate::report::{self, Stored};
use crate::text;

pub fn report(args: &ReportArgs, first: &RunFolder, later: Option<&RunFolder>, json: bool) -> Result<Answer> {
    let folder = later.unwrap_or(first);
    let mut result = folder.result()?;
    if later.is_some() {
        let earlier = first.result()?;
        result.comparison = Some(Earlier::of(&earlier, first.path(), args.ratchet)?.compare(&result));
        result.paired = Some(Paired::of(&earlier, &result));
    }
    let fails_a_gate =
        args.ratchet && result.comparison.as_ref().is_some_and(|comparison| comparison.fails());
    if args.ratchet && !fails_a_gate && !result.is_final() {
        refuse!(
            "{} has no verdict, so the ratchet cannot pass. Mend that run first.",
            folder.path().display()
        );
    }

    let run = Stored::new(&result, folder)?;
    let format =
        args.format.unwrap_or(if json && args.output.is_none() { Format::Json } else { Format::Text });
    let mut text = match format {
        Format::Text => screen(&result, args.output.is_none()),
        Format::Json => text::printable_json(&result),
        Format::Markdown => report::markdown(&run),
        Format::Html => report::html(&run)?,
        Format::Sarif => report::sarif(&run),
        Format::Stryker => report::stryker(&run)?,
        Format::Badge => report::badge(&result),
        Format::Github => report::annotations(&run),
    };
    if let Some(file) = &args.output {
        text::write_atomically(file, std::mem::take(&mut text))?;
        text.extend(json.then(|| text::printable_json(&result)));
    } else if format == Format::Text {
        text += &annotations(&result);
    }
    Ok(Answer::Page { text, fails_a_gate })
}

fn screen(result: &Report, may_be_styled: bool) -> String {
    let mut screen = summary::render(result, &[]);
    screen.extend(summary::failure(result, false).map(|words| text::printable(&words) + "\n"));
    if may_be_styled { screen } else { console::strip_ansi_codes(&screen).into_owned() }
}

/// Empty outside GitHub Actions.
pub fn annotations(result: &Report) -> String {
    let is_there = std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true");
    let folder = result.run_dir.as_deref().filter(|_| is_there).and_then(|path| RunFolder::open(path).ok());
    folder
        .and_then(|folder| Some(report::annotations(&Stored::new(result, &folder).ok()?)))
        .unwrap_or_default()
}
