//! A CI job: a workspace, the runner's variables and files, and a stand-in to talk to.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::PathBuf;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::stand_in::world::{BASE, HEAD, HEAD_RUN, MERGE, OLD, SCENARIO, World};
use crate::stand_in::{Fault, JOB_TOKEN, Request, SIGNATURE, StandIn, TOKEN, github};
use crate::support::{self, fixture};

pub struct Rig {
    pub forge: StandIn,
    pub variables: BTreeMap<String, String>,
    folder: TempDir,
}

pub struct Job {
    pub code: i32,
    /// Standard output and standard error.
    pub log: String,
    pub outputs: BTreeMap<String, String>,
    pub summary: String,
    /// The JSON report; null if there is none.
    pub report: Value,
    pub requests: Vec<Request>,
}

impl Rig {
    /// The `pull_request` event of the usual world, after `change` has had its way with it.
    pub fn github(change: impl FnOnce(&mut World)) -> Self {
        let mut rig = Self::new(change);
        let url = rig.forge.url.clone();
        for (name, file) in [
            ("EVENT_PATH", "event.json"),
            ("OUTPUT", "output"),
            ("STEP_SUMMARY", "summary"),
            ("WORKSPACE", "workspace"),
        ] {
            let path = rig.folder.path().join(file);
            rig.set(&format!("GITHUB_{name}"), path.to_str().unwrap());
        }
        rig.set_all(&[
            ("GITHUB_API_URL", &url),
            ("GITHUB_SERVER_URL", "https://github.example"),
            ("GITHUB_REPOSITORY", "acme/kernels"),
            ("GITHUB_RUN_ID", &HEAD_RUN.to_string()),
            (
                "GITHUB_WORKFLOW_REF",
                "acme/kernels/.github/workflows/ci.yml@refs/pull/7/merge",
            ),
            ("INPUT_TOKEN", TOKEN),
        ]);
        let pull = github::pull(&rig.forge.state().world);
        rig.event(
            "pull_request",
            MERGE,
            "refs/pull/7/merge",
            json!({ "pull_request": pull }),
        );
        rig
    }

    /// A merged-result pipeline of the usual world, with an access token.
    pub fn gitlab(change: impl FnOnce(&mut World)) -> Self {
        let mut rig = Self::new(|world| {
            world.account = "project_1_bot";
            change(world);
        });
        let (api, workspace) = (format!("{}/api/v4", rig.forge.url), rig.path(""));
        rig.set_all(&[
            ("CI_API_V4_URL", &api),
            ("CI_PROJECT_DIR", workspace.to_str().unwrap()),
            ("CI_PROJECT_ID", "1"),
            ("CI_PROJECT_URL", "https://gitlab.example/acme/kernels"),
            ("CI_DEFAULT_BRANCH", "main"),
            ("CI_PIPELINE_ID", &HEAD_RUN.to_string()),
            ("CI_PIPELINE_SOURCE", "merge_request_event"),
            ("CI_COMMIT_SHA", MERGE),
            ("CI_MERGE_REQUEST_IID", "7"),
            ("CI_MERGE_REQUEST_PROJECT_ID", "1"),
            ("CI_MERGE_REQUEST_EVENT_TYPE", "merged_result"),
            ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main"),
            ("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", BASE),
            ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", HEAD),
            ("CI_MERGE_REQUEST_DIFF_BASE_SHA", OLD),
            ("CI_JOB_TOKEN", JOB_TOKEN),
            ("PTXLINT_TOKEN", TOKEN),
        ]);
        rig
    }

    /// The same world on each forge.
    pub fn both(change: impl Fn(&mut World)) -> [Self; 2] {
        [Self::github(&change), Self::gitlab(&change)]
    }

    fn new(change: impl FnOnce(&mut World)) -> Self {
        let mut world = World::new();
        change(&mut world);
        let mut rig = Self {
            forge: StandIn::start(world),
            variables: BTreeMap::new(),
            folder: tempfile::tempdir().unwrap(),
        };
        // Pauses between attempts shrink with it.
        rig.set("PTXLINT_HTTP_TIMEOUT", "2");
        rig.write(
            "src/ode.cu",
            fs::read(fixture(SCENARIO).join("head/src/ode.cu")).unwrap(),
        );
        rig
    }

    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    pub fn set_all(&mut self, variables: &[(&str, &str)]) -> &mut Self {
        variables
            .iter()
            .fold(self, |rig, (name, value)| rig.set(name, value))
    }

    pub fn input(&mut self, name: &str, value: &str) -> &mut Self {
        self.set(&format!("INPUT_{}", name.to_uppercase()), value)
    }

