//! `init` and `completions`.

use crate::support::{Project, run};

#[test]
fn init_writes_a_file_that_works_and_never_replaces_one() {
    let project = Project::workspace();
    project.run("init --module nowhere").exits(4).says("names no file");
    project.run("init").exits(0).says("crucible.toml");
    project.run("score --no-doctests").exits(0).says("2 modules: score");
    let commented = project.read("crucible.toml");
    project.run("init --module fees").exits(64).says("left as it is");
    assert_eq!(project.read("crucible.toml"), commented);

    // Every example in it is valid.
    let is_setting = |line: &&str| line.starts_with("# [[") || line.contains(" = ");
    let active: Vec<_> = commented.lines().filter(is_setting).map(|line| &line[2..]).collect();
    project.write("crucible.toml", active.join("\n"));
    project.write("none.diff", "");
    project.run("score --in-diff none.diff").exits(0);

    std::fs::remove_file(project.root.join("crucible.toml")).unwrap();
    project.run("init till --module change").exits(0);
    assert_eq!(project.run("score --json").exits(1).json["module"], "till/src/change.rs");
}

#[test]
fn bash_completes_a_flag() {
    let project = Project::new(&[]);
    project.write("complete", project.run("completions bash").exits(0).stdout);
    let script = "source ./complete; COMP_WORDS=(crucible score --in-); COMP_CWORD=2; _crucible crucible --in- score; echo $COMPREPLY";
    assert_eq!(run(project.command("bash").args(["-c", script])).exits(0).stdout, "--in-diff\n");
}

#[test]
fn a_configuration_that_is_not_read_is_never_passed_over_in_silence() {
    let project = Project::workspace();
    for file in ["Crucible.toml", ".crucible.toml", "shop/crucible.toml"] {
        project.write(file, "[[critical]]\nmodule = 'src/fees.rs'");
        for line in ["score", "score shop"] {
            project.run(line).exits(64).says(&format!("{file} is not read"));
        }
        project.run("scope shop --module fees").exits(0).says("is not read");
        std::fs::remove_file(project.root.join(file)).unwrap();
    }
    project.link("crucible.toml", "gone.toml");
    project.run("list").exits(64).says("crucible.toml");
}
