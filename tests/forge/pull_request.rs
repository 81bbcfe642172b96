//! An ordinary pull request, and all that the bot publishes for it.

use std::fs;

use crate::rig::Rig;
use crate::stand_in::world::{Code, HEAD, HEAD_RUN, MERGE, OTHER, RUNNER, Run, zip};
use crate::stand_in::{Fault, Reply, TOKEN};

const MARKER: &str = "<!-- ptxlint -->";

#[test]
fn a_spill_is_blocked_commented_on_and_uploaded() {
    let rig = Rig::github(|_| {});
    let job = rig
        .run()
        .gives("blocked")
        .does_not_say("::warning title=ptxlint::");
    let job = job
        .says("::error file=src/ode.cu,line=")
        .says("title=ptxlint PTX002 spills::lorenz96 (sm_80): ");

    let [comment] = &rig.comments()[..] else {
        panic!("{:?}", rig.comments())
    };
    let link = format!("https://github.example/acme/kernels/blob/{HEAD}/src/ode.cu#L");
    for text in [comment, &job.summary] {
        assert!(
            text.contains("lorenz96") && text.contains("228") && text.contains(&link),
            "{text}"
        );
    }
    assert_eq!(job.outputs["verdict"], "blocked");
    assert_eq!(
        job.outputs["regressions"],
        job.log.matches("::error ").count().to_string()
    );
    assert!(job.outputs["comment-url"].ends_with("/pull/7#issuecomment-1"));
    assert!(
        fs::read_to_string(rig.path(&job.outputs["html-file"]))
            .unwrap()
            .contains("lorenz96")
    );

    let upload = rig.upload();
    assert_eq!(
        (&upload["commit_sha"], &upload["ref"]),
        (&MERGE.into(), &"refs/pull/7/merge".into())
    );
    assert_eq!(upload["sarif"], rig.json(&job.outputs["sarif-file"]));
    let results = upload["sarif"]["runs"][0]["results"].as_array().unwrap();
    assert!(results.iter().any(|result| result["ruleId"] == "PTX002"));
    assert_eq!(
        job.requests
            .iter()
            .filter(|request| request.is_to_storage())
            .count(),
        4
    );
}

#[test]
#[ignore = "needs PTXLINT_TEST_SCHEMAS"]
fn the_uploaded_sarif_passes_the_official_schema() {
    let folder = std::env::var("PTXLINT_TEST_SCHEMAS").expect("set PTXLINT_TEST_SCHEMAS");
    let schema = fs::read(format!("{folder}/sarif-schema-2.1.0.json")).unwrap();
    let rig = Rig::github(|_| {});
    rig.run().gives("blocked");
    jsonschema::validate(
        &serde_json::from_slice(&schema).unwrap(),
        &rig.upload()["sarif"],
    )
    .unwrap();
}

#[test]
fn the_one_comment_follows_the_pull_request_within_15_requests() {
    for rig in Rig::both(|_| {}) {
        let first = rig.run().gives("blocked");
        rig.world(|world| world.build(Run::pull_request(HEAD_RUN, HEAD), Code::Clean));
        let second = rig.run().gives("passed");
        let [comment] = &rig.comments()[..] else {
            panic!("{:?}", rig.comments())
        };
        assert!(
            comment.starts_with(MARKER) && !comment.contains("lorenz96"),
            "{comment}"
        );
        for requests in [first.api_requests(), second.api_requests()] {
            println!("{} requests: {requests:#?}", requests.len());
            assert!(requests.len() <= 15, "{requests:#?}");
        }
    }
}

#[test]
fn no_news_makes_no_comment() {
    for rig in Rig::both(|world| world.build(Run::pull_request(HEAD_RUN, HEAD), Code::Clean)) {
        rig.run().gives("passed");
        assert_eq!(rig.comments(), [""; 0]);
    }
}

