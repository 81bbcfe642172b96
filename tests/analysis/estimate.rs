//! Fits the register estimate to ptxas's figures, and measures it on producers left out of the fit.
//!
//! `cargo test --test analysis estimate -- --ignored --nocapture` prints the weights and the table
//! in `docs/accuracy.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use ptxlint::analysis::{Estimate, WEIGHTS, Weights};
use ptxlint::input::discover;
use rayon::prelude::*;

use crate::{Analysed, analyse, support};

/// Wheels that have PTX beside the cubins which were made from it, with their platforms.
const PUBLISHED: [(&str, &str); 7] = [
    ("bitsandbytes==0.50.0", support::LINUX),
    ("nvidia-cufft-cu11==10.9.0.58", "manylinux2014_x86_64"),
    ("nvidia-curand==10.4.5.76", "manylinux_2_27_x86_64"),
    ("nvidia-cusparse-cu12==12.1.0.106", "manylinux1_x86_64"),
    ("nvidia-npp==13.2.0.93", "manylinux_2_27_x86_64"),
    ("nvidia-nvjpeg==13.3.2.43", "manylinux2014_x86_64"),
    ("warp-lang==1.20.1", "manylinux_2_28_x86_64"),
];
/// Of a wheel with more kernels, an even spread of this many counts.
const MOST_KERNELS: usize = 1000;

struct Sample {
    producer: &'static str,
    estimate: Estimate,
    registers: f64,
}

impl Sample {
    fn new(producer: &'static str, kernel: &Analysed, registers: f64) -> Self {
        Self {
            producer,
            estimate: Estimate::new(&kernel.code, &kernel.bounds, &kernel.target),
            registers,
        }
    }
}

fn published_samples((wheel, platform): (&'static str, &str)) -> Vec<Sample> {
    let inputs = discover(&[support::published(wheel, platform)], &|_| false).unwrap();
    let with_both = inputs.units.par_iter();
    let with_both = with_both.filter_map(|unit| unit.ptx.as_ref().zip(unit.cubin.as_ref()));
    let samples = with_both.flat_map_iter(|(ptx, cubin)| {
        let kernels = analyse(&ptx.load().unwrap()).into_iter();
        kernels.filter_map(|kernel| {
            let compiled = cubin.kernels.iter().find(|it| it.symbol == kernel.name)?;
            Some(Sample::new(
                wheel,
                &kernel,
                compiled.figures.registers.into(),
            ))
        })
    });
    let samples: Vec<_> = samples.collect();
    let step = samples.len().div_ceil(MOST_KERNELS);
    samples.into_iter().step_by(step).collect()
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
    let scales = [8.0, 1.0, 1.0, 2.0, 2.0, 2.0, 8.0, 1.0, 1.0];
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
#[ignore = "needs the corpus, and pip to download the wheels"]
fn the_estimate_holds_on_producers_that_it_was_not_fitted_to() {
    let sample = |(kernel, truth): &(Analysed, serde_json::Value)| {
        let producer = producer(truth["file"].as_str().unwrap());
        Sample::new(producer, kernel, truth["registers"].as_f64().unwrap())
    };
    let mut samples: Vec<Sample> = corpus_kernels().iter().map(sample).collect();
    samples.extend(PUBLISHED.into_iter().flat_map(published_samples));
    let producers = BTreeSet::from_iter(samples.iter().map(|sample| sample.producer));
    let errors = producers.into_par_iter().map(|producer| {
        let (left_out, rest): (Vec<_>, Vec<_>) =
            samples.iter().partition(|s| s.producer == producer);
        let weights = fit(&rest);
        let error = |s: &&Sample| (s.estimate.with(&weights).round() / s.registers - 1.0).abs();
        (producer, left_out.iter().map(error).collect())
    });
    let (mut of_corpus, mut of_wheels) = (Vec::new(), Vec::new());
    for (producer, mut errors) in errors.collect::<Vec<(_, Vec<f64>)>>() {
        report(producer, &mut errors);
        match PUBLISHED.iter().any(|&(wheel, _)| wheel == producer) {
            true => of_wheels.extend(errors),
            false => of_corpus.extend(errors),
        }
    }
    report("all", &mut [&of_corpus[..], &of_wheels].concat());
    let corpus = report("the corpus", &mut of_corpus);
    let wheels = report("the wheels", &mut of_wheels);
    let fitted = fit(&samples.iter().collect::<Vec<_>>());
    println!("weights: {fitted:?}");
    assert!(corpus[0] <= 10.0 && corpus[1] <= 35.0);
    assert!(wheels[0] <= 13.0 && wheels[1] <= 35.0);
    assert_eq!(
        fitted, WEIGHTS,
        "the analysis changed: copy the new weights and the table"
    );
}
