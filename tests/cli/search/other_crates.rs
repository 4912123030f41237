//! Arguments and results whose types another crate defines.

use super::{added, assert_kills, search};
use crate::support::{MANIFEST, Project};

/// A `Parcel` has no `new`, `from`, `parse` or `default`.
const POST: &str = "
    pub mod parcel {
        pub struct Parcel { weight: u16, speed: crate::Speed }
        pub struct Builder(Parcel);
        impl Parcel {
            pub fn builder() -> Builder { Builder(Parcel { weight: 0, speed: crate::Speed::Slow }) }
            pub fn weight(&self) -> u16 { self.weight }
            pub fn speed(&self) -> crate::Speed { self.speed }
        }
        impl Builder {
            pub fn weight(mut self, weight: u16) -> Self { assert!(weight > 0); self.0.weight = weight; self }
            pub fn speed(mut self, speed: crate::Speed) -> Self { self.0.speed = speed; self }
            pub fn build(self) -> Parcel { self.0 }
        }
    }
    pub use parcel::Parcel;
    #[derive(Clone, Copy)]
    pub enum Speed { Slow, Express }";

fn with_post(module: &str) -> Project {
    let project = Project::with_module(module);
    project.write("Cargo.toml", format!("{MANIFEST}[dependencies]\npost = {{ path = \"post\" }}\n"));
    project.write("post/Cargo.toml", MANIFEST.replace("shop", "post"));
    project.write("post/src/lib.rs", POST);
    project
}

#[test]
#[ignore = "slow"]
fn a_value_is_made_with_its_builder_and_seen_through_its_getters() {
    let project = with_post(
        "use post::{Parcel, Speed};
        pub fn postage(parcel: &Parcel) -> u8 {
            match parcel.speed() { Speed::Express if parcel.weight() > 500 => 9, _ => 4 }
        }
        pub fn letter() -> Parcel { Parcel::builder().weight(20).build() }",
    );
    let ran = search(&project, "--inputs 20000 --apply");
    assert_kills(&ran, &["replace 9 with 10", "replace > with >=", "replace 20 with 21"]);
    assert!(ran.list("suspected_bugs").is_empty(), "{}", ran.json["suspected_bugs"]);
    let patch = added(&ran);
    assert!(patch.contains(".speed(Speed::Express)") && patch.contains("letter().weight(), 20"), "{patch}");
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn an_import_of_the_test_file_does_not_hide_the_crates_type_of_that_name() {
    let project = Project::with_module(
        "#[derive(Debug)]
        pub enum Error { Empty, Long(std::io::Error) }
        pub fn check(text: &str) -> Result<(), Error> { if text.is_empty() { Err(Error::Empty) } else { Ok(()) } }",
    );
    project.write(
        "tests/fees.rs",
        "use shop::fees::*;\nuse std::error::Error;\n\n#[test]\nfn accepts() -> Result<(), Box<dyn Error>> {\n    check(\"a\").unwrap();\n    Ok(())\n}\n",
    );
    let ran = search(&project, "");
    assert!(added(&ran).contains("Error::Empty"), "{}\n{}", added(&ran), ran.file("discarded.txt"));
}
