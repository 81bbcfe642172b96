//! The right baseline. Wherever a wrong one could be picked, it spills too, and would let the head pass.

use crate::rig::Rig;
use crate::stand_in::world::{
    BASE, BASE_RUN, Code, HEAD, HEAD_RUN, OLD, OTHER, ROOT, Run, World, zip,
};
use crate::stand_in::{Fault, Reply};

type Mishap = fn(&mut World);

fn expired(world: &mut World) {
    world.expire(BASE_RUN);
}

fn never_built(world: &mut World) {
    world.artifacts.retain(|artifact| artifact.run != BASE_RUN);
}

#[test]
fn it_is_the_commit_that_the_merge_was_made_on_not_the_lagging_base() {
    for rig in Rig::both(|world| world.build(Run::push(5, OLD), Code::Spilling)) {
        rig.run().gives("blocked").does_not_say("ancestor");
    }
}

#[test]
fn a_checkout_of_the_head_is_compared_with_the_merge_base() {
    let heads = [
        vec![("HEAD", HEAD.to_owned())],
        vec![
            ("HEAD", "ref: refs/heads/feature".into()),
            ("refs/heads/feature", HEAD.into()),
        ],
        vec![
            ("HEAD", "ref: refs/heads/feature".into()),
            ("packed-refs", format!("{HEAD} refs/heads/feature")),
        ],
    ];
    for files in heads {
        let rig = Rig::github(|world| {
            world.pull.base = BASE;
            world.build(Run::push(BASE_RUN, BASE), Code::Spilling);
            world.build(Run::push(5, OLD), Code::Clean);
        });
        for (name, text) in files {
            rig.write(&format!(".git/{name}"), text + "\n");
        }
        rig.run().gives("blocked");
        let upload = rig.upload();
        assert_eq!(
            (&upload["commit_sha"], &upload["ref"]),
            (&HEAD.into(), &"refs/pull/7/head".into())
        );
    }
}

#[test]
fn runs_of_forks_pull_requests_and_other_workflows_are_no_baseline() {
    let impostors = [
        Run {
            branch: "main",
            from_fork: true,
            ..Run::pull_request(20, BASE)
        },
        Run {
            from_fork: true,
            ..Run::push(21, BASE)
        },
        Run {
            branch: "main",
            ..Run::pull_request(22, BASE)
        },
        Run {
            event: "pull_request_target",
            ..Run::push(23, BASE)
        },
        Run {
            event: "workflow_run",
            ..Run::push(24, BASE)
        },
        Run {
            workflow: "debug.yml",
            ..Run::push(25, BASE)
        },
    ];
    let rig = Rig::github(|world| {
        world.page_size = 2;
        impostors
            .into_iter()
            .for_each(|run| world.build(run, Code::Spilling));
    });
    rig.run().gives("blocked");
    // Gitea lacks this route, and lists all workflows' runs together.
    rig.spoil(
        "/workflows/",
        Fault::Instead(Reply::error(404, "Not Found")),
    );
    rig.run().gives("blocked");
    rig.world(|world| world.forget(BASE_RUN));
    rig.run().gives("no-baseline");
}

#[test]
fn another_workflow_can_be_named_and_ours_is_found_without_its_variable() {
    let mut rig = Rig::github(|world| {
        world.build(
            Run {
                workflow: "main.yml",
                ..Run::push(20, BASE)
            },
            Code::Spilling,
        )
    });
    rig.set("GITHUB_WORKFLOW_REF", "").run().gives("blocked");
    rig.input("baseline-workflow", ".github/workflows/main.yml")
        .run()
        .gives("passed");
}

#[test]
fn a_base_build_that_is_still_running_is_waited_for() {
    for rig in Rig::both(|world| {
        never_built(world);
        world.run(BASE_RUN).succeeded = None;
        world.build(Run::push(5, OLD), Code::Spilling);
    }) {
        let mut looks = 0;
        rig.forge.hook(move |request, world| {
            looks += usize::from(request.path.contains(&format!("/{BASE_RUN}/")));
            if looks == 2 {
                looks += 1;
                world.upload(BASE_RUN, "ptx", Code::Clean.zip());
            }
            None
        });
        rig.run()
            .gives("blocked")
            .says("Waiting up to 60 s for the build of 3333333");
    }
}

#[test]
fn the_nearest_ancestor_stands_in_and_the_report_says_so() {
    let cases: [(Mishap, &str); 4] = [
        (
            |world| world.forget(BASE_RUN),
            "has no build with such an artifact",
        ),
        (never_built, "has no build with such an artifact"),
        (expired, "has only an expired artifact"),
        (
            |world| {
                never_built(world);
                world.run(BASE_RUN).succeeded = None
            },
            "is still being built",
        ),
    ];
    for (lose, cause) in cases {
        for mut rig in Rig::both(|world| {
            world.page_size = 1;
            world.commits.push((OTHER, vec![BASE]));
            world.build(Run::push(60, OTHER), Code::Spilling);
            world.build(Run::push(30, ROOT), Code::Spilling);
            world.build(Run::push(5, OLD), Code::Clean);
            lose(world);
        }) {
            let words = format!(
                "3333333 {cause}, so the baseline is its ancestor 2222222, 1 commit earlier"
            );
            rig.input("baseline-wait", "0")
                .run()
                .gives("blocked")
                .says(&words);
            assert!(rig.comments()[0].contains("ancestor"));
        }
    }
}

