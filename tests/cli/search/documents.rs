//! Types that are read from JSON, TOML or a command line.

use super::{assert_kills, hardened, search};
use crate::support::{MANIFEST, Project};

fn with_dependencies(module: &str, dependencies: &str) -> Project {
    let project = Project::with_module(module);
    project.write("Cargo.toml", format!("{MANIFEST}[dependencies]\n{dependencies}\n"));
    project
}

#[test]
#[ignore = "slow"]
fn a_document_has_the_keys_that_serde_expects_and_no_more_than_it_needs() {
    let project = with_dependencies(
        "#[derive(serde::Deserialize)]
        #[serde(rename_all = \"kebab-case\")]
        struct Settings { max_size: u16, #[serde(default)] label: String }
        pub fn is_large(text: &str) -> Option<bool> { Some(toml::from_str::<Settings>(text).ok()?.max_size > 700) }
        #[derive(serde::Deserialize)]
        pub struct Event { kind: String, size: u8, retry: Option<bool> }
        pub fn weight(event: &Event) -> u8 { if event.kind == \"sale\" && event.retry.is_none() { event.size } else { 3 } }
        pub fn parse(line: &str) -> Option<Event> { None.or_else(|| serde_json::from_str(line).ok()) }",
        "serde = { version = \"1\", features = [\"derive\"] }\nserde_json = \"1\"\ntoml = \"1\"",
    );
    let ran = search(&project, "--apply --inputs 20000");
    assert_kills(
        &ran,
        &["replace 700 with 701", "replace > with >=", "replace && with ||", "replace 3 with 4"],
    );
    let patch = ran.file("tests.patch");
    assert!(patch.contains("\"max-size = 701\"") && patch.contains(r#"r#"{"kind": "sale""#), "{patch}");
    assert!(!patch.contains("label ="), "{patch}");
}

#[test]
#[ignore = "slow"]
fn arguments_are_parsed_from_a_command_line() {
    let project = with_dependencies(
        "#[derive(clap::Parser)]
        pub struct Args { #[arg(long)] dry_run: bool, #[arg(short, default_value_t = 1)] jobs: u8, name: String }
        pub fn plan(args: &Args) -> u8 { if args.dry_run || args.name == \"none\" { 9 } else { args.jobs.min(4) } }",
        "clap = { version = \"4\", features = [\"derive\"] }",
    );
    let patch = hardened(&project, "");
    assert!(patch.contains("Args::try_parse_from(") && patch.contains("\"app -j="), "{patch}");
}

#[test]
#[ignore = "slow"]
fn each_subcommand_gets_its_own_arguments() {
    let project = with_dependencies(
        "use std::process::ExitCode;
        #[derive(clap::Parser)]
        pub struct Args { #[arg(long)] dry_run: bool, #[command(subcommand)] command: Command }
        #[derive(clap::Subcommand)]
        enum Command { AddUser { name: String, #[arg(long)] age: u8 }, List }
        pub fn run(args: Args) -> ExitCode {
            match args.command {
                Command::AddUser { name, age } if age > 17 || name == \"root\" => ExitCode::SUCCESS,
                Command::List if args.dry_run => ExitCode::from(3),
                _ => ExitCode::FAILURE,
            }
        }",
        "clap = { version = \"4\", features = [\"derive\"] }",
    );
    let patch = hardened(&project, "--inputs 20000");
    assert!(patch.contains("app add-user --age=18 ") && patch.contains("app --dry-run list"), "{patch}");
}

#[test]
#[ignore = "slow"]
fn a_document_goes_into_a_test_that_had_none() {
    let project = with_dependencies(
        r#"#[derive(serde::Deserialize)]
        struct Todo { title: String, size: u8 }
        pub fn post(body: &str) -> u16 {
            assert!(cfg!(unix));
            match serde_json::from_str::<Todo>(body) { Ok(todo) if todo.size > 8 => todo.title.len() as u16, _ => 400 }
        }
        #[test] fn refuses() { assert_eq!(post(""), 400); }"#,
        "serde = { version = \"1\", features = [\"derive\"] }\nserde_json = \"1\"",
    );
    assert_kills(&search(&project, "--inputs 20000"), &["replace > with >="]);
}
