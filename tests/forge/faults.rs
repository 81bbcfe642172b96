//! Every fault at every call of a run. The outcome is the right verdict or exit 2, never a pass.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crate::events::after_fork;
use crate::gitlab::with_job_token;
use crate::rig::Rig;
use crate::stand_in::world::{BASE_RUN, Code, HEAD_RUN, OLD, Run, World};
use crate::stand_in::{Fault, JOB_TOKEN, Reply, TOKEN};

/// A run that makes every kind of call: it has a stale label, and falls back to an ancestor.
fn eventful(world: &mut World) {
    world.pull.labelled_at_minute = Some(HEAD_RUN - 1);
    world.comment("stranger", "<!-- ptxlint -->");
    world.forget(BASE_RUN);
    world.build(Run::push(5, OLD), Code::Clean);
}

/// What may pass with time.
fn passing_faults() -> Vec<Fault> {
    vec![
        Fault::Instead(Reply::error(502, TOKEN)),
        Fault::Instead(Reply::error(403, "API rate limit exceeded").with("retry-after", "0")),
        Fault::LostReply,
        Fault::CutOff,
    ]
}

/// Some quote the token, as a careless server might.
fn lasting_faults(token: &str) -> Vec<Fault> {
    vec![
        Fault::Instead(Reply::error(500, token)),
        Fault::Instead(Reply::error(403, token)),
        Fault::Instead(Reply::error(404, "Not Found")),
        Fault::Instead(Reply::new(200, "<html>Sign in to the proxy</html>")),
        Fault::Instead(Reply::new(200, "{}")),
        Fault::LostReply,
    ]
}

/// Calls `check` for each route that a healthy run calls, side by side, as most of the time is waiting.
fn at_every_route(new: impl Fn() -> Rig + Sync, check: impl Fn(Rig, &str) + Sync) {
    let healthy = new().run().gives("blocked");
    let routes: BTreeSet<_> = healthy
        .requests
        .iter()
        .map(|request| request.route())
        .collect();
    assert!(routes.len() >= 10, "{routes:?}");
    let routes: Vec<_> = routes.into_iter().collect();
    std::thread::scope(|scope| {
        for routes in routes.chunks(4) {
            scope.spawn(|| routes.iter().for_each(|route| check(new(), route)));
        }
    });
}

fn recovers(new: impl Fn() -> Rig + Sync, faults: Vec<Fault>) {
    for fault in faults {
        at_every_route(&new, |mut rig, route| {
            let (mut once, spoiled) = (Some(fault.clone()), route.to_owned());
            rig.forge
                .hook(move |request, _| once.take_if(|_| request.route() == spoiled));
            let job = rig.set("PTXLINT_HTTP_TIMEOUT", "1").run();
            let ours = rig
                .comments()
                .iter()
                .filter(|comment| comment.contains("lorenz96"))
                .count();
            assert_eq!(
                (job.code, ours),
                (1, 1),
                "{fault:?} once at {route}:\n{}",
                job.log
            );
            job.does_not_say("could not");
        });
    }
}

fn never_passes(new: impl Fn() -> Rig + Sync, token: &str) {
    for fault in lasting_faults(token) {
        at_every_route(&new, |mut rig, route| {
            let (lasting, spoiled) = (fault.clone(), route.to_owned());
            rig.forge
                .hook(move |request, _| (request.route() == spoiled).then(|| lasting.clone()));
            let job = rig.set("PTXLINT_HTTP_TIMEOUT", "1").run();
            let context = format!("{fault:?} always at {route}:\n{}", job.log);
            assert!(matches!(job.code, 1 | 2), "{context}");
            assert!(
                rig.comments()
                    .iter()
                    .filter(|comment| comment.contains("lorenz96"))
                    .count()
                    <= 1,
                "{context}"
            );
            assert!(
                rig.world(|world| world
                    .statuses
                    .iter()
                    .all(|(_, status)| status["state"] != "success")),
                "{context}"
            );
            assert!(job.requests.len() < 60, "{context}");
        });
    }
}

#[test]
fn github_recovers_from_one_fault_at_any_call() {
    recovers(|| Rig::github(eventful), passing_faults());
}

#[test]
fn gitlab_recovers_from_one_fault_at_any_call() {
    recovers(|| Rig::gitlab(eventful), passing_faults());
}

#[test]
fn every_call_times_out() {
    recovers(|| Rig::github(eventful), vec![Fault::Silence]);
    recovers(|| Rig::gitlab(eventful), vec![Fault::Silence]);
}

#[test]
fn no_lasting_fault_passes_on_github() {
    never_passes(|| Rig::github(eventful), TOKEN);
}

#[test]
fn no_lasting_fault_passes_in_a_second_workflow() {
    never_passes(|| after_fork(|_| {}), TOKEN);
}

#[test]
fn no_lasting_fault_passes_on_gitlab() {
    never_passes(|| Rig::gitlab(eventful), TOKEN);
    never_passes(|| with_job_token(|_| {}), JOB_TOKEN);
}

#[test]
fn an_api_error_is_no_missing_baseline() {
    for route in [
        "/workflows/",
        "/runs/10/",
        "/artifacts/100/",
        "/storage/blob/100",
    ] {
        for status in [403, 500] {
            let mut rig = Rig::github(|_| {});
            rig.spoil(route, Fault::Instead(Reply::error(status, "no")));
            rig.input("missing-baseline", "pass")
                .run()
                .exits(2)
                .says(&status.to_string());
        }
    }
}

#[test]
fn a_rate_limit_is_waited_out_if_short_and_reported_at_once_if_long() {
    let rig = Rig::github(|_| {});
    let mut limited: Option<Instant> = None;
    rig.forge.hook(move |request, _| {
        let since = request
            .path
            .contains("/git/")
            .then(|| *limited.get_or_insert_with(Instant::now))?;
        let reply = Reply::error(429, "slow down").with("retry-after", "1");
        (since.elapsed() < Duration::from_secs(1)).then_some(Fault::Instead(reply))
    });
    let job = rig.run().gives("blocked");
    assert_eq!(
        job.api_requests()
            .iter()
            .filter(|route| route.contains("/git/"))
            .count(),
        2
    );

    rig.spoil(
        "/git/",
        Fault::Instead(Reply::error(403, "limit").with("retry-after", "3000")),
    );
    assert_eq!(
        rig.run()
            .exits(2)
            .says("asks to wait 3000 s")
            .api_requests()
            .len(),
        1
    );
}

#[test]
fn a_download_is_checked_against_its_digest_and_its_cap() {
    let rig = Rig::github(|_| {});
    rig.spoil(
        "/blob/101",
        Fault::Instead(Reply::new(200, Code::Clean.zip())),
    );
    rig.run().exits(2).says("do not match its digest");
    rig.spoil(
        "/blob/101",
        Fault::Instead(Reply::new(200, "PK").with("content-length", "5000000000")),
    );
    rig.run().exits(2).says("may take 4 GiB");
}

#[test]
fn redirects_are_bounded_and_never_turn_a_write_into_a_read() {
    let rig = Rig::github(|_| {});
    rig.spoil(
        "POST",
        Fault::Instead(Reply::redirect("/repos/acme/kernels/pulls/7")),
    );
    rig.run()
        .gives("blocked")
        .says("could not comment")
        .says("could not upload");
    rig.spoil("/zip", Fault::Instead(Reply::redirect("zip")));
    rig.run().exits(2).says("too many redirects");
}
