//! Many modules in one build: `score` and `harden` with no arguments.

use std::collections::BTreeSet;

use crate::support::{FEES, Project, Ran, fenced, run};

fn files(ran: &Ran) -> BTreeSet<&str> {
    ran.column("mutants", "file").into_iter().collect()
}

#[test]
fn with_no_arguments_one_build_ranks_the_whole_workspace() {
    let project = Project::workspace();
    let ran = project.run("score --verbose --runs-dir runs").exits(0);
    assert_eq!(ran.stderr.matches("Testing mutants").count(), 1, "{}", ran.stderr);
    insta::assert_snapshot!("ranking", ran.screen());
    insta::assert_snapshot!("every_survivor", project.run("report --runs-dir runs").exits(0).screen());
}

#[test]
fn the_members_are_those_of_cargo_test_unless_flags_say_otherwise() {
    let project = Project::workspace();
    project.edit("Cargo.toml", "resolver", "default-members = [\"till\"]\nresolver");
    let score = |flags: &str| project.run(&format!("score --json --no-doctests{flags}"));
    let (fees, change) = ("shop/src/fees.rs", "till/src/change.rs");
    let usual = score("").exits(0);
    assert_eq!((files(&usual), usual.column("left_out", "file")), ([change].into(), vec!["shop/Cargo.toml"]));
    assert_eq!(files(&score(" --workspace").exits(0)), [fees, change].into());
    assert_eq!(files(&score(" --workspace --exclude till/**").exits(0)), [fees].into());
    score(" --workspace --exclude **/*.rs").exits(64);
}

#[test]
#[ignore = "slow"]
fn a_member_that_cannot_be_judged_costs_no_other_its_result() {
    for (old, new) in [("change(7, 7), 0", "change(7, 7), 1"), ("-> i32", "-> Missing"), ("-> i32 {", "-> {")]
    {
        let project = Project::workspace();
        project.edit("till/src/change.rs", old, new);
        let ran = project.run("score --json --no-doctests").exits(4);
        let standing = |file: &str| {
            let module = ran.list("modules").iter().find(|module| module["module"] == file).expect(file);
            (module["verdict"].as_str().unwrap(), module["counts"]["killed"].as_u64().unwrap())
        };
        assert_eq!(
            [standing("shop/src/fees.rs"), standing("till/src/change.rs")],
            [("scored", 6), ("refused", 0)],
            "{new}"
        );
    }
}

#[test]
fn a_new_test_earns_its_kills_in_other_modules() {
    let project = Project::with_module(FEES);
    project.write("src/lib.rs", "pub mod cart;\npub mod fees;\n");
    project.write("src/cart.rs", "pub fn due(total: u32) -> u32 {\n    total + crate::fees::fee(total)\n}\n");
    project.write(
        "../reply",
        fenced("#[test]\nfn free_from_fifty() { assert_eq!((due(49), due(50)), (54, 50)); }"),
    );
    let model = format!("cd {:?}; echo >> asked; cat reply", project.outside());
    let flags = "harden --json --no-doctests --no-witnesses --tester command --tester-command".split(' ');
    let ran = run(project.crucible(&[]).args(flags).arg(model)).exits(0);
    let boundary = ran.mutant("< with <= in fee");
    assert_eq!((&boundary["status"], &boundary["killed_by"]), (&"killed".into(), &"free_from_fifty".into()));
    assert_eq!((ran.json["score"].as_f64(), project.read("../asked").len()), (Some(100.0), 1));
    run(project.crucible(&["verify"]).arg(ran.run_dir())).exits(0);
}

#[test]
fn a_paid_model_needs_a_budget_for_the_whole_workspace() {
    let project = Project::workspace();
    let mut command = project.crucible(&["harden", "--tester", "anthropic"]);
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.local_addr().unwrap());
    let ran = run(command.env("ANTHROPIC_API_KEY", "not-a-key").env("ANTHROPIC_BASE_URL", url));
    assert!(!ran.exits(64).says("--budget").stderr.contains("Copying the project"));
}

#[test]
fn a_test_that_nothing_can_wake_is_a_timeout() {
    let module = "use std::io::{Read, Write};\n\
        pub fn send(mut to: impl Write) {\n    to.write_all(b\"!\").ok();\n}\n\
        #[test]\nfn arrives() { let (mut from, to) = std::io::pipe().unwrap(); send(&to); from.read_exact(&mut [0]).unwrap(); }\n";
    let ran = Project::with_module(module).run("score --json --no-doctests").exits(0);
    assert_eq!(ran.mutant("the body")["status"], "timeout");
}

#[test]
fn a_pattern_that_names_a_place_fits_no_other_member() {
    let project = Project::workspace();
    project
        .write("Cargo.toml", project.read("Cargo.toml") + &crate::support::MANIFEST.replace("shop", "top"));
    project.write("src/lib.rs", "pub mod fees;");
    project.write("src/fees.rs", project.read("shop/src/fees.rs"));
    let (top, shop, till) = ("src/fees.rs", "shop/src/fees.rs", "till/src/change.rs");
    let takes = |flags: &str, expected: &[&str]| {
        let ran = project.run(&format!("list --json {flags}")).exits(0);
        assert_eq!(files(&ran), expected.iter().copied().collect(), "{flags}");
    };
    for pattern in ["src/fees.rs", "./src/fees.rs", "/src/fees.rs", "src/", "src/*.rs"] {
        takes(&format!("--workspace --exclude {pattern}"), &[shop, till]);
    }
    takes("--workspace --exclude fees.rs", &[till]);
    project.write("till/generated/mod.rs", "pub fn one() -> u8 { 1 }");
    project.write(
        "till/src/lib.rs",
        project.read("till/src/lib.rs") + "\n#[path = \"../generated/mod.rs\"] pub mod generated;",
    );
    project.write("generated/notes.json", "{}");
    takes("--workspace --exclude generated/", &[top, shop, till]);
    project.edit("till/src/lib.rs", "#[path = \"../generated/mod.rs\"] pub mod generated;", "");
    takes("shop --workspace --exclude src/fees.rs", &[top, till]);
    project.run("list --workspace --exclude ./change.rs").exits(0).says("fits no file").says(till);
    for pattern in ["src/", "./src/", "src/*.rs", ".", "../shop/src"] {
        takes(&format!("shop --module {pattern}"), &[shop]);
    }
    takes("shop --module src/ -p till", &[till]);
    takes("--module ./src/", &[top]);
    takes("--module src/", &[top, shop, till]);

    project.run("init shop --module src/").exits(0);
    takes("till", &[shop]);
    project.write("crucible.toml", "[[critical]]\nmodule = 'src/*.rs'");
    takes("till", &[top, shop, till]);
    project.write("crucible.toml", "[[critical]]\nmodule = './src/*.rs'");
    takes("till", &[top]);
}
