//! Finds the views that a type offers.

use syn::Item;

use super::view::{Check, Gate, TAKE, View, gate_only, view};
use super::{literal, locks};
use crate::project::source::last_name;
use crate::search::api::Api;
use crate::search::api::calls::Receiver;
use crate::search::api::items::data::{self, Shape};
use crate::search::api::items::index::{DefId, Exposure};
use crate::search::api::types::lower::Lowering;
use crate::search::api::types::ty::{Int, Std, TraitObject, Ty};
use crate::search::code::fill;
use crate::search::plan::makers::{adapters, time};

const MAX_GETTERS: usize = 12;
const MAX_COMPARED_FIELDS: usize = 4;

pub struct Finder<'a> {
    pub api: &'a Api,
    /// A view is no less public than its call.
    pub exposure: Exposure,
}

impl Finder<'_> {
    pub fn views(&self, ty: &Ty, depth: usize) -> Vec<View> {
        let behind = |gate: Gate, inner: &Ty| {
            let views = self
                .views(inner, depth)
                .into_iter()
                .map(|view| View { gates: [vec![gate], view.gates].concat(), ..view });
            // What is inside may vary, be too long, or be in words that the project does not own.
            [gate_only(gate)].into_iter().chain(views).collect::<Vec<_>>()
        };
        match ty {
            Ty::Tuple(parts) if parts.is_empty() => Vec::new(),
            Ty::Float(name) => vec![view("‹0›", Check::Near(if *name == "f32" { 1e-3 } else { 1e-9 }))],
            Ty::Std(Std::Result, parts) => {
                let has_debug = literal::is_plain(&self.api.index, &parts[0], self.exposure)
                    || matches!(parts[0], Ty::Own(def, _) if data::implements(&self.api.index, def, "Debug"));
                match self.is_plain(ty) && self.is_brief(&parts[0]) {
                    true => vec![
                        view("‹0›", Check::Equal(ty.clone())),
                        gate_only(Gate::Err(has_debug)),
                        gate_only(Gate::Ok),
                    ],
                    false => [behind(Gate::Err(has_debug), &parts[1]), behind(Gate::Ok, &parts[0])].concat(),
                }
            }
            Ty::Std(Std::Option, parts) => match self.is_plain(ty) && self.is_brief(&parts[0]) {
                true => vec![view("‹0›", Check::Equal(ty.clone())), gate_only(Gate::Some)],
                false => [vec![gate_only(Gate::None)], behind(Gate::Some, &parts[0])].concat(),
            },
            Ty::Std(Std::Vec, item) if matches!(item[0], Ty::Float(_)) => {
                let rounded = self.of_items("‹0›.iter()", &item[0].clone().borrowed(), false, depth).pop();
                [view("‹0›", Check::Equal(ty.clone()))].into_iter().chain(rounded).collect()
            }
            _ if self.is_plain(ty) => {
                let parts = match ty.bare() {
                    own @ Ty::Own(def, args) if depth == 0 && self.is_bulky(own) => {
                        self.of_own(own, *def, args, 0)
                    }
                    _ => Vec::new(),
                };
                [vec![view("‹0›", Check::Equal(ty.clone()))], parts].concat()
            }
            _ if let Some((lens, inner)) = locks::content(ty) => self.within(lens, &inner, depth),
            Ty::Ref(to) | Ty::Mut(to) => {
                // A reference equals a reference, unless a lens has looked through it.
                let through = self.views(to, depth).into_iter();
                through
                    .filter(|view| {
                        !view.consumes
                            && view.gates.is_empty()
                            && (view.lens != "‹0›" || !matches!(view.check, Check::Equal(_)))
                    })
                    .collect()
            }
            Ty::Std(_, parts) if let [Ty::Dyn(object)] = &parts[..] => self.through_trait(object, depth),
            Ty::Std(Std::Box | Std::Rc | Std::Arc | Std::Cow, parts)
                if !matches!(parts[0], Ty::Unknown(_)) =>
            {
                self.within("&*‹0›", &parts[0].clone().borrowed(), depth)
            }
            Ty::Iter(item) => self.of_items("‹0›", item, true, depth),
            Ty::Std(Std::Vec | Std::VecDeque | Std::BTreeSet, _) | Ty::Slice(_) | Ty::Array(..) => {
                self.of_items("‹0›.iter()", &ty.parts()[0].clone().borrowed(), false, depth)
            }
            Ty::Std(map @ (Std::BTreeMap | Std::HashMap | Std::HashSet), parts) => {
                let entries: Vec<_> = parts.iter().cloned().map(Ty::borrowed).collect();
                let item = if parts.len() == 1 { entries[0].clone() } else { Ty::Tuple(entries) };
                let sorted = match map {
                    Std::BTreeMap => "‹0›.iter()".to_owned(),
                    Std::HashSet => format!("{}::from_iter(‹0›.iter()).into_iter()", Std::BTreeSet.path()),
                    _ => format!("‹0›.iter().collect::<{}<_, _>>().into_iter()", Std::BTreeMap.path()),
                };
                let whole = parts
                    .iter()
                    .all(|part| self.is_plain(part))
                    .then(|| view("‹0›", Check::Equal(ty.clone())));
                whole.into_iter().chain(self.of_items(&sorted, &item, false, depth)).collect()
            }
            Ty::Tuple(parts) => parts
                .iter()
                .enumerate()
                .flat_map(|(at, part)| self.within(&format!("‹0›.{at}"), part, depth))
                .collect(),
            Ty::Own(def, args) => self.of_own(ty, *def, args, depth),
            Ty::Closure(..) | Ty::Future(_) | Ty::Std(Std::RandomState, _) => Vec::new(),
            Ty::Std(Std::Cursor, parts) => {
                let written = Some(&parts[0]).filter(|bytes| matches!(bytes, Ty::Std(Std::Vec, _)));
                let written =
                    written.map(|bytes| view("‹0›.get_ref()", Check::Equal(bytes.clone().borrowed())));
                let position =
                    Int::named("u64").map(|int| view("‹0›.position()", Check::Equal(Ty::Int(int))));
                position.into_iter().chain(written).collect()
            }
            _ if *ty == Ty::io_error() => {
                vec![view("‹0›.kind()", Check::Equal(Ty::Std(Std::ErrorKind, Vec::new()))), displayed()]
            }
            _ if adapters::is_peekable_text(ty) => {
                vec![view("«std::iter::Peekable»::clone(&‹0›).collect::<String>()", Check::Equal(Ty::STRING))]
            }
            // Its offset is the machine's, but the time on the clock need not be.
            _ if time::is_local(ty) => vec![view("‹0›.naive_local().to_string()", Check::Equal(Ty::STRING))],
            // The compiler says which of these it has.
            Ty::Foreign(foreign, _) => {
                let mut views = vec![displayed(), view("‹0›.to_vec()", Check::Equal(Ty::BYTE.in_vec()))];
                // What another crate says of an error is not the project's to pin.
                if depth == 0 && !foreign.name().ends_with("Error") {
                    let parts = self.api.other_crates.parts(ty);
                    let seen = parts
                        .iter()
                        .filter_map(|(lens, part)| self.within(lens, part, depth).into_iter().next());
                    views.extend(
                        seen.take(MAX_GETTERS / 2).map(|view| View { announces_panic: true, ..view }),
                    );
                }
                views
            }
            _ => vec![displayed()],
        }
    }

    /// Floats are compared one by one where they can be, and of paths a test may only ask how many there are.
    fn is_plain(&self, ty: &Ty) -> bool {
        fn holds_float(ty: &Ty) -> bool {
            matches!(ty, Ty::Float(_))
                || (matches!(ty, Ty::Tuple(_) | Ty::Std(Std::Option | Std::Result, _))
                    && ty.parts().iter().any(holds_float))
        }
        let has_float_field = matches!(ty, Ty::Own(def, _) if matches!(self.api.index.defs[*def].item, Item::Struct(_)) && data::mentions(&self.api.index, *def, |word| word == "f32" || word == "f64"));
        let has_paths =
            matches!(ty, Ty::Std(Std::Option | Std::Result | Std::Vec, parts) if holds_a_path(&parts[0]));
        !holds_float(ty)
            && !has_float_field
            && !has_paths
            && literal::is_plain(&self.api.index, ty, self.exposure)
            && !self.is_compared_in_part(ty)
    }

    /// Whether `assert_eq!` could miss a difference that the search sees.
    fn is_compared_in_part(&self, ty: &Ty) -> bool {
        matches!(ty, Ty::Own(def, _) if data::is_compared_in_part(&self.api.index, *def))
            || ty.parts().iter().any(|part| self.is_compared_in_part(part))
    }

    /// Whether it is short enough to be written inside an `Ok` or a `Some`.
    fn is_brief(&self, ty: &Ty) -> bool {
        literal::is_brief(ty) && !self.is_bulky(ty)
    }

    /// Whether it is a struct with so many fields that a test would rather check one of them than write all.
    fn is_bulky(&self, ty: &Ty) -> bool {
        let index = &self.api.index;
        matches!(ty.bare(), Ty::Own(def, args) if matches!(index.defs[*def].item, Item::Struct(_))
            && Shape::all_of(index, *def, args).iter().any(|shape| shape.fields.len() > MAX_COMPARED_FIELDS))
    }

    /// The views of a part of the value.
    fn within(&self, lens: &str, part: &Ty, depth: usize) -> Vec<View> {
        let inner = match (depth, self.is_plain(part)) {
            (_, true) => vec![view("‹0›", Check::Equal(part.clone()))],
            (0, _) => self.views(part, 1),
            _ => Vec::new(),
        };
        // A method's result is ours to use up; a field is not.
        let usable =
            inner.into_iter().filter(|view| view.gates.is_empty() && (!view.consumes || lens.ends_with(')')));
        usable
            .map(|view| View { lens: fill(&view.lens, &[lens.to_owned()]), consumes: false, ..view })
            .take(if matches!(part, Ty::Ref(_)) { MAX_GETTERS } else { 4 })
            .collect()
    }

    fn of_items(&self, iterator: &str, item: &Ty, consumes: bool, depth: usize) -> Vec<View> {
        let take = if consumes { TAKE } else { "" };
        let whole = |map: &str, item: Ty| View {
            consumes,
            ..view(format!("{iterator}{take}{map}.collect::<Vec<_>>()"), Check::Equal(item.in_vec()))
        };
        let count = if consumes { format!("{iterator}{take}.count()") } else { "‹0›.len()".to_owned() };
        let count = View { consumes, ..view(count, Check::Equal(Ty::Int(Int::USIZE))) };
        if literal::is_plain(&self.api.index, item, self.exposure) {
            // Few floats are short enough to be compared exactly.
            let rounded = matches!(item.bare(), Ty::Float(_))
                .then(|| whole(".map(|item| format!(\"{:.3}\", item))", Ty::STRING));
            let count = holds_a_path(item).then_some(count);
            return [whole("", item.clone())].into_iter().chain(rounded).chain(count).collect();
        }
        // What an item lends would not outlast it, unless it is itself borrowed.
        let of_each = |each: View| match each.check {
            Check::Equal(part) if each.gates.is_empty() && !each.consumes => {
                let is_field = !each.lens.ends_with(')');
                let (lens, part) = match (matches!(item, Ty::Ref(_)), is_field) {
                    (false, false) if part.borrows(&self.api.index) => return None,
                    (true, true) if !is_copied(&part) => (format!("&{}", each.lens), part.borrowed()),
                    _ => (each.lens, part),
                };
                Some(whole(&format!(".map(|item| {})", fill(&lens, &["item".to_owned()])), part))
            }
            _ => None,
        };
        let parts = if depth < 2 { self.views(item, depth + 1) } else { Vec::new() };
        parts.into_iter().filter_map(of_each).take(4).chain([count]).collect()
    }

    /// The getters of a trait object.
    fn through_trait(&self, object: &TraitObject, depth: usize) -> Vec<View> {
        let name = self.api.index.path_of(object.of);
        let getters = self.api.all_calls().filter(|call| {
            call.is_getter() && call.traits.contains(&name) && call.params[0].ty == object.implementor
        });
        let seen = getters.filter_map(|call| self.within(&call.code, &call.result, depth).into_iter().next());
        seen.take(MAX_GETTERS).collect()
    }

    fn of_own(&self, ty: &Ty, def: DefId, args: &[Ty], depth: usize) -> Vec<View> {
        let (index, mut views) = (&self.api.index, Vec::new());
        if self.api.is_hazardous(def) {
            return views;
        }
        let shapes = Shape::all_of(index, def, args);
        let is_named = index.exposure(def).is_some_and(|own| own <= self.exposure);
        let has = |name| data::implements(index, def, name);
        if matches!(index.defs[def].item, Item::Struct(_)) {
            let fields = shapes
                .iter()
                .flat_map(|shape| &shape.fields)
                .filter(|field| field.exposure.is_some_and(|own| own <= self.exposure));
            views.extend(
                fields.flat_map(|field| self.within(&format!("‹0›.{}", field.name), &field.ty, depth)),
            );
        } else if is_named && (shapes.len() > 1 || data::derives(index, def, "Debug")) {
            views.push(view("‹0›", Check::Pattern(ty.clone())));
        }
        views.extend(has("Display").then(displayed));

        // The drivers take all views of one value, and a test takes few. So none may change what the next one sees.
        let may_change = data::changes_when_shared(index, def);
        let getters = self.api.all_calls().filter(|call| {
            let leaves_it = (call.receiver == Some(Receiver::Shared) && (!may_change || call.only_asks()))
                || (call.receiver == Some(Receiver::Owned) && has("Copy"));
            let is_inherent = call
                .function
                .and_then(|id| index.functions[id].owner())
                .is_some_and(|owner| owner.block.trait_.is_none());
            let is_incidental = call.is_deprecated
                || call.name.ends_with("ptr")
                || call.function.is_some_and(|id| self.api.shows_capacity(id));
            leaves_it
                && is_inherent
                && !is_incidental
                && !call.needs_runtime
                && call.exposure <= self.exposure
                && call.result != *ty
                && matches!(&call.params[..], [own] if own.ty == *ty)
        });
        let seen = getters.flat_map(|call| {
            // What a getter lends is looked into; of anything else, one view will do.
            let most = if matches!(&call.result, Ty::Ref(to) if matches!(**to, Ty::Own(..))) {
                MAX_GETTERS
            } else {
                1
            };
            let views = self.within(&call.code, &call.result, depth).into_iter().take(most);
            views.map(|view| View { announces_panic: call.announces_panic, ..view })
        });
        views.extend(seen.take(MAX_GETTERS));

        let iterator = index.impls_of(def).find(|owner| {
            owner.block.trait_.as_ref().is_some_and(|(_, path, _)| last_name(path) == "Iterator")
        });
        if let Some(item) = iterator.and_then(|owner| Lowering::in_impl(index, owner).associated("Item")) {
            let items = self.of_items("‹0›", &item, true, depth);
            // Its other methods are probes of their own.
            views = if depth > 0 { items } else { [views, items].concat() };
        }
        views
    }
}

fn holds_a_path(ty: &Ty) -> bool {
    matches!(ty, Ty::Foreign(foreign, _) if foreign.path.starts_with("std::path::"))
        || ty.parts().iter().any(holds_a_path)
}

fn displayed() -> View {
    view("‹0›.to_string()", Check::Equal(Ty::STRING))
}

fn is_copied(ty: &Ty) -> bool {
    matches!(ty, Ty::Bool | Ty::Char | Ty::Int(_) | Ty::Ref(_))
}
