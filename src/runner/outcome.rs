//! What happened to a test program, before anyone judges it.

use std::os::unix::process::ExitStatusExt;

use super::libtest;
use crate::sys::Exit;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProgramKind {
    Libtest,
    /// Only its exit status speaks.
    Opaque,
    /// A `should_panic` doctest, which passes by failing.
    MustFail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestOutcome {
    Passed,
    Failed,
    /// It went past the limit on hits, time, memory or output.
    Runaway,
    /// A test ended its process with success, which hides every failure in it from `cargo test` too.
    LeftEarly,
    /// No test ran, something else ended it, or the sandbox was in its way.
    Inconclusive,
}

impl TestOutcome {
    pub(super) fn of(exit: Exit, stdout: &str, kind: ProgramKind) -> Self {
        let Exit::Ended(status) = exit else { return TestOutcome::Runaway };
        let is_libtest = kind == ProgramKind::Libtest;
        if status.signal() == Some(signal_hook::consts::SIGKILL) || (is_libtest && !libtest::started(stdout))
        {
            TestOutcome::Inconclusive
        } else if status.success() && is_libtest && !libtest::finished(stdout) {
            TestOutcome::LeftEarly
        } else if status.success() == (kind != ProgramKind::MustFail) {
            TestOutcome::Passed
        } else {
            TestOutcome::Failed
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::ExitStatus;

    use super::TestOutcome::*;
    use super::*;
    use crate::sys::Limit;

    #[test]
    fn only_a_test_that_began_can_fail_and_only_one_that_ended_can_pass() {
        let [success, failure, killed, aborted] =
            [0, 101 << 8, 9, 6].map(|raw| Exit::Ended(ExitStatus::from_raw(raw)));
        let (begun, whole) = ("running 1 test\n", "running 1 test\ntest result: ");
        let cases = [
            (success, whole, ProgramKind::Libtest, Passed),
            (failure, whole, ProgramKind::Libtest, Failed),
            (aborted, begun, ProgramKind::Libtest, Failed),
            (success, begun, ProgramKind::Libtest, LeftEarly),
            (failure, "", ProgramKind::Libtest, Inconclusive),
            (killed, begun, ProgramKind::Libtest, Inconclusive),
            (Exit::Exceeded(Limit::Memory), begun, ProgramKind::Libtest, Runaway),
            (success, "", ProgramKind::Opaque, Passed),
            (failure, "", ProgramKind::Opaque, Failed),
            (success, "", ProgramKind::MustFail, Failed),
            (failure, "", ProgramKind::MustFail, Passed),
        ];
        for (exit, stdout, kind, outcome) in cases {
            assert_eq!(TestOutcome::of(exit, stdout, kind), outcome, "{exit:?} {stdout:?} {kind:?}");
        }
    }
}
