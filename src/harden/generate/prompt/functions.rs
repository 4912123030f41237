//! A package's functions and tests, and which may call which.

use std::collections::BTreeSet;

use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Signature, Visibility};

use crate::harden::patch::piece::reindent;
use crate::harden::patch::place;
use crate::mutate::Module;
use crate::project::source::{Source, attrs, last_name, leaves, span, type_name};
use crate::text;

/// From where a function can be called.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Reach {
    #[default]
    Private,
    Crate,
    Public,
}

impl Reach {
    fn of(visibility: &Visibility) -> Self {
        match visibility {
            Visibility::Inherited => Self::Private,
            Visibility::Restricted(_) => Self::Crate,
            Visibility::Public(_) => Self::Public,
        }
    }
}

#[derive(Clone, Default)]
pub struct Function {
    pub name: String,
    /// The type or trait that it belongs to.
    owner: Option<String>,
    pub file: String,
    /// Where its name stands.
    pub at: usize,
    pub code: String,
    /// Each identifier of its body, as `.name`, `Type::name` or `name`.
    words: BTreeSet<String>,
    pub reach: Reach,
    pub is_for_tests: bool,
}

impl Function {
    /// The functions of the module's package, with its tests and their helpers.
    pub fn all_of(module: &Module) -> Vec<Self> {
        let files = module.workspace.all_files_of(&module.package);
        let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
        for file in files.iter().filter(|file| seen.insert(&file.file)) {
            let Some(source) = place::read(module, &file.file) else { continue };
            let is_for_tests = file.test_only || file.target.is_test();
            Functions { source: &source, owner: None, reach: None, is_for_tests, found: &mut found }
                .visit_file(&source.syntax);
        }
        found
    }

    /// The one whose fence opens at this line.
    pub fn of_doc_example(module: &Module, file: &str, line: usize) -> Option<Self> {
        let source = place::read(module, &module.workspace.root.join(file))?;
        let lines = source.text.lines().skip(line).map(str::trim_start);
        let docs = lines.map_while(|line| line.strip_prefix("///").or(line.strip_prefix("//!")));
        let code: String =
            docs.take_while(|line| !line.contains("```")).flat_map(|line| [line, "\n"]).collect();
        let (name, words) = (format!("the doc example at line {line}"), words_of(code.parse().ok()?));
        Some(Self { name, file: source.path, code, words, is_for_tests: true, ..Self::default() })
    }

    pub fn full_name(&self) -> String {
        self.owner.iter().map(|owner| format!("{owner}::")).collect::<String>() + &self.name
    }

    /// By names alone. The trace has shown that there is a way, and the shortest is the likeliest.
    pub fn may_call(&self, other: &Self) -> bool {
        let (name, has) = (&other.name, |word: &str| self.words.contains(word));
        let after_a_path =
            || self.words.iter().filter_map(|word| word.strip_suffix(name.as_str())?.strip_suffix("::"));
        let is_named = match &other.owner {
            // A parameter's name is short.
            Some(owner) => {
                has(&format!(".{name}"))
                    || after_a_path().any(|ty| ty == owner || ty == "Self" || ty.len() <= 1)
            }
            None => has(name) || after_a_path().any(|module| module.starts_with(char::is_lowercase)),
        };
        let is_in_sight = other.reach != Reach::Private || self.file == other.file || self.is_for_tests;
        is_named && is_in_sight && (self.is_for_tests || !other.is_for_tests)
    }
}

fn words_of(code: proc_macro2::TokenStream) -> BTreeSet<String> {
    let tokens = Vec::from_iter(
        ["", "", ""].map(str::to_owned).into_iter().chain(leaves(code).iter().map(ToString::to_string)),
    );
    let word = |four: &[String]| match [&*four[0], &*four[1], &*four[2]] {
        [path, ":", ":"] => format!("{path}::{}", four[3]),
        [.., "."] => format!(".{}", four[3]),
        _ => four[3].clone(),
    };
    tokens.windows(4).map(word).collect()
}

struct Functions<'a> {
    source: &'a Source,
    owner: Option<String>,
    /// Within a trait or an impl of one, that of its methods.
    reach: Option<Reach>,
    is_for_tests: bool,
    found: &'a mut Vec<Function>,
}

impl Functions<'_> {
    fn add(
        &mut self,
        whole: &impl ToTokens,
        (attrs, own): (&[Attribute], &Visibility),
        signature: &Signature,
        body: &Block,
    ) {
        let (text, whole) = (&self.source.text, span(whole));
        let margin =
            Some(&text[text::line_start(text, whole.start)..whole.start]).filter(|it| it.trim().is_empty());
        let code = reindent(&text[whole], margin.unwrap_or(""), "");
        self.found.push(Function {
            name: signature.ident.to_string(),
            owner: self.owner.clone(),
            file: self.source.path.clone(),
            at: span(&signature.ident).start,
            code: Vec::from_iter(code.lines().filter(|line| !line.trim_start().starts_with("//"))).join("\n"),
            words: words_of(body.to_token_stream()),
            reach: self.reach.unwrap_or(Reach::of(own)),
            is_for_tests: self.is_for_tests || attrs::is_test_code(attrs),
        });
    }
}

impl Visit<'_> for Functions<'_> {
    fn visit_item(&mut self, item: &syn::Item) {
        let outer = (self.owner.take(), self.reach.take(), self.is_for_tests);
        match item {
            syn::Item::Fn(function) => {
                self.add(function, (&function.attrs, &function.vis), &function.sig, &function.block)
            }
            syn::Item::Mod(module) => self.is_for_tests |= attrs::is_test_code(&module.attrs),
            syn::Item::Trait(own) => {
                (self.owner, self.reach) = (Some(own.ident.to_string()), Some(Reach::of(&own.vis)))
            }
            syn::Item::Impl(block) => {
                // A trait of another file is taken to be public.
                let of_trait = |name: String| {
                    self.source.syntax.items.iter().find_map(|item| match item {
                        syn::Item::Trait(own) if own.ident == name => Some(Reach::of(&own.vis)),
                        _ => None,
                    })
                };
                self.reach = block
                    .trait_
                    .as_ref()
                    .map(|(_, path, _)| of_trait(last_name(path)).unwrap_or(Reach::Public));
                self.owner = Some(type_name(&block.self_ty));
            }
            _ => {}
        }
        visit::visit_item(self, item);
        (self.owner, self.reach, self.is_for_tests) = outer;
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        self.add(method, (&method.attrs, &method.vis), &method.sig, &method.block);
    }

    fn visit_trait_item_fn(&mut self, method: &syn::TraitItemFn) {
        if let Some(body) = &method.default {
            self.add(method, (&method.attrs, &Visibility::Inherited), &method.sig, body);
        }
    }
}
