//! The fixtures and mocks that the project's tests already have.

use super::{added, assert_kills, hardened, search};
use crate::support::Project;

#[test]
#[ignore = "slow"]
fn a_service_is_built_on_the_mock_of_its_tests() {
    let project = Project::with_module(
        "use std::sync::Arc;
        pub trait Ledger { fn get(&self) -> u32; fn set(&self, balance: u32); }
        pub struct Till { ledger: Arc<dyn Ledger> }
        impl Till {
            pub fn new(ledger: Arc<dyn Ledger>) -> Self { Self { ledger } }
            pub fn add(&self, amount: u8) -> u32 {
                self.ledger.set(self.ledger.get() + u32::from(amount));
                self.ledger.get()
            }
            pub fn is_full(&self) -> bool { self.ledger.get() > 300 }
        }
        #[cfg(test)]
        mod tests {
            use super::*;
            #[derive(Default)]
            struct InMemory(std::sync::Mutex<u32>);
            impl Ledger for InMemory {
                fn get(&self) -> u32 { *self.0.lock().unwrap() }
                fn set(&self, balance: u32) { *self.0.lock().unwrap() = balance }
            }
            fn till() -> Till { Till::new(Arc::new(InMemory::default())) }
            #[test] fn opens() { till(); }
        }",
    );
    let ran = search(&project, "--apply --inputs 20000");
    // No single call of `add` fills it.
    assert_kills(&ran, &["replace + with -", "with false in Till::is_full"]);
    assert!(added(&ran).contains("till()"), "{}", added(&ran));
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn a_large_struct_is_written_as_a_change_to_the_tests_own() {
    let project = Project::with_module(
        "pub struct Parcel { pub to: String, pub from: String, pub grams: u16, pub is_fragile: bool, pub note: String }
        pub fn postage(parcel: &Parcel) -> u8 { if parcel.is_fragile && parcel.grams > 500 { 9 } else { 4 } }
        #[cfg(test)]
        mod tests {
            use super::*;
            fn parcel() -> Parcel {
                Parcel { to: \"Ada\".into(), from: \"Bo\".into(), grams: 20, is_fragile: false, note: String::new() }
            }
            #[test] fn letter() { assert_eq!(postage(&parcel()), 4); }
        }",
    );
    let patch = hardened(&project, "");
    assert!(patch.contains("..parcel()") && !patch.contains("..Parcel"), "{patch}");
    assert!(!patch.lines().any(|line| line.starts_with('+') && line.contains("note:")), "{patch}");
}

#[test]
#[ignore = "slow"]
fn a_mock_in_a_module_of_the_integration_tests_is_used() {
    let project = Project::with_module(
        "pub trait Prices { fn of(&self, item: u8) -> u8; }
        pub struct Cart<'a>(&'a dyn Prices);
        impl<'a> Cart<'a> {
            pub fn new(prices: &'a dyn Prices) -> Self { Self(prices) }
            pub fn is_dear(&self, item: u8) -> bool { self.0.of(item) > 40 }
        }",
    );
    project.write(
        "tests/common/mod.rs",
        "pub struct Same;\nimpl shop::fees::Prices for Same { fn of(&self, item: u8) -> u8 { item } }\n",
    );
    project.write(
        "tests/fees.rs",
        "mod common;\nuse shop::fees::Cart;\n\n#[test]\nfn builds() { Cart::new(&common::Same); }\n",
    );
    let patch = hardened(&project, "");
    assert!(patch.contains("Cart::new(&common::Same).is_dear(41)"), "{patch}");
}
