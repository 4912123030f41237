//! Finds the expressions, statements and items among a macro's tokens.

use proc_macro2::{Delimiter, Group, Ident, Punct, Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::discouraged::Speculative;
use syn::parse::{ParseStream, Parser};
use syn::{Expr, Item, Stmt, Token};

use super::{PLACEHOLDER, REPETITION};
use crate::project::source::{last_name, nesting};
use crate::text::is_one_of;

pub enum Piece {
    Statement(Box<Stmt>),
    Expression { expr: Box<Expr>, is_argument: bool, is_left_of_arrow: bool },
}

#[derive(Default)]
pub struct Pieces {
    pub all: Vec<Piece>,
    /// Where tokens start that look like logic, and are part of no piece.
    pub missed: Option<usize>,
}

impl Pieces {
    pub fn of(tokens: TokenStream) -> Self {
        let mut pieces = Self::default();
        match nesting::too_deep(&tokens) {
            Some(at) => pieces.missed = Some(at.byte_range().start),
            None => pieces.add(tokens, true),
        }
        pieces
    }

    fn add(&mut self, tokens: TokenStream, is_top: bool) {
        match syn::Block::parse_within.parse2(tokens.clone()) {
            Ok(statements) if !matches!(statements[..], [Stmt::Expr(_, None)]) => {
                self.all.extend(statements.into_iter().map(|statement| Piece::Statement(statement.into())))
            }
            // It takes every token, and so cannot fail.
            _ => _ = (|input: ParseStream| self.scan(input, is_top)).parse2(tokens),
        }
    }

    /// Tries for a piece at the start and after each token that may come before one.
    fn scan(&mut self, input: ParseStream, is_top: bool) -> syn::Result<()> {
        let mut before = ",".to_owned();
        while !input.is_empty() {
            let may_start = is_one_of(&before, ", ; => = : if in while match return {}");
            if may_start && let Some(piece) = piece(input, &before, is_top) {
                self.all.push(piece);
                "{}".clone_into(&mut before);
                continue;
            }
            if is_one_of(&before, "if while") && !input.peek(Token![let]) {
                self.missed = self.missed.or(Some(input.span().byte_range().start));
            }
            before = match input.parse()? {
                TokenTree::Group(group) => {
                    // An attribute holds no code.
                    if before != "#" {
                        self.add(group.stream(), false);
                    }
                    if group.delimiter() == Delimiter::Parenthesis { "()" } else { "{}" }.to_owned()
                }
                token => {
                    let (at, mut word) = (token.span().byte_range().start, token.to_string());
                    let mut last = token;
                    while matches!(&last, TokenTree::Punct(mark) if mark.spacing() == Spacing::Joint && !",;'".contains(mark.as_char()))
                    {
                        last = input.parse()?;
                        word += &last.to_string();
                    }
                    self.missed = self.missed.or(is_logic(&word).then_some(at));
                    word
                }
            };
        }
        Ok(())
    }
}

fn piece(input: ParseStream, before: &str, is_top: bool) -> Option<Piece> {
    let attempt = |parse: &dyn Fn(ParseStream) -> Option<Piece>| {
        let fork = input.fork();
        parse(&fork).inspect(|_| input.advance_to(&fork))
    };
    let statement = |statement: Stmt| Some(Piece::Statement(statement.into()));
    let is_head = is_one_of(before, "if in while match");
    attempt(&|fork| match fork.parse().ok().filter(|_| !is_head)? {
        Item::Verbatim(_) | Item::Macro(_) => None,
        item => statement(Stmt::Item(item)),
    })
    .or_else(|| {
        attempt(&|fork| fork.peek(Token![let]).then(|| statement(fork.parse().ok().filter(|_| !is_head)?))?)
    })
    .or_else(|| {
        attempt(&|fork| {
            let is_arm_block = before == "=>" && fork.peek(syn::token::Brace);
            let expr = match () {
                _ if is_arm_block => Expr::Block(fork.parse().ok()?),
                _ if is_head => Expr::parse_without_eager_brace(fork).ok()?,
                _ => Expr::parse_with_earlier_boundary_rule(fork).ok()?,
            };
            let is_left_of_arrow = fork.peek(Token![=>]) && !is_head;
            let has_ended = fork.is_empty()
                || fork.peek(Token![,])
                || fork.peek(Token![;])
                || fork.peek(Token![=>])
                || (is_head && (fork.peek(syn::token::Brace) || fork.peek(syn::Ident)))
                || (before != ":" && is_block_like(&expr));
            (has_ended && !is_type(&expr)).then(|| Piece::Expression {
                expr: expr.into(),
                is_argument: is_top && before == ",",
                is_left_of_arrow,
            })
        })
    })
}

fn is_block_like(expr: &Expr) -> bool {
    matches!(
        expr,
        Expr::Block(_) | Expr::If(_) | Expr::Match(_) | Expr::While(_) | Expr::ForLoop(_) | Expr::Loop(_)
    ) || matches!(expr, Expr::Macro(call) if call.mac.path.is_ident(REPETITION))
}

/// `Map<K` before a comma, or the bounds `A + B`.
fn is_type(expr: &Expr) -> bool {
    let names_a_type = |side: &Expr| {
        matches!(side, Expr::Path(path) if {
            let name = last_name(&path.path);
            name.starts_with(char::is_uppercase) && (name.len() == 1 || name.contains(char::is_lowercase))
        })
    };
    match expr {
        Expr::Binary(syn::ExprBinary { left, op: syn::BinOp::Lt(_) | syn::BinOp::Add(_), right, .. }) => {
            names_a_type(left) || names_a_type(right) || is_type(left)
        }
        Expr::Assign(assign) => is_type(&assign.right),
        _ => false,
    }
}

fn is_logic(word: &str) -> bool {
    is_one_of(word, "== != <= >= && || += -= *= /= %")
}

/// Whether tokens that are not read as code look as if they held logic.
pub fn holds_logic(tokens: TokenStream) -> bool {
    let text = tokens.into_iter().map(|token| match token {
        TokenTree::Group(group) => if holds_logic(group.stream()) { " == " } else { " " }.to_owned(),
        TokenTree::Punct(mark) if mark.spacing() == Spacing::Joint => mark.to_string(),
        TokenTree::Literal(_) => " ".to_owned(),
        other => format!("{other} "),
    });
    text.collect::<String>().split(' ').any(|word| is_logic(word) || is_one_of(word, "if match while"))
}

/// The body of a `macro_rules!` rule as ordinary Rust, with its spans: `$name` becomes one identifier, and
/// `$(…),*` a call of the macro [`REPETITION`].
pub fn without_metavariables(tokens: TokenStream) -> TokenStream {
    let (mut tokens, mut plain) = (tokens.into_iter().peekable(), TokenStream::new());
    while let Some(token) = tokens.next() {
        let (start, is_dollar) =
            (token.span(), matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '$'));
        let up_to = |end: proc_macro2::Span| start.join(end).unwrap_or(start);
        match (
            tokens.next_if(|next| is_dollar && matches!(next, TokenTree::Ident(_) | TokenTree::Group(_))),
            token,
        ) {
            (Some(TokenTree::Ident(name)), _) => {
                let word = if name == "crate" {
                    name.to_string()
                } else {
                    format!("{PLACEHOLDER}{}", syn::ext::IdentExt::unraw(&name))
                };
                Ident::new(&word, up_to(name.span())).to_tokens(&mut plain);
            }
            (Some(TokenTree::Group(repeated)), _) => {
                let is_count = |token: &TokenTree| matches!(token, TokenTree::Punct(mark) if "*+?".contains(mark.as_char()));
                let count =
                    tokens.by_ref().take(3).find(is_count).map_or(repeated.span(), |count| count.span());
                // `$(…)+*` has `+` as its separator.
                let count = tokens
                    .next_if(|next| is_count(next) && next.span().start() == count.end())
                    .map_or(count, |next| next.span());
                let mut group = Group::new(Delimiter::Brace, without_metavariables(repeated.stream()));
                group.set_span(up_to(count));
                let mut bang = Punct::new('!', Spacing::Alone);
                bang.set_span(start);
                plain.extend([TokenTree::from(Ident::new(REPETITION, start)), bang.into(), group.into()]);
            }
            (_, TokenTree::Group(inner)) => {
                let mut group = Group::new(inner.delimiter(), without_metavariables(inner.stream()));
                group.set_span(inner.span());
                group.to_tokens(&mut plain);
            }
            (_, TokenTree::Punct(mark)) if tokens.peek().is_some_and(|next| next.to_string() == "$") => {
                let mut alone = Punct::new(mark.as_char(), Spacing::Alone);
                alone.set_span(mark.span());
                alone.to_tokens(&mut plain);
            }
            (_, other) => other.to_tokens(&mut plain),
        }
    }
    plain
}
