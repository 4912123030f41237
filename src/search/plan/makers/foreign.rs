//! The ways to make a value of another crate's type.

use crate::search::api::Api;
use crate::search::api::calls::polled;
use crate::search::api::calls::{Call, Receiver};
use crate::search::api::types::ty::{Int, Ty};
use crate::search::json;
use crate::search::plan::Role;

/// The most makers of each sort for another crate's type: constructors, calls that change a value, and variants
/// and constants.
const MAX_CONSTRUCTORS: usize = 5;
const MAX_CHANGES: usize = 8;
const MAX_LITERALS: usize = 16;

pub fn makers(api: &Api, ty: &Ty) -> Vec<(Call, Role)> {
    if let Some(call) = polled::maker(ty) {
        return vec![(call, Role::Build)];
    }
    let others = &api.other_crates;
    let mut literals = others.constants(ty);
    for literal in others.literals(ty) {
        literals.extend(literals.iter().all(|known| known.code != literal.code).then_some(literal));
    }
    // One text is more easily read than the statements that build the same.
    let is_parsed = others.is_parsed(ty);
    let (changes, constructors): (Vec<_>, Vec<_>) = (others.calls(ty).into_iter())
        .filter_map(|call| as_maker(api, call, ty))
        .filter(|(_, role)| !(is_parsed && *role == Role::Step))
        .partition(|(call, _)| call.receiver.is_some() && call.params[0].ty == *ty);
    let mut all = Vec::from_iter(literals.into_iter().take(MAX_LITERALS).map(|call| (call, Role::Build)));
    all.extend(constructors.into_iter().take(MAX_CONSTRUCTORS).chain(changes.into_iter().take(MAX_CHANGES)));
    // Where its source shows how a builder starts or what a `new` takes, there is no need to guess.
    if !ty.is_builder(&api.index) || all.iter().all(|(call, _)| call.receiver.is_some()) {
        let has_new = all.iter().any(|(call, _)| call.name == "new");
        all.extend(usual(api, ty).into_iter().filter(|(call, _)| !(has_new && call.code.contains("::new("))));
    }
    all
}

/// The call with its role, if it is a way to make a `ty`. A method of another type counts only if that type is a
/// builder, or if the method takes a value apart.
fn as_maker(api: &Api, call: Call, ty: &Ty) -> Option<(Call, Role)> {
    let receiver = call.receiver.map(|how| (how, &call.params[0].ty));
    let role = match (receiver, &call.result) {
        (Some((_, own)), _) if own == ty && call.params.len() == 1 => return None,
        (Some((Receiver::Mutable, own)), _) if own == ty => Role::Step,
        (Some((Receiver::Owned, _)), Ty::Tuple(parts)) if parts.first() == Some(ty) => {
            return Some((Call { code: format!("{}.0", call.code), ..call }, Role::Build));
        }
        (Some((_, other)), _) if other != ty && !other.is_builder(&api.index) => return None,
        (_, result) => Role::giving(result, ty)?,
    };
    Some((call, role))
}

/// A call that tells the compiler nothing of its arguments' types.
pub(in crate::search::plan) fn untyped(code: String, params: Vec<Ty>, result: &Ty) -> Call {
    let mut call = Call::plain(code, params, result.clone());
    call.params.iter_mut().for_each(|param| param.is_ambiguous = true);
    call
}

/// The ways in which types are usually made. The compiler says which of them this one has.
fn usual(api: &Api, ty: &Ty) -> Vec<(Call, Role)> {
    let (bare, text) = (ty.bare(), || vec![Ty::Str.borrowed()]);
    let own = bare.before_member(&api.index);
    let ways = match ty {
        _ if !matches!(bare, Ty::Foreign(..)) || json::is_value(bare) => Vec::new(),
        // Such as a `&Path`.
        Ty::Ref(_) => vec![
            (format!("{own}::new(‹0›)"), text(), Role::Build),
            (format!("{own}::parse(‹0›)"), text(), Role::Unwrap(1)),
        ],
        _ => vec![
            (format!("{own}::from(‹0›)"), text(), Role::Build),
            (format!("{own}::from(‹0›)"), vec![Ty::Int(Int::I32)], Role::Build),
            (format!("{own}::from(‹0›)"), vec![Ty::BYTE.in_vec()], Role::Build),
            (format!("‹0›.parse::<{}>()", ty.written(&api.index)), text(), Role::Unwrap(1)),
            (format!("{own}::new(‹0›)"), text(), Role::Unwrap(1)),
            (format!("{own}::new(‹0›)"), ty.parts().first().cloned().into_iter().collect(), Role::Build),
            (format!("{own}::default()"), Vec::new(), Role::Build),
        ],
    };
    let is_whole = |(code, params, _): &(String, Vec<Ty>, Role)| code.contains('‹') != params.is_empty();
    ways.into_iter()
        .filter(is_whole)
        .map(|(code, params, role)| (Call { is_foreign: true, ..untyped(code, params, ty) }, role))
        .collect()
}
