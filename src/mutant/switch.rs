//! Rewrites a module so that one build holds every mutant, each behind a run-time switch.
//!
//! Everything is inserted within the original lines or after the last one, so line numbers in
//! panics, backtraces and the names of doctests stay true.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use super::source::{Source, flatten, span};
use super::{ArmParts, Host, Mutant};
use crate::text::{self, Span};

/// The variable that tells a test process which mutant is on.
pub const VARIABLE: &str = "CRUCIBLE_SWITCH";
const VARIANT_BITS: usize = 12;

/// What answers the switches.
#[derive(Clone, Copy)]
pub enum Runtime<'a> {
    /// One choice for the whole process, from [`VARIABLE`].
    Tests,
    /// The search's drivers choose before each call. The hits of these mutants' sites are not counted.
    Search { quiet: &'a BTreeSet<usize> },
}

impl Runtime<'_> {
    fn code(self, slots: &BTreeMap<usize, Slot>) -> String {
        let code = match self {
            Runtime::Tests => include_str!("runtime.rs.in").replace("@VARIABLE@", VARIABLE),
            Runtime::Search { quiet } => {
                let sites: BTreeSet<_> = quiet.iter().filter_map(|key| Some(slots.get(key)?.site)).collect();
                let exceptions: String = sites.iter().map(|site| format!("&& site != {site} ")).collect();
                include_str!("search_runtime.rs.in").replace("@QUIET@", &exceptions)
            }
        };
        let sites = slots.values().map(|slot| slot.site).max().unwrap_or(0) + 1;
        format!("\n{code}")
            .replace("@SITES@", &sites.to_string())
            .replace("@VARIANT_BITS@", &VARIANT_BITS.to_string())
    }
}

/// For a module with no switch in it, which the search's drivers call all the same.
pub fn idle_search_runtime() -> String {
    Runtime::Search { quiet: &BTreeSet::new() }.code(&BTreeMap::new())
}

// A macro needs no parentheses, which a crate that denies warnings would reject. The original comes
// first so that it sets the type, and a mismatch is reported on the mutant. The last arm is never taken.
const MACRO: &str = "#[allow(unknown_lints, edition_2024_expr_fragment_specifier)] \
    macro_rules! __crucible { ([$($up:tt)*] $site:tt; $original:expr $(; $n:tt => $mutant:expr)*) => { \
    match $($up::)* __crucible::_pick($site) { \
    __on if __on == 0 || true $(&& __on != $n)* => $original, $($n => $mutant,)* _ => loop {} } } } ";

/// Draws the lints that taking code away can draw. Where they are errors, the build says so.
pub const LINT_PROBE: &str = "\nmod __crucible_lints { use self::inner::f as g; mod inner { pub(crate) fn f() {} } \
    fn dead(unused: u8) { let mut a = 0; let mut b = 0; b = a; 'label: loop {} dead(0); } }\n";

/// Where a mutant sits behind the switch. Both numbers count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub site: usize,
    variant: usize,
}

impl Slot {
    /// As the run-time knows it.
    pub fn choice(self) -> usize {
        self.site << VARIANT_BITS | self.variant
    }
}

/// What a test process is told to do.
#[derive(Clone, Copy, Debug)]
pub enum Setting {
    Original,
    /// Run the original, and log the sites that are reached.
    Trace,
    /// Run a mutant, and give up after this many hits of any site.
    Mutant {
        slot: Slot,
        max_hits: u64,
    },
}

impl Setting {
    /// The value of [`VARIABLE`].
    pub fn encode(self, log: &Path) -> String {
        let (choice, max_hits) = match self {
            Setting::Original => (0, 0),
            Setting::Trace => (u32::MAX as usize, 0),
            Setting::Mutant { slot, max_hits } => (slot.choice(), max_hits),
        };
        format!("{choice}:{max_hits}:{}", log.display())
    }
}

/// What the processes of one run wrote to their log.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub sites: BTreeSet<usize>,
    /// An upper bound; 0 for a run with few hits.
    pub hits: u64,
    pub runaway: bool,
}

impl Trace {
    /// Reads and removes a log. A run that reached no site leaves none.
    pub fn take(log: &Path) -> std::io::Result<Self> {
        let mut trace = Self::default();
        let text = match std::fs::read_to_string(log) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(trace),
            other => other?,
        };
        std::fs::remove_file(log)?;
        for line in text.lines() {
            match line.split_once(' ') {
                Some(("site", site)) => trace.sites.extend(site.parse::<usize>()),
                Some(("hits", hits)) => trace.hits = trace.hits.max(hits.parse().unwrap_or(0)),
                _ => trace.runaway |= line == "runaway",
            }
        }
        Ok(trace)
    }
}

