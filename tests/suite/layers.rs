//! The modules import one way only, in the order that `docs/architecture.md` lists them.

use std::path::{Path, PathBuf};

fn sources(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

#[test]
fn a_module_imports_only_those_before_it() {
    let page = include_str!("../../docs/architecture.md");
    let rows = page.split("## Modules").nth(1).unwrap().split("\n## ").next().unwrap().lines();
    let cells = rows.filter_map(|row| row.strip_prefix("| ")?.split(" |").next());
    let order: Vec<&str> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for line in include_str!("../../src/lib.rs").lines().filter(|line| !line.starts_with("//")) {
        let declared = line.split_once("mod ").map(|(_, name)| name.trim_end_matches(';'));
        assert!(declared.is_none_or(|name| order.contains(&name)), "the page lacks `{line}`");
    }

    for (rank, module) in order.iter().enumerate() {
        for file in sources(&root.join(module)).into_iter().filter(|file| file.exists()) {
            let text = std::fs::read_to_string(&file).unwrap();
            let is_test = file.iter().any(|part| part == "tests" || part == "tests.rs");
            let code =
                text.split("#[cfg(test)]\nmod tests {").next().filter(|_| !is_test).unwrap_or("");
            let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
            for path in lines.flat_map(|line| line.split("crate::").skip(1)) {
                let mut words = path
                    .split(|letter: char| !letter.is_alphanumeric())
                    .filter(|word| !word.is_empty());
                let names: Vec<&str> = if path.starts_with('{') {
                    words.collect()
                } else {
                    words.next().into_iter().collect()
                };
                let later = names.iter().find(|name| order[rank + 1..].contains(name));
                assert_eq!(later, None, "{} imports a later module", file.display());
            }
        }
    }
}
