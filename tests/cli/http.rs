//! The HTTP providers and the budget, against loopback mocks.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use wiremock::matchers::method;
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::support::{BOUNDARY, FEES, Project, Ran, fenced, run};

const KEY: &str = "made-up-key-123";

fn stream(events: &[Value]) -> ResponseTemplate {
    let body: String = events.iter().map(|event| format!(": ping\n\ndata: {event}\n\n")).collect();
    ResponseTemplate::new(200).set_body_raw(body, "text/event-stream")
}

fn anthropic_events(text: &str, stop: &str) -> Vec<Value> {
    let usage = json!({"input_tokens": 1000, "cache_read_input_tokens": 2000, "cache_creation_input_tokens": 400, "output_tokens": 1});
    let (first, second) = text.split_at(text.len() / 2);
    vec![
        json!({"type": "message_start", "message": {"usage": usage}}),
        json!({"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": "hm"}}),
        json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": first}}),
        json!({"type": "unheard_of"}),
        json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": second}}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 500, "input_tokens": null}}),
    ]
}

fn anthropic(text: &str, stop: &str) -> ResponseTemplate {
    stream(&anthropic_events(text, stop))
}

fn openai(delta: Value, finish: &str) -> ResponseTemplate {
    let usage = json!({"prompt_tokens": 3000, "prompt_tokens_details": {"cached_tokens": 2000}, "completion_tokens": 500});
    stream(&[
        json!({"choices": []}),
        json!({"choices": [{"delta": delta}]}),
        json!({"choices": [{"finish_reason": finish}]}),
        json!({"choices": [], "usage": usage}),
    ])
}

/// Gives each response once, in turn.
async fn serve(responses: Vec<ResponseTemplate>) -> MockServer {
    let server = MockServer::start().await;
    for response in responses {
        Mock::given(method("POST")).respond_with(response).up_to_n_times(1).mount(&server).await;
    }
    server
}

fn harden(project: &Project, server: &MockServer, provider: &str, flags: &str) -> Ran {
    let mut command = project.crucible(&[
        "harden",
        "--json",
        "--module",
        "fees",
        "--tester",
        provider,
        "--tester-url",
        &server.uri(),
    ]);
    run(command.args(flags.split_whitespace()).env("ANTHROPIC_API_KEY", KEY).env("OPENAI_API_KEY", KEY))
}

async fn bodies(server: &MockServer) -> Vec<Value> {
    server.received_requests().await.unwrap().iter().map(|request| request.body_json().unwrap()).collect()
}

fn microdollars(value: &Value) -> u64 {
    (value.as_f64().unwrap() * 1e6).round() as u64
}

#[tokio::test]
#[ignore = "slow"]
async fn anthropic_streams_caches_and_is_priced() {
    let server = serve(vec![
        anthropic(&fenced(BOUNDARY), "refusal"),
        anthropic("```rust\n#[test]", "max_tokens"),
        anthropic(&fenced(BOUNDARY), "end_turn"),
    ])
    .await;
    let project = Project::with_module(FEES);
    let ran = harden(&project, &server, "anthropic", "--tester-model claude-sonnet-5 --dry-rounds 1")
        .exits(0)
        .says("same family");
    assert_eq!(ran.column("rounds", "status"), ["refused", "truncated", "ok"]);
    let round = &ran.list("rounds")[2];
    assert_eq!([&round["usage_in"], &round["usage_cached"], &round["usage_out"]], [3400, 2000, 500]);
    assert_eq!(microdollars(&ran.json["total_cost_usd"]), 3 * (2000 + 400 + 1000 + 5000));

    let (request, bodies) = (&server.received_requests().await.unwrap()[0], bodies(&server).await);
    assert_eq!((request.url.path(), request.headers["x-api-key"].to_str().unwrap()), ("/v1/messages", KEY));
    let prefix = |body: &Value| (body["system"].clone(), body["messages"][0]["content"][0].clone());
    assert_eq!(
        (prefix(&bodies[0]), &prefix(&bodies[0]).1["cache_control"]["type"]),
        (prefix(&bodies[2]), &json!("ephemeral"))
    );
}

