//! `frazil list`.

use crate::error::{Error, Result};
use crate::manual::{self, Family, Page};
use crate::plugin::Registry;

/// List the models, with their parameters and defaults
#[derive(clap::Args)]
#[command(after_help = "Examples:
  frazil list material
  frazil list rough-dielectric")]
pub struct Arguments {
    /// Only this family or model
    name: Option<String>,
    /// Print the reference as Markdown
    #[arg(long)]
    markdown: bool,
}

impl Arguments {
    pub fn run(self, registry: &Registry) -> Result<()> {
        let mut families = manual::families(registry);
        if let Some(name) = &self.name {
            let names = registry.entries().iter().flat_map(|entry| [entry.kind, entry.name]);
            for family in families.iter_mut().filter(|family| family.name != name) {
                family.models.retain(|model| model.name == name);
            }
            families.retain(|family| !family.models.is_empty());
            if families.is_empty() {
                return Err(Error::unknown("family or model", name, names));
            }
        }
        let text = if self.markdown {
            manual::markdown(&families)
        } else {
            families.iter().map(plain).collect()
        };
        super::print(text.trim_end())
    }
}

fn plain(family: &Family) -> String {
    let page = |page: &Page| {
        let keys = page.keys.iter().map(|key| {
            let default = match &key.default {
                Some(value) => format!(" = {value}"),
                None if key.required => " (required)".into(),
                None => String::new(),
            };
            format!(
                "    {:<30}  {} [{}]\n",
                format!("{}{default}", key.name),
                key.description,
                key.values
            )
        });
        format!("  {}: {}\n{}\n", page.name, page.description, keys.collect::<String>())
    };
    format!("{}\n\n{}", family.name.to_uppercase(), family.pages().map(page).collect::<String>())
}
