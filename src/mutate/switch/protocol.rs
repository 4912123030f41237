//! What passes between us and a test process: the choice of mutant in, and the log of what it reached out.

use std::collections::BTreeSet;
use std::path::Path;

/// The variable that tells a test process which mutant is on.
pub const VARIABLE: &str = "CRUCIBLE_SWITCH";
pub(super) const VARIANT_BITS: usize = 12;

/// Where a mutant sits behind the switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// A test must reach this site to meet the mutant. Sites count from 1.
    pub site: usize,
    /// The site that holds its code, which may be another, and its number there.
    pub(super) choice: usize,
}

impl Slot {
    /// As the run-time knows it.
    pub fn choice(self) -> usize {
        self.choice
    }
}

/// What a test process is told to do.
#[derive(Clone, Copy, Debug)]
pub enum Setting {
    Original,
    /// Run the original, and log the sites that are reached.
    Trace,
    /// Run a mutant, and give up after this many hits: calls of switched functions, and turns of their loops.
    Mutant {
        slot: Slot,
        max_hits: u64,
        /// From this many hits on, it looks for proof that it goes in circles.
        watch_at: Option<u64>,
    },
}

impl Setting {
    /// The value of [`VARIABLE`].
    pub fn encode(self, log: &Path) -> String {
        let (choice, max_hits, watch_at) = match self {
            Setting::Original => (0, 0, 0),
            Setting::Trace => (u32::MAX as usize, 0, 0),
            Setting::Mutant { slot, max_hits, watch_at } => (slot.choice(), max_hits, watch_at.unwrap_or(0)),
        };
        format!("{choice}:{max_hits}:{watch_at}:{}", log.display())
    }
}

/// A statement on one line that logs a function as entered while tracing. It needs no run-time, and so fits any crate.
pub fn report_of_entry(function: usize) -> String {
    let (tracing, atomic) = (Setting::Trace.encode(Path::new("")), "__std::sync::atomic");
    format!(
        " #[allow(unused_qualifications)] {{ #[cfg(all())] extern crate std as __std; \
        static __ENTERED: {atomic}::AtomicBool = {atomic}::AtomicBool::new(false); \
        if !__ENTERED.swap(true, {atomic}::Ordering::Relaxed) {{ \
        let __setting = __std::env::var({VARIABLE:?}).unwrap_or_default(); \
        let __log = __std::fs::OpenOptions::new().create(true).append(true).open(__setting.strip_prefix({tracing:?}).unwrap_or(\"\")); \
        let __written = __log.and_then(|mut __log| __std::io::Write::write_all(&mut __log, b\"function {function}\\n\")); }} }} "
    )
}

/// What the processes of one run wrote to their log.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// Logged only while tracing.
    pub sites: BTreeSet<usize>,
    /// The switched functions that were entered, under a mutant too.
    pub functions: BTreeSet<usize>,
    /// To within a factor of two; 0 for a run with few hits.
    pub hits: u64,
    pub gave_up: Option<GaveUp>,
}

/// Why the run-time ended its process.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GaveUp {
    /// It may only be slow.
    OutOfHits,
    /// It is back in a state that it has been in, and so will never end.
    InCircles,
}

impl Trace {
    pub fn ran_out_of_hits(&self) -> bool {
        self.gave_up == Some(GaveUp::OutOfHits)
    }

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
                Some(("function", function)) => trace.functions.extend(function.parse::<usize>()),
                Some(("hits", hits)) => trace.hits = trace.hits.max(hits.parse().unwrap_or(0)),
                Some(("stop", "hits")) => trace.gave_up = Some(GaveUp::OutOfHits),
                Some(("stop", "circles")) => trace.gave_up = Some(GaveUp::InCircles),
                _ => {}
            }
        }
        Ok(trace)
    }
}
