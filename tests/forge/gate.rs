//! Who may loosen the gate: the base commit's configuration, acceptances and the label.

use serde_json::json;

use crate::rig::Rig;
use crate::stand_in::world::{BASE, Code, HEAD, HEAD_RUN, MERGE, OTHER, Run, World, zip};
use crate::stand_in::{Fault, Reply, TOKEN, github};

pub const LOOSE: &str = "[rules]\nspills = { level = \"off\" }\noccupancy = { level = \"off\" }\nlocal-memory = { level = \"off\" }\n";
pub const ACCEPT: &str = "
[[accept]]
kernel = \"lorenz96\"
rule = \"spills\"
up-to = 256
reason = \"faster all the same\"

[[accept]]
kernel = \"lorenz96\"
rule = \"occupancy\"
down-to = 50
reason = \"faster all the same\"
";

#[test]
fn a_pull_request_cannot_loosen_its_own_gate() {
    for base in [None, Some(""), Some("not = toml = at all")] {
        for rig in Rig::both(|world| {
            base.into_iter()
                .for_each(|toml| world.configure(BASE, toml))
        }) {
            rig.write("ptxlint.toml", LOOSE);
            rig.run().gives("blocked");
        }
    }
}

#[test]
fn the_base_commits_levels_apply_under_any_name() {
    for mut rig in Rig::both(|world| drop(world.files.insert((BASE, "ci/gpu.toml"), LOOSE.into())))
    {
        rig.input("config", "./ci/gpu.toml")
            .run()
            .exits(2)
            .says("ci/gpu.toml does not exist");
        rig.write("ci/gpu.toml", "");
        rig.run().gives("passed");
    }
}

#[test]
fn a_broken_base_configuration_does_not_stop_its_repair() {
    let rig = Rig::github(|world| {
        world.configure(BASE, "[rulez]");
        world.build(Run::pull_request(HEAD_RUN, HEAD), Code::Clean);
    });
    rig.run()
        .gives("passed")
        .says("is invalid, so the default levels");
}

#[test]
fn new_acceptances_apply_with_or_without_a_checkout() {
    for rig in Rig::both(|world| world.configure(MERGE, ACCEPT)) {
        rig.run().gives("accepted");
        assert!(rig.comments()[0].contains("faster all the same"));
        rig.write(".git/HEAD", MERGE);
        rig.run().gives("blocked");
        rig.write("ptxlint.toml", ACCEPT);
        rig.run().gives("accepted");
    }
}

#[cfg(unix)]
#[test]
fn a_configuration_that_links_out_of_the_repository_is_not_read() {
    for target in ["../secret", ".git/config"] {
        let rig = Rig::github(|_| {});
        rig.write(target, "the runner's secret");
        std::os::unix::fs::symlink(target, rig.path("ptxlint.toml")).unwrap();
        rig.run()
            .exits(2)
            .says("is a link")
            .does_not_say("runner's secret");
    }
}

#[test]
fn the_label_is_read_live_and_accepts_only_after_the_push() {
    for rig in Rig::both(|_| {}) {
        rig.world(|world| world.pull.labelled_at_minute = Some(HEAD_RUN + 1));
        rig.run().gives("accepted");
        assert!(
            rig.comments()[0].contains("applied by maintainer"),
            "{:?}",
            rig.comments()
        );
        rig.world(|world| world.pull.labelled_at_minute = Some(HEAD_RUN - 1));
        rig.run()
            .gives("blocked")
            .says("is older than the last push");
    }
}

#[test]
fn a_label_that_the_event_remembers_but_that_is_gone_accepts_nothing() {
    let rig = Rig::github(|world| world.pull.labelled_at_minute = Some(HEAD_RUN + 1));
    rig.world(|world| world.pull.labelled_at_minute = None);
    rig.run().gives("blocked");
}

#[test]
fn a_label_that_came_with_the_pull_request_counts_in_the_run_that_it_started() {
    let mut rig = Rig::github(|world| world.pull.labelled_at_minute = Some(HEAD_RUN));
    let pull = rig.world(|world| github::pull(world));
    for (label, verdict) in [("bug", "blocked"), ("ptxlint:accept", "accepted")] {
        let payload =
            json!({ "action": "labeled", "label": { "name": label }, "pull_request": pull });
        rig.event("pull_request", MERGE, "refs/pull/7/merge", payload);
        rig.run().gives(verdict);
    }
    rig.world(|world| world.pull.labelled_at_minute = None);
    rig.run().gives("blocked");
}

#[test]
fn the_run_that_the_label_started_counts_from_the_first_run_of_its_head() {
    for rig in Rig::both(|world| {
        world.runs.push(Run::pull_request(30, HEAD));
        world.pull.labelled_at_minute = Some(45);
    }) {
        rig.run().gives("accepted");
        // The label was given for another head, and the first one was then pushed again.
        rig.world(|world| world.runs.push(Run::pull_request(40, OTHER)));
        rig.run().gives("blocked");
    }
}

#[test]
fn the_label_covers_neither_an_older_head_nor_a_check_that_failed() {
    let label = |world: &mut World| world.pull.labelled_at_minute = Some(HEAD_RUN + 1);
    for rig in Rig::both(label) {
        rig.world(|world| world.pull.head = OTHER);
        rig.run().gives("blocked");
    }
    for rig in Rig::both(label) {
        rig.world(|world| world.upload(HEAD_RUN, "ptx", zip("ode.ptx", "")));
        rig.run().exits(2);
    }
}

#[test]
fn a_label_that_cannot_be_read_accepts_nothing() {
    for rig in Rig::both(|world| world.pull.labelled_at_minute = Some(HEAD_RUN + 1)) {
        rig.spoil("events", Fault::Instead(Reply::error(403, TOKEN)));
        rig.run().gives("blocked").says("the token may not read it");
        rig.spoil("events", Fault::Instead(Reply::error(500, TOKEN)));
        rig.run().exits(2);
    }
}
