//! Shares the processor's cores among children, so that one which only waits keeps no other from running.

use std::cell::Cell;
use std::sync::{Condvar, Mutex, PoisonError};

pub struct Cores {
    /// Below zero while more children have woken up than there are cores.
    free: Mutex<isize>,
    freed: Condvar,
}

/// One thread's claim on a core, which it gives up while its child sleeps.
pub struct Core<'a> {
    all: &'a Cores,
    is_held: Cell<bool>,
}

impl Cores {
    pub fn new(count: usize) -> Self {
        Self { free: Mutex::new(count as isize), freed: Condvar::new() }
    }

    /// Waits until a core is free.
    pub fn claim(&self) -> Core<'_> {
        let core = Core { all: self, is_held: Cell::new(false) };
        core.wait_for_turn();
        core
    }
}

impl Core<'_> {
    pub fn wait_for_turn(&self) {
        if !self.is_held.replace(true) {
            let free = self.all.free.lock().unwrap_or_else(PoisonError::into_inner);
            *self.all.freed.wait_while(free, |free| *free <= 0).unwrap_or_else(PoisonError::into_inner) -= 1;
        }
    }

    /// A child that has woken up cannot be made to wait, so it takes a core even if none is free.
    pub(super) fn set_busy(&self, is_busy: bool) {
        if self.is_held.replace(is_busy) != is_busy {
            *self.all.free.lock().unwrap_or_else(PoisonError::into_inner) += if is_busy { -1 } else { 1 };
            self.all.freed.notify_one();
        }
    }
}

impl Drop for Core<'_> {
    fn drop(&mut self) {
        self.set_busy(false);
    }
}
