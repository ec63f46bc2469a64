//! JSON Schemas with which an editor completes and checks scenes and experiments.

use schemars::Schema;
use serde_json::{Map, Value, json};

use crate::experiment::Experiment;
use crate::integrator::Integrator;
use crate::plugin::{Kind, Loader, Registry};
use crate::render::LoopKeys;
use crate::scene::Scene;
use crate::walk::parts::Parts;

/// The schemas of the keys that every model of a kind takes besides its own.
pub fn common_keys(kind: &str, registry: &Registry) -> Vec<Schema> {
    // A default may itself be a model.
    Loader::new(registry).enter(|| match kind {
        <dyn Integrator>::NAME => {
            vec![schemars::schema_for!(LoopKeys), schemars::schema_for!(Parts)]
        }
        kind => Scene::common_keys(kind).into_iter().collect(),
    })
}

/// The schema of a scene file.
pub fn scene(registry: &Registry) -> Value {
    let mut schema = Loader::new(registry).enter(Scene::schema).to_value();
    schema["properties"]["include"] = json!({
        "description": "Files that are read first: scenes of any format, or models with their materials.",
        "type": ["string", "array"],
        "items": { "type": "string" },
    });
    with_models(schema, "frazil scene", registry)
}

/// The schema of an experiment file.
pub fn experiment(registry: &Registry) -> Value {
    let mut schema = with_models(Experiment::schema().to_value(), "frazil experiment", registry);
    let entry = Experiment::entry_schema().to_value();
    let estimators =
        schema["$defs"][<dyn Integrator>::NAME]["anyOf"].as_array_mut().into_iter().flatten();
    for model in estimators.filter_map(|model| model.get_mut("properties")?.as_object_mut()) {
        model.extend(entry["properties"].as_object().cloned().unwrap_or_default());
    }
    schema["$defs"].as_object_mut().into_iter().flatten().for_each(|(_, one)| allow_sweeps(one));
    or_sweep(&mut schema["properties"]["budget"]);
    let other =
        json!({ "required": ["type"], "properties": { "type": { "enum": ["mitsuba", "pbrt"] } } });
    let estimator = &mut schema["properties"]["estimator"]["items"];
    *estimator = json!({ "anyOf": [estimator.take(), other] });
    schema["$defs"]["Sweep"] = json!({
        "description": "Each of these values in turn.",
        "type": "object",
        "properties": { "sweep": { "type": "array", "minItems": 1 } },
        "required": ["sweep"],
        "additionalProperties": false,
    });
    schema
}

/// Lets a sweep stand for any key of a table, or of a choice of tables.
fn allow_sweeps(schema: &mut Value) {
    schema
        .get_mut("anyOf")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
        .for_each(allow_sweeps);
    let keys = schema.get_mut("properties").and_then(Value::as_object_mut);
    keys.into_iter().flatten().for_each(|(_, property)| or_sweep(property));
}

fn or_sweep(property: &mut Value) {
    let description = property["description"].as_str().unwrap_or_default().to_owned();
    *property = json!({ "description": description, "anyOf": [property.take(), { "$ref": "#/$defs/Sweep" }] });
}

/// Defines each family as the choice among its registered models.
fn with_models(mut schema: Value, title: &str, registry: &Registry) -> Value {
    let mut definitions = Map::new();
    let mut unpack = |schema: &mut Value| {
        let Some(table) = schema.as_object_mut() else { return };
        table.shift_remove("$schema");
        if let Some(Value::Object(more)) = table.shift_remove("$defs") {
            definitions.extend(more);
        }
    };
    let mut families: indexmap::IndexMap<&str, (Vec<&str>, Vec<Value>)> = Default::default();
    for entry in registry.entries() {
        let mut model = registry.schema(entry).to_value();
        unpack(&mut model);
        model["title"] = entry.name.into();
        model["properties"]["type"] = json!({ "const": entry.name, "description": model["description"].as_str().unwrap_or_default() });
        for common in common_keys(entry.kind, registry) {
            let mut common = common.to_value();
            unpack(&mut common);
            for (key, property) in common["properties"].as_object().into_iter().flatten() {
                model["properties"][key] = property.clone();
            }
        }
        if entry.default != Some(entry.name) {
            let own = model["required"].as_array().into_iter().flatten().cloned();
            model["required"] = own.chain(["type".into()]).collect();
        }
        let (names, models) = families.entry(entry.kind).or_default();
        names.push(entry.name);
        models.push(model);
    }
    let dialect = schema["$schema"].clone();
    unpack(&mut schema);
    for (kind, (names, mut models)) in families {
        // Any text may be the name of a table elsewhere in the scene.
        models.extend([json!({ "enum": names }), json!({ "type": "string" })]);
        definitions.insert(kind.to_owned(), json!({ "anyOf": models }));
    }
    (schema["$schema"], schema["title"], schema["$defs"]) =
        (dialect, title.into(), definitions.into());
    schema
}
