//! The world through GitHub's REST API. `with_tools` holds it to GitHub's own description.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::world::{Artifact, RUNNER, Run, World, time};
use super::{Reply, Request, TOKEN, page, to_storage};

const FORBIDDEN: &str = "Resource not accessible by integration";

pub fn answer(path: &str, request: &Request, world: &mut World) -> Reply {
    if request.header("authorization") != Some(&format!("Bearer {TOKEN}")) {
        return Reply::error(401, "Bad credentials");
    }
    let parts: Vec<_> = path.split('/').skip(1).collect();
    let found = match (request.method.as_str(), parts.as_slice()) {
        ("GET", ["user"]) if world.account.ends_with("[bot]") => Some(Reply::error(403, FORBIDDEN)),
        ("GET", ["user"]) => Some(Reply::json(200, json!({ "login": world.account }))),
        ("POST", ["graphql"]) => Some(Reply::json(
            200,
            json!({ "data": { "viewer": { "login": world.account } } }),
        )),
        ("GET", ["repos", "acme", "kernels", "actions", route @ ..]) => {
            actions(route, request, world)
        }
        ("GET", ["repos", "acme", "kernels", route @ ..]) => read(route, request, world),
        _ if world.read_only => Some(Reply::error(403, FORBIDDEN)),
        (method, ["repos", "acme", "kernels", route @ ..]) => write(method, route, request, world),
        _ => None,
    };
    found.unwrap_or_else(|| Reply::error(404, "Not Found"))
}

fn actions(route: &[&str], request: &Request, world: &World) -> Option<Reply> {
    let runs = |workflow: Option<&str>| {
        let runs = world.newest_runs().into_iter().filter(|run| {
            let filters = [
                ("head_sha", run.commit),
                ("branch", run.branch),
                ("event", run.event),
            ];
            workflow.is_none_or(|name| name == run.workflow || name == workflow_id(run).to_string())
                && filters
                    .iter()
                    .all(|(key, value)| request.admits(key, value))
        });
        page(
            request,
            world,
            runs.map(run).collect(),
            Some("workflow_runs"),
        )
    };
    let artifacts = |run: Option<&str>| {
        let listed = world.artifacts.iter().rev().filter(|artifact| {
            run.is_none_or(|id| id == artifact.run.to_string())
                && request.admits("name", &artifact.name)
        });
        page(
            request,
            world,
            listed.map(artifact).collect(),
            Some("artifacts"),
        )
    };
    Some(match route {
        ["runs"] => runs(None),
        ["workflows", name, "runs"] => runs(Some(name)),
        ["runs", id] => Reply::json(
            200,
            run(world.runs.iter().find(|run| run.id.to_string() == *id)?),
        ),
        ["runs", id, "artifacts"] => artifacts(Some(id)),
        ["artifacts"] => artifacts(None),
        ["artifacts", id, "zip"] => match world.artifact(id)? {
            artifact if artifact.expired => Reply::error(410, "Artifact has expired"),
            artifact => to_storage(artifact),
        },
        _ => return None,
    })
}

fn read(route: &[&str], request: &Request, world: &World) -> Option<Reply> {
    let list = |items| page(request, world, items, None);
    Some(match route {
        ["git", "commits", name] => {
            let (sha, parents) = world.commit(name)?;
            let parents: Vec<_> = parents.iter().map(|sha| json!({ "sha": sha })).collect();
            let committer = json!({ "date": time(world.pull.merged_at_minute) });
            Reply::json(
                200,
                json!({ "sha": sha, "parents": parents, "committer": committer }),
            )
        }
        ["commits"] => list(
            world
                .history(request.parameter("sha")?)
                .iter()
                .map(|sha| json!({ "sha": sha }))
                .collect(),
        ),
        ["compare", range] => {
            let (base, head) = range.split_once("...")?;
            Reply::json(
                200,
                json!({ "merge_base_commit": { "sha": world.merge_base(base, head)? } }),
            )
        }
        ["contents", path @ ..] => {
            let content =
                BASE64_STANDARD.encode(world.file(request.parameter("ref"), &path.join("/"))?);
            Reply::json(
                200,
                json!({ "type": "file", "encoding": "base64", "content": content + "\n" }),
            )
        }
        ["pulls"] => {
            let source = if world.pull.from_fork {
                "stranger:feature"
            } else {
                "acme:feature"
            };
            list(
                request
                    .admits("head", source)
                    .then(|| pull(world))
                    .into_iter()
                    .collect(),
            )
        }
        ["pulls", "7"] => Reply::json(200, pull(world)),
        ["issues", "7", "labels"] => list(labels(world)),
        ["issues", "7", "events"] => list(
            world
                .pull
                .labelled_at_minute
                .map(labelled)
                .into_iter()
                .collect(),
        ),
        ["issues", "7", "comments"] => list(
            (1..=world.comments.len())
                .map(|id| comment(id, world))
                .collect(),
        ),
        _ => return None,
    })
}