#[tokio::test]
#[ignore = "slow"]
async fn openai_streams_and_is_priced_only_where_the_price_is_known() {
    let replies = || {
        vec![
            openai(json!({"refusal": "No."}), "stop"),
            openai(json!({"content": null}), "length"),
            openai(json!({"content": fenced(BOUNDARY)}), "stop"),
        ]
    };
    let project = Project::with_module(FEES);
    let ran = harden(&project, &serve(replies()).await, "openai", "--tester-model mine").exits(0);
    assert_eq!(
        (ran.column("rounds", "status"), &ran.json["total_cost_usd"]),
        (vec!["refused", "truncated", "ok"], &Value::Null)
    );
    assert_eq!(ran.json_file("meta.json")["critic_billing"], "local");

    project.write("prices.toml", "mine = { input = 1, output = 4, cache_read = 0.5 }");
    let ran = harden(&project, &serve(replies()).await, "openai", "--tester-model mine --prices prices.toml")
        .exits(0);
    assert_eq!(microdollars(&ran.json["total_cost_usd"]), 3 * (1000 + 1000 + 2000));
}

#[tokio::test]
#[ignore = "slow"]
async fn passing_failures_are_retried_after_the_servers_wait() {
    let overloaded = json!({"type": "error", "error": {"type": "overloaded_error", "message": "busy"}});
    let server = serve(vec![
        stream(&[overloaded]),
        stream(&anthropic_events("half", "end_turn")[..3]),
        ResponseTemplate::new(429).insert_header("retry-after", "2.5"),
        anthropic(&fenced(BOUNDARY), "end_turn"),
    ])
    .await;
    let (project, started) = (Project::with_module(FEES), Instant::now());
    let ran = harden(&project, &server, "anthropic", "").exits(0).says("trying again in 2.5 s");
    assert!(started.elapsed() > Duration::from_millis(2500));
    assert_eq!((&ran.json["verdict"], bodies(&server).await.len()), (&json!("clean"), 4));
    // The broken streams may have been billed, and nobody said for how much.
    assert_eq!(
        (&ran.json["total_cost_usd"], microdollars(&ran.json["known_cost_usd"])),
        (&Value::Null, 8200)
    );
}

#[tokio::test]
#[ignore = "slow"]
async fn lasting_failures_are_not_retried_and_leak_no_key() {
    let error = |status, error: Value| ResponseTemplate::new(status).set_body_json(json!({"error": error}));
    let cases = [
        ("anthropic", error(402, json!({"type": "billing_error", "message": "no credit"})), "no credit"),
        ("anthropic", ResponseTemplate::new(200).set_body_raw("<html>", "text/html"), "not JSON"),
        ("openai", error(429, json!({"type": "insufficient_quota", "message": "no quota"})), "no quota"),
        ("openai", error(200, json!({"code": 403, "message": "moderated"})), "moderated"),
        ("openai", error(401, json!({"message": format!("bad key {KEY}")})), "bad key [the value of "),
        ("anthropic", error(401, json!({"message": "who?"})), "set or check the key: ANTHROPIC_API_KEY"),
    ];
    let project = Project::with_module(FEES);
    for (provider, response, words) in cases {
        let server = serve(vec![response]).await;
        let ran = harden(&project, &server, provider, "").exits(4).says(words);
        assert_eq!((ran.column("rounds", "status"), bodies(&server).await.len()), (vec!["aborted"], 1));
        assert!(!["calls.json", "result.json", "state.json"].iter().any(|file| ran.file(file).contains(KEY)));
    }
}

#[tokio::test]
#[ignore = "slow"]
async fn an_outage_keeps_what_was_earned_and_resume_pays_for_nothing_twice() {
    let half = fenced("#[test] fn large() { assert_eq!(fee(900), 0); }");
    let server = serve(vec![
        anthropic(&half, "end_turn"),
        ResponseTemplate::new(400),
        anthropic(&fenced(BOUNDARY), "end_turn"),
    ])
    .await;
    let project = Project::with_module(FEES);
    assert!(harden(&project, &server, "anthropic", "").exits(4).file("tests.patch").contains("fn large"));
    let ran = project.run("resume --json").exits(0);
    assert_eq!(
        (ran.column("rounds", "status"), bodies(&server).await.len()),
        (vec!["ok", "aborted", "ok"], 3)
    );
    assert_eq!(
        ran.list("rounds").iter().map(|round| microdollars(&round["cost_usd"])).collect::<Vec<_>>(),
        [8200, 0, 8200]
    );
}

