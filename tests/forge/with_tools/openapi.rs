//! The bot's requests and the stand-in's replies, against GitHub's OpenAPI description.
//!
//! Routes, parameters and request bodies must be as described. A reply may leave fields out, but
//! each field that it has must be described, with that type.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::node_modules;
use crate::events::{after_fork, merge_queue};
use crate::rig::Rig;
use crate::stand_in::world::{BASE, BASE_RUN, Code, HEAD, HEAD_RUN, OLD, Run, World};
use crate::stand_in::{Reply, Request};

#[test]
#[ignore = "needs GitHub's OpenAPI description"]
fn the_stand_in_and_the_bot_keep_to_githubs_description() {
    let file = node_modules().join("@octokit/openapi/generated/api.github.com.json");
    let description: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let busy = |world: &mut World| {
        world.account = "a-person";
        world.page_size = 1;
        world.pull.labelled_at_minute = Some(HEAD_RUN - 1);
        world.configure(BASE, "");
        world.expire(BASE_RUN);
        world.build(Run::push(5, OLD), Code::Clean);
    };
    let mut head_checkout = Rig::github(busy);
    head_checkout
        .set("GITHUB_WORKFLOW_REF", "")
        .write(".git/HEAD", HEAD);
    let remade = after_fork(|world| world.pull.merged_at_minute = HEAD_RUN + 1);

    let mut operations = BTreeSet::new();
    for rig in [Rig::github(busy), head_checkout, merge_queue(busy), remade] {
        rig.run().gives("blocked");
        rig.run().gives("blocked");
        for (request, reply) in rig
            .forge
            .state()
            .exchanges
            .iter()
            .filter(|(request, _)| !request.is_to_storage())
        {
            operations.insert(check(&description, request, reply));
        }
    }
    assert_eq!(operations.len(), 20, "{operations:#?}");
}

/// Returns the operation's id.
fn check(description: &Value, request: &Request, reply: &Reply) -> String {
    let route = request.route();
    let paths = description["paths"].as_object().unwrap().iter();
    let candidates = paths.filter(|(template, _)| fits(template, &request.path));
    let (_, item) = candidates
        .min_by_key(|(template, _)| template.matches('{').count())
        .expect(&route);
    let operation = &item[request.method.to_lowercase()];

    let parameters = inline(description, &operation["parameters"], false);
    for (name, _) in &request.query {
        assert!(
            parameters
                .as_array()
                .unwrap()
                .iter()
                .any(|known| known["name"] == *name),
            "{route}: {name}"
        );
    }
    let schema = |part: &Value, is_reply| {
        inline(description, part, is_reply)["content"]["application/json"]["schema"].take()
    };
    if !request.body.is_null() {
        jsonschema::draft7::validate(&schema(&operation["requestBody"], false), &request.body)
            .expect(&route);
    }
    let response = &operation["responses"][reply.status.to_string()];
    assert!(response.is_object(), "{route}: {}", reply.status);
    if let Ok(body) = serde_json::from_slice(&reply.body) {
        jsonschema::draft7::validate(&schema(response, true), &body).expect(&route);
    }
    operation["operationId"].as_str().unwrap().into()
}

fn fits(template: &str, path: &str) -> bool {
    let (wanted, given) = (template.split('/'), path.split('/'));
    wanted.clone().count() == given.clone().count()
        && wanted
            .zip(given)
            .all(|(wanted, given)| wanted.starts_with('{') || wanted == given)
}

/// Resolves references, and turns OpenAPI 3.0's schemas into JSON Schema.
fn inline(description: &Value, node: &Value, is_reply: bool) -> Value {
    if let Some(reference) = node["$ref"].as_str() {
        return inline(
            description,
            description.pointer(&reference[1..]).unwrap(),
            is_reply,
        );
    }
    let mut node = match node {
        Value::Array(items) => {
            return items
                .iter()
                .map(|item| inline(description, item, is_reply))
                .collect();
        }
        Value::Object(fields) => {
            let kept = fields
                .iter()
                .filter(|(key, _)| !matches!(key.as_str(), "example" | "examples"));
            kept.map(|(key, value)| (key.clone(), inline(description, value, is_reply)))
                .collect::<serde_json::Map<_, _>>()
        }
        other => return other.clone(),
    };
    if is_reply {
        node.retain(|key, value| key != "required" || !value.is_array());
        // With nothing required, more than one alternative may fit.
        if let Some(alternatives) = node.remove("oneOf") {
            node.insert("anyOf".into(), alternatives);
        }
    }
    if node.get("type").is_some_and(|kind| kind == "object") && node.contains_key("properties") {
        node.insert("additionalProperties".into(), false.into());
    }
    match node.get("nullable") {
        Some(Value::Bool(true)) => json!({ "anyOf": [node, { "type": "null" }] }),
        _ => node.into(),
    }
}
