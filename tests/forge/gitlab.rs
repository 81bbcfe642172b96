//! What is particular to GitLab. The other modules run most of their cases on both forges.

use serde_json::json;

use crate::gate::LOOSE;
use crate::rig::Rig;
use crate::stand_in::world::{BASE, BASE_RUN, Code, HEAD, HEAD_RUN, OLD, OTHER, Run, World};
use crate::stand_in::{Fault, Reply};

pub fn with_job_token(change: impl FnOnce(&mut World)) -> Rig {
    let mut rig = Rig::gitlab(change);
    rig.set("PTXLINT_TOKEN", "");
    rig
}

fn only_the_merge_base_is_clean(world: &mut World) {
    world.build(Run::push(BASE_RUN, BASE), Code::Spilling);
    world.build(Run::push(5, OLD), Code::Clean);
}

fn refusal() -> Fault {
    Fault::Instead(Reply::error(401, "401 Unauthorized"))
}

#[test]
fn a_merge_request_gets_a_note_a_code_quality_report_and_a_sarif_file() {
    let rig = Rig::gitlab(|_| {});
    rig.run().gives("blocked").does_not_say("::error");
    assert!(rig.comments()[0].contains(&format!(
        "https://gitlab.example/acme/kernels/-/blob/{HEAD}/src/ode.cu#L"
    )));
    assert_eq!(
        rig.json("gl-code-quality-report.json")[0]["location"]["path"],
        "src/ode.cu"
    );
    assert_eq!(rig.json("ptxlint.sarif")["version"], "2.1.0");
}

#[test]
fn a_detached_pipeline_is_compared_with_the_merge_base() {
    let mut rig = Rig::gitlab(only_the_merge_base_is_clean);
    rig.set_all(&[
        ("CI_COMMIT_SHA", HEAD),
        ("CI_MERGE_REQUEST_EVENT_TYPE", "detached"),
        ("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", ""),
        ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", ""),
    ]);
    rig.run().gives("blocked");
    assert_eq!(rig.comments().len(), 1);
}

#[test]
fn only_a_merge_train_takes_the_car_ahead_as_its_baseline() {
    let mut rig = Rig::gitlab(|world| {
        world.build(
            Run {
                event: "merge_group",
                ..Run::push(20, BASE)
            },
            Code::Spilling,
        );
        world.build(Run::pull_request(30, BASE), Code::Spilling);
    });
    rig.run().gives("blocked");
    rig.set("CI_MERGE_REQUEST_EVENT_TYPE", "merge_train")
        .run()
        .gives("passed");
}

#[test]
fn a_branch_pipeline_gates_and_the_default_branchs_does_not() {
    let mut rig = Rig::gitlab(only_the_merge_base_is_clean);
    rig.variables
        .retain(|name, _| !name.starts_with("CI_MERGE_REQUEST_"));
    rig.set_all(&[("CI_PIPELINE_SOURCE", "push"), ("CI_COMMIT_SHA", HEAD)]);
    rig.set("CI_COMMIT_BRANCH", "feature")
        .run()
        .gives("blocked");
    rig.set("CI_COMMIT_BRANCH", "main").run().gives("passed");
    assert!(
        !rig.json("gl-code-quality-report.json")
            .as_array()
            .unwrap()
            .is_empty()
    );
    assert!(rig.comments().is_empty());
}

#[test]
fn a_forks_pipeline_takes_its_baseline_from_the_target_project() {
    let mut rig = Rig::gitlab(|world| {
        world.run(HEAD_RUN).from_fork = true;
        world.build(
            Run {
                from_fork: true,
                ..Run::push(20, BASE)
            },
            Code::Spilling,
        );
        world.read_only = true;
    });
    rig.set("CI_PROJECT_ID", "2")
        .run()
        .gives("blocked")
        .says("warning: could not comment");
}

#[test]
fn parallel_jobs_are_found_by_their_definitions_name() {
    let rig = Rig::gitlab(|world| {
        world
            .artifacts
            .iter_mut()
            .for_each(|job| job.name = "ptx: [sm_80, 13.2]".into())
    });
    rig.run().gives("blocked");
}

