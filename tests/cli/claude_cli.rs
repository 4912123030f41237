//! `claude-cli`, against a stand-in executable.

use serde_json::{Value, json};

use crate::support::{BOUNDARY, FEES, Project, fenced, run};

const HARDEN: [&str; 6] = ["oneshot", "--json", "--module", "fees", "--tester", "claude-cli"];

fn answering(result: &Value) -> Project {
    let project = Project::with_module(FEES);
    let folder = project.outside().display();
    std::fs::write(project.outside().join("result"), format!("{{\"type\":\"system\"}}\n{result}\n")).unwrap();
    project.stand_in("claude", &format!("{{ printf '%s\\n' \"$@\"; echo \"files: $(ls -A).\"; env; cat; }} > '{folder}/seen'; cat '{folder}/result'"));
    project
}

#[test]
#[ignore = "slow"]
fn the_call_is_lean_and_on_the_plan() {
    let usage = json!({"input_tokens": 1000, "cache_read_input_tokens": 2000, "output_tokens": 100});
    let project = answering(
        &json!({"type": "result", "subtype": "success", "is_error": false, "result": fenced(BOUNDARY), "usage": usage}),
    );
    let gateway =
        [("ANTHROPIC_BASE_URL", "http://127.0.0.1:9/gateway"), ("ANTHROPIC_CUSTOM_HEADERS", "X: gateway")];
    let mut command = project.crucible(&HARDEN);
    let ran =
        run(command.env("ANTHROPIC_API_KEY", "made-up-key").env("CLAUDECODE", "1").envs(gateway)).exits(0);
    assert_eq!((&ran.json["score"], &ran.list("rounds")[0]["usage_in"]), (&json!(100.0), &json!(3000)));
    assert_eq!(ran.json_file("meta.json")["tester_billing"], "plan");
    let seen = std::fs::read_to_string(project.outside().join("seen")).unwrap();
    for expected in [
        "\n--tools=\n",
        "\n--setting-sources=\n",
        "\n--strict-mcp-config\n",
        "files: .",
        "\"client_composed\":true",
        "pub fn fee",
    ] {
        assert!(seen.contains(expected), "{expected}");
    }
    assert!(!seen.contains("made-up-key") && !seen.contains("CLAUDECODE=") && !seen.contains("--bare"));
    assert!(!seen.contains("gateway"), "the subscription's login would go there");
}

#[test]
#[ignore = "slow"]
fn an_error_under_success_is_a_failure_and_a_cap_is_a_truncation() {
    let error =
        |text| answering(&json!({"type": "result", "subtype": "success", "is_error": true, "result": text}));
    assert_eq!(
        run(&mut error("Please log in").crucible(&HARDEN)).exits(4).says("Please log in").json["verdict"],
        "aborted"
    );
    assert_eq!(
        run(&mut error("exceeded the 32000 output token maximum").crucible(&HARDEN))
            .exits(0)
            .column("rounds", "status"),
        ["truncated"]
    );
}

#[test]
fn a_missing_client_is_reported_before_any_build() {
    let project = Project::with_module(FEES);
    for provider in ["claude-cli", "command"] {
        project
            .run(&format!("harden --module fees --tester {provider} --tester-command no-such-client"))
            .exits(4)
            .says("cannot find `no-such-client`");
    }
    assert!(!project.outside().join("cache").exists());
}

#[test]
#[ignore = "slow"]
fn the_route_in_the_users_settings_is_kept_and_nothing_else_of_them() {
    let project = answering(&json!({"type": "result", "subtype": "success", "result": fenced(BOUNDARY)}));
    let settings = json!({"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}, "hooks": {"Stop": []}});
    project.write("../claude/settings.json", settings.to_string());
    let folder = project.outside().display();
    let script = format!(
        "while [ $# -gt 1 ]; do shift; done; cat \"$1\" > '{folder}/seen'; env > '{folder}/env'; cat '{folder}/result'"
    );
    project.stand_in("claude", &script);
    let gateway = [("ANTHROPIC_BASE_URL", "http://127.0.0.1:9/gateway"), ("ANTHROPIC_AUTH_TOKEN", "made-up")];
    run(project.crucible(&HARDEN).envs(gateway)).exits(0);
    for (name, value) in gateway {
        assert!(project.read("../env").contains(&format!("{name}={value}")), "{name}");
    }
    assert_eq!(project.read("../seen"), json!({"env": settings["env"]}).to_string());
    project.write("../claude/settings.json", "{");
    run(&mut project.crucible(&HARDEN)).exits(4).says("settings.json, which may say where calls go");
}