#[tokio::test]
#[ignore = "slow"]
async fn an_outage_that_uses_up_the_budget_is_a_failure_and_resume_goes_only_to_the_same_server() {
    let overloaded = json!({"type": "error", "error": {"type": "overloaded_error", "message": "busy"}});
    let events = anthropic_events("half", "end_turn");
    let server = serve(vec![
        stream(&[events[0].clone(), overloaded.clone()]),
        stream(&[events[1].clone(), overloaded]),
        anthropic(&fenced(BOUNDARY), "end_turn"),
    ])
    .await;
    let (project, other) = (Project::with_module(FEES), serve(Vec::new()).await);
    let at = |server: &MockServer, line: &str| {
        let url = format!("{}/gateway?version=1", server.uri());
        run(project.crucible(&Vec::from_iter(line.split(' '))).env("ANTHROPIC_BASE_URL", url))
    };
    let failed = at(&server, "harden --module fees --tester anthropic --budget 0.2").exits(4);
    failed.says("busy; --budget leaves no room").says("$0.2000 counts against the budget");
    // The first failure came before any output, so it left room for a second try.
    assert_eq!(bodies(&server).await.len(), 2);

    project.run("resume --budget 1").exits(4).says("ANTHROPIC_BASE_URL has changed");
    at(&other, "resume --budget 1").exits(4).says("ANTHROPIC_BASE_URL has changed");
    assert_eq!(at(&server, "resume --json --budget 1").exits(0).json["verdict"], "clean");
    let url = &server.received_requests().await.unwrap()[2].url;
    assert_eq!((url.path(), url.query()), ("/gateway/v1/messages", Some("version=1")));
}

#[tokio::test]
#[ignore = "slow"]
async fn no_call_is_made_that_could_exceed_the_budget() {
    let server = serve(vec![anthropic("None.", "end_turn"), anthropic(&fenced(BOUNDARY), "end_turn")]).await;
    let project = Project::with_module(FEES);
    let ran = harden(&project, &server, "anthropic", "--budget 0.035").exits(0);
    let sent = bodies(&server).await;
    assert_eq!((&ran.json["verdict"], sent.len()), (&json!("budget"), 1));
    // In millionths of a dollar, if each byte were a token written to the cache.
    let worst = ran.file("rounds/00-tester.prompt.md").len() as f64 * 2.5
        + sent[0]["max_tokens"].as_f64().unwrap() * 10.0;
    assert!((30_000.0..=35_000.0).contains(&worst), "{worst}");
    assert_eq!(project.run("resume --json --budget 1").exits(0).json["verdict"], "clean");
}

#[tokio::test]
#[ignore = "slow"]
async fn modules_share_one_budget() {
    let server = serve(vec![anthropic(&fenced(BOUNDARY), "end_turn"); 2]).await;
    let project = Project::with_module(FEES);
    project.write("src/lib.rs", "pub mod fees;\npub mod tolls;\n");
    project.write("src/tolls.rs", FEES);
    let ran = harden(&project, &server, "anthropic", "--module tolls --budget 0.035").exits(0);
    assert_eq!((ran.column("modules", "verdict"), bodies(&server).await.len()), (vec!["clean", "budget"], 1));
    let rest = project.run("resume --json --budget 1").exits(0);
    assert_eq!((rest.column("modules", "verdict"), bodies(&server).await.len()), (vec!["clean"; 2], 2));
    assert_eq!(microdollars(&rest.json["total_cost_usd"]), 2 * microdollars(&ran.json["total_cost_usd"]));
    assert_eq!(rest.file("tests.patch").matches("+++ ").count(), 2);

    // A reply past its cap leaves nothing for the next module.
    let mut events = anthropic_events(&fenced(BOUNDARY), "end_turn");
    events.last_mut().unwrap()["usage"]["output_tokens"] = json!(100_000);
    let server = serve(vec![stream(&events); 2]).await;
    let ran =
        harden(&project, &server, "anthropic", "--module tolls --budget 50").exits(4).says("--replay RUN");
    assert_eq!(
        (ran.column("modules", "verdict"), bodies(&server).await.len()),
        (vec!["aborted", "budget"], 1)
    );
}

