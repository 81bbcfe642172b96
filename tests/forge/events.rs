//! GitHub's events other than `pull_request`.

use serde_json::json;

use crate::gate::{ACCEPT, LOOSE};
use crate::rig::Rig;
use crate::stand_in::github;
use crate::stand_in::world::{BASE, BASE_RUN, Code, HEAD, HEAD_RUN, MERGE, OLD, OTHER, Run, World};

const QUEUE: &str = "gh-readonly-queue/main/pr-7-3333333";

pub fn merge_queue(change: impl FnOnce(&mut World)) -> Rig {
    let mut rig = Rig::github(|world| {
        world.commits.push((OTHER, vec![BASE]));
        world.build(
            Run {
                event: "merge_group",
                branch: QUEUE,
                ..Run::push(60, OTHER)
            },
            Code::Spilling,
        );
        change(world);
    });
    let head_ref = format!("refs/heads/{QUEUE}");
    let group = json!({ "head_sha": OTHER, "head_ref": head_ref, "base_sha": BASE, "base_ref": "refs/heads/main" });
    rig.event(
        "merge_group",
        OTHER,
        &head_ref,
        json!({ "merge_group": group }),
    )
    .set("GITHUB_RUN_ID", "60");
    rig
}

/// The second workflow, after this run of the first.
pub fn after(mut rig: Rig, run: u64) -> Rig {
    let payload = json!({ "workflow_run": rig.world(|world| github::run(world.run(run))) });
    rig.event("workflow_run", BASE, "refs/heads/main", payload)
        .set("GITHUB_RUN_ID", "99");
    rig.set(
        "GITHUB_WORKFLOW_REF",
        "acme/kernels/.github/workflows/check.yml@refs/heads/main",
    );
    rig
}

pub fn after_fork(change: impl FnOnce(&mut World)) -> Rig {
    let rig = Rig::github(|world| {
        (world.pull.from_fork, world.run(HEAD_RUN).from_fork) = (true, true);
        change(world);
    });
    after(rig, HEAD_RUN)
}

#[track_caller]
fn assert_status(rig: &Rig, commit: &str, state: &str) {
    let (on, status) = rig.world(|world| world.statuses.pop()).expect("a status");
    assert_eq!(
        (on.as_str(), &status["state"], &status["context"]),
        (commit, &state.into(), &"ptxlint".into())
    );
}

#[test]
fn pushes_to_main_manual_and_scheduled_runs_gate_nothing_and_upload_the_present_state() {
    let events = [
        ("push", "refs/heads/main", "false"),
        ("push", "refs/heads/release", "true"),
        ("push", "refs/tags/v1", "false"),
        ("workflow_dispatch", "refs/heads/main", "false"),
        ("schedule", "refs/heads/main", "false"),
    ];
    for (event, git_ref, is_protected) in events {
        let mut rig = Rig::github(|_| {});
        rig.event(event, HEAD, git_ref, json!({ "before": BASE }))
            .input("deny", "regression,warning");
        rig.set("GITHUB_REF_PROTECTED", is_protected)
            .run()
            .gives("passed")
            .does_not_say("::error");
        let upload = rig.upload();
        assert_eq!(
            (&upload["commit_sha"], &upload["ref"]),
            (&HEAD.into(), &git_ref.into())
        );
        let results = upload["sarif"]["runs"][0]["results"].as_array().unwrap();
        assert!(results.iter().any(|result| result["ruleId"] == "PTX002"));
        assert!(results.iter().all(|result| result["level"] != "note"));
        assert!(rig.comments().is_empty());
    }
}

#[test]
fn a_push_to_another_branch_is_compared_with_where_it_left_main() {
    let mut rig = Rig::github(|world| {
        world.build(Run::push(5, OLD), Code::Clean);
        world.build(Run::push(BASE_RUN, BASE), Code::Spilling);
    });
    rig.event("push", HEAD, "refs/heads/feature", json!({}))
        .run()
        .gives("blocked");
}

