//! The world through GitLab's API, as project 1. Runs are pipelines, and each artifact is a job.

use serde_json::{Value, json};

use super::world::{Run, World, time};
use super::{JOB_TOKEN, Reply, Request, TOKEN, page, to_storage};

pub fn answer(route: &str, request: &Request, world: &mut World) -> Reply {
    let parts: Vec<_> = route.split('/').collect();
    let may = request.header("private-token") == Some(TOKEN)
        || request.header("job-token") == Some(JOB_TOKEN)
            && request.method == "GET"
            && is_open_to_jobs(&parts);
    let found = match (request.method.as_str(), parts.as_slice()) {
        _ if !may => Some(Reply::error(401, "401 Unauthorized")),
        ("GET", ["user"]) => Some(Reply::json(200, user(world.account))),
        ("GET", ["projects", "1", "repository", route @ ..]) => repository(route, request, world),
        ("GET", ["projects", "1", "merge_requests", "7", route @ ..]) => {
            merge_request(route, request, world)
        }
        ("GET", ["projects", project, route @ ..]) => {
            builds(*project == "2", route, request, world)
        }
        _ if world.read_only => Some(Reply::error(403, "403 Forbidden")),
        ("POST", ["projects", "1", "merge_requests", "7", "notes"]) => world
            .write_comment(None, &request.body)
            .map(|id| Reply::json(201, note(id, world))),
        ("PUT", ["projects", "1", "merge_requests", "7", "notes", id]) => world
            .write_comment(Some(id), &request.body)
            .map(|id| Reply::json(200, note(id, world))),
        _ => None,
    };
    found.unwrap_or_else(|| Reply::error(404, "404 Not Found"))
}

fn is_open_to_jobs(parts: &[&str]) -> bool {
    matches!(
        parts.get(2..).unwrap_or_default(),
        ["merge_requests", _]
            | ["merge_requests", _, "notes"]
            | ["repository", "commits", _]
            | ["repository", "files", ..]
            | ["pipelines", _, "jobs"]
            | ["jobs", ..]
    )
}

fn repository(route: &[&str], request: &Request, world: &World) -> Option<Reply> {
    Some(match route {
        ["commits"] => {
            let history = world.history(request.parameter("ref_name")?);
            page(
                request,
                world,
                history.iter().map(|sha| json!({ "id": sha })).collect(),
                None,
            )
        }
        ["commits", name] => {
            let (sha, parents) = world.commit(name)?;
            let last = world
                .newest_runs()
                .into_iter()
                .find(|run| run.commit == sha);
            Reply::json(
                200,
                json!({ "id": sha, "parent_ids": parents, "last_pipeline": last.map(pipeline) }),
            )
        }
        ["merge_base"] => Reply::json(
            200,
            json!({ "id": world.merge_base(&request.query[0].1, &request.query[1].1)? }),
        ),
        ["files", path, "raw"] => {
            match world.file(request.parameter("ref"), &path.replace("%2F", "/")) {
                Some(text) => Reply::new(200, text.as_str()),
                None => Reply::error(404, "404 File Not Found"),
            }
        }
        _ => return None,
    })
}

fn merge_request(route: &[&str], request: &Request, world: &World) -> Option<Reply> {
    let labelled = world.pull.labelled_at_minute;
    let items = match route {
        [] => {
            let labels: Vec<_> = labelled.map(|_| "ptxlint:accept").into_iter().collect();
            let body = json!({ "iid": 7, "sha": world.pull.head, "source_branch": "feature", "labels": labels });
            return Some(Reply::json(200, body));
        }
        ["notes"] => (1..=world.comments.len())
            .rev()
            .map(|id| note(id, world))
            .collect(),
        ["resource_label_events"] => {
            let event = |minute| {
                let label = json!({ "name": "ptxlint:accept" });
                json!({ "action": "add", "created_at": time(minute), "label": label, "user": user("maintainer") })
            };
            labelled.map(event).into_iter().collect()
        }
        ["versions"] => {
            let pushes = world
                .newest_runs()
                .into_iter()
                .filter(|run| run.event == "pull_request");
            pushes
                .map(|run| json!({ "head_commit_sha": run.commit, "created_at": time(run.id) }))
                .collect()
        }
        _ => return None,
    };
    Some(page(request, world, items, None))
}

/// A fork's pipelines live in the fork, project 2.
fn builds(in_fork: bool, route: &[&str], request: &Request, world: &World) -> Option<Reply> {
    let mut runs = world
        .newest_runs()
        .into_iter()
        .filter(|run| run.from_fork == in_fork);
    let artifact = match route {
        ["pipelines"] => {
            let runs = runs.filter(|run| {
                request.admits("sha", run.commit) && request.admits("ref", git_ref(run))
            });
            return Some(page(request, world, runs.map(pipeline).collect(), None));
        }
        ["pipelines", id, "jobs"] => {
            let run = runs.find(|run| run.id.to_string() == *id)?;
            let made = world
                .artifacts
                .iter()
                .filter(|artifact| artifact.run == run.id);
            let jobs = made.map(
                |artifact| json!({ "id": artifact.id, "name": artifact.name, "status": "success" }),
            );
            let check = json!({ "id": 1, "name": "ptxlint", "status": status(run) });
            return Some(page(request, world, jobs.chain([check]).collect(), None));
        }
        ["jobs", "artifacts", branch, "download"] => {
            let run = runs.find(|run| git_ref(run) == *branch && run.succeeded == Some(true))?;
            world
                .artifacts
                .iter()
                .find(|artifact| artifact.run == run.id && request.admits("job", &artifact.name))?
        }
        ["jobs", id, "artifacts"] => world
            .artifact(id)
            .filter(|artifact| runs.any(|run| run.id == artifact.run))?,
        _ => return None,
    };
    (!artifact.expired).then(|| to_storage(artifact))
}

fn git_ref(run: &Run) -> &str {
    match run.event {
        "pull_request" => "refs/merge-requests/7/head",
        "merge_group" => "refs/merge-requests/6/train",
        _ => run.branch,
    }
}

fn status(run: &Run) -> &str {
    run.succeeded.map_or(
        "running",
        |succeeded| if succeeded { "success" } else { "failed" },
    )
}

fn pipeline(run: &Run) -> Value {
    let source = if git_ref(run) == run.branch {
        run.event
    } else {
        "merge_request_event"
    };
    json!({ "id": run.id, "sha": run.commit, "ref": git_ref(run), "status": status(run), "source": source })
}

fn user(name: &str) -> Value {
    json!({ "id": name.bytes().map(u64::from).sum::<u64>(), "username": name })
}

fn note(id: usize, world: &World) -> Value {
    let comment = &world.comments[id - 1];
    json!({ "id": id, "body": comment.body, "author": user(comment.author), "system": false })
}
