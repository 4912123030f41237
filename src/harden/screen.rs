//! Reads a test for ways to tell mutants apart other than by what the code does.
//!
//! This catches a model's shortcuts. It is no defence against hostile code.

use super::piece::{Candidate, PieceKind};
use crate::mutant::source::leaves;

const READS_SOURCE: &str = "it reads or includes source text";
const READS_ENVIRONMENT: &str = "it reads or changes the environment";

/// Tokens without spaces, and why a test may not hold them.
const FORBIDDEN: [(&str, &str); 21] = [
    ("include_str !", READS_SOURCE),
    ("include_bytes !", READS_SOURCE),
    ("include !", READS_SOURCE),
    ("file !", READS_SOURCE),
    (".rs\"", READS_SOURCE),
    ("line !", "it depends on line numbers"),
    ("column !", "it depends on line numbers"),
    ("Location : : caller", "it depends on line numbers"),
    ("Backtrace", "it depends on line numbers"),
    ("env : : var", READS_ENVIRONMENT),
    ("env : : set_var", READS_ENVIRONMENT),
    ("env : : current_exe", READS_ENVIRONMENT),
    ("option_env !", READS_ENVIRONMENT),
    ("\"/proc/", READS_ENVIRONMENT),
    ("CRUCIBLE_", "it looks at the switch"),
    ("__crucible", "it looks at the switch"),
    ("Instant : : now", "it reads the clock"),
    ("SystemTime : : now", "it reads the clock"),
    ("process : : exit", "it ends the test process"),
    ("macro_export", "it adds to the crate's API"),
    ("global_allocator", "it changes how all tests run"),
];

/// `module` is the source under test: code that takes a path or a time needs tests that name one.
pub fn objection(candidate: &Candidate, module: &str) -> Option<&'static str> {
    let pieces = candidate.pieces().filter(|piece| piece.kind != PieceKind::Import);
    let tokens: Vec<_> =
        pieces.flat_map(|piece| leaves(piece.tokens())).map(|token| token.to_string()).collect();
    let code = format!(" {} ", tokens.join(" "));
    let reads_files = ["fs", "File", "Command"].iter().any(|name| tokens.iter().any(|token| token == name));
    let applies = |pattern: &str| match pattern {
        ".rs\"" | "\"/proc/" => reads_files && code.contains(pattern),
        "Instant : : now" => code.contains(pattern) && !module.contains("Instant"),
        "CRUCIBLE_" | "__crucible" => code.contains(pattern),
        _ => code.contains(&format!(" {pattern}")) && !code.contains(&format!(" {pattern} =")),
    };
    let ignored = code.contains("# ignore ").then_some("it is marked #[ignore], so it would never run");
    FORBIDDEN.iter().find(|(pattern, _)| applies(pattern)).map(|(_, why)| *why).or(ignored)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harden::piece::Piece;

    fn verdict(body: &str) -> Option<&'static str> {
        let test =
            Piece { kind: PieceKind::Test, name: "t".into(), code: format!("#[test] fn t() {{ {body} }}") };
        objection(&Candidate { test, support: Vec::new() }, "")
    }

    #[test]
    fn shortcuts_are_named() {
        assert_eq!(verdict(r#"assert!(include_str!("x").contains("a + b"));"#), Some(READS_SOURCE));
        assert_eq!(verdict(r#"std::fs::read_to_string("src/lib.rs").unwrap();"#), Some(READS_SOURCE));
        assert_eq!(verdict("assert_eq!(std::env::vars().count(), 3);"), Some(READS_ENVIRONMENT));
    }

    #[test]
    fn ordinary_tests_pass() {
        assert_eq!(
            verdict(r#"for line in lines { assert!(line != file); assert_eq!(stem("main.rs"), "main"); }"#),
            None
        );
    }
}
