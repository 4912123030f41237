//! Points in time, made from numbers that the search can move by one: instants, and chrono's dates.

use crate::search::api::calls::Call;
use crate::search::api::types::ty::{Int, Std, Ty};
use crate::search::code::path;
use crate::search::plan::Role;

/// A leap year, so that every day of the calendar can be tried.
const YEAR: u32 = 2024;

/// The variable from which a test counts its instants.
pub const START: &str = "start";

/// The statement that gives [`START`] its value. `instant` is the type, as code.
pub fn reading(instant: &str) -> String {
    format!("let {START} = {instant}::now();")
}

/// A test may read the clock only once, so its scenarios share one reading at the top.
pub fn with_one_reading(body: &str) -> String {
    let is_reading =
        |line: &&str| line.trim().starts_with(&format!("let {START} = ")) && line.ends_with("::now();");
    let (readings, rest): (Vec<_>, Vec<_>) = body.lines().partition(is_reading);
    readings.first().map(|line| line.trim()).into_iter().chain(rest).flat_map(|line| [line, "\n"]).collect()
}

/// Empty for any other type.
pub fn makers(ty: &Ty) -> Vec<(Call, Role)> {
    [instants(ty), dates(ty)].concat()
}

/// All instants of a test count from one reading of the clock, so their distances are exact.
fn instants(ty: &Ty) -> Vec<(Call, Role)> {
    if !["std::time::Instant", "tokio::time::Instant"].map(Ty::foreign).contains(ty) {
        return Vec::new();
    }
    let later = [("secs", 1 << 24), ("millis", 1 << 30)].map(|(unit, max)| {
        let code = format!("{START} + {}::from_{unit}(‹0›)", Std::Duration.path());
        let mut call = Call::plain(code, [Ty::Int(Int { name: "u64", min: 0, max })], ty.clone());
        call.params[0].name = unit.to_owned();
        call
    });
    [Call::plain(START, [], ty.clone())]
        .into_iter()
        .chain(later)
        .map(|call| (call, Role::FromStart))
        .collect()
}

fn dates(ty: &Ty) -> Vec<(Call, Role)> {
    let Some(name) = in_chrono(ty) else { return Vec::new() };
    let date = format!("{}::from_ymd_opt({YEAR}, ‹0›, ‹1›).unwrap()", path("chrono::NaiveDate"));
    let (code, traits) = match (name, ty.parts().first().and_then(in_chrono)) {
        ("NaiveDate", _) => (date, Vec::new()),
        ("NaiveDateTime", _) => (format!("{date}.and_hms_opt(‹2›, ‹3›, 0).unwrap()"), Vec::new()),
        ("DateTime", Some(zone @ ("Utc" | "Local"))) => (
            format!(
                "{}.with_ymd_and_hms({YEAR}, ‹0›, ‹1›, ‹2›, ‹3›, 0).unwrap()",
                path(&format!("chrono::{zone}"))
            ),
            vec!["chrono::TimeZone".to_owned()],
        ),
        _ => return Vec::new(),
    };
    let fields = [("month", 1, 12), ("day", 1, 31), ("hour", 0, 23), ("minute", 0, 59)];
    let fields = &fields[..code.matches('‹').count()];
    let types = fields.iter().map(|&(_, min, max)| Ty::Int(Int { name: "u32", min, max }));
    let mut call = Call { traits, is_foreign: true, ..Call::plain(code, types, ty.clone()) };
    call.params.iter_mut().zip(fields).for_each(|(param, (name, ..))| param.name = (*name).to_owned());
    vec![(call, Role::Build)]
}

/// Whether it is chrono's `DateTime<Local>`.
pub fn is_local(ty: &Ty) -> bool {
    in_chrono(ty) == Some("DateTime") && ty.parts().first().and_then(in_chrono) == Some("Local")
}

fn in_chrono(ty: &Ty) -> Option<&str> {
    match ty {
        Ty::Foreign(foreign, _) if foreign.path.starts_with("chrono::") => Some(foreign.name()),
        _ => None,
    }
}
