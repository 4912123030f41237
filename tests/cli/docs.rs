//! The manual: its commands run, its links lead somewhere, and its schema fits what runs write.

use std::path::Path;

use regex::Regex;

use crate::support::{BOUNDARY, FEES, Project, files_in, run};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Each page's path and text.
fn pages() -> Vec<(String, String)> {
    let docs = files_in(&root().join("docs")).into_keys().map(|name| format!("docs/{}", name.display()));
    let pages = docs.chain(["README.md".to_owned()]).filter(|name| name.ends_with(".md"));
    pages.map(|name| (name.clone(), std::fs::read_to_string(root().join(name)).unwrap())).collect()
}

/// Lines with one of these words run in other tests, or need what no test has.
const ELSEWHERE: [&str; 5] = ["experiment ", "repro ", "--tester-url", "--mutants", "cargo "];

#[test]
#[ignore = "slow"]
fn the_commands_that_it_shows_run() {
    let mut count = 0;
    for (name, page) in pages() {
        let lines =
            page.split("```sh\n").skip(1).flat_map(|block| block.split("```").next().unwrap().lines());
        let is_due =
            |line: &&str| line.starts_with("crucible ") && !ELSEWHERE.iter().any(|word| line.contains(word));
        let project = Project::with_module(FEES);
        project.write("src/lib.rs", "pub mod parse;\npub mod ledger;\npub mod pricing { pub mod tax; }\n");
        ["parse", "ledger", "pricing/tax"]
            .iter()
            .for_each(|module| project.write(format!("src/{module}.rs"), FEES));
        let project = project.in_git();
        project.git("update-ref refs/remotes/origin/main HEAD");
        project.write("NEWS", "A change.");
        project.stand_in("crucible", &format!("exec '{}' \"$@\"", env!("CARGO_BIN_EXE_crucible")));
        for line in lines.filter(is_due) {
            let ran = run(project.command("sh").args(["-c", line]));
            assert_eq!(ran.code, 0, "{name}: {line}\n{}{}", ran.stdout, ran.stderr);
            count += 1;
        }
    }
    assert!(count >= 7, "{count}");
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    for (name, page) in pages() {
        for found in link.captures_iter(&page) {
            let own = root().join(&name);
            let file = if found[1].is_empty() { own } else { own.with_file_name(&found[1]) };
            assert!(file.exists(), "{name}: {}", &found[0]);
            let Some(anchor) = found.get(2) else { continue };
            let text = std::fs::read_to_string(file).unwrap().to_lowercase();
            let slug =
                |title: &str| title.replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "");
            let mut titles = text
                .lines()
                .filter_map(|line| line.strip_prefix('#'))
                .map(|title| slug(title.trim_start_matches(['#', ' '])));
            assert!(titles.any(|title| title == anchor.as_str()), "{name}: {}", &found[0]);
        }
    }
}

#[test]
#[ignore = "needs .ci/tools"]
fn stored_and_fresh_runs_fit_the_schema() {
    let project = Project::with_module(FEES);
    project.write("src/lib.rs", "pub mod fees;\npub mod again;\n#[test] fn hollow() {}");
    project.write("src/again.rs", FEES);
    let reply = format!("{BOUNDARY}\n#[test] fn wrong() {{ assert_eq!(fee(1), 0); }}");
    let runs = [
        project.harden("--rounds 1", &[&reply]).exits(0),
        project.run("harden --json --module fees --module again --shard 0/1 --inputs 200").exits(0),
        project.run("harden --json --module fees --tester manual --no-witnesses").exits(2),
        project.run("audit --json --gate hollow-assertions").exits(1),
    ];
    let stored = root().join("runs/invoice");
    let folders = runs.iter().map(|ran| ran.run_dir()).chain([&*stored]);
    crate::report::tool(
        &project,
        "receipts.js",
        &Vec::from_iter(folders.map(|folder| folder.to_str().unwrap())),
    );
}
