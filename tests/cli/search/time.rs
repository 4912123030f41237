//! Instants and dates as arguments.

use super::{assert_kills, hardened, search};
use crate::support::{MANIFEST, Project};

#[test]
#[ignore = "slow"]
fn instants_count_from_one_reading_of_the_clock() {
    let project = Project::with_module(
        "use std::time::{Duration, Instant};
        pub fn has_expired(issued: Instant, now: Instant) -> bool { now >= issued + Duration::from_secs(90) }",
    );
    let patch = hardened(&project, "");
    assert!(patch.contains("start + Duration::from_secs("), "{patch}");
}

#[test]
#[ignore = "slow"]
fn a_lease_is_expected_to_hold_only_if_it_would_on_a_slow_machine() {
    let project = Project::with_module(
        "use std::time::{Duration, SystemTime};
        pub struct Lease(SystemTime);
        impl Lease {
            pub fn new(secs: u16) -> Self { Lease(SystemTime::now() + Duration::from_secs(secs.into())) }
            pub fn is_held(&self) -> bool { SystemTime::now() < self.0 }
        }",
    );
    let ran = search(&project, "");
    assert_kills(&ran, &["replace the body with false"]);
    let patch = ran.file("tests.patch");
    let held = patch.split("assert!(Lease::new(").skip(1).map(|rest| rest.split(')').next().unwrap());
    let shortest = held.map(|secs| secs.replace('_', "").parse::<u16>().unwrap()).min();
    assert!(shortest > Some(60), "{patch}");
}

#[test]
#[ignore = "slow"]
fn a_date_is_moved_by_a_day_and_a_time_by_an_hour() {
    let project = Project::with_module(
        "use chrono::{DateTime, Datelike, Local, NaiveDate, TimeZone, Timelike};
        pub fn is_payday(date: NaiveDate) -> bool { date.day() == 25 }
        pub fn is_late<Z: TimeZone>(time: &DateTime<Z>) -> bool { time.hour() >= 22 }
        pub fn full_hour(time: DateTime<Local>) -> Option<DateTime<Local>> { time.with_minute(0) }",
    );
    project.write("Cargo.toml", format!("{MANIFEST}[dependencies]\nchrono = \"0.4\"\n"));
    let patch = hardened(&project, "");
    assert!(
        patch.contains("NaiveDate::from_ymd_opt(2024, ") && patch.contains("Utc.with_ymd_and_hms("),
        "{patch}"
    );
    assert!(patch.contains(".naive_local()") && !patch.contains("+00:00"), "{patch}");
}

#[test]
#[ignore = "slow"]
fn attempts_are_counted_and_waits_are_timed() {
    let project = Project::with_module(
        "use std::{future::Future, time::Duration};
        pub async fn retry<T, E, F: Future<Output = Result<T, E>>>(most: u8, mut attempt: impl FnMut() -> F) -> Result<T, E> {
            for count in 1..most.min(5) {
                if let Ok(value) = attempt().await { return Ok(value); }
                tokio::time::sleep(Duration::from_secs(3) * u32::from(count)).await;
            }
            attempt().await
        }",
    );
    let tokio = "tokio = { version = '1', features = ['macros', 'rt', 'time', 'test-util'] }";
    project.write("Cargo.toml", format!("{}[dependencies]\n{tokio}", crate::support::MANIFEST));
    let patch = super::hardened(&project, "");
    assert!(
        patch.contains("calls += 1;") && patch.contains("began.elapsed(), Duration::from_secs("),
        "{patch}"
    );
}
