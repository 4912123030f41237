//! The exit codes. A violation comes before a missing verdict, and that before waiting.

use crate::store::{Ending, GateStatus, Report};

#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Judged = 0,
    GateFailed = 1,
    Waiting = 2,
    NoVerdict = 4,
    Usage = 64,
    Interrupted = 130,
}

impl Exit {
    pub fn of(report: &Report) -> Self {
        match report.verdict {
            _ if let Some(audit) = &report.audit => match audit.status() {
                GateStatus::Fail => Exit::GateFailed,
                GateStatus::Unjudged | GateStatus::NotRun => Exit::NoVerdict,
                GateStatus::Review => Exit::Waiting,
                GateStatus::Pass => Exit::Judged,
            },
            // These carry a stored run's scores, whose gates have had their say.
            Ending::Applied | Ending::Verified => Exit::Judged,
            Ending::Refuted | Ending::FixIncomplete => Exit::GateFailed,
            _ if report.fails_a_gate() => Exit::GateFailed,
            Ending::Refused | Ending::Aborted | Ending::NotReproduced => Exit::NoVerdict,
            Ending::Waiting => Exit::Waiting,
            _ => Exit::Judged,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::Status::Survived;
    use crate::store::{Audit, Gate, GateReport, samples};

    #[test]
    fn each_ending_has_its_code_and_no_crash_hides_a_missed_floor() {
        use Ending::*;
        let cases = [
            (Scored, 0, 1),
            (Aborted, 4, 1),
            (Refused, 4, 4),
            (Waiting, 2, 2),
            (Applied, 0, 0),
            (Verified, 0, 0),
            (Refuted, 1, 1),
            (Confirmed, 0, 0),
            (FixIncomplete, 1, 1),
            (NotReproduced, 4, 4),
        ];
        for (verdict, with_no_floor, below_the_floor) in cases {
            let code =
                |fail_under| Exit::of(&Report { verdict, fail_under, ..samples::scored(&[Survived]) }) as u8;
            assert_eq!((code(None), code(Some(60.0))), (with_no_floor, below_the_floor), "{verdict:?}");
        }
    }

    #[test]
    fn one_modules_floor_beats_anothers_refusal_but_not_a_later_command() {
        let modules = Report { fail_under: Some(60.0), ..samples::scored(&[Survived]) }.each_module();
        let code =
            |verdict| Exit::of(&Report { modules: modules.clone(), ..Report::new(verdict, None) }) as u8;
        assert_eq!([Ending::Refused, Ending::Applied, Ending::Verified].map(code), [1, 0, 0]);
    }

    #[test]
    fn an_audits_worst_gate_decides() {
        use GateStatus::*;
        let cases = [
            ([NotRun, Pass], 0),
            ([Review, Pass], 2),
            ([Review, Unjudged], 4),
            ([Fail, Unjudged], 1),
            ([NotRun, NotRun], 4),
        ];
        for (statuses, code) in cases {
            let gates = statuses
                .map(|status| GateReport { gate: Gate::Wiring, examined: 1, status, reason: None })
                .into();
            let audit =
                Audit { gates, findings: Vec::new(), waived: Vec::new(), base: None, score_run: None };
            assert_eq!(
                Exit::of(&Report { audit: Some(audit), ..Report::new(Ending::Audited, None) }) as u8,
                code,
                "{statuses:?}"
            );
        }
    }
}