#[test]
fn a_missing_key_or_price_is_reported_before_any_build() {
    let project = Project::with_module(FEES);
    project.run("harden --module fees --tester anthropic").exits(4).says("ANTHROPIC_API_KEY");
    project.run("harden --module fees --tester manual --critic openai").exits(4).says("OPENAI_API_KEY");
    project.run("harden --module fees --tester openai --tester-url http://127.0.0.1:9 --tester-model mine --budget 1").exits(64).says("price of `mine`");
    project.run("harden --module fees --tester manual --budget 1").exits(64).says("price");
    assert!(!project.outside().join("cache").exists());
}

#[tokio::test]
async fn a_stream_that_breaks_after_its_finish_reason_is_not_paid_for_again() {
    let chunk = json!({"choices": [{"delta": {"content": fenced(BOUNDARY)}, "finish_reason": "stop"}]});
    let body = format!("data: {chunk}\n\ndata: {{\"choices\": [], \"usa");
    let server = serve(vec![ResponseTemplate::new(200).set_body_raw(body, "text/event-stream")]).await;
    let ran = harden(&Project::with_module(FEES), &server, "openai", "").exits(0);
    assert_eq!((&ran.json["verdict"], &ran.json["total_cost_usd"]), (&json!("clean"), &Value::Null));
}

#[tokio::test]
#[ignore = "slow"]
async fn a_round_that_the_budget_cut_short_keeps_its_kills_and_resume_finishes_it() {
    let first = "#[test] fn large() { assert_eq!(fee(900), 0); }\n#[test] fn free_from_fifty() { nope(); }";
    let server = serve([first, BOUNDARY].map(|code| anthropic(&fenced(code), "end_turn")).into()).await;
    let project = Project::with_module(FEES);
    let cut = harden(&project, &server, "anthropic", "--budget 0.035 --critic none").exits(0);
    assert_eq!((&cut.json["verdict"], cut.column("rounds", "status")), (&json!("budget"), vec!["aborted"]));
    assert_eq!(cut.outcomes(), [("large", "kept"), ("free_from_fifty", "uncompilable")].into());
    // With a Critic too, a replay ends where the budget did.
    let replay = ["harden", "--json", "--module=fees", "--no-witnesses", "--runs-dir=../again", "--replay"];
    let again = run(project.crucible(&replay).arg(cut.run_dir())).exits(0);
    assert_eq!((&again.json["verdict"], again.statuses()), (&json!("budget"), cut.statuses()));

    let rest = project.run("resume --json --budget 1").exits(0);
    assert_eq!((rest.column("rounds", "status"), bodies(&server).await.len()), (vec!["aborted", "ok"], 2));
    assert_eq!((&rest.json["score"], rest.list("tests").len()), (&json!(100.0), 2));
    let kills = rest.list("rounds").iter().map(|round| round["kills"].as_array().unwrap().len());
    assert_eq!(kills.sum::<usize>(), 5);
}

#[tokio::test]
#[ignore = "slow"]
async fn a_run_whose_patch_is_applied_is_not_said_to_be_resumable() {
    let server =
        serve(vec![anthropic(&fenced("#[test] fn large() { assert_eq!(fee(900), 0); }"), "end_turn")]).await;
    let project = Project::with_module(FEES);
    harden(&project, &server, "anthropic", "--budget 0.035 --apply").exits(0);
    assert!(!project.run("report").says("To go on: harden it again").stdout.contains("resume"));
}

#[tokio::test]
#[ignore = "slow"]
async fn a_server_that_counts_no_tokens_is_not_free() {
    let usage = json!({"prompt_tokens": 0, "completion_tokens": 0});
    let chunk = json!({"choices": [{"delta": {"content": fenced(BOUNDARY)}, "finish_reason": "stop"}], "usage": usage});
    let server = serve(vec![stream(&[chunk])]).await;
    let project = Project::with_module(FEES);
    let ran = harden(&project, &server, "openai", "").exits(0).says("is priced as `gpt-");
    assert_eq!((&ran.json["verdict"], &ran.json["total_cost_usd"]), (&json!("clean"), &Value::Null));
    assert!(ran.json_file("calls.json")[0]["charged_usd"].as_f64().unwrap() > 0.0);
}

