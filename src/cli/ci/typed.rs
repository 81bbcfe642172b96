//! Inputs as people type them in YAML: any case, stray spaces, lists by comma or by line.

use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use globset::GlobBuilder;
use walkdir::WalkDir;

pub fn text(value: Option<String>) -> Option<String> {
    Some(value?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// A comma inside brackets is part of a glob or of a GitLab job's name.
pub fn list(values: &[String]) -> Vec<String> {
    let lines = values.iter().flat_map(|value| value.lines());
    let items = lines.flat_map(|line| {
        let mut depth = 0_usize;
        line.split(move |c| {
            match c {
                '{' | '[' | '(' => depth += 1,
                '}' | ']' | ')' => depth = depth.saturating_sub(1),
                _ => {}
            }
            c == ',' && depth == 0
        })
    });
    items.filter_map(|item| text(Some(item.into()))).collect()
}

pub fn switch(name: &str, value: Option<String>) -> Result<Option<bool>> {
    let read = |value: String| match value.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => bail!("`{name}` is {value:?}; it takes true or false"),
    };
    text(value).map(read).transpose()
}

pub fn number<T: FromStr>(name: &str, value: Option<String>) -> Result<Option<T>> {
    let read = |value: String| {
        value
            .parse()
            .map_err(|_| anyhow!("`{name}` is {value:?}; it takes a whole number"))
    };
    text(value).map(read).transpose()
}

pub fn choice<T: ValueEnum>(name: &str, value: Option<String>) -> Result<Option<T>> {
    let read = |value: String| {
        T::from_str(&value, true).map_err(|_| {
            let choices = T::value_variants().iter().filter_map(T::to_possible_value);
            let names: Vec<_> = choices.map(|choice| choice.get_name().to_owned()).collect();
            anyhow!("`{name}` is {value:?}; it takes {}", names.join(" or "))
        })
    };
    text(value).map(read).transpose()
}

/// No shell expands an action's inputs, and people copy the glob of their upload step.
pub fn paths(values: &[String]) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for line in values.iter().flat_map(|value| value.lines()).map(str::trim) {
        if Path::new(line).exists() {
            paths.push(line.into());
            continue;
        }
        for item in list(&[line.into()]) {
            paths.extend(expand(&item)?);
        }
    }
    Ok(paths)
}

fn expand(pattern: &str) -> Result<Vec<PathBuf>> {
    let is_plain = |text: &str| globset::escape(text) == text;
    let path = Path::new(pattern);
    if is_plain(pattern) || path.exists() {
        return Ok(vec![path.into()]);
    }
    // Below `.`, so that a pattern which starts with a wildcard has a folder to walk.
    let whole: PathBuf = [Component::CurDir]
        .into_iter()
        .chain(path.components())
        .collect();
    let root: PathBuf = whole
        .iter()
        .take_while(|part| is_plain(&part.to_string_lossy()))
        .collect();
    let glob = GlobBuilder::new(&whole.to_string_lossy())
        .literal_separator(true)
        .build()?;
    let glob = glob.compile_matcher();
    let mut found = Vec::new();
    let mut walk = WalkDir::new(&root).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let entry = entry.with_context(|| format!("cannot search for {pattern:?}"))?;
        if glob.is_match(entry.path()) {
            found.push(
                entry
                    .path()
                    .strip_prefix(".")
                    .unwrap_or(entry.path())
                    .into(),
            );
            if entry.file_type().is_dir() {
                walk.skip_current_dir();
            }
        }
    }
    ensure!(!found.is_empty(), "nothing matches {pattern:?}");
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_goes_by_commas_and_lines_but_not_inside_brackets() {
        let typed = [
            " a , ptx-{b,c}\r\n\nd: [1, 2],\n".to_owned(),
            "e".to_owned(),
        ];
        assert_eq!(list(&typed), ["a", "ptx-{b,c}", "d: [1, 2]", "e"]);
    }

    #[test]
    fn a_switch_takes_any_case_and_nothing_else() {
        let read =
            |value: &str| switch("comment", Some(value.into())).map_err(|error| error.to_string());
        assert_eq!(read(" True\n"), Ok(Some(true)));
        assert_eq!(read("FALSE"), Ok(Some(false)));
        assert_eq!(read(" "), Ok(None));
        assert_eq!(
            read("flase"),
            Err("`comment` is \"flase\"; it takes true or false".into())
        );
    }

    #[cfg(unix)]
    #[test]
    fn globs_find_files_and_folders_once() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        std::fs::create_dir_all(root.join("a,b/deep")).unwrap();
        for file in ["top.ptx", "a,b/deep/low.ptx", "a,b/other.txt"] {
            std::fs::write(root.join(file), "").unwrap();
        }
        let find = |pattern: &str| paths(&[root.join(pattern).display().to_string()]);
        assert_eq!(
            find("**/*.ptx").unwrap(),
            [root.join("a,b/deep/low.ptx"), root.join("top.ptx")]
        );
        assert_eq!(find("*.ptx").unwrap(), [root.join("top.ptx")]);
        assert_eq!(find("**/a*").unwrap(), [root.join("a,b")]);
        assert_eq!(find("a,b").unwrap(), [root.join("a,b")]);
        assert!(
            find("*.cubin")
                .unwrap_err()
                .to_string()
                .starts_with("nothing matches")
        );
    }
}
