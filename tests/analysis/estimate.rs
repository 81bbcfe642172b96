//! Fits the register estimate to ptxas's figures, and measures it on producers left out of the fit.
//!
//! `cargo test --test analysis estimate -- --ignored --nocapture` prints the weights and the table
//! in `docs/accuracy.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use ptxlint::analysis::{Estimate, WEIGHTS, Weights};
use rayon::prelude::*;

use crate::{Analysed, analyse, support};

struct Sample {
    producer: &'static str,
    estimate: Estimate,
    registers: f64,
}

/// Modules built from the same sources count as one producer, whichever compiler built them, so
/// that no kernel is measured by a fit that has seen its twin.
fn producer(file: &str) -> &'static str {
    let names = [
        "candle", "cub", "cutlass", "numba", "pressure", "rustc", "triton",
    ];
    let name = names.into_iter().find(|name| file.contains(name));
    name.unwrap_or("features")
}

/// The corpus's kernels, each with its line of `truth.jsonl`.
pub fn corpus_kernels() -> Vec<(Analysed, serde_json::Value)> {
    let folder = support::corpus().join("ptx");
    let mut files = BTreeMap::<String, BTreeMap<String, serde_json::Value>>::new();
    for line in fs::read_to_string(folder.join("truth.jsonl"))
        .unwrap()
        .lines()
    {
        let truth: serde_json::Value = serde_json::from_str(line).unwrap();
        let [file, name] = ["file", "name"].map(|key| truth[key].as_str().unwrap().to_owned());
        // The two releases of candle share nearly all their kernels.
        if !file.starts_with("pairs/candle/base") {
            files.entry(file).or_default().insert(name, truth);
        }
    }
    let kernels = files.into_par_iter().flat_map_iter(|(file, mut truths)| {
        let kernels = analyse(&fs::read_to_string(folder.join(file)).unwrap()).into_iter();
        kernels.map(move |kernel| {
            let truth = truths.remove(&kernel.name).unwrap();
            (kernel, truth)
        })
    });
    kernels.collect()
}

/// Minimises the relative error by coordinate descent. A producer counts by the square root of its
/// size, so that the largest does not decide alone.
fn fit(samples: &[&Sample]) -> Weights {
    let mut sizes = BTreeMap::<_, f64>::new();
    for sample in samples {
        *sizes.entry(sample.producer).or_default() += 1.0;
    }
    let shares: Vec<f64> = samples
        .iter()
        .map(|s| sizes[s.producer].sqrt().recip())
        .collect();
    let loss = |weights: &Weights| -> f64 {
        let errors = samples
            .iter()
            .map(|s| s.estimate.with(weights) / s.registers - 1.0);
        // Quadratic near zero and linear beyond, so that a few wild kernels pull little.
        errors
            .zip(&shares)
            .map(|(error, share)| error.hypot(0.15) * share)
            .sum()
    };
    let scales = [8.0, 1.0, 1.0, 1.0, 2.0, 2.0, 8.0, 1.0, 1.0];
    let mut weights = scales.map(|scale| scale / 2.0);
    let (mut lowest, mut step) = (loss(&weights), 0.25);
    while step > 0.003 {
        let before = lowest;
        for (index, sign) in (0..scales.len()).flat_map(|index| [(index, 1.0), (index, -1.0)]) {
            let mut moved = weights;
            moved[index] += sign * step * scales[index];
            let loss = loss(&moved);
            if loss < lowest {
                (weights, lowest) = (moved, loss);
            }
        }
        if lowest == before {
            step /= 2.0;
        }
    }
    weights.map(|weight| (weight * 100.0).round() / 100.0)
}

/// Prints and returns the median and the 90th percentile.
fn report(label: &str, errors: &mut [f64]) -> [f64; 2] {
    errors.sort_by(f64::total_cmp);
    let [median, p90] = [50, 90].map(|percent| errors[errors.len() * percent / 100] * 100.0);
    println!("| {label} | {} | {median:.1}% | {p90:.1}% |", errors.len());
    [median, p90]
}

#[test]
#[ignore = "needs the corpus"]
fn the_estimate_holds_on_producers_that_it_was_not_fitted_to() {
    let sample = |(kernel, truth): &(Analysed, serde_json::Value)| Sample {
        producer: producer(truth["file"].as_str().unwrap()),
        estimate: Estimate::new(&kernel.code, &kernel.bounds, &kernel.target),
        registers: truth["registers"].as_f64().unwrap(),
    };
    let samples: Vec<Sample> = corpus_kernels().iter().map(sample).collect();
    let mut all = Vec::new();
    for producer in BTreeSet::from_iter(samples.iter().map(|sample| sample.producer)) {
        let (left_out, rest): (Vec<_>, Vec<_>) =
            samples.iter().partition(|s| s.producer == producer);
        let weights = fit(&rest);
        let error = |s: &&Sample| (s.estimate.with(&weights).round() / s.registers - 1.0).abs();
        let mut errors: Vec<f64> = left_out.iter().map(error).collect();
        report(producer, &mut errors);
        all.extend(errors);
    }
    let [median, p90] = report("all", &mut all);
    let fitted = fit(&samples.iter().collect::<Vec<_>>());
    println!("weights: {fitted:?}");
    assert!(median <= 10.0 && p90 <= 30.0);
    assert_eq!(
        fitted, WEIGHTS,
        "the analysis changed: copy the new weights and the table"
    );
}
