//! The manual: its commands run, its links lead somewhere, and its layers and schema fit the code.

use std::path::Path;

use regex::Regex;

use crate::import::cargo_mutants;
use crate::support::{BOUNDARY, FEES, MANIFEST, Project, files_in, run};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Each page's path and text.
fn pages() -> Vec<(String, String)> {
    let docs = files_in(&root().join("docs")).into_keys().map(|name| format!("docs/{}", name.display()));
    let pages = docs.chain(["README.md".to_owned()]).filter(|name| name.ends_with(".md"));
    pages.map(|name| (name.clone(), std::fs::read_to_string(root().join(name)).unwrap())).collect()
}

/// `example.rs` runs the first, and `.ci/install` the second. The third needs the reader's own server.
const ELSEWHERE: [&str; 3] = ["cargo run ", "cargo install ", "--tester-url"];

const PROTOCOL: &str = "title = 'Mine'\nreplicates = 1\nseed = 1\nmissing_cell = 'withhold'\nreruns = 0\n\
    subject = [{ name = 'shop', path = '../shop', module = 'src/fees.rs' }]\n\
    arm = [{ name = 'search', kind = 'search', inputs = 200 }]\n\
    hypothesis = [{ id = 'H', claim = 'It kills.', arm = 'search', test = 'bootstrap', measure = 'kill_share', above = 0 }]";

/// With every file that the manual's commands name.
fn readers_project() -> Project {
    let project = Project::with_module(FEES);
    project.write("src/lib.rs", "pub mod parse;\npub mod ledger;\npub mod pricing { pub mod tax; }\n");
    for module in ["src/parse.rs", "src/ledger.rs", "src/pricing/tax.rs", "shop/src/fees.rs"] {
        project.write(module, FEES);
    }
    project.write("shop/Cargo.toml", MANIFEST);
    project.write("shop/src/lib.rs", "pub mod fees;");
    project.write("experiments/mine.toml", PROTOCOL);
    project.write("bug.md", "An order of 50 pays a fee.");
    project.write("../list.json", cargo_mutants().to_string().replace("src/fees.rs", "src/parse.rs"));
    project.stand_in("cargo-mutants", "cat ../list.json");
    let project = project.in_git();
    project.git("update-ref refs/remotes/origin/main HEAD");
    project.write("NEWS", "A change.");
    project
}

#[test]
#[ignore = "slow"]
fn the_commands_that_it_shows_run() {
    let mut count = 0;
    for (name, page) in pages() {
        for block in page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap()) {
            let is_example = block.contains("fix.patch");
            let project = if is_example { Project::copy_of("examples/retries") } else { readers_project() };
            project.stand_in("crucible", &format!("exec '{}' \"$@\"", env!("CARGO_BIN_EXE_crucible")));
            project.write("../gitconfig", "[user]\nname = t\nemail = t@example.com\n");
            for line in block.trim().lines().filter(|line| !ELSEWHERE.iter().any(|word| line.contains(word)))
            {
                if !is_example {
                    project.git("add --all");
                    project.git("commit --quiet --allow-empty --message=next");
                }
                let mut shell = project.command("sh");
                let ran = run(shell
                    .args(["-c", line])
                    .env("GIT_CONFIG_GLOBAL", project.outside().join("gitconfig")));
                let code = match line {
                    _ if line.contains("--tester manual") => 2,
                    _ if is_example && line.starts_with("crucible") => 1,
                    _ => 0,
                };
                assert_eq!(ran.code, code, "{name}: {line}\n{}{}", ran.stdout, ran.stderr);
                count += 1;
            }
        }
    }
    assert!(count >= 17, "{count}");
}

#[test]
fn a_layer_uses_only_those_below_it() {
    let page = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let rows = page.lines().filter_map(|line| line.strip_prefix("| `")?.split("` |").next());
    let layers = Vec::from_iter(rows.map(|names| Vec::from_iter(names.split("`, `"))));
    let depth = |name: &str| layers.iter().position(|layer| layer.contains(&name));
    // Outside comments and strings, which may speak of the user's crate.
    let import = Regex::new(r#"(?m)^[^/"\n]*\bcrate::(\w+|\{[^;]*)"#).unwrap();
    let word = Regex::new(r"\w+").unwrap();
    for (path, code) in files_in(&root().join("src")) {
        let own = path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        if own == "bin" || own == "lib" {
            continue;
        }
        let own_depth = depth(own).unwrap_or_else(|| panic!("the table lacks `{own}`"));
        for found in import.captures_iter(str::from_utf8(&code).unwrap()) {
            for used in word.find_iter(&found[1]).map(|name| name.as_str()).filter(|name| *name != own) {
                assert!(depth(used).is_none_or(|used| used > own_depth), "{} uses {used}", path.display());
            }
        }
    }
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

#[test]
fn no_help_page_has_a_word_of_our_own_that_the_glossary_lacks() {
    let (project, glossary) = (Project::new(&[]), include_str!("../../docs/glossary.md").to_lowercase());
    let first = project.run("--help").exits(0).stdout;
    let commands = first.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    let commands = commands.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let pages = Vec::from_iter(
        commands.filter(|name| !name.is_empty()).map(|name| project.run(&format!("help {name}"))),
    );
    assert!(pages.len() > 15);
    let ours = "canary placebo killer neighbour driver lineage referee switch witness critic tester adversary shard ratchet";
    for page in pages.into_iter().map(|page| page.exits(0).stdout.to_lowercase()) {
        for word in ours.split(' ').filter(|word| page.contains(word)) {
            assert!(glossary.contains(word), "{word} in:\n{page}");
        }
    }
}
