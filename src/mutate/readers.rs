//! Texts that keep a test from earning a kill by reading a module's source in place of running it.

use std::collections::BTreeSet;

use super::Module;
use crate::text;

/// To be appended to a changed file, so that a test which looks for a phrase of `code` still finds it.
/// It is no comment, since such a test may strip those.
pub fn quoted(code: &str) -> String {
    let longest = code.split('"').map(|rest| rest.len() - rest.trim_start_matches('#').len()).max();
    let hashes = "#".repeat(longest.unwrap_or(0) + 1);
    let code = code.replace("\r\n", "\n").replace('\r', " ");
    format!(
        "\n#[cfg(any())]\nconst _: &str = r{hashes}\"\n{}\"{hashes};\n",
        code.trim_start_matches('\u{feff}')
    )
}

/// The module with no change in behaviour, but with its text broken up wherever a mutant
/// changes it, and with each mutant's line in it. A test that fails with this would seem to kill.
/// Its line numbers stay, unless it `moves_lines`.
pub fn with_harmless_edits(module: &Module, moves_lines: bool) -> String {
    let comment = if moves_lines { " /*\n*/ " } else { " /* */ " };
    let code = &module.source.text;
    // A macro may turn its arguments into a string.
    let plain = module.mutants.iter().filter(|mutant| !mutant.is_in_macro);
    let ends: BTreeSet<_> = plain.flat_map(|mutant| [mutant.span.start, mutant.span.end]).collect();
    let mut lines = String::new();
    for mutant in &module.mutants {
        let before =
            &code[code.floor_char_boundary(mutant.span.start.saturating_sub(CONTEXT))..mutant.span.start];
        let after = &code[mutant.span.end..code.ceil_char_boundary(mutant.span.end + CONTEXT)];
        lines.extend([before, &mutant.replacement, after, "\n"]);
    }
    text::splice(code, ends.into_iter().map(|at| (at..at, comment))) + &quoted(code) + &quoted(&lines)
}

/// How many bytes on either side of a change a phrase is taken to reach.
const CONTEXT: usize = 60;
