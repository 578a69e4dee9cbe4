//! Terraform and OpenTofu: the state as it is stored, and as `show -json` prints it.

use std::borrow::Cow;

use aftercare_rules::state::{Attributes, Resource, ResourceType, is_same_attribute};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{State, covered, malformed};

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Managed,
    Data,
    Ephemeral,
}

#[derive(Deserialize)]
pub(super) struct Stored<'a> {
    module: Option<String>,
    mode: Mode,
    #[serde(borrow)]
    r#type: Cow<'a, str>,
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow)]
    instances: Box<[Instance<'a>]>,
}

#[derive(Deserialize)]
struct Instance<'a> {
    #[serde(borrow)]
    index_key: Option<&'a RawValue>,
    deposed: Option<IgnoredAny>,
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
    #[serde(borrow)]
    sensitive_attributes: Option<&'a RawValue>,
}

pub(super) fn read_stored(stored: &[Stored<'_>], state: &mut State) -> Result<(), String> {
    for block in stored.iter().filter(|block| block.mode == Mode::Managed) {
        let current = block.instances.iter().filter(|one| one.deposed.is_none());
        let Some((kind, of)) = covered(|of| of.terraform == block.r#type) else {
            state.uncovered += current.count();
            continue;
        };
        let module = block.module.as_ref().map(|module| format!("{module}."));
        let module = module.unwrap_or_default();
        for instance in current {
            let index = instance.index_key.map(|key| format!("[{key}]"));
            let index = index.unwrap_or_default();
            let address = format!("{module}{}.{}{index}", block.r#type, block.name);
            let secret = is_secret(instance.sensitive_attributes, |paths| {
                names_content(paths, of)
            });
            state.add(kind, resource(address, of, instance.attributes, secret)?);
        }
    }
    Ok(())
}

#[derive(Deserialize)]
pub(super) struct Shown<'a> {
    #[serde(borrow)]
    pub(super) root_module: Module<'a>,
}

#[derive(Deserialize)]
pub(super) struct Module<'a> {
    #[serde(borrow, default)]
    resources: Vec<ShownResource<'a>>,
    #[serde(borrow, default)]
    child_modules: Vec<Module<'a>>,
}

#[derive(Deserialize)]
struct ShownResource<'a> {
    #[serde(borrow)]
    address: Cow<'a, str>,
    mode: Mode,
    #[serde(borrow)]
    r#type: Cow<'a, str>,
    deposed_key: Option<IgnoredAny>,
    #[serde(borrow)]
    values: Option<&'a RawValue>,
    #[serde(borrow)]
    sensitive_values: Option<&'a RawValue>,
}

pub(super) fn read_shown(module: &Module<'_>, state: &mut State) -> Result<(), String> {
    let current = |one: &&ShownResource<'_>| one.mode == Mode::Managed && one.deposed_key.is_none();
    for shown in module.resources.iter().filter(current) {
        let Some((kind, of)) = covered(|of| of.terraform == shown.r#type) else {
            state.uncovered += 1;
            continue;
        };
        let secret = is_secret(shown.sensitive_values, |marks| marks_content(marks, of));
        state.add(
            kind,
            resource(shown.address.to_string(), of, shown.values, secret)?,
        );
    }
    (module.child_modules.iter()).try_for_each(|child| read_shown(child, state))
}

fn resource(
    address: String,
    of: &'static ResourceType,
    attributes: Option<&RawValue>,
    secret: bool,
) -> Result<Resource, String> {
    let seen = Attributes::read(attributes).ok_or_else(|| malformed(&address))?;
    Ok(Resource {
        address,
        of,
        id: seen.get("id").word().unwrap_or_default(),
        region: seen.region(),
        secret: secret || seen.has_secret_in(of.content),
        seen,
        inputs: None,
        saved: None,
    })
}

/// Marks that cannot be read hide everything.
fn is_secret(marks: Option<&RawValue>, hide: impl Fn(&Value) -> bool) -> bool {
    marks.is_some_and(|marks| {
        serde_json::from_str(marks.get())
            .ok()
            .is_none_or(|marks| hide(&marks))
    })
}

/// `sensitive_attributes` is a list of paths. An empty path is the whole resource.
fn names_content(paths: &Value, of: &ResourceType) -> bool {
    let leads_to_content = |path: &Value| {
        let first = path.pointer("/0/value").and_then(Value::as_str);
        first.is_none_or(|name| of.content.iter().any(|ours| is_same_attribute(ours, name)))
    };
    (paths.as_array()).is_none_or(|paths| paths.iter().any(leads_to_content))
}

/// `sensitive_values` has the resource's own shape, with `true` at each secret.
fn marks_content(marks: &Value, of: &ResourceType) -> bool {
    fn any(marks: &Value) -> bool {
        match marks {
            Value::Object(map) => map.values().any(any),
            Value::Array(items) => items.iter().any(any),
            mark => *mark == true,
        }
    }
    *marks == true || (of.content.iter()).any(|name| marks.get(name).is_some_and(any))
}
