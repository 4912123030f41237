//! Rewrites one file.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::protocol::VARIANT_BITS;
use super::site::{self, Function, Site};
use super::twin::constant;
use super::weave::{Wrapper, weave};
use super::{Slot, Width};
use crate::mutate::{Host, Item, Mutant, WrittenIn};
use crate::project::Source;
use crate::project::source::span;
use crate::text::{self, Span};

/// How one file fits in with the others of a build.
pub struct FileLayout {
    /// Sites and functions are numbered across all files, and this file's follow these numbers.
    pub sites_before: usize,
    /// None where functions do not report to the run-time, and every site asks it.
    pub functions_before: Option<usize>,
    /// True if the run-time is appended to this file, and false if to the crate's root.
    pub has_own_runtime: bool,
    /// The name of the run-time's module.
    pub runtime_name: String,
    /// Whether each turn of a loop is a hit.
    pub counts_turns: bool,
    /// Each file has its own, since `#[macro_use]` carries a macro into other files.
    pub macro_name: String,
}

impl FileLayout {
    /// The path from so many inline modules deep to the module that holds the run-time, as the switch's macro takes it.
    pub fn way_to_runtime(&self, depth: usize) -> String {
        if self.has_own_runtime { format!("[{}]", "super ".repeat(depth)) } else { "[crate]".to_owned() }
    }
}

/// Mutants are known here by their places in the module.
#[derive(Default)]
pub struct SwitchedFile {
    pub text: String,
    pub slots: BTreeMap<usize, Slot>,
    /// Where in `text` each mutant's own code stands.
    pub variants: Vec<(Span, usize)>,
    /// Where in `text` each site stands, and the mutants that it is there for.
    pub sites: Vec<(Span, Vec<usize>)>,
    /// The number that each function reports when it is entered, and where its statements start in the source.
    pub functions: Vec<(usize, usize)>,
    pub(super) last_site: usize,
    /// For each insertion, its offset in the source and the total length inserted so far.
    pub(super) growth: Vec<(usize, usize)>,
}

impl SwitchedFile {
    /// `inserts` go in as they are, and `innermost` within any switch on the same code. The functions of `reporting` tell
    /// when they are entered, even with no switch in them.
    pub(super) fn render(
        source: &Source,
        mutants: &[(usize, &Mutant, Width)],
        reporting: &[Arc<Item>],
        inserts: &[(usize, String)],
        innermost: Vec<Wrapper>,
        layout: &FileLayout,
    ) -> Self {
        let mut switched = Self::default();
        let sites = gather(mutants, layout.sites_before, &mut switched.slots);
        switched.last_site = layout.sites_before + sites.len();
        let mut wrappers: Vec<_> = inserts.iter().map(|(at, text)| Wrapper::insertion(*at, text)).collect();
        let (twins, in_functions): (Vec<_>, Vec<_>) = sites.iter().partition(|site| site.host.is_twin());
        let mut by_item: BTreeMap<_, _> =
            reporting.iter().map(|item| (item.span.start, (&**item, Vec::new()))).collect();
        for site in in_functions {
            by_item.entry(site.item.span.start).or_insert((site.item, Vec::new())).1.push(site);
        }
        let keywords = by_item.values().filter_map(|(item, _)| item.const_keyword.as_ref());
        let derives = twins.iter().flat_map(|site| match &site.host {
            Host::SerdeType(data) => &data.blanked[..],
            _ => &[],
        });
        let text = blank(&source.text, keywords.chain(derives));
        let uses_the_macro = by_item.values().any(|(item, _)| item.written_in != WrittenIn::MacroRules);
        if let Some(first) =
            source.syntax.items.first().filter(|_| !sites.is_empty() && (uses_the_macro || !twins.is_empty()))
        {
            wrappers.push(Wrapper::insertion(
                span(first).start,
                &site::MACRO.replace("@NAME@", &layout.macro_name).replace("@RUNTIME@", &layout.runtime_name),
            ));
        }
        for (place, (item, sites)) in (1..).zip(by_item.values()) {
            let number = layout
                .functions_before
                .filter(|_| item.written_in == WrittenIn::File)
                .map(|before| before + place);
            switched.functions.extend(number.zip(item.body.as_ref().map(|body| body.start)));
            wrappers.extend(Function { text: &text, item, file: layout, number }.instrument(sites));
        }
        let mut constants = Vec::new();
        for site in twins {
            match &site.host {
                Host::Constant(constant) => constants.push((site, &**constant)),
                Host::SerdeType(data) => wrappers.extend(data.wrap(site, &source.text, layout)),
                _ => {}
            }
        }
        wrappers.extend(constant::wrappers(&constants, &source.text, layout));
        wrappers.extend(innermost);
        weave(&text, &wrappers, &mut switched);
        switched
    }

