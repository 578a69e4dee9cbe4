//! How a kind's resources look in a Terraform or Pulumi plan, for `aftercare explain`.
//!
//! A type or an attribute that is passed as text is [`fold`]ed, and a type lacks its provider.

mod inline;
mod resource;
mod type_name;

use std::cell::RefCell;
use std::collections::HashMap;

pub use self::inline::Inline;
pub use self::resource::{Action, Attributes, Resource, Sides, UNKNOWN, is_blank};
pub use self::type_name::{Tool, TypeName, fold};

/// A kind's answers about a plan. It is asked about every resource of the AWS provider.
pub trait InPlan: Sync {
    /// The setting that a resource of this type owns, and the attribute that names its holder.
    fn setting(&self, _of: &str) -> Option<(&'static str, &'static [&'static str])> {
        None
    }

    /// Every conflict that the kind can name, besides [`SECOND_OWNER`].
    fn conflicts(&self) -> &'static [Conflict] {
        &[]
    }

    /// How a change erases or fights what is set elsewhere, and the address of what sets it.
    fn conflict<'a>(
        &self,
        _resource: &Resource<'_>,
        _plan: &Plan<'a>,
    ) -> Option<(Conflict, &'a str)> {
        None
    }

    /// How a real change will not be put in force, the address of what goes on without it, and
    /// what to do before the conflict's own advice. `changed` has the attributes that were edited.
    fn undelivered<'a>(
        &self,
        _resource: &Resource<'_>,
        _changed: &[&str],
        _plan: &Plan<'a>,
    ) -> Option<(Conflict, &'a str, String)> {
        None
    }

    /// An attribute that [`InPlan::conflict`] had to pass over.
    fn unread(&self, _resource: &Resource<'_>) -> Option<&'static str> {
        None
    }

    /// The ARN that a short form in this resource's policy stands for.
    fn policy_arn(&self, _resource: &Resource<'_>, _plan: &Plan<'_>) -> Option<String> {
        None
    }

    /// Whether AWS reads the attribute as JSON or YAML.
    fn is_document(&self, _of: &str, _attribute: &str) -> bool {
        false
    }

    fn computed(&self, _of: &str) -> Option<Computed> {
        None
    }
}

/// The attributes that no one can set, and that Terraform shows as unknown in any update. With
/// them come two versions that must be equal, or else the update also activates the later one.
pub type Computed = (&'static [&'static str], [&'static str; 2]);

/// A setting of which there is one, and the id of the resource that has it.
pub type Setting = (&'static str, String);

/// One way in which a change fights another. In the summary, `{}` stands for the other resource.
#[derive(Clone, Copy)]
pub struct Conflict {
    pub code: &'static str,
    pub summary: &'static str,
    pub advice: &'static str,
}

/// Two resources write one setting.
pub const SECOND_OWNER: Conflict = Conflict {
    code: "second-owner",
    summary: "It writes a setting that {} also owns, so each overwrites the other.",
    advice: "Declare the setting in one resource, and drop the other from the state without destroying it.",
};

/// What a plan's resources are to each other.
#[derive(Default)]
pub struct Plan<'a> {
    resources: &'a [Resource<'a>],
    /// The owners that remain after the deployment. Empty if the plan removes them all.
    pub owners: HashMap<Setting, Vec<&'a Resource<'a>>>,
    /// The AWS provider's major and minor version are at least these.
    pub aws_provider: [u32; 2],
    indexes: RefCell<HashMap<(&'static str, Spellings), Index<'a>>>,
}

type Spellings = &'static [&'static str];
type Index<'a> = HashMap<String, Vec<&'a Resource<'a>>>;

impl<'a> Plan<'a> {
    /// `owned` gives the setting that a resource owns.
    pub fn new(
        resources: &'a [Resource<'a>],
        owned: impl Fn(&Resource<'_>) -> Option<Setting>,
    ) -> Self {
        let mut plan = Self {
            resources,
            ..Self::default()
        };
        for resource in resources {
            if let Some(setting) = owned(resource) {
                let owners = plan.owners.entry(setting).or_default();
                if resource.stays() {
                    owners.push(resource);
                }
            }
        }
        plan
    }

    /// The resource of this type that exists under this id.
    pub fn existing(&self, of: &'static str, id: &str) -> Option<&'a Resource<'a>> {
        let mut found = self.naming(of, &["id"], id).into_iter();
        found.rfind(|one| one.live.is_some())
    }

    /// The resources of this type that have this value in an attribute, or will be made with it.
    pub fn naming(
        &self,
        of: &'static str,
        attribute: Spellings,
        value: &str,
    ) -> Vec<&'a Resource<'a>> {
        let index = || {
            let mut index = Index::new();
            for one in self
                .resources
                .iter()
                .filter(|one| one.kind.aws() == Some(of))
            {
                let side = Attributes::read(one.live.or(one.wanted));
                if let Some(value) = side.and_then(|side| side.text(attribute)) {
                    index.entry(value).or_default().push(one);
                }
            }
            index
        };
        let mut indexes = self.indexes.borrow_mut();
        let index = indexes.entry((of, attribute)).or_insert_with(index);
        index.get(value).cloned().unwrap_or_default()
    }
}