#[test]
fn a_merge_queue_gates_like_its_pull_request_and_leaves_the_comment_alone() {
    let rig = merge_queue(|_| {});
    rig.run().gives("blocked");
    rig.world(|world| world.pull.labelled_at_minute = Some(HEAD_RUN + 1));
    rig.run().gives("accepted");
    assert!(rig.comments().is_empty());
}

#[test]
fn the_entry_ahead_in_a_merge_queue_is_the_baseline() {
    let ahead = Run {
        event: "merge_group",
        branch: "gh-readonly-queue/main/pr-6-2",
        ..Run::push(BASE_RUN, BASE)
    };
    merge_queue(|world| world.build(ahead, Code::Spilling))
        .run()
        .gives("passed");
}

#[test]
fn pull_request_target_and_a_payload_without_its_pull_request_are_refused() {
    let mut rig = Rig::github(|_| {});
    rig.set("GITHUB_EVENT_NAME", "pull_request_target")
        .run()
        .exits(2)
        .says("`workflow_run`");
    rig.event("pull_request", MERGE, "refs/pull/7/merge", json!({}))
        .run()
        .exits(2)
        .says("has no `pull_request`");
}

#[test]
fn a_second_workflow_gives_a_fork_a_comment_and_a_status() {
    let rig = after_fork(|world| world.build(Run::push(5, OLD), Code::Spilling));
    rig.run().gives("blocked");
    assert_status(&rig, HEAD, "failure");
    assert!(rig.comments()[0].contains("lorenz96"));
    let upload = rig.upload();
    assert_eq!(
        (&upload["commit_sha"], &upload["ref"]),
        (&HEAD.into(), &"refs/pull/7/head".into())
    );

    rig.world(|world| world.pull.labelled_at_minute = Some(HEAD_RUN + 1));
    rig.run().gives("accepted");
    assert_status(&rig, HEAD, "success");
}

#[test]
fn the_second_workflow_reads_the_forks_configuration_from_the_api_and_trusts_only_acceptances() {
    let rig = after_fork(|world| world.configure(MERGE, LOOSE));
    rig.write("ptxlint.toml", ACCEPT);
    rig.run().gives("blocked");
    rig.world(|world| world.configure(MERGE, ACCEPT));
    rig.run().gives("accepted");
}

#[test]
fn the_second_workflow_is_not_misled_by_a_test_merge_made_after_the_build() {
    let rig = after_fork(|world| {
        world.commits.retain(|(sha, _)| *sha != MERGE);
        world
            .commits
            .extend([(OTHER, vec![BASE]), (MERGE, vec![OTHER, HEAD])]);
        world.build(Run::push(HEAD_RUN + 1, OTHER), Code::Spilling);
        world.pull.merged_at_minute = HEAD_RUN + 2;
    });
    rig.run().gives("blocked").does_not_say("ancestor");
}

#[test]
fn the_second_workflow_sets_an_error_status_when_it_cannot_check() {
    let failures: [fn(&mut World); 2] = [
        |world| world.artifacts.retain(|artifact| artifact.run != HEAD_RUN),
        // Only a branch of the same name in this repository has a pull request.
        |world| world.pull.from_fork = false,
    ];
    for failure in failures {
        let rig = after_fork(failure);
        rig.run().exits(2);
        assert_status(&rig, HEAD, "error");
        assert!(rig.comments().is_empty());
    }
}

#[test]
fn the_second_workflow_follows_pushes_and_the_merge_queue_too() {
    let rig = after(Rig::github(|_| {}), BASE_RUN);
    rig.run().gives("passed");
    assert_eq!(rig.upload()["ref"], "refs/heads/main");

    let rig = after(merge_queue(|_| {}), 60);
    rig.run().gives("blocked");
    assert_status(&rig, OTHER, "failure");
}
