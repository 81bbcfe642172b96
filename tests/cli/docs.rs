//! The pages that the program writes are current.

use std::path::Path;

use crate::run::Project;

#[test]
fn the_rules_page_and_the_schema_are_the_programs_output() {
    for (command, page) in [
        ("explain", "docs/rules.md"),
        ("schema", "docs/ptxlint.schema.json"),
    ] {
        let stored =
            std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(page)).unwrap();
        assert!(
            stored == Project::new().run(command).out,
            "run `cargo run -- {command} > {page}`"
        );
    }
}

#[test]
fn the_schema_takes_the_stored_format_and_no_unknown_key() {
    let schema = serde_json::from_str(&Project::new().run("schema").out).unwrap();
    let is_valid = |text: &str| jsonschema::is_valid(&schema, &toml::from_str(text).unwrap());
    assert!(is_valid(&crate::run::fixture(
        "configuration/version-1.toml"
    )));
    assert!(!is_valid("[[kernel]]\nmatch = 'k'\nblocksize = 1"));
}
