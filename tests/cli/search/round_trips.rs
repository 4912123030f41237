//! Inputs that the crate's own code writes, and values that several assertions share.

use super::{added, assert_kills, search};
use crate::support::Project;

/// No input passes the check by chance, and an `Entry` can only be borrowed.
const FORMAT: &str = "
    use std::io::{self, Read, Write};
    #[derive(Default)]
    pub struct Builder { owner: u32, group: u32 }
    impl Builder {
        pub fn owner(mut self, owner: u32) -> Self { self.owner = owner; self }
        pub fn group(mut self, group: u32) -> Self { self.group = group; self }
        pub fn write<W: Write>(self, mut out: W) -> io::Result<W> {
            let body = [self.owner.to_be_bytes(), self.group.to_be_bytes()].concat();
            out.write_all(&[&body[..], &crate::seal(&body)].concat())?;
            Ok(out)
        }
    }
    pub struct Entry { owner: u32, group: u32, _spare: (u8, u8) , _more: u8 }
    impl Entry {
        pub fn owner(&self) -> u32 { self.owner }
        pub fn group(&self) -> u32 { self.group }
    }
    pub struct Reader(Entry);
    impl Reader {
        pub fn new<R: Read>(input: R) -> io::Result<Self> {
            let (owner, group) = crate::unseal(input)?;
            Ok(Reader(Entry { owner, group, _spare: Default::default(), _more: Default::default() }))
        }
        pub fn entry(&self) -> &Entry { &self.0 }
    }";

const SEAL: &str = "pub mod fees;
    fn seal(body: &[u8]) -> [u8; 8] {
        body.iter().fold(0xcbf2_9ce4_8422_2325_u64, |sum, byte| (sum ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3)).to_be_bytes()
    }
    fn unseal(mut input: impl std::io::Read) -> std::io::Result<(u32, u32)> {
        let mut all = [0; 16];
        input.read_exact(&mut all)?;
        let number = |at: usize| u32::from_be_bytes(all[at..at + 4].try_into().unwrap());
        if seal(&all[..8]) == all[8..] { Ok((number(0), number(4))) } else { Err(std::io::ErrorKind::InvalidData.into()) }
    }";

#[test]
#[ignore = "slow"]
fn what_the_crate_writes_is_read_back_once_for_all_getters() {
    let project = Project::with_module(FORMAT);
    project.write("src/lib.rs", SEAL);
    let ran = search(&project, "--inputs 20000 --apply");
    let left = ran.list("mutants").iter().filter(|mutant| {
        mutant["function"].as_str().unwrap().starts_with("Entry::") && mutant["status"] != "killed"
    });
    let patch = added(&ran);
    assert_eq!(left.count(), 0, "{patch}");
    assert_kills(&ran, &["delete self.owner = owner;", "delete self.group = group;"]);
    assert_eq!(patch.matches("_reads_back_").count(), 1, "{patch}");
    assert_eq!(patch.matches("Reader::new(&bytes[..]).unwrap()").count(), 1, "{patch}");
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn an_enum_without_debug_is_matched_and_a_table_of_constants_needs_no_build_for_each() {
    let project = Project::with_module(
        "const FREE: &[u16] = &[0x150, 0x250];
        pub enum Fee { Waived, Due(std::time::Instant) }
        pub fn fee(code: u16) -> Fee {
            if FREE.contains(&code) { Fee::Waived } else { Fee::Due(std::time::Instant::now()) }
        }",
    );
    let ran = search(&project, "-v");
    assert_kills(&ran, &["replace 0x150 with", "replace 0x250 with"]);
    assert!(added(&ran).contains("assert!(matches!(fee(0x150), Fee::Waived));"), "{}", added(&ran));
    assert!(!ran.had_stage("Trying the survivors that need a build of their own"));
}