#[test]
fn an_old_job_that_only_now_keeps_its_files_is_a_first_adoption() {
    let date = json!("2030-01-01T00:00:00Z");
    for (expired_at, erased_at, code) in [
        (None, None, 0),
        (Some(&date), None, 2),
        (None, Some(&date), 2),
    ] {
        let rig = Rig::gitlab(|world| world.expire(BASE_RUN));
        let job = json!({
            "id": 100, "name": "ptx", "status": "success", "artifacts": [{ "file_type": "trace" }],
            "artifacts_expire_at": expired_at, "erased_at": erased_at,
        });
        let jobs = Fault::Instead(Reply::json(200, json!([job])));
        rig.spoil(&format!("/pipelines/{BASE_RUN}/jobs"), jobs);
        rig.run().exits(code);
    }
}

#[test]
fn a_pipeline_with_a_failed_parallel_job_is_no_baseline_unless_it_was_retried() {
    let job =
        |id, arch, status| json!({ "id": id, "name": format!("ptx: [{arch}]"), "status": status });
    for (failed, verdict) in [("sm_90", "blocked"), ("sm_80", "passed")] {
        let mut rig = Rig::gitlab(only_the_merge_base_is_clean);
        let id = rig.world(|world| {
            world
                .artifacts
                .iter()
                .find(|it| it.run == BASE_RUN)
                .unwrap()
                .id
        });
        let jobs = json!([job(id, "sm_80", "success"), job(2, failed, "failed")]);
        rig.spoil(
            &format!("/pipelines/{BASE_RUN}/jobs"),
            Fault::Instead(Reply::json(200, jobs)),
        );
        rig.write("build/ode.ptx", Code::Spilling.ptx());
        rig.input("path", "build").run().gives(verdict);
    }
}

#[test]
fn pipelines_that_are_hidden_from_the_job_token_are_no_first_adoption() {
    let mut rig = with_job_token(|world| world.forget(BASE_RUN));
    rig.set("CI_COMMIT_SHA", HEAD).run().gives("no-baseline");
    rig.forge.state().omitted = &["last_pipeline"];
    rig.run().exits(2).says("set PTXLINT_TOKEN");
}

#[test]
fn the_job_token_gates_and_says_what_an_access_token_would_add() {
    let rig = with_job_token(|_| {});
    let job = rig
        .run()
        .gives("blocked")
        .says("With an access token in PTXLINT_TOKEN");
    assert!(job.requests.iter().all(|request| request.method == "GET"));
    assert!(rig.path("gl-code-quality-report.json").exists());

    rig.world(|world| {
        world.forget(BASE_RUN);
        world.build(Run::push(5, OLD), Code::Clean);
    });
    rig.run().gives("blocked").says("its ancestor 2222222");
    rig.world(|world| world.configure(BASE, LOOSE));
    rig.run().gives("passed");
}

#[test]
fn a_job_token_that_may_not_list_jobs_uses_the_branchs_artifact_only_if_it_is_the_base_commits() {
    let mut rig = with_job_token(|_| {});
    rig.spoil("/pipelines/", refusal());
    rig.run().exits(2).says("`--path`");
    rig.write("build/ode.ptx", Code::Spilling.ptx());
    rig.input("path", "build").run().gives("blocked");
    rig.world(|world| {
        world.commits.push((OTHER, vec![BASE]));
        world.main = OTHER;
        world.build(Run::push(60, OTHER), Code::Spilling);
    });
    rig.run().exits(2).says("set PTXLINT_TOKEN");
}

#[test]
fn a_job_token_that_may_not_read_files_checks_only_a_project_without_configuration() {
    for fault in [
        refusal(),
        Fault::Instead(Reply::error(404, "404 Project Not Found")),
    ] {
        let rig = with_job_token(|_| {});
        rig.spoil("/files/", fault);
        rig.run()
            .gives("blocked")
            .says("so the default levels and thresholds apply");
        rig.write("ptxlint.toml", LOOSE);
        rig.run().exits(2).says("set PTXLINT_TOKEN");
    }
}
