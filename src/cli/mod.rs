//! Arguments in, exit code out. The only layer that prints.

mod args;
mod brief;
mod commands;
mod config;
mod drill;
mod exit;
mod experiment;
mod init;
mod pages;
mod progress;
mod review;
mod settings;
mod suite;
mod summary;
mod triage;

use std::ffi::OsString;
use std::io::Write;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::process::ExitCode;

use anyhow::anyhow;
use args::{Cli, Command};
use clap::Parser;
use exit::Exit;
use progress::{Display, say};

use crate::error::Usage;
use crate::runner::cargo::capture;
use crate::runner::nextest::each_alone;
use crate::store::Report;
use crate::sys::reaper;
use crate::sys::secrets::conceal;
use crate::{sys, text};

enum Answer {
    Verdict(Box<Report>),
    /// Printed as it is.
    Page {
        text: String,
        fails_a_gate: bool,
    },
}

/// Syntax trees are walked by recursion, and generated code nests deeply.
const STACK: usize = 256 << 20;

/// Runs the command line of this process, as `crucible` or as `cargo crucible`.
pub fn main() -> ExitCode {
    let mut args: Vec<OsString> = std::env::args_os().collect();
    if args.first().is_some_and(|program| Path::new(program).ends_with(capture::PROGRAM)) {
        return capture::main().unwrap_or_else(helper_failed);
    }
    if let [_, first, rest @ ..] = &args[..]
        && first == each_alone::ARGUMENT
    {
        return each_alone::main(rest).unwrap_or_else(helper_failed);
    }
    if let [program, mark] = &args[..]
        && program == reaper::PROGRAM
    {
        reaper::main(&mark.to_string_lossy());
        return ExitCode::SUCCESS;
    }
    if let [program, setup] = &args[..]
        && program == sys::launcher::PROGRAM
    {
        return sys::launcher::main(&setup.to_string_lossy())
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    // cargo passes the subcommand's name on.
    if args.get(1).is_some_and(|first| first == "crucible") {
        args.remove(1);
    }
    let thread = std::thread::Builder::new().stack_size(STACK).spawn(move || run(args));
    ExitCode::from(thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(Exit::NoVerdict) as u8)
}

fn helper_failed(error: anyhow::Error) -> ExitCode {
    say(&format!("error: {error:#}"));
    ExitCode::from(Exit::NoVerdict as u8)
}

fn run(args: Vec<OsString>) -> Exit {
    let cli = match Cli::try_parse_from(&args) {
        Ok(cli) => cli,
        Err(error) => {
            let printed = error.print();
            if !error.use_stderr() {
                return after_printing(printed, Exit::Judged);
            } else if args.iter().take_while(|arg| *arg != "--").any(|arg| arg == "--json") {
                let report = Report::failed(&Usage(error.to_string()).into(), None);
                return after_printing(print(&text::printable_json(&report)), Exit::Usage);
            }
            return Exit::Usage;
        }
    };
    if cli.verbose {
        let ours = |metadata: &tracing::Metadata| metadata.target().starts_with("crucible");
        use tracing_subscriber::prelude::*;
        tracing_subscriber::fmt()
            .with_max_level(tracing::Level::DEBUG)
            .with_writer(|| progress::Log)
            .finish()
            .with(tracing_subscriber::filter::filter_fn(ours))
            .init();
    }

    let display = Display::new();
    let session = commands::Session { cli: &cli, progress: &display };
    let (answer, exit) = conclude(|| {
        sys::catch_interrupts()?;
        sys::forbid_core_files();
        sys::withhold_inherited_files();
        reaper::start()?;
        session.run()
    });
    reaper::finish();
    display.clear();

    let printed = match answer {
        Answer::Page { text, .. } => print(&brief::if_asked(cli.brief, text)),
        Answer::Verdict(report) => {
            let printed = print(&if cli.json {
                brief::if_asked(cli.brief, text::printable_json(&report))
            } else {
                summary::render(&report, summary::Occasion::Ending(&args))
            });
            if !matches!(
                cli.command,
                Command::Apply { .. }
                    | Command::Review { .. }
                    | Command::Verify { .. }
                    | Command::Show { .. }
            ) {
                // The runner reads both streams, and one of them may be promised to JSON.
                let stream: &mut dyn Write =
                    if cli.json { &mut std::io::stderr() } else { &mut std::io::stdout() };
                // They only repeat the answer, so their loss changes nothing.
                let _ = stream.write_all(conceal(&pages::annotations(&report)).as_bytes());
            }
            report
                .problems
                .iter()
                .chain(&summary::failure(&report, exit == Exit::Usage))
                .for_each(|line| say(line));
            printed
        }
    };
    after_printing(printed, exit)
}

/// However a command ends, there is an answer and an exit code.
fn conclude(command: impl FnOnce() -> anyhow::Result<Answer>) -> (Answer, Exit) {
    let outcome = std::panic::catch_unwind(AssertUnwindSafe(command)).unwrap_or_else(|_| {
        Err(anyhow!("crucible itself panicked, which is a bug; please report it with the message above"))
    });
    let wrong_usage = outcome.as_ref().is_err_and(|error| error.is::<Usage>());
    let answer = outcome.unwrap_or_else(|error| Answer::Verdict(Box::new(Report::failed(&error, None))));
    let exit = match &answer {
        Answer::Page { fails_a_gate: true, .. } => Exit::GateFailed,
        Answer::Page { .. } => Exit::Judged,
        Answer::Verdict(report) if report.verdict.is_failure() && sys::check_interrupt().is_err() => {
            Exit::Interrupted
        }
        Answer::Verdict(_) if wrong_usage => Exit::Usage,
        Answer::Verdict(report) => Exit::of(report),
    };
    (answer, exit)
}

fn print(text: &str) -> std::io::Result<()> {
    let mut out = std::io::stdout();
    out.write_all(conceal(text).as_bytes())?;
    out.flush()
}

/// An answer that was lost is no verdict. A reader that has gone away, such as `head`, wanted no more of it.
fn after_printing(printed: std::io::Result<()>, exit: Exit) -> Exit {
    match printed {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            say(&format!("error: cannot write to standard output: {error}"));
            if matches!(exit, Exit::Judged | Exit::Waiting) { Exit::NoVerdict } else { exit }
        }
        _ => exit,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Ending;

    #[test]
    fn a_lost_answer_is_no_verdict_but_hides_no_failed_gate() {
        let code = |exit| after_printing(Err(std::io::ErrorKind::StorageFull.into()), exit) as u8;
        assert_eq!([Exit::Judged, Exit::Waiting, Exit::GateFailed, Exit::Usage].map(code), [4, 4, 1, 64]);
    }

    #[test]
    fn a_panic_of_ours_is_no_verdict() {
        let (Answer::Verdict(report), exit) = conclude(|| panic!("planted")) else { panic!("a page") };
        assert_eq!((report.verdict, exit as u8), (Ending::Aborted, 4));
        assert!(report.reason.unwrap().contains("crucible itself panicked"));
    }
}
