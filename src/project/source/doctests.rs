//! The examples in a file's docs, as test functions.

use syn::visit::Visit;
use syn::{Item, Stmt};

use super::{Source, attrs, identifiers, span};
use crate::text;

/// Each is the text of a file with one test, which is named for what the example is about.
pub fn of(source: &Source) -> Vec<String> {
    let mut docs = Docs(Vec::new());
    docs.add("usage", &source.syntax.attrs);
    docs.visit_file(&source.syntax);
    let tests = docs
        .0
        .iter()
        .flat_map(|(name, text)| blocks(text).into_iter().filter_map(move |code| as_test(name, &code)));
    tests.collect()
}

/// Each with the name of its item.
struct Docs(Vec<(String, String)>);

impl Docs {
    fn add(&mut self, name: &str, attrs: &[syn::Attribute]) {
        self.0.push((text::snake_case(name.trim_start_matches("r#")), attrs::doc_lines(attrs).join("\n")));
    }
}

impl Visit<'_> for Docs {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Fn(function) => self.add(&function.sig.ident.to_string(), &function.attrs),
            Item::Struct(syn::ItemStruct { ident, attrs, .. })
            | Item::Enum(syn::ItemEnum { ident, attrs, .. })
            | Item::Trait(syn::ItemTrait { ident, attrs, .. }) => self.add(&ident.to_string(), attrs),
            _ => {}
        }
        syn::visit::visit_item(self, item);
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        self.add(&method.sig.ident.to_string(), &method.attrs);
    }

    fn visit_trait_item_fn(&mut self, method: &syn::TraitItemFn) {
        self.add(&method.sig.ident.to_string(), &method.attrs);
    }
}

/// The code that rustdoc runs and expects to pass, with its hidden lines.
fn blocks(docs: &str) -> Vec<String> {
    let (mut blocks, mut lines) = (Vec::new(), docs.lines());
    while let Some(label) = lines.find_map(|line| line.trim().strip_prefix("```")) {
        let code =
            lines.by_ref().take_while(|line| !line.trim().starts_with("```")).map(|line| match line.trim() {
                "#" => "",
                trimmed => trimmed.strip_prefix("# ").unwrap_or(line.strip_prefix(' ').unwrap_or(line)),
            });
        let code = code.collect::<Vec<_>>().join("\n");
        let is_run = label
            .split([',', ' '])
            .all(|word| word.is_empty() || word == "rust" || word.starts_with("edition"));
        blocks.extend(is_run.then_some(code));
    }
    blocks
}

fn as_test(name: &str, code: &str) -> Option<String> {
    let code = format!(
        "{{\n{}\n}}",
        code.lines().filter(|line| !line.starts_with("#![")).collect::<Vec<_>>().join("\n")
    );
    let block = syn::parse_str::<syn::Block>(&code).ok()?;
    let (mut items, mut body, mut main) = (String::new(), String::new(), None);
    let mut output = String::new();
    for statement in &block.stmts {
        let text = &code[span(statement)];
        match statement {
            Stmt::Item(Item::Fn(function)) if function.sig.ident == "main" => main = Some(function),
            Stmt::Item(Item::ExternCrate(_)) => {}
            Stmt::Item(Item::Use(import)) => items.extend([&code[super::bare_span(import)], "\n"]),
            Stmt::Item(_) => items.extend([text, "\n"]),
            Stmt::Expr(_, None)
                if let Some(types) = text.strip_prefix("Ok::").and_then(|rest| rest.strip_suffix("(())")) =>
            {
                output = format!(" -> Result{}", types.replacen("<_,", "<(),", 1));
                body += "    Ok(())\n";
            }
            _ => body.extend(["    ", text, "\n"]),
        }
    }
    let Some(main) = main else {
        return Some(format!("{items}#[test]\nfn {name}_example(){output} {{\n{body}}}\n"));
    };
    let runtime =
        main.attrs.iter().find(|attr| identifiers(attr.path()).last().is_some_and(|word| word == "main"));
    let attribute =
        runtime.map_or("test".to_owned(), |attr| code[span(attr.path())].replace("::main", "::test"));
    let (asyncness, rest) =
        (main.sig.asyncness.map_or("", |_| "async "), &code[span(&main.sig.ident).end..span(main).end]);
    Some(format!("{items}#[{attribute}]\n{asyncness}fn {name}_example{rest}\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_example_that_runs_becomes_a_test() {
        let file = "
            /// ```
            /// use shop::fee;
            /// # let total = \"7\".parse()?;
            /// assert_eq!(fee(total), 5);
            /// # Ok::<(), std::num::ParseIntError>(())
            /// ```
            /// ```no_run
            /// launch();
            /// ```
            fn fee() {}
            /// ```rust
            /// #[tokio::main]
            /// async fn main() { send().await; }
            /// ```
            struct MailBox;";
        assert_eq!(
            of(&Source::parse("", file.to_owned()).unwrap()),
            [
                "use shop::fee;\n#[test]\nfn fee_example() -> Result<(), std::num::ParseIntError> {\n    let total = \"7\".parse()?;\n    assert_eq!(fee(total), 5);\n    Ok(())\n}\n",
                "#[tokio::test]\nasync fn mail_box_example() { send().await; }\n"
            ]
        );
    }
}