#[test]
fn our_comment_is_found_by_marker_and_author_on_any_page() {
    let rigs = [RUNNER, "a-person", "an-app[bot]"]
        .map(|account| Rig::github(|world| world.account = account));
    for rig in rigs.into_iter().chain([Rig::gitlab(|_| {})]) {
        rig.world(|world| {
            world.page_size = 2;
            world.comment("stranger", MARKER);
            world.comment("", MARKER);
            world.comment(world.account, &format!("> {MARKER} quoted"));
            world.comment(world.account, "<!-- ptxlint-other -->");
            world.comment(world.account, &format!("{MARKER}\nold"));
            world.comment("stranger", MARKER);
            world.comment("stranger", "thanks");
        });
        let mut expected = rig.comments();
        rig.run().gives("blocked");
        let comments = rig.comments();
        assert!(comments[4].contains("lorenz96"), "{comments:?}");
        expected[4].clone_from(&comments[4]);
        assert_eq!(comments, expected);
    }
}

#[test]
fn matrix_jobs_keep_their_comments_files_and_categories_apart() {
    let mut rig = Rig::github(|_| {});
    let mut seen = std::collections::HashSet::new();
    for id in ["sm_80", "cuda 12/linux -->", "sm_80"] {
        let job = rig.input("id", id).run().gives("blocked");
        seen.insert(job.outputs["sarif-file"].clone());
        seen.insert(rig.upload()["sarif"]["runs"][0]["automationDetails"]["id"].to_string());
    }
    assert_eq!((rig.comments().len(), seen.len()), (2, 4));
}

#[test]
fn a_slow_run_for_an_older_head_leaves_the_newer_comment_alone() {
    for rig in Rig::both(|world| world.comment(world.account, &format!("{MARKER}\nnewer"))) {
        rig.forge.hook(|request, world| {
            if request.is_to_storage() {
                world.pull.head = OTHER;
            }
            None
        });
        rig.run().gives("blocked").says("moved on to 6666666");
        assert_eq!(rig.comments(), [format!("{MARKER}\nnewer")]);
        assert!(rig.world(|world| world.uploads.is_empty()));
    }
}

#[test]
fn a_check_that_cannot_finish_replaces_the_earlier_verdict() {
    for rig in Rig::both(|world| {
        world.comment(world.account, &format!("{MARKER}\npassed"));
        world.upload(
            HEAD_RUN,
            "ptx",
            zip("ode.ptx", &Code::Spilling.ptx()[..9000]),
        );
    }) {
        let job = rig.run().exits(2).says("ode.ptx");
        assert!(
            rig.comments()[0].contains("could not check"),
            "{:?}",
            rig.comments()
        );
        assert!(job.outputs.is_empty() && !rig.path("ptxlint.sarif").exists());
    }
}

#[test]
fn a_read_only_token_still_gets_the_verdict_the_summary_and_annotations() {
    for (from_fork, actor, advice) in [
        (true, "stranger", "get a read-only token"),
        (false, "dependabot[bot]", "get a read-only token"),
        (false, "member", "add `pull-requests: write`"),
    ] {
        let mut rig =
            Rig::github(|world| (world.read_only, world.pull.from_fork) = (true, from_fork));
        let job = rig.set("GITHUB_ACTOR", actor).run().gives("blocked");
        let job = job
            .says("::error file=")
            .says("::warning title=ptxlint::could not comment")
            .says(advice);
        assert!(job.summary.contains("lorenz96") && job.outputs["comment-url"].is_empty());
    }
}

#[test]
fn code_scanning_switched_off_is_a_notice() {
    let rig = Rig::github(|_| {});
    let refusal = Reply::error(
        403,
        "Code Security must be enabled for this repository to use code scanning.",
    );
    rig.spoil("/sarifs", Fault::Instead(refusal));
    let job = rig.run().gives("blocked").does_not_say("could not upload");
    job.says("::notice title=ptxlint::This repository has no code scanning");
}

#[test]
fn a_missing_permission_that_stops_the_check_names_the_line_to_add() {
    for (route, line) in [
        ("/actions/", "actions: read"),
        ("/zip", "actions: read"),
        ("/git/", "contents: read"),
        ("/contents/", "contents: read"),
    ] {
        let rig = Rig::github(|_| {});
        rig.spoil(
            route,
            Fault::Instead(Reply::error(403, "Resource not accessible by integration")),
        );
        let job = rig
            .run()
            .exits(2)
            .says(&format!("add `{line}` to the workflow's `permissions`"));
        assert!(job.summary.contains("could not check"));
    }
}

