//! Progress on standard error: a bar at a terminal, plain lines elsewhere.

use std::io::{IsTerminal, Write};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressState, ProgressStyle};

use crate::progress::Progress;
use crate::sys::secrets::conceal;
use crate::text::printable;

/// How often a long stage reports where there is no terminal.
const QUIET_FOR: Duration = Duration::from_secs(10);
/// And one that takes no step.
const SILENT_FOR: Duration = Duration::from_secs(60);

pub struct Display {
    bar: ProgressBar,
    /// Without a terminal: the stage last printed, and when anything last was.
    plain: Option<Arc<Mutex<(String, Instant)>>>,
    afterwards: Afterwards,
}

/// How long the work after this stage is expected to take, in milliseconds.
#[derive(Clone, Default)]
struct Afterwards(Arc<AtomicU64>);

impl Afterwards {
    /// For the whole run, given the time left in this stage.
    fn time_left(&self, in_this_stage: Duration) -> HumanDuration {
        HumanDuration(in_this_stage + Duration::from_millis(self.0.load(Relaxed)))
    }
}

impl Display {
    pub fn new() -> Self {
        if std::io::stderr().is_terminal() && !ProgressBar::new_spinner().is_hidden() {
            Self { bar: ProgressBar::new_spinner(), plain: None, afterwards: Afterwards::default() }
        } else {
            let (bar, plain) = (ProgressBar::hidden(), Arc::new(Mutex::new((String::new(), Instant::now()))));
            let watched = (bar.clone(), Arc::clone(&plain));
            std::thread::spawn(move || show_life(&watched.0, &watched.1));
            Self { bar, plain: Some(plain), afterwards: Afterwards::default() }
        }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}

/// A build has no steps, and minutes of silence look like a hang.
fn show_life(bar: &ProgressBar, last: &Mutex<(String, Instant)>) {
    while !bar.is_finished() {
        let mut last = last.lock().unwrap_or_else(PoisonError::into_inner);
        if last.1.elapsed() > SILENT_FOR && !last.0.is_empty() {
            say(&format!("{}: {} so far", last.0, HumanDuration(bar.elapsed())));
            last.1 = Instant::now();
        }
        drop(last);
        std::thread::sleep(QUIET_FOR);
    }
}

impl Progress for Display {
    fn stage(&self, name: &str, steps: Option<usize>) {
        self.afterwards.0.store(0, Relaxed);
        if steps == Some(0) {
            return;
        }
        let template = match steps {
            Some(2..) => "{spinner} {msg} {pos}/{len} [{bar:24}] about {left} left",
            _ => "{spinner} {msg} ({elapsed})",
        };
        if let Ok(style) = ProgressStyle::with_template(template) {
            let afterwards = self.afterwards.clone();
            let left = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
                let _ = write!(out, "{}", afterwards.time_left(state.eta()));
            };
            self.bar.set_style(style.progress_chars("=> ").with_key("left", left));
        }
        self.bar.reset();
        self.bar.set_length(steps.unwrap_or(0) as u64);
        self.bar.set_message(printable(name));
        if let Some(plain) = &self.plain {
            let mut last = plain.lock().unwrap_or_else(PoisonError::into_inner);
            if last.0 != name {
                say(&steps
                    .filter(|steps| *steps > 1)
                    .map_or(name.to_owned(), |steps| format!("{name} ({steps})")));
                *last = (name.to_owned(), Instant::now());
            }
        } else {
            // Not before the first stage, or it would spin under the questions of `review`.
            self.bar.enable_steady_tick(Duration::from_millis(120));
        }
    }

    fn step(&self) {
        self.bar.inc(1);
        if let Some(plain) = &self.plain {
            let mut last = plain.lock().unwrap_or_else(PoisonError::into_inner);
            let (done, all) = (self.bar.position(), self.bar.length().unwrap_or(0));
            if last.1.elapsed() > QUIET_FOR && done < all {
                let left = self.bar.elapsed().mul_f64((all - done) as f64 / done as f64);
                say(&format!("{}: {done}/{all}, about {} left", last.0, self.afterwards.time_left(left)));
                last.1 = Instant::now();
            }
        }
    }

    fn expect_afterwards(&self, time: Duration) {
        self.afterwards.0.store(time.as_millis() as u64, Relaxed);
    }

    fn note(&self, message: &str) {
        self.bar.suspend(|| say(&format!("note: {message}")));
    }
}

/// A closed standard error is no reason to stop.
pub fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(&conceal(line)));
}

/// Standard error, for the lines of `--verbose`.
pub struct Log;

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        std::io::stderr().write_all(conceal(&String::from_utf8_lossy(line)).as_bytes()).map(|()| line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
