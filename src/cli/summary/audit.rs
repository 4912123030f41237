//! The last screen of `audit`.

use super::{Screen, shown};
use crate::report::words;
use crate::store::Audit;

pub(super) fn audit(screen: &mut Screen, audit: &Audit, run: &str) {
    for (rule, findings) in audit.by_rule() {
        screen.heading(format!("{}: {rule} ({})", rule.gate(), findings.len()));
        for finding in findings {
            screen
                .line(format!("  {}:{}: {}  [{}]", finding.file, finding.line, finding.message, finding.id));
        }
        screen.line(format!("  Mend: {}", rule.mend()));
    }
    screen.list_heading("Waived", audit.waived.len());
    for finding in &audit.waived {
        let reason = finding.waiver.as_deref().unwrap_or_default();
        screen.line(format!("  {}:{}: {}: {reason}", finding.file, finding.line, finding.rule));
    }
    screen.heading(words::audit(audit));
    for gate in &audit.gates {
        let remark = words::gate(gate, audit).replace('\n', "\n      ");
        screen.line(format!("  {:17}  {:8}  {remark}", gate.gate, gate.status));
    }
    screen.line("");
    if !audit.findings.is_empty() {
        screen.line("To waive one: `// crucible: allow GATE REASON` above it, or its id and a reason under [[waived]] in crucible.toml");
    }
    audit.score_run.iter().for_each(|run| screen.line(format!("Mutants: crucible report {}", shown(run))));
    if !run.is_empty() {
        screen.line(format!("Receipts: {run}"));
    }
}
