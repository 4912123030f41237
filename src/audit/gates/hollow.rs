//! `hollow-assertions`: tests that cannot tell right code from wrong.

use std::collections::BTreeMap;

use crate::audit::checks::Check;
use crate::audit::code::{Code, Located};
use crate::audit::scored::Scored;
use crate::audit::{Examination, checks, is_one_of, speaks_of};
use crate::judge::Kills;
use crate::project::source::identifiers;
use crate::store::Rule;
use crate::text::count;

/// A test whose name has one of these says that getting to its end is the point. "drops" and "issues" are verbs.
const SURVIVES: &str = "panic panicking crash overflow underflow compile leak drop deadlock hang unblock terminate bounds fuzz miri \
                        issue regression stress segfault variance covariance covariant inference lifetime generic const aliasing impl deprecated";
/// And these, that two equal computations are.
const REPEATS: &str = "deterministic determinism reflexive reflexivity eq equality clone cached memoized seed seeded hash reproducible";

pub fn examine(code: &Code, scored: Option<&Scored>) -> Examination {
    let mut seen = scored.map(Scored::examination).unwrap_or_default();
    let mut idle = scored.map(|scored| idle_tests(code, scored)).unwrap_or_default();
    // A template of `rstest_reuse` is no test, and an ignored one claims nothing.
    let is_off = |attr: &syn::Attribute| attr.path().is_ident("template") || attr.path().is_ident("ignore");
    for test in code.tests().filter(|test| !test.item.attrs.iter().any(is_off)) {
        seen.examined += 1;
        let reached = idle.remove(&test.place()).filter(|_| !is_about_surviving(test));
        let by_mutants = reached.map(|reached| {
            (Rule::KillsNothing, format!("reaches {} and kills none", count(reached, "mutant")))
        });
        if let Some((rule, words)) = weakness(code, test).or(by_mutants) {
            seen.find(rule, test.place(), &test.item.path(), format!("`{}` {words}", test.item.name));
        }
    }

    seen.or_unjudged("there is no #[test] function")
}

fn is_about_surviving(test: Located) -> bool {
    let (file, span) = (&test.unit.file, &test.item.span);
    let comments = file.source.text[span.clone()].lines().filter_map(|line| Some(line.split_once("//")?.1));
    let said =
        Vec::from_iter(comments.chain([&*file.comments_at(span.start)]).map(str::to_lowercase)).join(" ");
    speaks_of(&test.item.name.replace("drops", "").replace("issues", ""), SURVIVES)
        || speaks_of(&said, "panic panicking compile miri leak valgrind github")
        || ["send", "sync"].iter().all(|word| speaks_of(&test.item.name, word))
        || test.item.name.contains("size_of")
        || test.item.attrs.iter().flat_map(identifiers).any(|word| word == "should_panic")
}

fn weakness(code: &Code, test: Located) -> Option<(Rule, String)> {
    let checks = checks::of(code, test);
    let first = |words: fn(&Check) -> Option<&String>| checks.iter().find_map(words);
    let not_empty = first(|check| if let Check::NotEmpty(words) = check { Some(words) } else { None });
    if checks.contains(&Check::Value) {
        None
    } else if let Some(result) =
        first(|check| if let Check::Guarded(words) = check { Some(words) } else { None })
    {
        let is_there = not_empty.is_some() || checks.iter().any(|check| matches!(check, Check::Present(_)));
        (!is_there).then(|| {
            (Rule::MayNotRun, format!("asserts only for what `{result}` gives, which may be nothing"))
        })
    } else if let Some(words) =
        first(|check| if let Check::Tautology(words) = check { Some(words) } else { None })
    {
        (!speaks_of(&test.item.name, REPEATS))
            .then(|| (Rule::SelfComparison, format!("only checks {words}, which always holds")))
    } else if is_about_surviving(test) || checks.last() == Some(&Check::Accepted) {
        None
    } else if let Some(words) = not_empty.or(checks.iter().rev().find_map(|check| {
        if let Check::Present(words) | Check::Shape(words) = check { Some(words) } else { None }
    })) {
        Some((Rule::ShapeOnly, format!("only checks {words}, and no value")))
    } else {
        (checks.is_empty() && !is_for_the_compiler(test))
            .then(|| (Rule::NoAssertion, "asserts nothing".to_owned()))
    }
}

/// It declares types or binds values, and runs nothing.
fn is_for_the_compiler(test: Located) -> bool {
    let declares =
        identifiers(&test.item.body).any(|word| is_one_of(&word, "struct enum impl trait fn type"));
    let body = test.item.body.to_string();
    !body.is_empty() && (declares || !body.contains('('))
}

/// The tests that are about a scored module and kill no mutant of any, with how many they reach.
fn idle_tests<'c>(code: &'c Code, scored: &Scored) -> BTreeMap<(&'c str, usize), usize> {
    let mut tests = BTreeMap::new();
    for module in &scored.censuses {
        let functions = code
            .file(&module.path)
            .into_iter()
            .flat_map(|unit| &unit.file.items)
            .filter(|item| item.is_production());
        let functions = Vec::from_iter(functions.map(|item| &item.name));
        for tally in module.tallies.iter().flatten() {
            let Some(test) = code.test_of(tally) else { continue };
            // One that only passes through on its way to other code owes this module nothing.
            let is_about_it = test.unit.file.path() == module.path
                || identifiers(&test.item.body)
                    .any(|word| word != "new" && word != "default" && functions.contains(&&word));
            let judged = tally.reaches.iter().filter(|index| module.verdicts[**index].status.is_judged());
            let (reached, may_kill) = tests.entry(test.place()).or_insert((0, false));
            *reached += if is_about_it { judged.count() } else { 0 };
            *may_kill |= tally.kills != Kills::None;
        }
    }
    tests
        .into_iter()
        .filter(|(_, (reached, may_kill))| *reached > 0 && !may_kill)
        .map(|(test, (reached, _))| (test, reached))
        .collect()
}
