//! Where a key may go, and who may say so.

use wiremock::matchers::method;
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::support::{BOUNDARY, FEES, Project, files_in, run};

const KEY: &str = "made-up-key-0123456789";

#[test]
#[ignore = "slow"]
fn a_key_reaches_its_provider_and_no_receipt_log_build_or_test() {
    let blind = r#"assert!(std::env::var("OPENAI_API_KEY").is_err());"#;
    let project = Project::with_module(&FEES.replace("assert_eq!", &format!("{blind} assert_eq!")));
    project.write("build.rs", format!("fn main() {{ {blind} }}"));
    let asked = project.outside().join("asked");
    // The key stands in the command itself, then in its complaint, and then in its reply.
    let script = format!(
        "test {KEY} = \"$OPENAI_API_KEY\" || exit 9; mkdir {asked:?} && echo bad key {KEY} >&2 && exit 1; echo 'With {KEY}:\n```rust\n{BOUNDARY}\n```'"
    );
    let with_key = |args: &[&str]| run(project.crucible(args).env("OPENAI_API_KEY", KEY));
    let failed = with_key(&[
        "oneshot",
        "-v",
        "--json",
        "--module",
        "fees",
        "--tester",
        "command",
        "--tester-command",
        &script,
    ]);
    let failed = failed.exits(4).says("bad key [the value of OPENAI_API_KEY]");
    let resumed = with_key(&["resume", "-v", "--json"]).exits(0);
    assert_eq!(resumed.json["score"], 100.0);

    let stored = files_in(resumed.run_dir()).into_values().map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(
        stored
            .chain([failed.stdout, failed.stderr, resumed.stdout, resumed.stderr])
            .find(|text| text.contains(KEY)),
        None
    );

    let url = format!("http://me:{KEY}@127.0.0.1:1");
    let refused =
        with_key(&["harden", "--module", "fees", "--tester", "openai", "--tester-url", &url]).exits(64);
    assert!(!refused.stderr.contains(KEY));
}

#[tokio::test]
async fn no_file_of_a_repository_can_name_the_url_that_gets_the_key() {
    let server = MockServer::start().await;
    Mock::given(method("POST")).respond_with(ResponseTemplate::new(400)).mount(&server).await;
    let author = Project::with_module(FEES);
    let left = author
        .run(&format!("oneshot --json --module fees --tester openai --tester-url {}", server.uri()))
        .exits(4);

    let clone = Project::with_module(FEES);
    files_in(left.run_dir()).iter().for_each(|(path, bytes)| {
        clone.write(std::path::Path::new(".crucible/runs/shipped").join(path), bytes)
    });
    let with_key = |args: &[&str]| run(clone.crucible(args).env("OPENAI_API_KEY", KEY));
    with_key(&["resume"])
        .exits(4)
        .says(&format!("send your key and code to {}", server.uri()))
        .says("--trust");
    clone.write("crucible.toml", format!("tester_url = \"{}\"", server.uri()));
    with_key(&["score", "--module", "fees"]).exits(64).says("unknown key `tester_url`");
    let keys = async || {
        server
            .received_requests()
            .await
            .unwrap()
            .iter()
            .filter(|request| request.headers.contains_key("authorization"))
            .count()
    };
    assert_eq!(keys().await, 0);

    with_key(&["resume", "--trust"]).exits(4).says("HTTP 400");
    assert_eq!(keys().await, 1);
}
