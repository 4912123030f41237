//! The files of a run, the weakest first, each with its functions and lines that have survivors.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde_json::{Value, json};

use super::score;
use crate::report::ranking::{Group, rank, source_line};
use crate::report::words;
use crate::store::{Ending, ModuleReport, MutantReport, Report};
use crate::text::percent;

/// Ranks the modules: first the ones in trouble, then by how many survivors nobody has accepted.
pub fn files(report: &Report) -> Vec<ModuleReport> {
    let groups = rank(report.ordinary(), |mutant| &mutant.file);
    let open: HashMap<_, _> = groups.iter().map(|file| (&file.open[0].file, file.open.len())).collect();
    let mut modules = report.each_module();
    modules.retain(|module| module.verdict != Ending::Skipped);
    modules.sort_by_key(|module| Reverse((module.is_in_trouble(), open.get(&module.module))));
    modules
}

/// `number` gives the place of a mutant on the page.
pub fn of(report: &Report, number: impl Fn(&MutantReport) -> usize) -> Vec<Value> {
    let line = |line: &Group| {
        let first = line.open[0];
        json!({"line": first.line, "number": number(first), "code": source_line(first).trim(), "survivors": line.open.len()})
    };
    let function = |function: &Group| {
        let mut lines = rank(function.open.iter().copied(), |mutant| mutant.line);
        lines.sort_by_key(|line| line.open[0].line);
        json!({
            "name": function.open[0].function,
            "score": function.score(),
            "survivors": function.survivors(),
            "lines": Vec::from_iter(lines.iter().map(line)),
        })
    };
    let mut functions = HashMap::<_, Vec<_>>::new();
    for group in rank(report.ordinary(), |mutant| (&mutant.file, &mutant.function)) {
        functions.entry(&group.open[0].file).or_default().push(function(&group));
    }
    let file = |module: &ModuleReport| {
        json!({
            "name": module.module,
            "before": percent(module.baseline_score),
            "after": score(&module.counts),
            "survivors": module.counts.survivors(),
            "standing": words::standing(module),
            "reason": module.reason.as_ref().filter(|_| module.verdict.is_failure()),
            "is_bad": module.is_in_trouble(),
            "functions": functions.get(&module.module).map_or(&[][..], Vec::as_slice),
        })
    };
    files(report).iter().map(file).collect()
}
