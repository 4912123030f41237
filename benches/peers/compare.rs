//! One peer against crucible: time, memory and verdicts, subject by subject.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::common::Bench;
use crate::common::measure::{Measured, succeed};
use crate::peer::{Peer, Run, Verdict};
use crate::subject::Subject;

/// By id, each with its name.
type Verdicts = BTreeMap<String, (Verdict, String)>;

pub fn table(bench: &Bench, peer: Peer, subjects: &[&Subject]) -> Result<()> {
    peer.install(bench)?;
    let (name, version) = peer.name_and_version();
    println!("\n## {name} {version}\n");
    println!(
        "| Crate | It judged | Seconds | ms each | MB | We judged | First run | Seconds | ms each | MB (own) | Ratio | Floor | Differ |"
    );
    println!("|---|---|---|---|---|---|---|---|---|---|---|---|---|");
    let (mut ratios, mut notes) = (Vec::new(), Vec::new());
    for subject in subjects {
        let dir = subject.unpack(bench)?;
        let (floor, theirs) = (subject.floor(bench, &dir)?, peer.last_or_new_run(bench, subject, &dir)?);
        let score = |list: &Path| {
            succeed(bench.crucible(&dir, "score", &[]).args(["--fresh", "--mutants"]).arg(list))
        };
        succeed(bench.command(env!("CARGO_BIN_EXE_crucible"), &dir).args(["clean", "--all"]))?;
        let first = score(&theirs.list)?;
        // As for the peers, the dependencies are built and the crate with these mutants is not.
        succeed(bench.command(env!("CARGO_BIN_EXE_crucible"), &dir).args(["clean", "--all"]))?;
        let (one, known) = (bench.folder.join("one.json"), verdicts(&first)?);
        std::fs::write(&one, only(&theirs.list, |id| Some(id) == first_detected(&known))?)?;
        score(&one)?;
        let ours = score(&theirs.list)?;

        let judged = verdicts(&ours)?;
        let count = |wanted| judged.values().filter(|(verdict, _)| *verdict == wanted).count() as u32;
        let (detected, missed) = (count(Verdict::Detected), count(Verdict::Missed));
        let reached =
            serde_json::from_str::<Value>(&ours.stdout)?["counts"]["survived"].as_u64().unwrap_or(0) as u32;
        let least = floor.rebuild
            + (floor.suite + floor.launch * detected + floor.suite * reached) / bench.jobs as u32;
        let each = ours.time.as_secs_f64() / f64::from(detected + missed);
        let our_cells = format!(
            "{} | {:.1} | {:.1} | {:.1} | {} ({})",
            detected + missed,
            first.time.as_secs_f64(),
            ours.time.as_secs_f64(),
            each * 1e3,
            ours.all_mb,
            ours.own_mb
        );
        let (seconds, floor) =
            (theirs.measured.time.as_secs_f64(), format!("{:.1}×", ours.time.div_duration_f64(least)));
        let Some(their_verdicts) = &theirs.verdicts else {
            // As if it had judged its whole list just then.
            let least = seconds / judged.len() as f64 / each;
            println!(
                "| {} | did not finish | {seconds:.0} | | {} | {our_cells} | over {least:.1} | {floor} | |",
                subject.name, theirs.measured.all_mb
            );
            ratios.push(least);
            continue;
        };
        let their_count = their_verdicts
            .values()
            .filter(|verdict| matches!(verdict, Verdict::Detected | Verdict::Missed))
            .count();
        let their_each = seconds / their_count as f64;
        let differences = differences(bench, subject, &dir, &theirs, &judged)?;
        println!(
            "| {} | {their_count} | {seconds:.1} | {:.0} | {} | {our_cells} | {:.1} | {floor} | {} |",
            subject.name,
            their_each * 1e3,
            theirs.measured.all_mb,
            their_each / each,
            differences.len()
        );
        ratios.push(their_each / each);
        notes.extend(differences);
    }
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    println!("\nGeometric mean of {} ratios: {mean:.1}\n", ratios.len());
    notes.iter().for_each(|note| println!("- {note}"));
    Ok(())
}

fn first_detected(verdicts: &Verdicts) -> Option<&str> {
    verdicts.iter().find(|(_, (verdict, _))| *verdict == Verdict::Detected).map(|(id, _)| id.as_str())
}

/// Each is put to `--engine rebuild`. A mutant that one side leaves out is no difference.
fn differences(
    bench: &Bench,
    subject: &Subject,
    dir: &Path,
    theirs: &Run,
    ours: &Verdicts,
) -> Result<Vec<String>> {
    let their = |id: &str| {
        theirs.verdicts.as_ref().and_then(|all| all.get(id)).copied().unwrap_or(Verdict::NotJudged)
    };
    let differs = |id: &str| {
        ours.get(id)
            .is_some_and(|(our, _)| *our != their(id) && ![*our, their(id)].contains(&Verdict::NotJudged))
    };
    if !ours.keys().any(|id| differs(id)) {
        return Ok(Vec::new());
    }
    // With one that compiles, since a run that can judge nothing is refused.
    let list = bench.folder.join("differences.json");
    std::fs::write(&list, only(&theirs.list, |id| differs(id) || Some(id) == first_detected(ours))?)?;
    let rebuilt = verdicts(&succeed(
        bench.crucible(dir, "score", &[]).args(["--engine", "rebuild", "--mutants"]).arg(list),
    )?)?;
    let note = |(id, (reference, name)): (&String, &(Verdict, String))| {
        let side = if *reference == ours[id].0 { "for us" } else { "**against us**" };
        format!(
            "{} `{name}`: theirs {:?}, ours {:?}; rebuilding is {side}",
            subject.name,
            their(id),
            ours[id].0
        )
    };
    Ok(rebuilt.iter().filter(|(id, _)| differs(id)).map(note).collect())
}

/// A list of either format, with some of its mutants.
fn only(list: &Path, is_kept: impl Fn(&str) -> bool) -> Result<String> {
    let mut list: Value = serde_json::from_slice(&std::fs::read(list)?)?;
    let (key, groups): (_, Vec<_>) = match &mut list {
        Value::Array(mutants) => ("name", vec![mutants]),
        report => (
            "id",
            report["files"]
                .as_object_mut()
                .into_iter()
                .flatten()
                .flat_map(|(_, file)| file["mutants"].as_array_mut())
                .collect(),
        ),
    };
    groups
        .into_iter()
        .for_each(|mutants| mutants.retain(|mutant| mutant[key].as_str().is_some_and(&is_kept)));
    Ok(list.to_string())
}

fn verdicts(run: &Measured) -> Result<Verdicts> {
    let report: Value = serde_json::from_str(&run.stdout)?;
    let entry = |mutant: &Value| {
        let text = |key: &str| mutant[key].as_str().unwrap_or_default().to_owned();
        let verdict = match text("status").as_str() {
            "killed" | "timeout" => Verdict::Detected,
            "survived" | "unreached" => Verdict::Missed,
            "unviable" => Verdict::Unviable,
            _ => Verdict::NotJudged,
        };
        (text("id"), (verdict, text("name")))
    };
    Ok(report["mutants"].as_array().into_iter().flatten().map(entry).collect())
}
