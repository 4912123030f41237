//! Code that takes a socket, with no test to start from.

use super::{added, assert_kills, search};
use crate::support::{MANIFEST, Project};

const CLIENT: &str = "pub struct Client(TcpStream);
impl Client {
    pub fn new(socket: TcpStream) -> Self { Client(socket) }
    pub ASYNC fn greet(&mut self, code: u8) -> std::io::Result<()> { self.0.write_all(&[b'+', code / 2])AWAIT }
    pub ASYNC fn is_long(&mut self) -> std::io::Result<bool> { Ok(self.0.read_to_end(&mut Vec::new())AWAIT? > 2) }
}";

#[track_caller]
fn assert_talks_to_it(project: &Project) {
    let ran = search(project, "--apply --inputs 20000");
    let patch = added(&ran);
    assert_kills(&ran, &["replace / with * in", "replace 2 with 3 in Client::greet", "replace > with >="]);
    assert!(patch.contains("drop(client);") && patch.contains("received_by(peer)"), "{patch}");
    project.assert_cargo_test_is_clean();
}

#[test]
#[ignore = "slow"]
fn a_peer_sends_before_the_call_and_is_read_after_it() {
    let module = format!("use std::{{io::{{Read, Write}}, net::TcpStream}};\n{CLIENT}");
    assert_talks_to_it(&Project::with_module(&module.replace("ASYNC", "").replace("AWAIT", "")));
}

#[test]
#[ignore = "slow"]
fn the_same_goes_for_the_socket_of_tokio() {
    let module = format!("use tokio::{{io::{{AsyncReadExt, AsyncWriteExt}}, net::TcpStream}};\n{CLIENT}");
    let project = Project::with_module(&module.replace("ASYNC", "async").replace("AWAIT", ".await"));
    let tokio = "tokio = { version = \"1\", features = [\"rt\", \"macros\", \"net\", \"io-util\", \"time\", \"test-util\"] }";
    project.write("Cargo.toml", format!("{MANIFEST}[dependencies]\n{tokio}\n"));
    assert_talks_to_it(&project);
}

#[test]
#[ignore = "slow"]
fn a_socket_that_is_only_lent_is_closed_by_the_test() {
    let project = Project::with_module(
        "pub fn reply(socket: &mut std::net::TcpStream, code: u8) -> std::io::Result<()> { std::io::Write::write_all(socket, &[code / 2]) }",
    );
    let ran = search(&project, "--apply");
    assert_eq!(ran.mutant("replace 2 with 3")["status"], "killed", "{}", ran.file("discarded.txt"));
    assert!(added(&ran).contains("drop(socket);"), "{}", added(&ran));
    project.assert_cargo_test_is_clean();
}
