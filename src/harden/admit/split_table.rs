//! Takes a table-driven test apart, so that one wrong row does not cost the others their kills.

use syn::{Expr, Stmt};

use crate::harden::patch::cases;
use crate::harden::patch::piece::Candidate;
use crate::project::source::{macro_arguments, span};
use crate::text;
use crate::text::Span;

/// More rows than this are not worth a test each.
const MAX_ROWS: usize = 400;

/// The cases in a test's attributes, or else the literal arrays that its top-level loops walk.
pub struct Tables<'a> {
    candidate: &'a Candidate,
    tables: Vec<Table>,
}

struct Table {
    /// The loop, and the statement that names the array if it has one.
    statements: Vec<Span>,
    /// Each with its comma, and the comments that belong to it.
    rows: Vec<Span>,
    /// The `N` of a declared type `[T; N]`.
    length: Option<Span>,
}

impl<'a> Tables<'a> {
    pub fn of(candidate: &'a Candidate) -> Option<Self> {
        let code = &candidate.test.code;
        let body = syn::parse_str::<syn::ItemFn>(code).ok()?.block.stmts;
        let tables = match cases::spans(&candidate.test) {
            rows if rows.is_empty() => {
                body.iter().filter_map(|statement| table(statement, &body, code)).collect()
            }
            rows => vec![Table { statements: Vec::new(), rows, length: None }],
        };
        let tables = Self { candidate, tables };
        (2..=MAX_ROWS).contains(&tables.len()).then_some(tables)
    }

    pub fn len(&self) -> usize {
        self.tables.iter().map(|table| table.rows.len()).sum()
    }

    /// The number of the row that holds this offset.
    pub fn row_at(&self, offset: usize) -> Option<usize> {
        self.tables.iter().flat_map(|table| &table.rows).position(|row| row.contains(&offset))
    }

    /// The test under a new name, with only some rows. They are numbered through all tables.
    pub fn keeping(&self, name: &str, keep: impl Fn(usize) -> bool) -> Candidate {
        let (mut edits, mut first) = (Vec::new(), 0);
        for table in &self.tables {
            let dropped: Vec<_> = table
                .rows
                .iter()
                .enumerate()
                .filter(|(row, _)| !keep(first + row))
                .map(|(_, row)| row)
                .collect();
            first += table.rows.len();
            match table.rows.len() - dropped.len() {
                0 => {
                    edits.extend(table.statements.iter().map(|statement| (statement.clone(), String::new())))
                }
                left => {
                    edits.extend(dropped.into_iter().map(|row| (row.clone(), String::new())));
                    edits.extend(table.length.clone().map(|length| (length, left.to_string())));
                }
            }
        }
        let mut part = self.candidate.clone();
        part.test.code = text::splice(&part.test.code, edits);
        part.test.set_name(name);
        part
    }
}

fn table(statement: &Stmt, body: &[Stmt], code: &str) -> Option<Table> {
    let Stmt::Expr(Expr::ForLoop(repeat), _) = statement else { return None };
    let mut statements = vec![span(statement)];
    let (mut array, mut ty) = (unadorned(&repeat.expr), None);
    if let Expr::Path(name) = array {
        let earlier = body.iter().rev().filter(|other| span(other).end <= span(statement).start);
        let (definition, value, declared) = earlier
            .into_iter()
            .find_map(|other| Some((other, definition(other, name.path.get_ident()?)?)))
            .map(|(other, (value, ty))| (other, value, ty))?;
        statements.push(span(definition));
        (array, ty) = (unadorned(value), declared);
    }
    let elements: Vec<_> = elements(array)?.iter().map(span).collect();
    let open = if let Expr::Macro(call) = array {
        call.mac.delimiter.span().open().byte_range()
    } else {
        span(array)
    };
    let inside = open.start + 1..span(array).end - 1;
    // A row runs to the end of its line, or to the next row if that is on the same one.
    let mut start = inside.start;
    let limits = elements.iter().skip(1).map(|next| next.start).chain([inside.end]);
    let row = |(element, limit): (&Span, usize)| {
        let after = &code[element.end..limit];
        let comma = after.len() - after.trim_start().strip_prefix(',').unwrap_or(after).len();
        let end = element.end + after[comma..].find('\n').map_or(after.len(), |newline| comma + newline);
        std::mem::replace(&mut start, end)..end
    };
    let rows = elements.iter().zip(limits).map(row).collect();
    let length = match ty {
        Some(syn::Type::Array(ty)) => Some(span(&ty.len)),
        _ => None,
    };
    Some(Table { statements, rows, length })
}

/// The elements of a literal array or a `vec!`.
pub fn elements(list: &Expr) -> Option<Vec<Expr>> {
    let elements = match list {
        Expr::Array(array) => array.elems.clone(),
        Expr::Macro(call) if call.mac.path.is_ident("vec") => macro_arguments(&call.mac)?,
        _ => return None,
    };
    Some(elements.into_iter().collect())
}

fn definition<'a>(statement: &'a Stmt, name: &syn::Ident) -> Option<(&'a Expr, Option<&'a syn::Type>)> {
    match statement {
        Stmt::Local(local) => {
            let (pattern, ty) = match &local.pat {
                syn::Pat::Type(typed) => (&*typed.pat, Some(&*typed.ty)),
                other => (other, None),
            };
            matches!(pattern, syn::Pat::Ident(bound) if bound.ident == *name)
                .then_some((&*local.init.as_ref()?.expr, ty))
        }
        Stmt::Item(syn::Item::Const(constant)) if constant.ident == *name => {
            Some((&constant.expr, Some(&constant.ty)))
        }
        _ => None,
    }
}

/// What is under `&`, `.iter()` and the like.
pub fn unadorned(expr: &Expr) -> &Expr {
    match expr {
        Expr::Reference(inner) => unadorned(&inner.expr),
        Expr::MethodCall(call)
            if ["iter", "into_iter", "copied", "cloned"].iter().any(|name| call.method == name) =>
        {
            unadorned(&call.receiver)
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harden::patch::piece::{Piece, PieceKind};

    fn keeping(body: &str, rows: &[usize]) -> String {
        let test = Piece { kind: PieceKind::Test, name: "t".into(), code: format!("fn t() {{ {body} }}") };
        let candidate = Candidate { test, support: Vec::new() };
        Tables::of(&candidate).unwrap().keeping("u", |row| rows.contains(&row)).test.code
    }

    #[test]
    fn a_dropped_row_takes_its_comment_and_shortens_the_type() {
        let body = "let c: [u8; 3] = [\n1, // one\n// two\n2,\n3\n]; for x in c.iter() { f(x) }";
        assert_eq!(
            keeping(body, &[0, 2]),
            "fn u() { let c: [u8; 2] = [\n1, // one\n3\n]; for x in c.iter() { f(x) } }"
        );
    }

    #[test]
    fn an_emptied_table_takes_its_loop() {
        assert_eq!(
            keeping("for x in [1, 2] { f(x) } for y in vec![3, 4] { g(y) }", &[3]),
            "fn u() {  for y in vec![4] { g(y) } }"
        );
    }
}
