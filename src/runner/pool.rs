//! Does a job for each of many items, several at a time where that is safe.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use anyhow::Result;

use super::libtest::Libtest;
use super::{Exclusions, Pace, TestRunner};
use crate::build::Build;
use crate::progress::Progress;
use crate::sys::{self, Cores};

/// How many jobs may be under way for each core, all but one of them waiting for a test that sleeps.
const JOBS_PER_CORE: usize = 12;
/// A machine with few cores gets more: four for each GiB of memory, and at most this many.
const JOBS_OF_A_SMALL_MACHINE: usize = 64;
/// Beyond this many, and one for every four jobs that are done, it is quicker to run one job at a time.
const FEW_DISTURBANCES: usize = 8;

fn most_jobs(cores: usize) -> usize {
    let by_memory = sys::installed_memory().map_or(0, |bytes| (bytes >> 28) as usize);
    by_memory.min(JOBS_OF_A_SMALL_MACHINE).max(cores * JOBS_PER_CORE)
}

pub struct Pool<'a> {
    progress: &'a dyn Progress,
    cores: usize,
    is_serial: AtomicBool,
}

pub enum Event<'r, R> {
    /// The result for the item at this place, which no other job has disturbed.
    Done(usize, &'r R),
    /// The results so far may have been disturbed after all, and are made again.
    StartedOver,
}

struct Results<R> {
    sound: Vec<Option<R>>,
    /// The results that came in after the scratch copy was last checked for changes.
    unchecked: Vec<(usize, R)>,
    next_look: Instant,
}

impl<R> Results<R> {
    fn missing(&self, among: &[usize]) -> Vec<usize> {
        among.iter().copied().filter(|index| self.sound[*index].is_none()).collect()
    }

    fn accept(&mut self, listen: &dyn Fn(Event<R>)) {
        for (index, result) in self.unchecked.drain(..) {
            listen(Event::Done(index, &result));
            self.sound[index] = Some(result);
        }
    }
}

impl<'a> Pool<'a> {
    pub fn new(progress: &'a dyn Progress, cores: usize, is_serial: bool) -> Self {
        Self { progress, cores, is_serial: AtomicBool::new(is_serial) }
    }

    /// From now on one test runs at a time, and the tree is reset after each. Returns false if that was so already.
    pub fn go_serial(&self, why: &str) -> bool {
        let changed = !self.is_serial.swap(true, Relaxed);
        if changed {
            self.progress.note(&format!("{why}, so they run one at a time"));
        }
        changed
    }

    /// Returns the results in order. All jobs share one tree. If a test writes there, the jobs that were under way
    /// are done again in ever smaller groups, until the one that writes is alone.
    pub(super) fn each<T: Sync, R: Send>(
        &self,
        build: &Build,
        (exclusions, pace): (&Exclusions, Pace),
        items: &[T],
        job: impl Fn(&dyn TestRunner, &T) -> Result<R> + Sync,
        listen: impl Fn(Event<R>) + Sync,
    ) -> Result<Vec<R>> {
        let scratch = &build.builder.scratch;
        let mut results = Results {
            sound: items.iter().map(|_| None).collect(),
            unchecked: Vec::new(),
            next_look: Instant::now(),
        };
        let everything = || vec![Vec::from_iter(0..items.len())];
        let (mut groups, mut disturbances) = (everything(), 0);
        while let Some(due) = groups.pop() {
            if due.is_empty() {
                continue;
            }
            let is_serial = due.len() == 1 || self.is_serial.load(Relaxed);
            let cores = if is_serial { 1 } else { self.cores };
            let (all_cores, shared) = (Cores::new(cores), Mutex::new(&mut results));
            let (next, stop, port_was_taken) =
                (AtomicUsize::new(0), AtomicBool::new(false), AtomicBool::new(false));
            let work = |number: usize| -> Result<()> {
                let runner = Libtest {
                    build,
                    exclusions,
                    pace,
                    core: all_cores.claim(),
                    log: scratch.temp().join(number.to_string()).join("log"),
                    jobs: cores,
                    resets_the_tree: is_serial,
                    port_was_taken: &port_was_taken,
                };
                while let Some(&index) = due.get(next.fetch_add(1, Relaxed)).filter(|_| !stop.load(Relaxed)) {
                    let result = job(&runner, &items[index]).inspect_err(|_| stop.store(true, Relaxed))?;
                    let mut results = shared.lock().unwrap_or_else(PoisonError::into_inner);
                    results.unchecked.push((index, result));
                    let now = Instant::now();
                    if !is_serial && now < results.next_look {
                        continue;
                    } else if is_serial || !(port_was_taken.load(Relaxed) || scratch.is_disturbed()) {
                        results.next_look = now + now.elapsed() * 100;
                        results.accept(&listen);
                    } else {
                        stop.store(true, Relaxed);
                    }
                }
                Ok(())
            };
            // With one core, tests never overlap: the user may have asked for that because they share something.
            let threads = if cores == 1 { 1 } else { due.len().min(most_jobs(cores)) };
            std::thread::scope(|scope| {
                let work = &work;
                let workers: Vec<_> = (0..threads).map(|number| scope.spawn(move || work(number))).collect();
                let ends = workers.into_iter().map(|worker| worker.join());
                ends.map(|end| end.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                    .fold(Ok(()), Result::and)
            })?;
            let was_written = !is_serial && scratch.reset(false)?;
            if !is_serial && port_was_taken.load(Relaxed) {
                self.go_serial("tests may share a port");
                results.sound.fill_with(|| None);
                listen(Event::StartedOver);
                groups = everything();
            } else if was_written {
                let (begun, rest) = due.split_at(next.into_inner().min(due.len()));
                let suspects = results.missing(begun);
                groups.push(rest.to_vec());
                groups.extend(suspects.chunks(suspects.len().div_ceil(2).max(1)).rev().map(<[_]>::to_vec));
                disturbances += 1;
                if disturbances > FEW_DISTURBANCES + results.sound.iter().flatten().count() / 4 {
                    self.go_serial("tests write into the project's folder");
                }
            } else {
                results.accept(&listen);
                groups.push(results.missing(&due));
            }
            results.unchecked.clear();
        }
        Ok(results.sound.into_iter().flatten().collect())
    }
}
