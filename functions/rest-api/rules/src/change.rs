//! A call that changes an API's definition: what it is aimed at, and which parts it can alter.

use serde::{Deserialize, Serialize};

use crate::parts::{AUTHORIZATION, Class, INTEGRATION, MESSAGES, Part, setting};

/// `CALL|DETAIL|SUBJECT`. It leaves out the content, so a second try is the same change.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Change(String);

/// The subject of a call whose event hides it.
pub(crate) const HIDDEN: &str = "?";

/// The details of an import, and of a setting's patch.
pub(crate) const MERGE: &str = "merge";
pub(crate) const OVERWRITE: &str = "overwrite";
/// An overwrite that had warnings, or whose event does not show that it had none.
pub(crate) const DOUBTFUL_OVERWRITE: &str = "doubtful";
pub(crate) const SET: &str = "set";
pub(crate) const REMOVE: &str = "remove";

/// One aspect of one part, as far as a call could be aimed at it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Target<'a> {
    pub(crate) part: &'a Part,
    /// Of a route, this is its resource's.
    pub(crate) id: &'a str,
    pub(crate) aspect: usize,
    pub(crate) is_gone: bool,
}

impl Target<'_> {
    /// The subjects of the calls that name it.
    pub(crate) fn subjects(&self) -> [String; 2] {
        let named = match self.part.as_route() {
            Some((verb, _)) => format!("{} {verb}", self.id),
            None => self.part.name().into(),
        };
        [named, self.id.into()]
    }

    fn is_named(&self, subject: &str) -> bool {
        !subject.is_empty() && self.subjects().iter().any(|named| named == subject)
    }
}

impl Change {
    pub(crate) fn new(call: &str, detail: &str, subject: &str) -> Self {
        let subject: String = subject.chars().take(128).collect();
        Self(format!("{call}|{detail}|{subject}"))
    }

    /// Stands for calls that we could not keep one by one.
    pub(crate) fn any() -> Self {
        Self::new("", "", HIDDEN)
    }

    fn field(&self, position: usize) -> &str {
        self.0.splitn(3, '|').nth(position).unwrap_or_default()
    }

    pub(crate) fn call(&self) -> &str {
        self.field(0)
    }

    pub(crate) fn detail(&self) -> &str {
        self.field(1)
    }

    pub(crate) fn subject(&self) -> &str {
        self.field(2)
    }

    /// The resource's, in a call on a route.
    pub(crate) fn id(&self) -> &str {
        self.subject().split(' ').next().unwrap_or_default()
    }

    pub(crate) fn is_import(&self) -> bool {
        matches!(self.call(), "PutRestApi" | "ImportRestApi")
    }

    pub(crate) fn is_merge(&self) -> bool {
        self.is_import() && !self.overwrites()
    }

    pub(crate) fn overwrites(&self) -> bool {
        self.is_import() && self.detail() != MERGE
    }

    /// Whether it can alter parts that its subject does not name.
    pub(crate) fn is_broad(&self) -> bool {
        self.is_import()
            || matches!(self.subject(), HIDDEN | setting::ENDPOINT_TYPE)
            || matches!(self.call(), "DeleteResource" | "UpdateResource")
    }

    pub(crate) fn can_alter(&self, target: &Target<'_>) -> bool {
        let (call, subject) = (self.call(), self.subject());
        let is_aimed = || subject == HIDDEN || target.is_named(subject);
        let thing = ["Create", "Put", "Update", "Delete"]
            .iter()
            .find_map(|verb| call.strip_prefix(verb));
        match (thing.unwrap_or_default(), target.part.class()) {
            ("", _) => true,
            _ if self.is_import() => self.overwrites() || !target.is_gone,
            // A resource takes its children with it.
            ("Resource", Class::Route) => match call {
                "DeleteResource" => target.is_gone || is_aimed(),
                _ => call == "UpdateResource",
            },
            ("Method", Class::Route) => {
                (call == "DeleteMethod" || target.aspect != INTEGRATION) && is_aimed()
            }
            ("MethodResponse", Class::Route) => target.aspect == MESSAGES && is_aimed(),
            ("Integration" | "IntegrationResponse", Class::Route) => {
                target.aspect == INTEGRATION && is_aimed()
            }
            ("RestApi", Class::Setting) if subject == setting::ENDPOINT_TYPE => {
                use setting::{ACCESS_MODE, ENDPOINT_TYPE, SECURITY_POLICY, VPC_ENDPOINTS};
                [ENDPOINT_TYPE, VPC_ENDPOINTS, SECURITY_POLICY, ACCESS_MODE]
                    .contains(&target.part.label())
            }
            ("RestApi", Class::Setting)
            | ("Model", Class::Model)
            | ("RequestValidator", Class::Validator)
            | ("Authorizer", Class::Authorizer)
            | ("GatewayResponse", Class::GatewayResponse) => {
                target.aspect == AUTHORIZATION && is_aimed()
            }
            _ => false,
        }
    }

    /// Whether it may have made this route's resource. Its event names only the last segment.
    pub(crate) fn creates_resource_of(&self, route: &Part) -> bool {
        fn last_segment(path: &str) -> Option<&str> {
            Some(path.rsplit_once('/')?.1)
        }
        self.call() == "CreateResource"
            && (route.as_route())
                .is_some_and(|(_, path)| last_segment(path) == last_segment(self.subject()))
    }

    /// The part other than a route that it makes, which may be all that we know of that part.
    pub(crate) fn made_part(&self) -> Option<Part> {
        let class = match self.call() {
            _ if self.subject() == HIDDEN => return None,
            "UpdateRestApi" if self.detail() == SET => Class::Setting,
            "CreateModel" => Class::Model,
            "CreateRequestValidator" => Class::Validator,
            "CreateAuthorizer" => Class::Authorizer,
            "PutGatewayResponse" => Class::GatewayResponse,
            _ => return None,
        };
        Some(Part::named(class, self.subject()))
    }

    /// The part other than a route that it asks to go, which may be all that we know of that part.
    pub(crate) fn removed_part(&self) -> Option<Part> {
        let class = match self.call() {
            "UpdateRestApi" if self.detail() == REMOVE => Class::Setting,
            "DeleteModel" => Class::Model,
            "DeleteRequestValidator" => Class::Validator,
            "DeleteAuthorizer" => Class::Authorizer,
            "DeleteGatewayResponse" => Class::GatewayResponse,
            _ => return None,
        };
        Some(Part::named(class, self.subject()))
    }

    /// Whether it asks for this very route or setting to go.
    pub(crate) fn removes(&self, target: &Target<'_>) -> bool {
        let removes = match self.call() {
            "UpdateRestApi" => self.detail() == REMOVE,
            call => matches!(call, "DeleteMethod" | "DeleteResource" | "UpdateResource"),
        };
        removes && target.is_named(self.subject())
    }
}
