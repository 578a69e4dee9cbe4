//! Which resources an attribute refers to, from a Terraform plan's copy of the configuration.
//!
//! That copy has no locals, so a reference through one is not found.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Module<'a> {
    #[serde(borrow, deserialize_with = "by_address")]
    resources: HashMap<String, Block<'a>>,
    #[serde(borrow)]
    module_calls: HashMap<String, Block<'a>>,
    #[serde(borrow)]
    outputs: HashMap<String, Block<'a>>,
}

/// A resource, a call of a module, or an output.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Block<'a> {
    address: String,
    #[serde(borrow, alias = "expression")]
    expressions: Option<&'a RawValue>,
    #[serde(borrow)]
    module: Option<Box<Module<'a>>>,
}

fn by_address<'de: 'a, 'a, D: Deserializer<'de>>(
    blocks: D,
) -> Result<HashMap<String, Block<'a>>, D::Error> {
    let blocks = Vec::<Block<'a>>::deserialize(blocks)?.into_iter();
    Ok(blocks.map(|it| (it.address.clone(), it)).collect())
}

impl Block<'_> {
    /// With no name, the whole of it.
    fn references(&self, attribute: Option<&str>) -> Vec<String> {
        let all = self
            .expressions
            .and_then(|it| serde_json::from_str(it.get()).ok());
        let all: Value = all.unwrap_or_default();
        let (mut left, mut found) = (vec![attribute.map_or(&all, |name| &all[name])], Vec::new());
        while let Some(value) = left.pop() {
            let references = value["references"].as_array().into_iter().flatten();
            found.extend(references.filter_map(Value::as_str).map(without_indexes));
            let members = value.as_object().into_iter().flatten();
            left.extend(members.filter(|it| it.0 != "constant_value").map(|it| it.1));
            left.extend(value.as_array().into_iter().flatten());
        }
        found
    }
}

impl Module<'_> {
    /// The resources behind an attribute of the one at `address`. No address has indexes.
    pub(super) fn behind(&self, address: &str, attribute: &str) -> BTreeSet<String> {
        let (mut path, mut name) = (Vec::new(), address);
        while let Some((module, rest)) = name
            .strip_prefix("module.")
            .and_then(|it| it.split_once('.'))
        {
            path.push(module.to_owned());
            name = rest;
        }
        let within = |path: &[String], block: Option<&Block<'_>>, attribute: Option<&str>| {
            let references = block.into_iter().flat_map(|it| it.references(attribute));
            Vec::from_iter(references.map(|reference| (path.to_vec(), reference)))
        };
        let block = self.at(&path).and_then(|module| module.resources.get(name));
        let mut left = within(&path, block, Some(attribute));
        let (mut found, mut followed) = (BTreeSet::new(), BTreeSet::new());
        while let Some((path, reference)) = left.pop() {
            if !followed.insert((path.clone(), reference.clone())) {
                continue;
            }
            match Vec::from_iter(reference.split('.'))[..] {
                ["var", variable, ..] => {
                    left.extend(path.split_last().into_iter().flat_map(|(call, outer)| {
                        let call = self.at(outer).and_then(|it| it.module_calls.get(call));
                        within(outer, call, Some(variable))
                    }))
                }
                ["module", module, output, ..] => {
                    let inner = [&path[..], &[module.into()]].concat();
                    let output = self.at(&inner).and_then(|it| it.outputs.get(output));
                    left.extend(within(&inner, output, None));
                }
                _ => {
                    let modules = String::from_iter(path.iter().map(|it| format!("module.{it}.")));
                    found.insert(modules + &reference);
                }
            }
        }
        found
    }

    fn at(&self, path: &[String]) -> Option<&Self> {
        (path.iter()).try_fold(self, |outer, name| {
            outer.module_calls.get(name)?.module.as_deref()
        })
    }
}

/// `module.a.b.c`, from `module.a["x]"].b.c[0]`.
pub(super) fn without_indexes(address: &str) -> String {
    let mut parts = address.splitn(2, '[');
    let mut plain = String::from(parts.next().unwrap_or_default());
    let mut rest = parts.next();
    while let Some(index) = rest {
        let mut keys = serde_json::Deserializer::from_str(index).into_iter::<Value>();
        keys.next();
        let after = index
            .get(keys.byte_offset()..)
            .and_then(|it| it.split_once(']'));
        let mut parts = after.unwrap_or_default().1.splitn(2, '[');
        plain += parts.next().unwrap_or_default();
        rest = parts.next();
    }
    plain
}
