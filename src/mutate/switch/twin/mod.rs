//! Switches mutants that lie outside any function. The compiler gets a patched twin of the item beside the
//! original, and the choice between them is made where the item is used at run time.

pub(super) mod constant;
mod serde_type;

use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::Arc;

use constant::ConstantFinder;
pub use constant::{Constant, Redirection, Redirections};
pub use serde_type::SerdeType;

use crate::mutate::{Doubt, Host, Mutant, Operator};
use crate::project::{Source, Workspace, is_library};

/// Gives a host to each mutant of a constant or a serialised field that a twin can stand for exactly.
pub fn find_hosts(source: &Source, workspace: &Workspace, mutants: &mut [Mutant]) {
    let libraries = || {
        let targets = workspace.packages.iter().flat_map(|package| &package.targets);
        Vec::from_iter(
            targets.filter(|target| is_library(target)).map(|target| target.name.replace('-', "_")),
        )
    };
    let (mut by_item, constants) =
        (HashMap::new(), LazyCell::new(|| ConstantFinder::new(source, workspace.mentions(), &libraries())));
    for mutant in
        mutants.iter_mut().filter(|mutant| mutant.host == Host::OwnBuild && mutant.item.body.is_none())
    {
        let item = &mutant.item.span;
        let host = by_item.entry((item.start, mutant.operator == Operator::Field)).or_insert_with(|| {
            if mutant.operator == Operator::Field {
                SerdeType::at(source, item).map(|data| Host::SerdeType(Arc::new(data)))
            } else {
                constants.as_ref()?.at(item).map(|constant| Host::Constant(Arc::new(constant)))
            }
        });
        match host {
            Some(Host::Constant(constant)) if !constant.is_in_value(&mutant.span) => continue,
            Some(Host::Constant(constant)) if constant.may_be_folded() => {
                mutant.doubt = mutant.doubt.max(Doubt::Types)
            }
            _ => {}
        }
        mutant.host = host.clone().unwrap_or(Host::OwnBuild);
    }
}

/// Whether they leave an item as it is written, which an attribute macro need not.
fn are_inert(attrs: &[syn::Attribute], also: &str) -> bool {
    let mut names = attrs.iter().map(|attr| crate::project::source::last_name(attr.path()));
    names.all(|name| crate::text::is_one_of(&name, &format!("doc cfg allow expect warn deny skip {also}")))
}

/// The `#[cfg]` attributes among `attrs`, as text.
fn conditions(attrs: &[syn::Attribute]) -> String {
    crate::project::source::attrs::cfgs(attrs).map(|predicate| format!("#[cfg({predicate})] ")).collect()
}