/// The rewritten module. Mutants are known by the keys that they were given with.
#[derive(Default)]
pub struct Switched {
    pub text: String,
    pub slots: BTreeMap<usize, Slot>,
    /// Where in `text` each mutant's own code stands.
    pub variants: Vec<(Span, usize)>,
    /// Where in `text` each site stands, and its mutants.
    pub sites: Vec<(Span, Vec<usize>)>,
    /// For each insertion, its offset in the source and the total length inserted so far.
    growth: Vec<(usize, usize)>,
}

impl Switched {
    /// Looks like one more mutant of this site, and runs the original.
    pub fn placebo(&self, site: usize) -> Slot {
        Slot { site, variant: self.slots.values().filter(|slot| slot.site == site).count() + 1 }
    }

    /// The offset in the source of an offset in `text` that lies in unchanged code.
    pub fn source_offset(&self, offset: usize) -> usize {
        let before = self.growth.iter().take_while(|(at, grown)| at + grown <= offset).last();
        offset - before.map_or(0, |(_, grown)| *grown)
    }
}

/// Text to insert, each part with the mutant whose code it is.
type Parts = Vec<(String, Option<usize>)>;

/// What goes before and after a stretch of the source.
struct Wrapper {
    around: Span,
    open: Parts,
    close: Parts,
    mutants: Vec<usize>,
}

impl Wrapper {
    fn insertion(at: usize, text: &str) -> Self {
        Self { around: at..at, open: plain(text), close: Vec::new(), mutants: Vec::new() }
    }
}

/// Mutants that need their own build get no slot. `additions` are inserted as they are.
pub fn render(
    source: &Source,
    mutants: &[(usize, &Mutant)],
    additions: &[(usize, String)],
    runtime: Runtime,
) -> Switched {
    let mut switched = Switched::default();
    let mut sites: Vec<Vec<(usize, &Mutant)>> = Vec::new();
    let mut by_host: HashMap<&Host, usize> = HashMap::new();
    for &(key, mutant) in mutants.iter().filter(|(_, mutant)| mutant.host != Host::OwnBuild) {
        let index = *by_host.entry(&mutant.host).or_insert(sites.len());
        sites.resize_with(sites.len().max(index + 1), Vec::new);
        if sites[index].len() + 2 < 1 << VARIANT_BITS {
            sites[index].push((key, mutant));
            switched.slots.insert(key, Slot { site: index + 1, variant: sites[index].len() });
        }
    }
    let mut wrappers: Vec<_> = additions.iter().map(|(at, text)| Wrapper::insertion(*at, text)).collect();
    let Some(first_item) = source.syntax.items.first().filter(|_| !sites.is_empty()) else {
        weave(&source.text, &wrappers, &mut switched);
        switched.text.extend(matches!(runtime, Runtime::Search { .. }).then(idle_search_runtime));
        return switched;
    };

    // Blanking keeps every offset.
    let keywords = sites.iter().filter_map(|site| site[0].1.item.const_keyword.clone());
    let text = text::splice(&source.text, keywords.map(|keyword| (keyword, "     ")));
    wrappers.push(Wrapper::insertion(span(first_item).start, MACRO));
    let ticks: BTreeMap<_, _> = sites.iter().flat_map(|site| ticks(site[0].1)).collect();
    wrappers.extend(ticks.iter().map(|(at, tick)| Wrapper::insertion(*at, tick)));
    for (index, site) in sites.iter().enumerate() {
        wrappers.extend(wrap(&text, index + 1, site));
    }
    weave(&text, &wrappers, &mut switched);
    switched.text += &runtime.code(&switched.slots);
    switched
}

/// Each turn of a loop counts as a hit of site 0, or one with no other site in it could spin unseen.
fn ticks(mutant: &Mutant) -> impl Iterator<Item = (usize, String)> {
    let tick = format!(" __crucible!([{}] 0; ()); ", "super ".repeat(mutant.item.depth));
    mutant.item.loops.iter().map(move |at| (*at, tick.clone()))
}

fn plain(text: impl Into<String>) -> Parts {
    vec![(text.into(), None)]
}

