//! The reference answers of `physics.toml`.

use std::sync::LazyLock;

use toml::{Table, Value};

/// One case of a table. Its keys are fixed at compile time, so a missing one is a fault of the program.
#[derive(Clone, Copy)]
pub struct Row(&'static Table);

/// The cases of the table `name`.
pub fn rows(name: &str) -> impl Iterator<Item = Row> + use<> {
    static TABLES: LazyLock<Table> =
        LazyLock::new(|| include_str!("physics.toml").parse().expect("the tables are well formed"));
    let cases = TABLES[name]["cases"].as_array().expect("a table has cases");
    cases.iter().filter_map(Value::as_table).map(Row)
}

impl Row {
    pub fn numbers<const N: usize>(self, keys: [&str; N]) -> [f64; N] {
        keys.map(|key| self.0[key].as_float().expect("the key holds a number"))
    }

    pub fn list(self, key: &str) -> Vec<f64> {
        self.0[key].as_array().into_iter().flatten().filter_map(Value::as_float).collect()
    }

    pub fn text(self, key: &str) -> &'static str {
        self.0[key].as_str().expect("the key holds text")
    }

    /// Those of `keys` that it has, as in `n = 1.5, g = 0.0`.
    pub fn describe(self, keys: &[&str]) -> String {
        let entry = |key: &&str| Some(format!("{key} = {}", self.0.get(*key)?));
        keys.iter().filter_map(entry).collect::<Vec<_>>().join(", ")
    }
}
