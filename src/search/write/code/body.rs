//! The statements that lead up to an assertion, and the variables and columns that they name.

use std::collections::BTreeSet;

use crate::search::api::types::ty::{Int, Ty};
use crate::search::plan::Plan;
use crate::search::plan::fixtures::channel;

pub struct Column {
    pub name: String,
    pub cells: Vec<String>,
    /// It is `Copy` and `Debug` and not shadowed, so a message can show it.
    pub is_simple: bool,
}

pub struct Body {
    pub statements: Vec<String>,
    pub columns: Vec<Column>,
    names: BTreeSet<String>,
    /// What the steps so far have given that a later call may take.
    handles: Vec<Handle>,
}

struct Handle {
    ty: Ty,
    /// An expression for it, which makes that step.
    code: String,
    /// Once a call takes it.
    variable: Option<String>,
}

impl Body {
    pub fn new(plan: &Plan) -> Self {
        // A variable must not hide a function of the crate.
        let functions = plan.api.index.functions.iter().zip(&plan.api.calls).filter(|(function, calls)| {
            function.owner().is_none() && calls.is_ok() && !plan.api.index.is_of_tests(function.module)
        });
        let names = functions
            .map(|(function, _)| function.sig.ident.to_string())
            .chain(["expected", "cases", "item", "x", "peer", "sent", channel::RECEIVER].map(str::to_owned));
        Self { statements: Vec::new(), columns: Vec::new(), names: names.collect(), handles: Vec::new() }
    }

    /// Keeps these names from any other variable.
    pub fn reserve(&mut self, names: &[&str]) {
        self.names.extend(names.iter().map(|name| (*name).to_owned()));
    }

    pub fn bind(&mut self, is_mutable: bool, name: &str, code: &str) -> String {
        let name = self.name(name, "value");
        self.columns
            .iter_mut()
            .filter(|column| column.name == name)
            .for_each(|column| column.is_simple = false);
        self.statements.push(format!("let {}{name} = {code};", if is_mutable { "mut " } else { "" }));
        name
    }

    /// Whether this code is the name of a mutable variable.
    pub fn is_mutable(&self, code: &str) -> bool {
        let bindings = [format!("let mut {code} ="), format!("(mut {code}, "), format!(", mut {code}) =")];
        self.statements.iter().any(|statement| bindings.iter().any(|binding| statement.contains(binding)))
    }

    /// Adds a step whose value a later call may take.
    pub fn add_handle(&mut self, ty: &Ty, code: String) {
        self.statements.push(format!("{code};"));
        self.handles.push(Handle { ty: ty.clone(), code, variable: None });
    }

    /// The variable for the last handle of this type. Its step gets a `let` when that is first needed.
    pub fn handle(&mut self, ty: &Ty, name: &str) -> String {
        let Some(at) = self.handles.iter().rposition(|handle| handle.ty == *ty) else {
            return name.to_owned();
        };
        if let Some(known) = &self.handles[at].variable {
            return known.clone();
        }
        let (variable, step) = (self.name(name, "id"), format!("{};", self.handles[at].code));
        if let Some(statement) = self.statements.iter_mut().rfind(|statement| **statement == step) {
            *statement = format!("let {variable} = {step}");
        }
        self.handles[at].variable.insert(variable).clone()
    }

    /// A free name for a variable or a column.
    pub fn name(&mut self, wanted: &str, otherwise: &str) -> String {
        let is_usable = |name: &&str| {
            syn::parse_str::<syn::Ident>(name).is_ok() && Int::named(name).is_none() && *name != "str"
        };
        let base = Some(wanted).filter(is_usable).unwrap_or(otherwise);
        // A column is done with once its value is built.
        if self.columns.iter().any(|column| column.name == base) && otherwise == "value" {
            return base.to_owned();
        }
        let mut options = [
            base.to_owned(),
            if self.statements.is_empty() || otherwise.starts_with('_') { otherwise } else { "other" }
                .to_owned(),
        ]
        .into_iter()
        .chain((2..).map(|number| format!("{base}_{number}")));
        options.find(|name| self.names.insert(name.clone())).unwrap_or_default()
    }
}