fn write(method: &str, route: &[&str], request: &Request, world: &mut World) -> Option<Reply> {
    Some(match (method, route) {
        ("POST", ["issues", "7", "comments"]) => Reply::json(
            201,
            comment(world.write_comment(None, &request.body)?, world),
        ),
        ("PATCH", ["issues", "comments", id]) => Reply::json(
            200,
            comment(world.write_comment(Some(id), &request.body)?, world),
        ),
        ("POST", ["code-scanning", "sarifs"]) => {
            world.uploads.push(request.body.clone());
            Reply::json(202, json!({ "id": "47177e22" }))
        }
        ("POST", ["statuses", commit]) => {
            world
                .statuses
                .push((commit.to_string(), request.body.clone()));
            Reply::json(201, json!({ "id": 1 }))
        }
        _ => return None,
    })
}

pub fn repository(is_fork: bool) -> Value {
    match is_fork {
        true => json!({ "id": 2, "full_name": "stranger/kernels" }),
        false => json!({ "id": 1, "full_name": "acme/kernels", "default_branch": "main" }),
    }
}

pub fn run(run: &Run) -> Value {
    json!({
        "id": run.id,
        "event": run.event,
        "head_sha": run.commit,
        "head_branch": run.branch,
        "path": format!(".github/workflows/{}", run.workflow),
        "workflow_id": workflow_id(run),
        "status": if run.succeeded.is_some() { "completed" } else { "in_progress" },
        "conclusion": run.succeeded.map(|succeeded| if succeeded { "success" } else { "failure" }),
        "created_at": time(run.id),
        "repository": repository(false),
        "head_repository": repository(run.from_fork),
    })
}

fn workflow_id(run: &Run) -> u64 {
    run.workflow.bytes().map(u64::from).sum()
}

pub fn pull(world: &World) -> Value {
    let pull = &world.pull;
    json!({
        "number": 7,
        "head": { "sha": pull.head, "ref": "feature", "repo": repository(pull.from_fork) },
        "base": { "sha": pull.base, "ref": pull.target, "repo": repository(false) },
        "merge_commit_sha": pull.merge,
        "labels": labels(world),
    })
}

fn labels(world: &World) -> Vec<Value> {
    let label = |_| json!({ "name": "ptxlint:accept" });
    Vec::from_iter(world.pull.labelled_at_minute.map(label))
}

fn artifact(artifact: &Artifact) -> Value {
    json!({
        "id": artifact.id,
        "name": artifact.name,
        "size_in_bytes": artifact.bytes.len(),
        "expired": artifact.expired,
        "digest": format!("sha256:{}", hex::encode(Sha256::digest(&artifact.bytes))),
        "workflow_run": { "id": artifact.run },
    })
}

fn labelled(minute: u64) -> Value {
    json!({
        "event": "labeled",
        "created_at": time(minute),
        "label": { "name": "ptxlint:accept" },
        "actor": { "login": "maintainer" },
    })
}

fn comment(id: usize, world: &World) -> Value {
    let comment = &world.comments[id - 1];
    let user = json!({ "login": comment.author, "id": if comment.author == RUNNER { 41_898_282 } else { 9 } });
    json!({
        "id": id,
        // A deleted account leaves none.
        "user": Some(user).filter(|_| !comment.author.is_empty()),
        "body": comment.body,
        "html_url": format!("https://github.example/acme/kernels/pull/7#issuecomment-{id}"),
    })
}
