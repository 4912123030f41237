//! `--brief`: a result whose size does not grow with the code.

use serde_json::Value;

/// These grow only with the number of modules, rounds or gates.
const KEPT: [&str; 5] = ["waiting", "problems", "modules", "rounds", "gates"];

/// Output that is not JSON, such as a script of completions, stays as it is.
pub fn if_asked(is_brief: bool, output: String) -> String {
    let Some(Ok(mut json)) = is_brief.then(|| serde_json::from_str(&output)) else { return output };
    shorten(&mut json);
    crate::text::printable_json(&json)
}

/// Any other list `x` becomes the number `x_count`.
fn shorten(json: &mut Value) {
    match json {
        Value::Array(entries) => entries.iter_mut().for_each(shorten),
        Value::Object(fields) => {
            let counted = |(key, value): (String, Value)| match value {
                Value::Array(list) if !KEPT.contains(&key.as_str()) => (key + "_count", list.len().into()),
                value => (key, value),
            };
            *fields = std::mem::take(fields).into_iter().map(counted).collect();
            fields.values_mut().for_each(shorten);
        }
        _ => {}
    }
}
