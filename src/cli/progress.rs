//! Progress on standard error: one line that changes at a terminal, and elsewhere that line now and then.

use std::io::{IsTerminal, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressState, ProgressStyle};

use crate::progress::{Part, Progress};
use crate::sys::secrets::conceal;
use crate::text::printable;

/// Between two lines of a log. The pause grows with the run, up to the second.
const PAUSE: (Duration, Duration) = (Duration::from_secs(15), Duration::from_secs(60));

pub struct Display {
    spinner: ProgressBar,
    status: Shared,
}

#[derive(Clone)]
struct Shared(Arc<Mutex<Status>>);

impl Shared {
    fn get(&self) -> MutexGuard<'_, Status> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Status {
    part: Part,
    part_began: Instant,
    /// None before the first.
    stage: Option<Stage>,
}

struct Stage {
    name: String,
    began: Instant,
    done: usize,
    steps: usize,
    afterwards: Duration,
}

impl Status {
    fn line(&self, now: Instant) -> String {
        let Some(stage) = &self.stage else { return String::new() };
        let mut line =
            self.part.name.iter().map(|part| format!("{part}: ")).collect::<String>() + &stage.name;
        match stage.steps {
            ..2 => {}
            100 => line += &format!(" {}%", stage.done),
            steps => line += &format!(" {}/{steps}", stage.done),
        }
        let by_steps = (stage.steps > 1 && stage.done > 0).then(|| {
            let open = stage.steps.saturating_sub(stage.done);
            (now - stage.began).mul_f64(open as f64 / stage.done as f64) + stage.afterwards
        });
        let by_plan = self.part.time.checked_sub(now - self.part_began).filter(|_| !self.part.time.is_zero());
        let left = by_steps.max(by_plan).unwrap_or_default() + self.part.later;
        line.extend((left.as_secs() > 0).then(|| format!(", about {} left", HumanDuration(left))));
        printable(&line)
    }
}

impl Display {
    pub fn new() -> Self {
        let status = Status { part: Part::default(), part_began: Instant::now(), stage: None };
        let status = Shared(Arc::new(Mutex::new(status)));
        let spinner =
            if std::io::stderr().is_terminal() { ProgressBar::new_spinner() } else { ProgressBar::hidden() };
        if let Ok(style) = ProgressStyle::with_template("{spinner} {elapsed:>3} {status}") {
            let status = status.clone();
            spinner.set_style(style.with_key(
                "status",
                move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
                    let _ = out.write_str(&status.get().line(Instant::now()));
                },
            ));
        }
        Self { spinner, status }
    }

    pub fn clear(&self) {
        self.spinner.finish_and_clear();
    }

    /// Not before the first stage, or it would run under the questions of `review`.
    fn start(&self) {
        if !self.spinner.is_hidden() {
            return self.spinner.enable_steady_tick(Duration::from_millis(120));
        }
        let (spinner, status) = (self.spinner.clone(), self.status.clone());
        say(&status.get().line(Instant::now()));
        std::thread::spawn(move || {
            loop {
                std::thread::sleep((spinner.elapsed() / 4).clamp(PAUSE.0, PAUSE.1));
                if spinner.is_finished() {
                    return;
                }
                say(&status.get().line(Instant::now()));
            }
        });
    }
}

impl Progress for Display {
    fn stage(&self, name: &str, steps: Option<usize>) {
        if steps == Some(0) {
            return;
        }
        tracing::debug!("{name}");
        let (name, steps) = (name.to_owned(), steps.unwrap_or(0));
        let stage = Stage { name, began: Instant::now(), done: 0, steps, afterwards: Duration::ZERO };
        let is_first = self.status.get().stage.replace(stage).is_none();
        if is_first {
            self.start();
        }
    }

    fn step(&self) {
        self.status.get().stage.iter_mut().for_each(|stage| stage.done += 1);
    }

    fn expect_afterwards(&self, time: Duration) {
        self.status.get().stage.iter_mut().for_each(|stage| stage.afterwards = time);
    }

    fn part(&self, part: Part) {
        let mut status = self.status.get();
        (status.part, status.part_began) = (part, Instant::now());
    }

    fn note(&self, message: &str) {
        self.spinner.suspend(|| say(&format!("note: {message}")));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_is_that_of_the_whole_run_as_far_as_it_is_known() {
        let (began, seconds) = (Instant::now(), Duration::from_secs);
        let line = |done, steps, part| {
            let stage = Stage { name: "Judging".to_owned(), began, done, steps, afterwards: seconds(5) };
            Status { part, part_began: began, stage: Some(stage) }.line(began + seconds(10))
        };
        let part =
            |time, later| Part { name: Some("a.rs".to_owned()), time: seconds(time), later: seconds(later) };
        assert_eq!(line(0, 0, Part::default()), "Judging");
        assert_eq!(line(0, 4, Part::default()), "Judging 0/4");
        assert_eq!(line(1, 4, Part::default()), "Judging 1/4, about 35 seconds left");
        assert_eq!(line(1, 4, part(20, 7)), "a.rs: Judging 1/4, about 42 seconds left");
        assert_eq!(line(1, 4, part(50, 7)), "a.rs: Judging 1/4, about 47 seconds left");
        assert_eq!(line(0, 0, part(9, 0)), "a.rs: Judging");
    }
}
