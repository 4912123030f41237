//! No kept test pins what a suspected bug disputes.

use crate::support::{Project, run};

const NAMES: &str = r#"pub fn check(name: &str) -> Result<usize, String> {
    if name.is_empty() {
        return Err("too long".to_owned());
    }
    if name.len() > 3 { Err("too long".to_owned()) } else { Ok(name.len()) }
}

#[cfg(test)]
mod tests {
    use super::*;
    #[cfg(any())]
    use absent::Trait;

    fn message(name: &str) -> String {
        check(name).unwrap_err()
    }

    #[test]
    fn long() {
        assert_eq!(message("abcdef"), "too long");
    }
}
"#;
const DISPUTE: &str = r#"#[test] fn empty_is_named() { assert_eq!(message("wxyz"), "too long"); assert_eq!(message(""), "empty"); }"#;
const PINS: &str = r#"#[test] fn empty_fails() { let name = ""; assert!(check(name).is_err()); }
#[test] fn lengths() { for (name, expected) in [("", None), ("abc", Some(3)), ("wxyz", None)] { assert_eq!(check(name).ok(), expected); } }"#;

#[test]
#[ignore = "slow"]
fn a_disputed_call_is_taken_out_of_later_and_earlier_tests_and_the_rest_is_kept() {
    for replies in [[DISPUTE, PINS], [PINS, DISPUTE]] {
        let project = Project::with_module(&format!("{NAMES}pub fn spare() -> u8 {{\n    7\n}}\n"));
        let ran = project.harden("--apply --rounds 1", &replies).exits(0);
        let expected =
            [("empty_is_named", "fails_on_original"), ("empty_fails", "forbidden"), ("lengths", "kept")];
        assert_eq!(ran.outcomes(), expected.into());
        assert!(project.read("src/fees.rs").contains(r#"in [("abc", Some(3)), ("wxyz", None)]"#));
        assert_eq!(ran.mutant("replace > with >=")["status"], "killed");

        let [bug] = ran.list("suspected_bugs") else { panic!("{}", ran.json) };
        let (file, code) = (bug["file"].as_str().unwrap(), bug["code"].as_str().unwrap());
        project.write(
            file,
            format!("{}#[cfg(test)]\nmod bug {{\nuse super::*;\n{code}}}\n", project.read(file)),
        );
        run(project.command("cargo").args(["test", "--lib"]))
            .exits(101)
            .says("bug::empty_is_named ... FAILED");
    }
}