    /// The offset in the source of an offset in `text` that lies in unchanged code.
    pub fn source_offset(&self, offset: usize) -> usize {
        let before = self.growth.partition_point(|(at, grown)| at + grown <= offset);
        offset - before.checked_sub(1).map_or(0, |last| self.growth[last].1)
    }
}

/// Keeps every offset and every line.
fn blank<'s>(text: &str, spans: impl Iterator<Item = &'s Span>) -> String {
    let spaces =
        |code: &str| code.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect::<String>();
    text::splice(text, spans.map(|span| (span.clone(), spaces(&text[span.clone()]))))
}

fn gather<'m>(
    mutants: &[(usize, &'m Mutant, Width)],
    sites_before: usize,
    slots: &mut BTreeMap<usize, Slot>,
) -> Vec<Site<'m>> {
    let (mut sites, mut numbers) = (Vec::<Site>::new(), HashMap::new());
    for &(key, mutant, width) in mutants {
        let mut site_at = |host: Host| {
            let index = *numbers.entry(host.clone()).or_insert(sites.len());
            if index == sites.len() {
                sites.push(Site {
                    number: sites_before + index + 1,
                    host,
                    item: &mutant.item,
                    variants: Vec::new(),
                    marks: Vec::new(),
                });
            }
            index
        };
        let (holder, mark) = match (width, &mutant.item.body) {
            (Width::Wide { marked }, Some(body)) => {
                (site_at(Host::Entry(body.clone())), marked.then(|| site_at(mutant.host.clone())))
            }
            _ => (site_at(mutant.host.clone()), None),
        };
        // One number stays free for the placebo.
        if sites[holder].variants.len() + 2 < 1 << VARIANT_BITS {
            sites[holder].variants.push((key, mutant));
            mark.iter().for_each(|mark| sites[*mark].marks.push(key));
            slots.insert(
                key,
                Slot {
                    site: sites[mark.unwrap_or(holder)].number,
                    choice: sites[holder].choice(sites[holder].variants.len()),
                },
            );
        }
    }
    sites
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_switch_parses_and_moves_no_line() {
        let code = "//! Docs.\nconst fn f(a: u8) -> u8 {\n    g(\"two\nlines\", // why\n      a + 1).min(2);\n    match a {\n        1 | 2 if a > 1 => {\n            h();\n        }\n        _ => {}\n    }\n    last\n}";
        let source = Source::parse("src/m.rs", code.to_owned()).unwrap();
        let all = crate::mutate::generate(&source, Default::default()).unwrap().mutants;
        let placed: Vec<_> =
            all.iter().enumerate().map(|(key, mutant)| (key, mutant, Width::of(mutant).unwrap())).collect();
        let layout = FileLayout {
            sites_before: 0,
            functions_before: Some(0),
            has_own_runtime: true,
            runtime_name: "runtime".to_owned(),
            counts_turns: true,
            macro_name: "switch".to_owned(),
        };
        let switched = SwitchedFile::render(&source, &placed, &[], &[], Vec::new(), &layout);
        assert_eq!(switched.slots.len(), all.len());
        assert!(syn::parse_file(&switched.text).is_ok());
        assert_eq!(switched.text.lines().position(|line| line.trim() == "last"), Some(11));
        assert_eq!(switched.source_offset(switched.text.find("last\n").unwrap()), code.find("last").unwrap());
    }
}
