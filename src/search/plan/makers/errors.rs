//! Other crates' errors, which the crate's own errors often wrap. Most have no constructor, so a call must fail.

use crate::search::api::calls::Call;
use crate::search::api::types::ty::{Std, Ty};
use crate::search::plan::Role;

/// Each error's path, with code that gives one.
const FAILURES: [(&str, &str); 9] = [
    ("std::num::ParseIntError", r#""x".parse::<i32>().unwrap_err()"#),
    ("std::num::ParseFloatError", r#""x".parse::<f64>().unwrap_err()"#),
    ("std::str::ParseBoolError", r#""x".parse::<bool>().unwrap_err()"#),
    ("std::net::AddrParseError", r#""x".parse::<«std::net::IpAddr»>().unwrap_err()"#),
    ("std::string::FromUtf8Error", "String::from_utf8(vec![0xff]).unwrap_err()"),
    ("std::str::Utf8Error", "String::from_utf8(vec![0xff]).unwrap_err().utf8_error()"),
    ("std::fmt::Error", "«std::fmt»::Error"),
    ("std::env::VarError", "«std::env::VarError»::NotPresent"),
    ("serde_json::Error", r#"«serde_json»::from_str::<i32>("x").unwrap_err()"#),
];

/// Empty for any other type.
pub fn makers(ty: &Ty) -> Vec<(Call, Role)> {
    let call = if *ty == Ty::io_error() {
        // With no message of its own it would show std's, which a test must not expect.
        Some(Call::plain(
            "«std::io»::Error::new(‹0›, \"failed\")",
            [Ty::Std(Std::ErrorKind, Vec::new())],
            ty.clone(),
        ))
    } else {
        let known = FAILURES.iter().find(|(path, _)| *ty == Ty::foreign(path));
        known.map(|(_, code)| Call::plain(*code, [], ty.clone()))
    };
    Vec::from_iter(call.map(|call| (call, Role::Build)))
}
