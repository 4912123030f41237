//! Rewrites a module so that one build holds every mutant, each behind a run-time switch.
//!
//! Everything is inserted within the original lines or after the last one, so line numbers in
//! panics, backtraces and the names of doctests stay true.

mod protocol;
mod site;
mod weave;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::source::{Source, span};
use super::{Doubt, Host, Mutant};
use crate::text::{self, Span};
use protocol::VARIANT_BITS;
pub use protocol::{Setting, Slot, Trace, VARIABLE};
use site::{Function, Site};
use weave::{Wrapper, weave};

/// What answers the switches.
#[derive(Clone, Copy)]
pub enum Runtime<'a> {
    /// One choice for the whole process, from [`VARIABLE`].
    Tests,
    /// The search's drivers choose before each call. The hits of these mutants' sites are not counted.
    Search { quiet: &'a BTreeSet<usize> },
}

impl Runtime<'_> {
    fn code(self, slots: &BTreeMap<usize, Slot>, sites: usize, functions: usize) -> String {
        let code = match self {
            Runtime::Tests => include_str!("runtime.rs.in").replace("@VARIABLE@", VARIABLE),
            Runtime::Search { quiet } => {
                let sites: BTreeSet<_> = quiet.iter().filter_map(|key| Some(slots.get(key)?.site)).collect();
                let exceptions: String = sites.iter().map(|site| format!("&& site != {site} ")).collect();
                include_str!("search_runtime.rs.in").replace("@QUIET@", &exceptions)
            }
        };
        format!("\n{code}")
            .replace("@SITES@", &(sites + 1).to_string())
            .replace("@FUNCTIONS@", &functions.to_string())
            .replace("@VARIANT_BITS@", &VARIANT_BITS.to_string())
    }
}

/// For a module with no switch in it, which the search's drivers call all the same.
pub fn idle_search_runtime() -> String {
    Runtime::Search { quiet: &BTreeSet::new() }.code(&BTreeMap::new(), 0, 0)
}

/// Draws the lints that taking code away can draw. Where they are errors, the build says so.
pub const LINT_PROBE: &str = "\nmod __crucible_lints { use self::inner::f as g; mod inner { pub(crate) fn f() {} } \
    fn dead(unused: u8) { let mut a = 0; let mut b = 0; b = a; 'label: loop {} dead(0); } }\n";

/// How much code a mutant's switch swaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// Its host.
    Narrow,
    /// The whole body of its function, which the compiler then checks as it would the patched text.
    /// A site with no mutant in it may stay at its host, to tell which tests reach that.
    Wide { marked: bool },
}

impl Width {
    /// The first to try, if a switch can stand there at all.
    pub fn of(mutant: &Mutant) -> Option<Self> {
        match mutant.host {
            Host::OwnBuild => None,
            Host::Entry(_) => Some(Self::Wide { marked: false }),
            _ if mutant.doubt == Doubt::Types && mutant.item.can_be_copied => {
                Some(Self::Wide { marked: true })
            }
            _ => Some(Self::Narrow),
        }
    }

    /// The next to try, when the compiler objects to this one.
    pub fn next(self, mutant: &Mutant) -> Option<Self> {
        let wide = Self::Wide { marked: false };
        (self != wide && mutant.item.can_be_copied).then_some(wide)
    }
}

/// The rewritten module. Mutants are known by the keys that they were given with.
#[derive(Default)]
pub struct Switched {
    pub text: String,
    pub slots: BTreeMap<usize, Slot>,
    /// Where in `text` each mutant's own code stands.
    pub variants: Vec<(Span, usize)>,
    /// Where in `text` each site stands, and the mutants that it is there for.
    pub sites: Vec<(Span, Vec<usize>)>,
    /// For each insertion, its offset in the source and the total length inserted so far.
    growth: Vec<(usize, usize)>,
}

impl Switched {
    /// Looks like one more mutant beside this one, and runs the original.
    pub fn placebo(&self, beside: Slot) -> Slot {
        let siblings =
            self.slots.values().filter(|slot| slot.choice >> VARIANT_BITS == beside.choice >> VARIANT_BITS);
        Slot { choice: siblings.map(|slot| slot.choice).max().unwrap_or(0) + 1, ..beside }
    }

    /// The offset in the source of an offset in `text` that lies in unchanged code.
    pub fn source_offset(&self, offset: usize) -> usize {
        let before = self.growth.partition_point(|(at, grown)| at + grown <= offset);
        offset - before.checked_sub(1).map_or(0, |last| self.growth[last].1)
    }
}

/// `additions` are inserted as they are.
pub fn render(
    source: &Source,
    mutants: &[(usize, &Mutant, Width)],
    additions: &[(usize, String)],
    runtime: Runtime,
) -> Switched {
    let mut switched = Switched::default();
    let sites = gather(mutants, &mut switched.slots);
    let mut wrappers: Vec<_> = additions.iter().map(|(at, text)| Wrapper::insertion(*at, text)).collect();
    let Some(first_item) = source.syntax.items.first().filter(|_| !sites.is_empty()) else {
        weave(&source.text, &wrappers, &mut switched);
        switched.text.extend(matches!(runtime, Runtime::Search { .. }).then(idle_search_runtime));
        return switched;
    };

    let mut by_item: BTreeMap<_, Vec<_>> = BTreeMap::new();
    sites.iter().for_each(|site| by_item.entry(site.item.span.start).or_default().push(site));
    // Blanking keeps every offset.
    let keywords = by_item.values().filter_map(|sites| sites[0].item.const_keyword.clone());
    let text = text::splice(&source.text, keywords.map(|keyword| (keyword, "     ")));
    wrappers.push(Wrapper::insertion(span(first_item).start, site::MACRO));
    for (number, sites) in by_item.values().enumerate() {
        let function = Function {
            text: &text,
            item: sites[0].item,
            number: matches!(runtime, Runtime::Tests).then_some(number),
        };
        wrappers.extend(function.instrument(sites));
    }
    weave(&text, &wrappers, &mut switched);
    switched.text += &runtime.code(&switched.slots, sites.len(), by_item.len());
    switched
}

fn gather<'m>(mutants: &[(usize, &'m Mutant, Width)], slots: &mut BTreeMap<usize, Slot>) -> Vec<Site<'m>> {
    let (mut sites, mut numbers) = (Vec::<Site>::new(), HashMap::new());
    for &(key, mutant, width) in mutants {
        let mut site_at = |host: Host| {
            let index = *numbers.entry(host.clone()).or_insert(sites.len());
            if index == sites.len() {
                sites.push(Site {
                    number: index + 1,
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
                    site: mark.unwrap_or(holder) + 1,
                    choice: sites[holder].choice(sites[holder].variants.len()),
                },
            );
        }
    }
    sites
}
