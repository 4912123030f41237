//! What must hold of a value whatever it is, so that a test needs no recorded result.

use crate::search::api::Api;
use crate::search::api::calls::Call;
use crate::search::api::items::data;
use crate::search::api::types::ty::{Std, Ty};
use crate::search::code::path;

/// A way to write a value out and read it back.
#[derive(Clone)]
pub struct RoundTrip {
    /// Gives what is read back from `‹0›`, if anything is.
    pub back: String,
    /// What a test's name says of it.
    pub words: &'static str,
    /// A value that does not come back is a suspected bug. Serialising may leave things out on purpose.
    pub is_binding: bool,
}

/// For what `parse` gives.
pub fn through_text(api: &Api, call: &Call) -> Option<RoundTrip> {
    let Ty::Std(Std::Result, parts) = &call.result else { return None };
    let own = Some(&parts[0])
        .filter(|own| call.code.starts_with("‹0›.parse::<") && has_all(api, own, &["Display"]))?;
    let back = format!("‹0›.to_string().parse::<{}>().ok()", own.written(&api.index));
    Some(RoundTrip { back, words: "reads_back_what_is_displayed", is_binding: true })
}

pub fn through_json(api: &Api, ty: &Ty) -> Option<RoundTrip> {
    let [to, from] = ["to_value", "from_value"].map(|name| path(&format!("serde_json::{name}")));
    let back = format!("{from}::<{}>({to}(&‹0›).unwrap()).ok()", ty.written(&api.index));
    let round_trip = RoundTrip { back, words: "is_read_back_from_json", is_binding: false };
    (api.index.dependencies.contains("serde_json") && has_all(api, ty, &["Serialize", "Deserialize"]))
        .then_some(round_trip)
}

fn has_all(api: &Api, ty: &Ty, traits: &[&str]) -> bool {
    let mut all = traits.iter().chain(&["Debug", "PartialEq"]);
    matches!(ty, Ty::Own(def, _) if all.all(|name| data::implements(&api.index, *def, name)))
}

/// Counts the items of an iterator, of which there may be no end, against its `size_hint`: statements, and then the
/// condition that must hold.
pub fn size_hint(iterator: &str) -> (String, &'static str) {
    (
        format!("let (least, most) = {iterator}.size_hint();\nlet count = {iterator}.take(1000).count();"),
        "(least.min(1000)..=most.unwrap_or(usize::MAX)).contains(&count)",
    )
}
