//! Joins the production code of one version of a file to the tests of another.

use std::ops::Range;

use anyhow::Result;
use syn::spanned::Spanned;
use syn::{Attribute, Item};

/// `code` without its test items, and then those of `tests`. Only items at the top of a file are looked at.
pub fn splice(code: &str, tests: &str) -> Result<String> {
    let mut spliced = code.to_owned();
    for item in test_items(code)?.into_iter().rev() {
        spliced.replace_range(item, "");
    }
    spliced.truncate(spliced.trim_end().len());
    for item in test_items(tests)? {
        spliced.extend(["\n\n", &tests[item]]);
    }
    Ok(spliced + "\n")
}

fn test_items(text: &str) -> Result<Vec<Range<usize>>> {
    let items = syn::parse_file(text)?.items;
    let tests = items.iter().filter(|item| attributes(item).iter().any(marks_a_test));
    Ok(tests.map(|item| item.span().byte_range()).collect())
}

fn attributes(item: &Item) -> &[Attribute] {
    match item {
        Item::Const(item) => &item.attrs,
        Item::Enum(item) => &item.attrs,
        Item::ExternCrate(item) => &item.attrs,
        Item::Fn(item) => &item.attrs,
        Item::Impl(item) => &item.attrs,
        Item::Macro(item) => &item.attrs,
        Item::Mod(item) => &item.attrs,
        Item::Static(item) => &item.attrs,
        Item::Struct(item) => &item.attrs,
        Item::Trait(item) => &item.attrs,
        Item::Type(item) => &item.attrs,
        Item::Use(item) => &item.attrs,
        _ => &[],
    }
}

fn marks_a_test(attribute: &Attribute) -> bool {
    match attribute.meta.require_list() {
        Ok(list) if list.path.is_ident("cfg") => {
            let condition = list.tokens.to_string().replace(' ', "");
            condition == "test" || condition.starts_with("all(test,")
        }
        _ => attribute.path().is_ident("test"),
    }
}
