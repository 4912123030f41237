//! No secret is sent, stored or printed. Every value here is made up.

use std::path::PathBuf;

use walkdir::WalkDir;

use crate::support::{BOUNDARY, FEES, Project, Ran, run};

const TOKEN: &str = concat!("madeup-7Q2x9", "LmPq4Zz81");

#[track_caller]
fn assert_not_leaked(ran: &Ran, secret: &str) {
    let holds = |text: &str| text.to_lowercase().contains(&secret.to_lowercase());
    let files = WalkDir::new(ran.run_dir()).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let leaks = files.filter(|file| std::fs::read_to_string(file).is_ok_and(|text| holds(&text)));
    assert_eq!(
        (Vec::from_iter(leaks), holds(&ran.stdout), holds(&ran.stderr)),
        (Vec::<PathBuf>::new(), false, false)
    );
}

#[test]
#[ignore = "slow"]
fn the_search_pins_no_value_of_a_dotenv_file_in_any_form() {
    pins_no_value_of(".env");
}

#[test]
#[ignore = "slow"]
fn the_search_pins_no_value_of_a_dotenv_file_above_the_workspace() {
    pins_no_value_of("../.env");
}

fn pins_no_value_of(dotenv: &str) {
    let project = Project::with_module(&format!(
        "fn token() -> &'static str {{ include_str!(\"../{dotenv}\").trim().trim_start_matches(\"API_TOKEN=\") }}
        pub fn header(bearer: bool) -> String {{ if bearer {{ format!(\"Bearer {{}}\", token()) }} else {{ token().into() }} }}
        pub fn encoded() -> String {{ token().chars().rev().collect() }}\n{FEES}"
    ));
    project.write(dotenv, format!("API_TOKEN={TOKEN}\n"));
    let ran = project.run("harden --json --verbose --lib --module fees --apply --inputs 2000").exits(0);
    for form in [TOKEN.to_owned(), TOKEN.chars().rev().collect()] {
        assert_not_leaked(&ran, &form);
        assert!(!project.read("src/fees.rs").contains(&form));
    }
    assert_eq!(ran.mutant("< with <=")["status"], "killed");
    project.assert_cargo_test_is_clean();
    assert_eq!(project.read(dotenv), format!("API_TOKEN={TOKEN}\n"));

    // The next run's own tests meet the file as it then is.
    project.write(dotenv, "API_TOKEN=new\n");
    project.edit(
        "src/fees.rs",
        "pub fn encoded",
        "#[test] fn is_new() { assert_eq!(token(), \"new\") }\npub fn encoded",
    );
    project.run("score --lib --module fees -- is_new").exits(0);
}

#[test]
#[ignore = "slow"]
fn the_search_pins_neither_a_weak_password_nor_a_token_from_an_ignored_file() {
    let project = Project::with_module(&format!(
        "pub fn password() -> &'static str {{ include_str!(\"../local.conf\").trim().trim_start_matches(\"password: \") }}
        pub fn shop() -> &'static str {{ include_str!(\"../local.toml\") }}
        pub fn token() -> &'static str {{ include_str!(\"../token.txt\").trim() }}\n{FEES}"
    ));
    project.write(".gitignore", "local.conf\nlocal.toml\ntoken.txt\nset-up\n");
    let unnamed = String::from_iter(TOKEN.chars().rev());
    project.write("local.toml", format!("stripe = \"{unnamed}\"\n"));
    project.stand_in("set-up", "PASSWORD=otter");
    std::fs::rename(project.outside().join("bin/set-up"), project.root.join("set-up")).unwrap();
    project.write("build.rs", r#"fn main() { std::process::Command::new("./set-up").status().unwrap(); }"#);
    project.write("local.conf", "password: otter\n");
    project.write("token.txt", format!("{TOKEN}\n"));
    let ran = project.in_git().run("harden --json --lib --module fees --inputs 2000").exits(0);
    assert_not_leaked(&ran, TOKEN);
    assert_not_leaked(&ran, &unnamed);
    assert!(!ran.file("tests.patch").contains("otter"));
    assert_eq!(ran.mutant("< with <=")["status"], "killed");
}

#[test]
#[ignore = "slow"]
fn no_plain_password_of_an_ignored_rust_file_is_pinned_or_sent() {
    let project = Project::with_module(&format!(
        "use crate::local::{{DOOR_PIN, WIFI_PASSWORD}};
        pub fn allows(word: &str) -> bool {{ word == WIFI_PASSWORD || word == DOOR_PIN }}
        pub fn pin() -> String {{ DOOR_PIN.to_owned() }}\n{FEES}"
    ));
    project.write("src/lib.rs", "pub mod fees;\nmod local;\n");
    project.write(".gitignore", "src/local.rs\n");
    project.write(
        "src/local.rs",
        "pub const WIFI_PASSWORD: &str = \"sunshine\";\npub const DOOR_PIN: &str = \"q471\";\n",
    );
    let project = project.in_git();
    let searched = project.run("harden --json --lib --module fees --inputs 2000").exits(0);
    assert_eq!(searched.mutant("< with <=")["status"], "killed");
    let asked = project.run("oneshot --json --lib --module fees --tester manual").exits(2);
    for password in ["sunshine", "q471"] {
        assert_not_leaked(&searched, password);
        assert_not_leaked(&asked, password);
    }
}

#[test]
fn a_random_value_in_a_file_that_git_ignores_is_not_sent_under_any_name() {
    let project = Project::with_module(
        "use crate::local::{HOOK, KIND};\npub fn size() -> usize { HOOK.len() + KIND.len() + \"Sha256WithRsa4k\".len() }\n",
    );
    project.write("src/lib.rs", "pub mod fees;\nmod local;\n");
    project.write(".gitignore", "src/local.rs\n");
    project.write(
        "src/local.rs",
        format!("pub const HOOK: &str = \"https://chat.invalid/{TOKEN}\";\npub const KIND: &str = \"Sha256WithRsa4k\";\n"),
    );
    let ran = project.in_git().run("oneshot --json --lib --module fees --tester manual").exits(2);
    let prompt = std::fs::read_to_string(ran.json["prompt_file"].as_str().unwrap()).unwrap();
    assert!(
        prompt.contains("HOOK: &str = \"[a credential]\"")
            && prompt.contains("KIND: &str = \"Sha256WithRsa4k\"")
    );
    assert_not_leaked(&ran, TOKEN);
}

#[test]
fn a_key_in_a_neighbouring_file_is_not_sent() {
    let project = Project::with_module(
        "use crate::keys::SIGNING_KEY;\npub fn sign(n: usize) -> usize { n + SIGNING_KEY.len() }\n",
    );
    project.write("src/lib.rs", "pub mod fees;\nmod keys;\n");
    project.write("src/keys.rs", format!("pub const SIGNING_KEY: &str = \"{TOKEN}\";\n"));
    let ran = project.run("oneshot --json --lib --module fees --tester manual").exits(2);
    assert!(
        project
            .read(ran.json["prompt_file"].as_str().unwrap())
            .contains("SIGNING_KEY: &str = \"[a credential]\"")
    );
    assert_not_leaked(&ran, TOKEN);
}

#[test]
#[ignore = "slow"]
fn what_a_failing_test_prints_reaches_no_prompt_or_report() {
    let project = Project::with_module(&format!(
        "// crucible: skip a helper\npub fn settings() -> String {{ std::fs::read_to_string(\"app.toml\").unwrap() }}\n{FEES}"
    ));
    project.write("app.toml", format!("api_key = \"{TOKEN}\"\n"));
    let failing = "#[test]\nfn is_empty() { assert_eq!(settings(), \"\"); }";
    let pinning =
        format!("#[test]\nfn pins() {{ assert!(settings().contains(\"{TOKEN}\") && fee(50) == 0); }}");
    let ran = project.harden("--rounds 2", &[failing, &pinning, BOUNDARY]).exits(0);
    assert_eq!([ran.outcomes()["is_empty"], ran.outcomes()["pins"]], ["fails_on_original", "forbidden"]);
    assert!(ran.file("result.json").contains("[a credential]"));
    assert_not_leaked(&ran, TOKEN);
}

#[test]
#[ignore = "slow"]
fn a_patch_beside_a_secret_still_applies_and_the_reports_still_show_the_source() {
    let key = format!("pub const API_KEY: &str = \"{TOKEN}\";\n");
    let last_in_tests = FEES
        .replace("    }\n}\n\n#[cfg", "    }\n} \n\n#[cfg")
        .replace("    }\n}\n", &format!("    }}\n    {key}}}\n"));
    for module in [last_in_tests, FEES[..FEES.find("#[cfg").unwrap()].to_owned() + &key] {
        let project = Project::with_module(&module);
        project.write("src/lib.rs", "pub mod fees;\npub mod other;\n");
        project.write("src/other.rs", "pub fn one() -> u8 { 1 }\n#[test] fn t() { assert_eq!(one(), 1) }\n");
        let project = project.in_git();
        let ran = project.harden("--rounds 0 --lib --module src/other.rs", &[BOUNDARY]).exits(0);
        assert_not_leaked(&ran, TOKEN);
        let page = project.run("report --format html").exits(0).says("API_KEY");
        assert!(!page.stdout.contains(TOKEN));

        run(project.command("git").arg("apply").arg(ran.run_dir().join("tests.patch"))).exits(0);
        let by_git = project.read("src/fees.rs");
        project.git("checkout .");
        project.run("apply").exits(0);
        assert!(
            by_git == project.read("src/fees.rs")
                && by_git.contains(TOKEN)
                && by_git.contains("free_from_fifty")
        );
        project.run("verify").exits(0);
    }
}

#[test]
#[ignore = "slow"]
fn a_wrong_guess_prints_no_value_from_an_ignored_folder_or_the_programs_own_settings() {
    let project = Project::with_module(FEES);
    let (config, in_folder) = (project.outside().join("config"), ["Winter", "-2026x"].concat());
    project.write(".gitignore", "private/\n");
    project.write("private/db.ron", format!("db_password: \"{in_folder}\"\n"));
    project.write(config.join("shop/login.toml"), format!("token = \"{TOKEN}\"\n"));
    let guess = |name: &str, file: PathBuf| {
        format!(
            "#[test] fn {name}() {{ assert_eq!(std::fs::read_to_string({file:?}).unwrap(), fee(1).to_string()) }}"
        )
    };
    let guesses =
        guess("at_home", config.join("shop/login.toml")) + &guess("in_folder", "private/db.ron".into());
    project.write("../reply.md", crate::support::fenced(&guesses));
    let project = project.in_git();
    let reply = format!("cat '{}'", project.outside().join("reply.md").display());
    let line = ["harden", "--json", "--module", "fees", "--no-witnesses", "--rounds=1", "--tester=command"];
    let ran = run(project.crucible(&line).args(["--tester-command", &reply]).env("XDG_CONFIG_HOME", &config));
    let ran = ran.exits(0);
    assert!(ran.stdout.contains("[the value of token in login.toml]"), "{}", ran.stdout);
    [TOKEN, &in_folder].into_iter().for_each(|secret| assert_not_leaked(&ran, secret));
}

#[test]
#[ignore = "slow"]
fn our_own_output_holds_no_secret_and_no_private_file_makes_one_of_an_id_or_a_hash() {
    let project = Project::with_module(&format!("// Sha256WithRsa4k {TOKEN}\n{FEES}"));
    project.write(".gitignore", "out/\n*.json\n");
    // In a run's files, this name stands before the module's hash and its text.
    std::fs::rename(project.root.join("src/fees.rs"), project.root.join("src/auth.rs")).unwrap();
    project.write("src/lib.rs", "pub mod auth;\n");
    let (project, score) = (project.in_git(), "score --json --lib --module auth --runs-dir out");
    project.write("out/token.txt", TOKEN);
    let first = project.run(score).exits(0);
    let meta = first.json_file("meta.json");
    let (commit, hash, id) =
        (&meta["head_sha"], &meta["source_hashes"]["src/auth.rs"], first.statuses()[0].0);
    project.write("base.json", &first.stdout);
    project.write("build.json", format!(r#"{{"commit": {commit}, "hash": {hash}, "todo": "{id}"}}"#));

    let second = project.run(&format!("{score} --compare base.json --ratchet")).exits(0);
    assert_eq!(second.statuses(), first.statuses());
    assert_eq!(second.json_file("result.json")["mutants"][0]["id"], id);
    let again = second.json_file("meta.json");
    assert_eq!((&again["head_sha"], &again["source_hashes"]), (commit, &meta["source_hashes"]));
    assert!(second.file("sources.json").contains("Sha256WithRsa4k"));
    assert_not_leaked(&second, TOKEN);
}
