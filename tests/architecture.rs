//! Holds the source to what docs/architecture.md says of it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// A source file, and its code up to its inline tests.
struct Code {
    path: PathBuf,
    /// The module of `src/` that it is in.
    module: String,
    text: String,
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn code_in(folder: &Path, found: &mut Vec<Code>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap();
        if ["tests", "testing", "lib", "main"].iter().any(|skipped| name == *skipped) {
            continue;
        }
        if path.is_dir() {
            code_in(&path, found);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let relative = path.strip_prefix(repository().join("src")).unwrap().with_extension("");
            let module = relative.iter().next().unwrap().to_str().unwrap().to_owned();
            let text = fs::read_to_string(&path).unwrap();
            let text = text.split("\nmod tests {").next().unwrap().to_owned();
            found.push(Code { path, module, text });
        }
    }
}

fn all_code() -> Vec<Code> {
    let mut found = Vec::new();
    code_in(&repository().join("src"), &mut found);
    assert!(found.len() > 100);
    found
}

/// The modules in the order of the page's first table.
fn layers() -> Vec<String> {
    let page = fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let rows = page.lines().skip_while(|line| !line.starts_with("| `python`"));
    let cells = rows.map_while(|row| row.strip_prefix("| ")?.split(" | ").next());
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(str::to_owned).collect()
}

fn leading_word(text: &str) -> &str {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap()
}

/// The modules of `src/` that a text uses.
fn imports(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    code.flat_map(|line| line.split("crate::").skip(1)).map(leading_word)
}

/// The fuzzers are built outside CI, from a list of modules that would otherwise go stale unseen.
#[test]
fn the_fuzzers_have_every_module_that_theirs_use() {
    let root = fs::read_to_string(repository().join("fuzz/src/lib.rs")).unwrap();
    let is_listed = |module: &str| root.contains(&format!("\nmod {module};"));
    assert!(is_listed("text"));
    for Code { path, text, .. } in all_code().iter().filter(|code| is_listed(&code.module)) {
        imports(text).for_each(|used| assert!(is_listed(used), "{} uses {used}", path.display()));
    }
}

#[test]
fn imports_point_down_the_table() {
    let layers = layers();
    let depth = |module: &str| layers.iter().position(|layer| layer == module);
    for Code { path, module, text } in all_code() {
        let own = depth(&module).unwrap_or_else(|| panic!("the page does not list {module}"));
        for used in imports(&text) {
            // What the crate's root exports is for the command line alone.
            let allowed = depth(used).map_or(module == "cli", |used| used >= own);
            assert!(allowed, "{} uses {used}", path.display());
        }
    }
}

#[test]
fn only_the_front_ends_spell_a_flag() {
    let front_ends =
        ["src/cli", "src/python/keywords.rs", "src/api/job.rs", "src/api/job_options.rs"];
    for Code { path, text, .. } in all_code() {
        if !front_ends.iter().any(|front_end| path.starts_with(repository().join(front_end))) {
            let is_word =
                |rest: &&str| rest.starts_with(|letter: char| letter.is_ascii_lowercase());
            let flag = text.split("--").skip(1).find(is_word).map(leading_word);
            assert_eq!(flag, None, "{}", path.display());
        }
    }
}

#[test]
fn no_two_types_share_a_name() {
    let mut homes = BTreeMap::new();
    let mut clashes = Vec::new();
    for Code { path, text, .. } in all_code() {
        for line in text.lines() {
            let item = if line.starts_with("pub") { line.split_once(' ').unwrap().1 } else { line };
            let kinds = ["struct ", "enum ", "trait "];
            let Some(name) = kinds.iter().find_map(|kind| item.strip_prefix(kind)) else {
                continue;
            };
            if let Some(other) = homes.insert(leading_word(name).to_owned(), path.clone()) {
                clashes.push(format!("{name} in {} and {}", path.display(), other.display()));
            }
        }
    }
    assert!(homes.len() > 200 && clashes.is_empty(), "{clashes:#?}");
}
