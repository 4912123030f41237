//! How long the modules of a `harden` run will take, for the progress line.

use std::time::{Duration, Instant};

use crate::progress::Part;

/// What a module takes beside its builds.
const SEARCH: Duration = Duration::from_secs(10);
/// How many times longer its builds take than the check that a new test would count, which makes two.
const BUILDS: u32 = 5;

pub struct Forecast {
    modules: usize,
    begun: usize,
    /// The modules with survivors whose rounds have yet to begin.
    open: u32,
    /// When the current module was begun, and whether it has rounds.
    current: (Instant, bool),
    /// What each took that had rounds.
    times: Vec<Duration>,
}

impl Forecast {
    pub fn new(modules: usize, with_survivors: usize) -> Self {
        Self {
            modules,
            begun: 0,
            open: with_survivors as u32,
            current: (Instant::now(), false),
            times: Vec::new(),
        }
    }

    pub fn begin_module(&mut self, path: &str) -> Part {
        let (began, had_rounds) = std::mem::replace(&mut self.current, (Instant::now(), false));
        self.times.extend(had_rounds.then(|| began.elapsed()));
        self.begun += 1;
        Part {
            name: self.name(path),
            time: Duration::ZERO,
            later: self.mean().unwrap_or_default() * self.open,
        }
    }

    /// Once the module is checked, and has survivors.
    pub fn begin_rounds(&mut self, path: &str) -> Part {
        (self.open, self.current.1) = (self.open.saturating_sub(1), true);
        let time = self.mean().unwrap_or(SEARCH + self.current.0.elapsed() * BUILDS);
        Part { name: self.name(path), time, later: time * self.open }
    }

    fn name(&self, path: &str) -> Option<String> {
        (self.modules > 1).then(|| format!("{path} ({} of {})", self.begun, self.modules))
    }

    fn mean(&self) -> Option<Duration> {
        self.times.iter().sum::<Duration>().checked_div(self.times.len() as u32)
    }
}
