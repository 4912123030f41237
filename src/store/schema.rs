//! `docs/receipts.schema.json` is generated from the types, by this test.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::json;

use super::{FORMAT, Meta, Report, Round};

#[test]
fn the_published_schema_is_that_of_the_types() {
    // Validators refuse formats that they do not know, such as `uint`.
    let without_formats = RecursiveTransform(|schema: &mut Schema| _ = schema.remove("format"));
    let mut generator = SchemaSettings::draft07().with_transform(without_formats).into_generator();
    let result = generator.subschema_for::<Report>();
    generator.subschema_for::<Meta>();
    generator.subschema_for::<Round>();
    let mut schema = json!({
        "$schema": generator.settings().meta_schema,
        "title": format!("A run of crucible, format {FORMAT}"),
        "description": "The root describes result.json. Later releases may add keys.",
        "allOf": [result],
        "definitions": generator.take_definitions(true),
    });
    schema["definitions"]["round"]["properties"]["prev_sha256"] =
        json!({"description": "Only in the file: the hash of the line before.", "type": ["string", "null"]});
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/receipts.schema.json");
    let (published, generated) = (std::fs::read_to_string(file).unwrap(), format!("{schema:#}\n"));
    if published != generated {
        std::fs::write(file, generated).unwrap();
        panic!("{file} was out of date, and has been written anew: read the change, and commit it");
    }
}
