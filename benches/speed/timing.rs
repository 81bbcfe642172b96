//! Wall time and peak memory of commands that take turns.

use std::process::{Command, Stdio};
use std::time::Instant;

/// A command is stopped after this.
const PATIENCE_SECONDS: u32 = 120;
/// Each command is repeated until it has had this much time, or `MOST_RUNS`.
const ENOUGH_SECONDS: f64 = 5.0;
const MOST_RUNS: usize = 15;

#[derive(Clone, Copy)]
pub struct Timed {
    seconds: f64,
    mebibytes: f64,
    finished: bool,
}

/// The median run of each command. `prepare` is called before every run.
pub fn side_by_side<const N: usize>(commands: [Command; N], prepare: &dyn Fn()) -> Vec<Timed> {
    let mut runs = [const { Vec::<Timed>::new() }; N];
    for _ in 0..MOST_RUNS {
        for (command, runs) in commands.iter().zip(&mut runs) {
            if runs.iter().map(|run| run.seconds).sum::<f64>() < ENOUGH_SECONDS {
                prepare();
                runs.push(time(command));
            }
        }
    }
    let median = |mut runs: Vec<Timed>| {
        runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        runs[runs.len() / 2]
    };
    runs.map(median).into()
}

/// GNU time measures the memory, as a child of ours would start with our own peak.
fn time(command: &Command) -> Timed {
    const TIMED_OUT: i32 = 124;
    let mut timed = Command::new("time");
    timed.args(["--format=%M", "timeout", &PATIENCE_SECONDS.to_string()]);
    timed.arg(command.get_program()).args(command.get_args());
    timed.envs(
        command
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    timed.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));

    let start = Instant::now();
    let output = timed
        .stdout(Stdio::null())
        .output()
        .expect("the benchmark needs GNU time");
    let seconds = start.elapsed().as_secs_f64();
    let messages = String::from_utf8_lossy(&output.stderr);
    let finished = output.status.code() != Some(TIMED_OUT);
    assert!(
        output.status.success() || !finished,
        "{command:?} failed: {messages}"
    );
    let kibibytes: f64 = messages.lines().last().unwrap().parse().unwrap();
    Timed {
        seconds,
        mebibytes: kibibytes / 1024.0,
        finished,
    }
}

/// Ours, the peer's if there is one, and the two ratios.
pub fn cells(timings: &[Timed]) -> String {
    let cell = |run: &Timed| match run.finished {
        true => format!("{:.3} s, {:.0} MiB", run.seconds, run.mebibytes),
        false => format!("no answer in {PATIENCE_SECONDS} s"),
    };
    let ours = cell(&timings[0]);
    match timings {
        [own, peer] if peer.finished => {
            let (speed, memory) = (peer.seconds / own.seconds, own.mebibytes / peer.mebibytes);
            format!("{ours} | {} | {speed:.1} | {memory:.2}", cell(peer))
        }
        [_, peer] => format!("{ours} | {} | | ", cell(peer)),
        _ => format!("{ours} | | | "),
    }
}
