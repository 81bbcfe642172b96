//! PTX, through everything that reads it before ptxas does.

#![no_main]

use std::collections::HashMap;

use ptxlint::analysis::{self, Detail, Summary};
use ptxlint::model::Bounds;
use ptxlint::ptx::Module;
use ptxlint::validate::{Policy, Validator};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(module) = Module::parse(String::from_utf8_lossy(bytes).into_owned()) else {
        return;
    };
    let policy = Policy::default();
    let validator = Validator::new(&module, &policy, false);
    validator.module();
    let mut summaries = HashMap::new();
    for id in module.definitions() {
        if let Ok(body) = module.body(id) {
            validator.function(&body);
            summaries.insert(id, Summary::of(&module, &body, Detail::Comparison));
        }
    }
    for kernel in module.kernels() {
        module.digest(kernel);
        module.slice(&[kernel]);
        module.listing(kernel);
        ptxlint::pair::display_name(module.name(kernel));
        let code = analysis::code(&module, kernel, &|id| summaries.get(&id));
        analysis::estimate(&code, &Bounds::default(), &module.header.target);
    }
});
