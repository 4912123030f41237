//! The last screen of `repro`.

use super::{Screen, shown};
use crate::store::{Ending, Report, Repro, Seen};
use crate::text::one_line;

pub(super) fn repro(screen: &mut Screen, report: &Report, repro: &Repro, run: &str) {
    let words = |seen: &Seen| match seen {
        Seen::Passes => "passes".to_owned(),
        Seen::Fails(message) => format!("fails: {}", one_line(message, 200)),
        Seen::Unclear => "is flaky, or does not run to its end".to_owned(),
    };
    for test in &repro.tests {
        screen.line(format!("{}\n  before: {}", test.name, words(&test.before)));
        test.after.iter().for_each(|seen| screen.line(format!("  after:  {}", words(seen))));
    }
    screen.heading(match report.verdict {
        Ending::Confirmed => "confirmed: what failed before the fix passes after it".to_owned(),
        Ending::FixIncomplete => {
            "fix incomplete: a test from the report alone fails with it. Read it, since it may be wrong"
                .to_owned()
        }
        _ => format!("no verdict on the fix: {}", report.reason.as_deref().unwrap_or_default()),
    });
    match &report.patch {
        Some(patch) => screen.line(format!("Patch: {}\nNext: crucible apply {run}", shown(patch))),
        None => screen.line(format!("Receipts: {run}")),
    }
}