    pub fn event(
        &mut self,
        name: &str,
        commit: &str,
        git_ref: &str,
        mut payload: Value,
    ) -> &mut Self {
        payload["repository"] = github::repository(false);
        fs::write(self.folder.path().join("event.json"), payload.to_string()).unwrap();
        self.set_all(&[
            ("GITHUB_EVENT_NAME", name),
            ("GITHUB_SHA", commit),
            ("GITHUB_REF", git_ref),
        ])
    }

    pub fn path(&self, in_workspace: &str) -> PathBuf {
        self.folder.path().join("workspace").join(in_workspace)
    }

    pub fn write(&self, in_workspace: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(in_workspace);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn json(&self, in_workspace: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(in_workspace)).unwrap()).unwrap()
    }

    pub fn world<T>(&self, look: impl FnOnce(&mut World) -> T) -> T {
        look(&mut self.forge.state().world)
    }

    /// Spoils every request whose route contains these words.
    pub fn spoil(&self, route: &str, fault: Fault) {
        let route = route.to_owned();
        self.forge
            .hook(move |request, _| request.route().contains(&route).then(|| fault.clone()));
    }

    pub fn comments(&self) -> Vec<String> {
        self.world(|world| {
            world
                .comments
                .iter()
                .map(|comment| comment.body.clone())
                .collect()
        })
    }

    /// The last upload to code scanning, with its SARIF unpacked.
    pub fn upload(&self) -> Value {
        let mut upload = self
            .world(|world| world.uploads.last().cloned())
            .expect("an upload");
        let gzip = BASE64_STANDARD
            .decode(upload["sarif"].as_str().unwrap())
            .unwrap();
        let mut sarif = String::new();
        flate2::read::GzDecoder::new(&gzip[..])
            .read_to_string(&mut sarif)
            .unwrap();
        upload["sarif"] = serde_json::from_str(&sarif).unwrap();
        upload
    }

    /// With none of the variables of the CI that runs these tests.
    pub fn command(&self) -> Command {
        let usual = support::ptxlint();
        let mut command = Command::new(usual.get_program());
        command.env_clear().envs(
            usual
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        command
            .envs(&self.variables)
            .current_dir(self.path(""))
            .arg("ci");
        command
    }

    /// Runs the job, and checks that no secret went where it must not.
    pub fn run(&self) -> Job {
        self.run_as(&mut self.command())
    }

    pub fn run_as(&self, command: &mut Command) -> Job {
        let earlier = self.forge.state().exchanges.len();
        let output = command.output().unwrap();
        let take = |name: &str| {
            let path = self.folder.path().join(name);
            let text = fs::read_to_string(&path).unwrap_or_default();
            fs::write(path, "").unwrap();
            text
        };
        let outputs = take("output");
        let outputs = outputs.lines().map(|line| line.split_once('=').unwrap());
        let outputs: BTreeMap<String, String> = outputs
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        let report = fs::read(
            self.path(
                outputs
                    .get("json-file")
                    .map_or("ptxlint.json", String::as_str),
            ),
        );
        let job = Job {
            report: serde_json::from_slice(&report.unwrap_or_default()).unwrap_or_default(),
            code: output.status.code().unwrap(),
            log: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
            outputs,
            summary: take("summary"),
            requests: self.forge.state().exchanges[earlier..]
                .iter()
                .map(|(request, _)| request.clone())
                .collect(),
        };
        let stored: Vec<_> = job
            .requests
            .iter()
            .filter(|request| request.is_to_storage())
            .collect();
        let shown = format!("{} {} {:?}", job.log, job.summary, self.comments());
        for token in [TOKEN, JOB_TOKEN] {
            assert!(
                !format!("{shown} {stored:?}").contains(token),
                "{shown} {stored:?}"
            );
        }
        assert!(!shown.contains(SIGNATURE), "{shown}");
        job
    }
}

impl Job {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.log);
        self
    }

    /// Also checks the exit code that goes with the verdict.
    #[track_caller]
    pub fn gives(self, verdict: &str) -> Self {
        assert_eq!(self.report["verdict"], verdict, "{}", self.log);
        self.exits(i32::from(verdict == "blocked"))
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.flowing_log().contains(words),
            "no {words:?} in:\n{}",
            self.log
        );
        self
    }

    #[track_caller]
    pub fn does_not_say(self, words: &str) -> Self {
        assert!(
            !self.flowing_log().contains(words),
            "{words:?} in:\n{}",
            self.log
        );
        self
    }

    pub fn api_requests(&self) -> Vec<String> {
        let requests = self
            .requests
            .iter()
            .filter(|request| !request.is_to_storage());
        requests.map(Request::route).collect()
    }

    fn flowing_log(&self) -> String {
        self.log.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}