fn wrap(text: &str, site: usize, mutants: &[(usize, &Mutant)]) -> Vec<Wrapper> {
    let first = mutants[0].1;
    let head = format!("[{}] {site}; ", "super ".repeat(first.item.depth));
    let keys: Vec<_> = mutants.iter().map(|(key, _)| *key).collect();
    let variants = |code: &dyn Fn(&Mutant) -> String, end: &str| -> Parts {
        let numbered = mutants.iter().enumerate();
        let parts = numbered.flat_map(|(index, (key, mutant))| {
            [(format!("; {} => ", index + 1), None), (code(mutant), Some(*key))]
        });
        parts.chain(plain(end)).collect()
    };
    let wrapper = |around: &Span, open: String, close: Parts| Wrapper {
        around: around.clone(),
        open: plain(open),
        close,
        mutants: keys.clone(),
    };
    match &first.host {
        Host::Expression(host) => {
            vec![wrapper(
                host,
                format!(" __crucible!({head}"),
                variants(&|mutant| patched(text, host, mutant), ")"),
            )]
        }
        // As a block it can also follow `else`, and be an arm with no comma.
        Host::Statement(host) => {
            let close = variants(&|mutant| format!("{{ {} }}", patched(text, host, mutant)), "} }");
            vec![wrapper(host, format!(" {{ __crucible!{{{head}{{ "), [plain(" }"), close].concat())]
        }
        Host::Entry(at) => {
            let close = variants(&|mutant| format!("return {}", mutant.replacement), "); ");
            vec![wrapper(&(*at..*at), format!("__crucible!({head}()"), close)]
        }
        Host::Arm(arm) => {
            let copies = mutants
                .iter()
                .enumerate()
                .filter(|(_, (_, mutant))| text::contains(&arm.pattern, &mutant.span));
            let open = copies
                .map(|(index, (key, mutant))| (arm_copy(text, arm, mutant, &head, index + 1), Some(*key)))
                .collect();
            let off = variants(&|_| "false".to_owned(), ")");
            let guard = match &arm.guard {
                Some(guard) => wrapper(guard, format!(" __crucible!({head}"), off),
                None => {
                    wrapper(&(arm.pattern.end..arm.pattern.end), format!(" if __crucible!({head}true"), off)
                }
            };
            vec![Wrapper { around: arm.whole.clone(), open, close: Vec::new(), mutants: keys.clone() }, guard]
        }
        Host::OwnBuild => Vec::new(),
    }
}

fn patched(text: &str, host: &Span, mutant: &Mutant) -> String {
    let is_kept = |at: &usize| {
        host.start < *at && *at < host.end && !(mutant.span.start < *at && *at < mutant.span.end)
    };
    let ticks = ticks(mutant).filter(|(at, _)| is_kept(at)).map(|(at, tick)| (at..at, tick));
    let edits = ticks.chain([(mutant.span.clone(), mutant.replacement.clone())]);
    flatten(&text::splice(
        &text[host.clone()],
        edits.map(|(span, code)| (span.start - host.start..span.end - host.start, code)),
    ))
}

fn arm_copy(text: &str, arm: &ArmParts, mutant: &Mutant, head: &str, variant: usize) -> String {
    let pattern = patched(text, &(arm.whole.start..arm.pattern.end), mutant);
    let guard = arm.guard.clone().map_or("true".to_owned(), |guard| flatten(&text[guard]));
    format!(
        "{pattern} if __crucible!({head}false; {variant} => {guard}) => {}, ",
        flatten(&text[arm.body.clone()])
    )
}

fn weave(text: &str, wrappers: &[Wrapper], switched: &mut Switched) {
    // At one offset: what ends there, innermost first; then bare insertions; then what starts there, outermost first.
    let mut events = Vec::new();
    for (index, wrapper) in wrappers.iter().enumerate() {
        let (Span { start, end }, order) = (&wrapper.around, index as isize);
        if start == end {
            events.extend([
                (*start, 1, Reverse(0), order, false, index),
                (*start, 1, Reverse(0), order, true, index),
            ]);
        } else {
            events.extend([
                (*start, 2, Reverse(*end), order, false, index),
                (*end, 0, Reverse(*start), -order, true, index),
            ]);
        }
    }
    events.sort();
    let (mut done, mut starts) = (0, vec![0; wrappers.len()]);
    for (at, _, _, _, closing, index) in events {
        let wrapper = &wrappers[index];
        switched.text += &text[done..at];
        done = at;
        if !closing {
            starts[index] = switched.text.len();
        }
        for (code, mutant) in if closing { &wrapper.close } else { &wrapper.open } {
            let start = switched.text.len();
            switched.text += code;
            switched.variants.extend(mutant.map(|key| (start..switched.text.len(), key)));
        }
        if closing && !wrapper.mutants.is_empty() {
            switched.sites.push((starts[index]..switched.text.len(), wrapper.mutants.clone()));
        }
        switched.growth.push((at, switched.text.len() - at));
    }
    switched.text += &text[done..];
}
