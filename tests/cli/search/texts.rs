//! Parsers, whose inputs start from the texts that the package has.

use super::{added, assert_kills, search};
use crate::support::{MANIFEST, Project};

#[test]
#[ignore = "slow"]
fn each_check_of_a_parser_gets_the_packages_own_text_with_one_thing_wrong() {
    let project = Project::with_module(
        r#"/// Reads a line such as `"FORWARD tcp 10.0.0.1 8080 to 9090 end"`.
        pub fn parse(line: &str) -> Result<(u16, u16), &'static str> {
            let words: Vec<_> = line.split(' ').collect();
            let ["FORWARD", "tcp", host, from, "to", to, "end"] = words[..] else { return Err("shape") };
            host.parse::<std::net::Ipv4Addr>().map_err(|_| "host")?;
            if from.starts_with('0') { return Err("padded source"); }
            if to.starts_with('0') { return Err("padded target"); }
            Ok((from.parse().map_err(|_| "source")?, to.parse().map_err(|_| "target")?))
        }
        #[test]
        fn reads_a_line() { assert_eq!(parse("FORWARD tcp 10.0.0.1 8080 to 9090 end"), Ok((8080, 9090))); }"#,
    );
    let ran = search(&project, "--apply");
    let patch = added(&ran);
    for (line, error) in [
        ("FORWARD tcp 10.0.0.1 0 to 9090 end", "padded source"),
        ("FORWARD tcp 10.0.0.1 8080 to 0 end", "padded target"),
    ] {
        assert!(patch.contains(line) && patch.contains(error), "{line} in {patch}");
    }
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn a_buf_is_a_slice_and_a_buf_mut_is_a_vector() {
    let project = Project::with_module(
        "use bytes::{Buf, BufMut};
        pub fn tag(mut input: impl Buf) -> u16 { if input.has_remaining() { u16::from(input.get_u8()) + 2 } else { 0 } }
        pub fn put_end<B: BufMut>(mut output: B) { output.put_u8(7); }",
    );
    project.write("Cargo.toml", format!("{MANIFEST}[dependencies]\nbytes = \"1\"\n"));
    let ran = search(&project, "--apply");
    assert_kills(&ran, &["2 with 3", "7 with 8"]);
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn a_document_loses_the_blocks_that_do_not_matter() {
    let project = Project::with_module(
        r#"// crucible: skip only the key is under test
        fn keys(text: &str) -> Vec<&str> { text.lines().filter_map(|line| Some(line.trim().split_once(": ")?.0)).collect() }
        fn is_hidden(key: &str) -> bool { key == "invisible" }
        // crucible: skip only the key is under test
        pub fn hidden(text: &str) -> usize { keys(text).into_iter().filter(|key| is_hidden(key)).count() }
        #[cfg(test)]
        mod tests {
            use super::*;
            #[test]
            fn counts() {
                let count = hidden("
                    heading:
                      colour: red
                      weight: bold

                    footer:
                      colour: blue
                      weight: thin
                    ");
                assert_eq!(count, 0);
            }
        }"#,
    );
    let ran = search(&project, "--apply");
    assert_kills(&ran, &["body with false"]);
    let patch = added(&ran);
    assert!(patch.contains("invisible") && !patch.contains("heading") && !patch.contains("thin"), "{patch}");
}
