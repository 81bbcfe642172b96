//! One repository, served as GitHub or as GitLab, with a storage host on a second port.

pub mod github;
mod gitlab;
mod wire;
pub mod world;

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use wire::Delivery;
pub use wire::{Reply, Request};
use world::World;

pub const TOKEN: &str = "the-access-token";
pub const JOB_TOKEN: &str = "the-job-token";
pub const SIGNATURE: &str = "the-storage-signature";

/// Runs before a request is answered. It may change the world, and may spoil the answer.
type Hook = Box<dyn FnMut(&Request, &mut World) -> Option<Fault> + Send>;

#[derive(Clone, Debug)]
pub enum Fault {
    /// This reply, with the request not carried out.
    Instead(Reply),
    /// The request is carried out, and the connection closed without a word.
    LostReply,
    /// The request is carried out, and the connection left silent.
    Silence,
    /// Half of the promised body.
    CutOff,
}

#[derive(Default)]
pub struct State {
    pub world: World,
    pub exchanges: Vec<(Request, Reply)>,
    /// Keys that no reply holds, at any depth.
    pub omitted: &'static [&'static str],
    hook: Option<Hook>,
}

pub struct StandIn {
    pub url: String,
    state: Arc<Mutex<State>>,
    _servers: [wire::Server; 2],
}

impl StandIn {
    pub fn start(world: World) -> Self {
        let state = Arc::new(Mutex::new(State {
            world,
            ..State::default()
        }));
        let storage_host = serve(&state, storage);
        let storage_url = storage_host.url.clone();
        let api = serve(&state, move |request, world| {
            let reply = match request.path.strip_prefix("/api/v4/") {
                Some(route) => gitlab::answer(route, request, world),
                // As a proxy, it is asked for these too.
                None if request.is_to_storage() => storage(request, world),
                None => github::answer(request.path.trim_start_matches("/api/v3"), request, world),
            };
            reply.relocated(&storage_url)
        });
        Self {
            url: api.url.clone(),
            state,
            _servers: [api, storage_host],
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn hook(&self, hook: impl FnMut(&Request, &mut World) -> Option<Fault> + Send + 'static) {
        self.state().hook = Some(Box::new(hook));
    }
}

fn serve(
    state: &Arc<Mutex<State>>,
    answer: impl Fn(&Request, &mut World) -> Reply + Send + Sync + 'static,
) -> wire::Server {
    let state = Arc::clone(state);
    wire::Server::start(move |request| {
        let State {
            world,
            exchanges,
            omitted,
            hook,
        } = &mut *state.lock().unwrap();
        let (reply, delivery) = match hook.as_mut().and_then(|hook| hook(&request, world)) {
            Some(Fault::Instead(reply)) => (reply, Delivery::Whole),
            Some(Fault::LostReply) => (answer(&request, world), Delivery::Closed),
            Some(Fault::Silence) => (answer(&request, world), Delivery::Silent),
            Some(Fault::CutOff) => (answer(&request, world), Delivery::Half),
            None => (answer(&request, world), Delivery::Whole),
        };
        let reply = reply.without(omitted);
        exchanges.push((request, reply.clone()));
        (reply, delivery)
    })
}

/// It redirects once more within itself, where some clients put the token back.
fn storage(request: &Request, world: &mut World) -> Reply {
    match request.path.rsplit_once('/').unwrap() {
        ("/storage/signed", id) => {
            Reply::redirect(&format!("/storage/blob/{id}?signature={SIGNATURE}"))
        }
        (_, id) => Reply::new(200, world.artifact(id).unwrap().bytes.clone()),
    }
}

fn to_storage(artifact: &world::Artifact) -> Reply {
    Reply::redirect(&format!(
        "{}/storage/signed/{}?signature={SIGNATURE}",
        wire::STORAGE,
        artifact.id
    ))
}

/// The page that a request asks for, wrapped by `envelope`, with a link to the next.
fn page(request: &Request, world: &World, items: Vec<Value>, envelope: Option<&str>) -> Reply {
    let number = |key| {
        request
            .parameter(key)
            .map(|value| value.parse::<usize>().unwrap())
    };
    let size = number("per_page").unwrap_or(20).min(world.page_size);
    let page = number("page").unwrap_or(1);
    let shown: Vec<_> = items.iter().skip((page - 1) * size).take(size).collect();
    let reply = match envelope {
        Some(key) => Reply::json(200, json!({ "total_count": items.len(), key: shown })),
        None => Reply::json(200, json!(shown)),
    };
    if page * size >= items.len() {
        return reply;
    }
    let mut next =
        reqwest::Url::parse(&format!("http://{}/by-id", request.header("host").unwrap())).unwrap();
    let kept = request.query.iter().filter(|(key, _)| key != "page");
    next.query_pairs_mut()
        .extend_pairs(kept)
        .append_pair("page", &(page + 1).to_string());
    reply.with(
        "link",
        &format!("</by-id?page=1>; rel=\"first\", <{next}>; rel=\"next\""),
    )
}