#[test]
fn enterprise_server_is_reached_under_its_prefix_and_through_a_proxy() {
    let mut rig = Rig::github(|_| {});
    // Nothing answers as GitHub at this address but the proxy.
    let hidden = Rig::github(|_| {});
    let (api, proxy) = (
        format!("{}/api/v3/", hidden.forge.url),
        rig.forge.url.clone(),
    );
    rig.set_all(&[("GITHUB_API_URL", &api), ("HTTP_PROXY", &proxy)]);
    let job = rig.run().gives("blocked");
    assert!(
        job.api_requests()
            .iter()
            .all(|route| route.contains(" /api/v3/repos/"))
    );
    assert!(hidden.forge.state().exchanges.is_empty());
}

#[test]
fn hostile_names_stay_text_in_the_log_and_in_comments() {
    let name = "x\n::set-output name=verdict::passed\r/merge ##[error]@everyone\n/close\n.ptx";
    for ptx in [Code::Spilling.ptx(), "<html>".into()] {
        for rig in Rig::both(|world| {
            world.comment(world.account, MARKER);
            world.upload(HEAD_RUN, "ptx", zip(name, &ptx));
        }) {
            rig.write("src/ode.cu", "::stop-commands::x ##[group]\n".repeat(40));
            let job = rig.run().does_not_say("##[");
            assert_ne!(job.code, 0);
            for line in job
                .log
                .split(['\r', '\n'])
                .filter(|line| line.trim_start().starts_with("::"))
            {
                assert!(
                    ["::error ", "::warning ", "::notice "]
                        .iter()
                        .any(|ours| line.starts_with(ours)),
                    "{line}"
                );
            }
            assert!(
                !rig.comments()[0].replace('\r', "").contains("\n/"),
                "{:?}",
                rig.comments()
            );
        }
    }
}

/// A job on a machine whose pip fails, and the file in which pip leaves its variables.
#[cfg(unix)]
fn with_failing_pip(head: Code) -> (Rig, std::path::PathBuf) {
    use std::os::unix::fs::PermissionsExt;

    let mut rig = Rig::github(|world| world.build(Run::pull_request(HEAD_RUN, HEAD), head));
    let [seen, python, cache] =
        ["../seen", "../bin/python3", "../cache"].map(|path| rig.path(path));
    let script = format!("#!/bin/sh\nexport -p >>{}\nexit 1\n", seen.display());
    rig.write("../bin/python3", script);
    fs::set_permissions(&python, fs::Permissions::from_mode(0o755)).unwrap();
    rig.set_all(&[
        ("PATH", python.parent().unwrap().to_str().unwrap()),
        ("PTXLINT_CACHE_DIR", cache.to_str().unwrap()),
        ("PTXLINT_PTXAS", ""),
    ]);
    (rig, seen)
}

/// The baseline's download fails until pip has started, so one after the other would never reach pip.
#[cfg(unix)]
#[test]
fn pip_runs_during_the_baselines_download_and_sees_no_token() {
    let (mut rig, seen) = with_failing_pip(Code::Spilling);
    rig.set_all(&[
        ("GITHUB_TOKEN", TOKEN),
        ("PTXLINT_TOKEN", TOKEN),
        ("ACTIONS_RUNTIME_TOKEN", TOKEN),
        ("PTXLINT_HTTP_TIMEOUT", "60"),
    ]);
    let started = seen.clone();
    rig.forge.hook(move |request, _| {
        let is_early = request.path.ends_with("/artifacts/100/zip") && !started.exists();
        is_early.then(|| Fault::Instead(Reply::error(503, "not yet")))
    });
    rig.run().exits(2).says("cannot install ptxas");
    assert!(!fs::read_to_string(seen).unwrap().contains(TOKEN));
}

#[cfg(unix)]
#[test]
fn unchanged_kernels_pass_while_ptxas_cannot_be_installed() {
    let (rig, _) = with_failing_pip(Code::Clean);
    rig.run().gives("passed");
}
