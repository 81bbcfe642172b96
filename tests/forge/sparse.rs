//! Older servers, and other forges that speak these APIs, lack some fields and routes.

use serde_json::json;

use crate::events::after_fork;
use crate::gitlab::with_job_token;
use crate::rig::Rig;
use crate::stand_in::world::{BASE, BASE_RUN, Code, HEAD_RUN, OLD, Run, World};
use crate::stand_in::{Fault, Reply, github};

fn lacks(rig: &Rig, endings: &'static [&str]) {
    rig.forge.hook(|request, _| {
        let is_lacking = endings.iter().any(|ending| request.path.ends_with(ending));
        is_lacking.then(|| Fault::Instead(Reply::error(404, "Not Found")))
    });
}

#[test]
fn github_needs_few_fields() {
    let rig = Rig::github(|world| {
        let mut fork = Run::push(20, BASE);
        fork.from_fork = true;
        world.build(fork, Code::Spilling);
    });
    rig.forge.state().omitted = &[
        "base",
        "committer",
        "conclusion",
        "created_at",
        "digest",
        "expired",
        "head_branch",
        "html_url",
        "labels",
        "number",
        "path",
        "ref",
        "repository",
        "size_in_bytes",
        "status",
        "total_count",
        "workflow_id",
        "workflow_run",
    ];
    for _ in 0..2 {
        rig.run().gives("blocked").does_not_say("could not");
        assert_eq!(rig.comments().len(), 1);
    }
}

#[test]
fn gitlab_needs_few_fields() {
    for rig in [Rig::gitlab(|_| {}), with_job_token(|_| {})] {
        rig.forge.state().omitted = &[
            "labels",
            "ref",
            "sha",
            "source",
            "source_branch",
            "status",
            "system",
            "username",
        ];
        rig.run().gives("blocked").does_not_say("could not");
    }
}

#[test]
fn without_a_list_of_commits_ancestors_are_found_one_by_one() {
    for rig in Rig::both(|world| {
        world.forget(BASE_RUN);
        world.build(Run::push(5, OLD), Code::Clean);
    }) {
        lacks(&rig, &["/commits"]);
        rig.run().gives("blocked").says("its ancestor 2222222");
    }
}

#[test]
fn without_a_list_of_all_runs_the_label_goes_by_our_workflows() {
    let rig = Rig::github(|world| world.pull.labelled_at_minute = Some(HEAD_RUN + 1));
    lacks(&rig, &["/actions/runs"]);
    rig.run().gives("accepted");
    rig.world(|world| world.pull.labelled_at_minute = Some(HEAD_RUN - 1));
    rig.run().gives("blocked");
}

#[test]
fn a_run_without_a_path_is_known_by_its_workflows_id() {
    let other_workflow = |world: &mut World| {
        let mut debug = Run::push(20, BASE);
        debug.workflow = "debug.yml";
        world.build(debug, Code::Spilling);
    };
    let mut rig = after_fork(other_workflow);
    let mut run = rig.world(|world| github::run(world.run(HEAD_RUN)));
    run["path"].take();
    let payload = json!({ "workflow_run": run });
    rig.event("workflow_run", BASE, "refs/heads/main", payload);
    rig.run().gives("blocked");
    rig.spoil(
        "/workflows/",
        Fault::Instead(Reply::error(404, "Not Found")),
    );
    rig.run().gives("blocked");
}
