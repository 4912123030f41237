//! The action's comment on a pull request.

use serde_json::{Value, json};

use super::runner::{ACTION, Runner};
use crate::support::{Project, files_in};

/// It keeps each comment in a file that is named by its id. Those from 100 on are a stranger's.
const GH: &str = r#"[ "$GH_TOKEN" = "the job's token" ] && [ -z "$READ_ONLY" ] || exit 1
cd "$COMMENTS"
case "$1 $4" in
  "pr --repo")
    for id in *; do
      [ -e "$id" ] && jq -Rs --arg id "$id" '{body: ., url: "u#issuecomment-\($id)", viewerDidAuthor: ($id | length < 3)}' "$id"
    done | jq -s '{comments: .}' | jq -r "$9" ;;
  "api POST") [ "$5" = repos/a/b/issues/12/comments ] && cp "${7#body=@}" "$(ls | wc -l)" ;;
  "api PATCH") cp "${7#body=@}" "${5#repos/a/b/issues/comments/}" ;;
esac"#;

/// Its report is `$REPORTED`, and it fails its gate.
const CRUCIBLE: &str = r#"[ -z "$GH_TOKEN" ] || exit 64
if [ "$1" = report ]; then echo "$REPORTED" > "$6"; exit; fi
[ -z "$REPORTED" ] || { mkdir -p "${2#*=}/run" && touch "${2#*=}/run/result.json"; }
exit 1"#;

#[test]
#[ignore = "needs .ci/tools"]
fn one_comment_of_its_own_holds_the_latest_report() {
    let project = Project::new(&[]);
    project.stand_in("gh", GH);
    project.stand_in("crucible", CRUCIBLE);
    let folder = project.outside().join("comments");
    std::fs::create_dir(&folder).unwrap();
    let mut runner = Runner::new(&project, "main");
    runner.env.insert("COMMENTS".to_owned(), folder.display().to_string());
    let comments_after = |runner: &mut Runner, report: &str, with: Value| {
        runner.job(
            &json!([{"uses": ACTION, "with": with, "env": {"REPORTED": report}}]),
            &mut Default::default(),
        );
        let texts = files_in(&folder).into_values().map(|text| String::from_utf8(text).unwrap());
        Vec::from_iter(texts.map(|text| text.lines().nth(1).unwrap().to_owned()))
    };
    let on = || json!({"comment": "true"});
    assert!(comments_after(&mut runner, "on a push", on()).is_empty());
    runner.event = "pull_request";
    assert!(comments_after(&mut runner, "not asked for", json!({})).is_empty());
    assert_eq!(comments_after(&mut runner, "first", on()), ["first"]);
    assert_eq!(comments_after(&mut runner, "$(second)", on()), ["$(second)"]);
    assert!(comments_after(&mut runner, "", on())[0].contains("no result"));

    std::fs::rename(folder.join("0"), folder.join("100")).unwrap();
    assert_eq!(comments_after(&mut runner, "own", on())[0], "own");
    let with_shard = comments_after(&mut runner, "a shard", json!({"comment": "true", "shard": "0/2"}));
    assert!(with_shard[0] == "own" && with_shard[1].contains("no result") && with_shard[2] == "a shard");

    assert!(!runner.log.contains("could not be posted"), "{}", runner.log);
    runner.env.insert("READ_ONLY".to_owned(), "yes".to_owned());
    assert_eq!(comments_after(&mut runner, "from a fork", on()), with_shard);
    assert!(runner.log.contains("::warning::The report could not be posted"), "{}", runner.log);
}