#[tokio::test]
#[ignore = "slow"]
async fn a_request_is_fitted_to_what_the_server_refuses_and_any_whole_reply_is_read() {
    let refusal = |message| ResponseTemplate::new(400).set_body_json(json!({"error": {"message": message}}));
    let parts = json!([{"type": "thinking", "thinking": []}, {"type": "text", "text": fenced(BOUNDARY)}]);
    let chunk = json!({"choices": [{"delta": {"content": parts}, "finish_reason": "unheard_of"}]});
    let server = serve(vec![
        refusal("Unsupported parameter: 'max_tokens' is not supported with this model."),
        refusal("Invalid max_completion_tokens value, it must be in [1, 3000]"),
        refusal("Unrecognized request argument supplied: stream_options"),
        ResponseTemplate::new(200).set_body_raw(format!("\u{feff}data: {chunk}\n\n"), "text/event-stream"),
    ])
    .await;
    let project = Project::with_module(FEES);
    let line = [
        "harden",
        "--json",
        "--module",
        "fees",
        "--tester",
        "openai",
        "--tester-model",
        "mine",
        "--tester-url",
    ];
    // A machine with no certificates can still speak plain HTTP.
    let nowhere = [("SSL_CERT_FILE", "/dev/null"), ("SSL_CERT_DIR", "/nonexistent")];
    let ran = run(project.crucible(&line).arg(server.uri()).envs(nowhere)).exits(0);
    let caps = bodies(&server)
        .await
        .into_iter()
        .map(|body| ["max_tokens", "max_completion_tokens"].map(|key| body[key].as_u64()));
    assert_eq!(
        Vec::from_iter(caps),
        [[Some(4096), None], [None, Some(4096)], [None, Some(2048)], [None, Some(2048)]]
    );
    assert_eq!(ran.json["verdict"], "clean");
}

#[tokio::test]
#[ignore = "slow"]
async fn the_search_plays_though_the_adversary_has_no_money() {
    let (server, project) = (serve(Vec::new()).await, Project::with_module(FEES));
    let line = format!(
        "harden --json --module fees --adversary anthropic --adversary-url {} --budget 0.01",
        server.uri()
    );
    let ran = run(project.crucible(&Vec::from_iter(line.split(' '))).env("ANTHROPIC_API_KEY", KEY)).exits(0);
    assert_eq!((&ran.json["verdict"], ran.column("rounds", "role")), (&json!("budget"), vec!["search"]));
    assert!(ran.json["score"].as_f64() > ran.json["baseline_score"].as_f64());
    let replayed =
        run(project.crucible(&["harden", "--json", "--module", "fees", "--replay"]).arg(ran.run_dir()));
    assert_eq!(replayed.json["verdict"], "budget");
    assert_eq!(replayed.exits(0).file("tests.patch"), ran.file("tests.patch"));
}

#[tokio::test]
#[ignore = "slow"]
async fn the_adversary_is_paid_from_the_same_budget() {
    let defect = "Tiny orders pay less.\n```diff\n-        5\n+        total.min(5)\n```";
    let tests = fenced(&format!("{BOUNDARY}\n#[test] fn tiny() {{ assert_eq!(fee(1), 5); }}"));
    let server = serve([defect, &tests, "None."].map(|reply| anthropic(reply, "end_turn")).into()).await;
    let project = Project::with_module(FEES);
    let none = harden(&project, &server, "anthropic", "--adversary anthropic --budget 0.01").exits(0);
    assert_eq!((&none.json["verdict"], bodies(&server).await.len()), (&json!("budget"), 0));
    let one = project.run("resume --json --budget 0.035").exits(0);
    assert_eq!((&one.json["verdict"], one.column("rounds", "role")), (&json!("budget"), vec!["adversary"]));
    let all = project.run("resume --json --budget 1").exits(0);
    assert_eq!(all.column("rounds", "role"), ["adversary", "tester", "adversary"]);
    assert_eq!(
        (microdollars(&all.json["total_cost_usd"]), &all.json["adversary"]["score"]),
        (3 * 8200, &json!(100.0))
    );
}
