//! How drivers and tests run an `async fn`: on a runtime that the package already has.

use std::collections::BTreeSet;

use super::view::{Check, Fixture, Subject, View, view};
use crate::search::api::calls::{Call, Receiver};
use crate::search::api::ty::{Int, Std, Ty};
use crate::search::code::{AWAIT, path};

/// The crates that can run a future, each with the function that does.
const EXECUTORS: [(&str, &str); 6] = [
    ("async_std", "task::block_on"),
    ("smol", "block_on"),
    ("futures_lite", "future::block_on"),
    ("futures", "executor::block_on"),
    ("futures_executor", "block_on"),
    ("pollster", "block_on"),
];

const SLEEP: &str = "sleep";

#[derive(Clone, Debug)]
pub enum Runtime {
    /// With paused time, a timer costs no wait.
    Tokio { is_paused: bool },
    /// By the path of a function that runs a future to its end.
    Executor(String),
}

impl Runtime {
    /// The best first. Whether the features that each needs are on is for the compiler to say.
    pub fn all_of(dependencies: &BTreeSet<String>) -> Vec<Self> {
        let tokio = [true, false].map(|is_paused| Runtime::Tokio { is_paused });
        let others = EXECUTORS.iter().filter(|(name, _)| dependencies.contains(*name));
        (tokio.into_iter().filter(|_| dependencies.contains("tokio")))
            .chain(others.map(|(name, function)| Runtime::Executor(format!("{name}::{function}"))))
            .collect()
    }

    /// A sleep is for a clock that stands still, or else the test would really wait.
    pub fn can_await(&self, call: &Call) -> bool {
        call.function.is_some() || call.name != SLEEP || matches!(self, Runtime::Tokio { is_paused: true })
    }

    /// The drivers' `in_runtime` and `wait`, on one line.
    pub fn for_drivers(&self, has_sockets: bool) -> String {
        let wait = "fn wait<F: host::future::Future>(future: F) -> F::Output";
        let (settings, waiting) = match self {
            Runtime::Executor(path) => {
                return format!(
                    "fn _compiles() {{ ::{path}(async {{}}) }} {IN_NO_RUNTIME} {wait} {{ poll_while_woken(future) }}"
                );
            }
            Runtime::Tokio { is_paused: true } => (
                if has_sockets {
                    "enable_all().start_paused(true)"
                } else {
                    "enable_time().start_paused(true)"
                },
                "async { ::tokio::time::timeout(host::time::Duration::from_secs(86_400), future).await.unwrap_or_else(|_| give_up()) }",
            ),
            Runtime::Tokio { is_paused: false } => ("enable_all()", "future"),
        };
        format!(
            "#[::tokio::test] async fn _compiles() {{}} \
             host::thread_local!(static RUNTIME: host::cell::RefCell<host::rc::Weak<::tokio::runtime::Runtime>> = Default::default()); \
             fn in_runtime<T>(call: impl FnOnce() -> T) -> T {{ \
                 let runtime = host::rc::Rc::new(::tokio::runtime::Builder::new_current_thread().{settings}.build().unwrap()); \
                 RUNTIME.with(|current| current.replace(host::rc::Rc::downgrade(&runtime))); \
                 let _entered = runtime.enter(); \
                 call() \
             }} \
             {wait} {{ RUNTIME.with(|current| current.borrow().upgrade()).unwrap().block_on({waiting}) }}"
        )
    }

    /// A test whose body may await.
    pub fn test(&self, attributes: &str, name: &str, body: &str) -> String {
        match self {
            Runtime::Tokio { is_paused } => {
                let settings = if *is_paused { "(start_paused = true)" } else { "" };
                format!("#[tokio::test{settings}]\n{attributes}async fn {name}() {{\n{body}}}\n")
            }
            Runtime::Executor(path) => {
                format!("#[test]\n{attributes}fn {name}() {{\n{path}(async {{\n{body}}});\n}}\n")
            }
        }
    }
}

/// The drivers' `in_runtime` where there is none to enter.
pub const IN_NO_RUNTIME: &str = "fn in_runtime<T>(call: impl FnOnce() -> T) -> T { call() }";

/// Comes right before a call whose [`elapsed`] time is looked at.
pub const START_THE_CLOCK: &str = "let began = «tokio::time::Instant»::now();";

/// How long a call has waited.
pub fn elapsed() -> View {
    let subject = Subject::Fixture { fixture: Fixture::Clock, code: "began.elapsed()", words: "waits" };
    View { subject, ..view("‹0›", Check::Equal(Ty::Std(Std::Duration, Vec::new()))) }
}

/// Steps that let time pass for a value of this type, so that its timers fire.
pub fn sleeps(ty: &Ty) -> [Call; 2] {
    [("secs", 3600), ("millis", 60_000)].map(|(unit, max)| {
        let [sleep, duration] = [path("tokio::time::sleep"), Std::Duration.path()];
        let code = format!("{}{sleep}({duration}::from_{unit}(‹1›)){}", AWAIT[0], AWAIT[1]);
        Call {
            name: SLEEP.to_owned(),
            receiver: Some(Receiver::Shared),
            needs_runtime: true,
            ..Call::plain(code, [ty.clone(), Ty::Int(Int { name: "u64", min: 0, max })], Ty::UNIT)
        }
    })
}
