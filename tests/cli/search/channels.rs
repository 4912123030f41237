//! The ends of channels, as arguments and inside the crate's types.

use super::hardened;
use crate::support::{MANIFEST, Project};

#[test]
#[ignore = "slow"]
fn a_receiver_holds_messages_and_a_senders_are_checked() {
    let project = Project::with_module(
        "use std::sync::mpsc::{Receiver, Sender};
        pub fn count_large(sizes: Receiver<u16>) -> usize { sizes.iter().filter(|size| *size > 9).count() }
        pub struct Alarm { events: Sender<u16> }
        impl Alarm {
            pub fn new(events: Sender<u16>) -> Self { Self { events } }
            pub fn check(&mut self, level: u16) { if level >= 7 { self.events.send(level).ok(); } }
        }",
    );
    let patch = hardened(&project, "");
    assert!(patch.contains("std_receiver(vec![") && patch.contains("outbox.try_recv()"), "{patch}");
}

#[test]
#[ignore = "slow"]
fn the_same_goes_for_the_channels_of_tokio() {
    let project = Project::with_module(
        "use tokio::sync::mpsc;
        pub async fn forward(mut from: mpsc::Receiver<u16>, to: &mpsc::UnboundedSender<u16>) {
            while let Some(size) = from.recv().await { if size > 9 { to.send(size).ok(); } }
        }
        pub async fn echo(from: &mut mpsc::UnboundedReceiver<u16>, to: mpsc::Sender<u16>) -> bool {
            to.send(from.recv().await.unwrap_or(7)).await.is_ok()
        }",
    );
    let tokio = "tokio = { version = \"1\", features = [\"rt\", \"macros\", \"sync\"] }";
    project.write("Cargo.toml", format!("{MANIFEST}[dependencies]\n{tokio}\n"));
    let patch = hardened(&project, "");
    assert!(patch.contains("mpsc_receiver(vec![") && patch.contains("unbounded_receiver("), "{patch}");
}