#[test]
fn a_stacked_pull_request_falls_back_to_the_default_branch() {
    let rig = Rig::github(|world| {
        world.pull.target = "lower";
        world.build(
            Run {
                branch: "lower",
                ..Run::pull_request(BASE_RUN, BASE)
            },
            Code::Spilling,
        );
        world.build(Run::push(5, OLD), Code::Clean);
    });
    rig.run().gives("blocked").says("its ancestor 2222222");
    rig.world(|world| world.expire(5));
    rig.run().exits(2);
}

#[test]
fn a_first_adoption_passes_with_a_notice_unless_told_to_fail() {
    for mut rig in Rig::both(never_built) {
        rig.input("deny", "regression, error")
            .run()
            .gives("no-baseline")
            .says("never had the artifact `ptx`");
        rig.input("missing-baseline", "fail")
            .run()
            .exits(2)
            .says("no baseline");
    }
}

#[test]
fn a_lost_baseline_fails_with_the_remedy_unless_told_to_pass() {
    let only_a_descendant: Mishap = |world| {
        world.forget(BASE_RUN);
        world.commits.push((OTHER, vec![BASE]));
        world.build(Run::push(60, OTHER), Code::Spilling);
    };
    for lose in [expired, only_a_descendant] {
        for mut rig in Rig::both(lose) {
            rig.run()
                .exits(2)
                .says("To get one, let")
                .says("missing-baseline: pass");
            rig.input("missing-baseline", "pass")
                .run()
                .gives("no-baseline")
                .says("nothing was compared");
        }
    }
}

#[test]
fn an_old_artifact_behind_many_builds_without_one_is_still_found() {
    let rig = Rig::github(|world| {
        world.forget(BASE_RUN);
        world.build(Run::push(5, ROOT), Code::Clean);
        world.runs.extend((100..300).map(|id| Run::push(id, OLD)));
    });
    let job = rig
        .run()
        .gives("blocked")
        .says("its ancestor 1111111, 2 commits earlier");
    assert!(job.api_requests().len() < 25);
}

#[test]
fn the_last_upload_of_a_re_run_counts() {
    for rig in Rig::both(|world| {
        world.build(Run::push(BASE_RUN, BASE), Code::Spilling);
        world.upload(BASE_RUN, "ptx", Code::Clean.zip());
        world.build(Run::pull_request(HEAD_RUN, HEAD), Code::Clean);
        world.upload(HEAD_RUN, "ptx", Code::Spilling.zip());
    }) {
        rig.run().gives("blocked");
    }
}

/// Two architectures, of which sm_86 spills on both sides.
fn matrix(world: &mut World, run: u64, sm_80: Code) {
    world.artifacts.retain(|artifact| artifact.run != run);
    world.upload(run, "ptx-80", sm_80.zip());
    world.upload(
        run,
        "ptx-86",
        zip(
            "build/ode.ptx",
            &Code::Spilling.ptx().replace("sm_80", "sm_86"),
        ),
    );
    world.upload(run, "wheel", b"not to be read".to_vec());
}

#[test]
fn several_artifacts_under_a_glob_or_a_list_are_compared_together() {
    for pattern in ["ptx-*", "ptx-80, ptx-86", "ptx-{80,86}"] {
        for mut rig in Rig::both(|world| {
            world.page_size = 1;
            matrix(world, BASE_RUN, Code::Clean);
            matrix(world, HEAD_RUN, Code::Spilling);
        }) {
            let job = rig.input("artifact", pattern).run().gives("blocked");
            assert_eq!(job.report["headline"], "1 of 4 kernels regressed");
            assert!(
                !rig.comments()[0].contains("sm_86"),
                "{}",
                rig.comments()[0]
            );
        }
    }
}

#[test]
fn a_base_build_that_failed_halfway_does_not_make_old_spills_new() {
    for mut rig in Rig::both(|world| {
        world.runs.push(Run::push(5, OLD));
        for run in [5, BASE_RUN, HEAD_RUN] {
            matrix(world, run, Code::Clean);
        }
        world.run(BASE_RUN).succeeded = Some(false);
        world
            .artifacts
            .retain(|artifact| (artifact.run, artifact.name.as_str()) != (BASE_RUN, "ptx-86"));
    }) {
        rig.input("artifact", "ptx-*")
            .run()
            .gives("passed")
            .says("was built only in part");
    }
}

#[test]
fn an_artifact_that_the_head_lacks_is_named() {
    let mut rig = Rig::github(|world| {
        matrix(world, BASE_RUN, Code::Clean);
        world.upload(HEAD_RUN, "ptx-80", Code::Clean.zip());
    });
    rig.input("artifact", "ptx-*")
        .run()
        .says("artifacts that this build lacks: ptx-86");
}

#[test]
fn unzipped_artifacts_are_read_whatever_their_names() {
    for names in [&["ode.ptx"][..], &["../a b.ptx", "ядро.ptx"]] {
        let mut rig = Rig::github(|world| {
            for name in names {
                world.upload(BASE_RUN, name, Code::Clean.ptx().into());
                world.upload(HEAD_RUN, name, Code::Spilling.ptx().into());
            }
        });
        rig.input("artifact", "*.ptx").run().gives("blocked");
    }
}

#[test]
fn a_head_without_code_never_passes() {
    let cases: [(Mishap, &str); 3] = [
        (
            |world| world.artifacts.retain(|artifact| artifact.run != HEAD_RUN),
            "no artifact `ptx`",
        ),
        (|world| world.expire(HEAD_RUN), "artifact `ptx`"),
        (
            |world| world.upload(HEAD_RUN, "ptx", zip("build.log", "nothing")),
            "ptx.zip",
        ),
    ];
    for (spoil, cause) in cases {
        for mut rig in Rig::both(spoil) {
            rig.input("missing-baseline", "pass")
                .run()
                .exits(2)
                .says(cause);
        }
    }
}
