//! How a struct is compared and written.

use super::{added, assert_kills, search};
use crate::support::Project;

#[test]
#[ignore = "slow"]
fn a_field_that_eq_leaves_out_is_checked_by_itself() {
    let project = Project::with_module(
        "#[derive(Debug)]
        pub struct Name { pub text: String, pub is_raw: bool }
        impl PartialEq<Name> for Name { fn eq(&self, other: &Self) -> bool { self.text == other.text } }
        pub fn name(text: &str) -> Name { Name { text: text.to_owned(), is_raw: text.len() > 2 } }",
    );
    let ran = search(&project, "--apply");
    assert_kills(&ran, &["> with >= in name", "2 with 3"]);
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn a_wide_struct_is_checked_by_field_and_gets_a_name_as_an_argument() {
    let project = Project::with_module(
        "#[derive(Debug, PartialEq)]
        pub struct Mount { pub device: String, pub folder: String, pub kind: String, pub dump: bool, pub pass: u8 }
        pub fn root(device: &str) -> Mount {
            // crucible: skip only the last field is of interest
            let (folder, kind, dump) = (String::new(), String::new(), false);
            Mount { device: device.to_owned(), folder, kind, dump, pass: 7 }
        }
        pub fn is_checked(mount: &Mount) -> bool { mount.pass > 4 }",
    );
    let ran = search(&project, "--apply");
    assert_kills(&ran, &["7 with 8", "4 with 5"]);
    let patch = added(&ran);
    assert!(patch.contains(".pass, 7)") && patch.contains("is_checked(&mount)"), "{patch}");
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn a_list_of_structs_and_a_long_result_get_variables() {
    let project = Project::with_module(
        r#"pub struct Mount { pub device: String, pub pass: u8, pub is_read_only: bool }
        pub fn table(mounts: &[Mount]) -> Option<String> {
            let heading = "The devices that are checked at start-up, each with the number of its pass and its mode";
            Some(format!("{heading}: {}", mounts.first()?.pass / 2))
        }"#,
    );
    let ran = search(&project, "--apply");
    assert_kills(&ran, &["2 with 3"]);
    let patch = added(&ran);
    assert!(patch.contains("assert_eq!(table(&mounts).unwrap(), expected);"), "{patch}");
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn a_table_has_the_variants_with_data_too_and_a_name_has_no_filler() {
    let project = Project::with_module(
        r#"use std::fmt;
        pub enum Delay { Unknown, Minutes(u32), Cancelled(String) }
        impl fmt::Display for Delay {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                match self {
                    Self::Unknown => write!(f, "no news yet"),
                    Self::Minutes(count) => write!(f, "late by {count} minutes"),
                    Self::Cancelled(cause) => write!(f, "cancelled for {cause}"),
                }
            }
        }
        pub struct Seat(pub u8);
        impl fmt::Display for Seat {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result { write!(f, "a reserved seat") }
        }
        pub fn fare(zones: u32) -> u32 { zones * 3 }
        #[cfg(test)]
        mod tests {
            use super::*;
            mod fare {
                #[test]
                fn is_free_for_no_zone() { assert_eq!(super::fare(0), 0); }
            }
        }"#,
    );
    let patch = added(&search(&project, "--apply"));
    for code in ["no news yet", "late by ", "cancelled for ", "fn seat_display()", "(fare("] {
        assert!(patch.contains(code), "{code} in {patch}");
    }
    project.assert_cargo_test_is_clean();
}
