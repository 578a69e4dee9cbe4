//! Inline rules are a resource's whole list, so they delete any rule that has a resource of its own.

use std::collections::BTreeSet;

use aftercare_rules::plan::{Action, Conflict, Plan, Resource, Sides, Tool, fold, is_blank};
use serde_json::Value;

pub(in crate::explain) const RULE_WIPE: Conflict = Conflict {
    code: "rule-wipe",
    summary: "Its inline rules delete the one that {} declares.",
    advice: "Declare all the rules inline, or all as resources of their own.",
};

/// One inline list, and the resources that add to it.
struct List {
    holders: &'static [&'static str],
    spellings: &'static [&'static str],
    rules: &'static [&'static str],
    /// A rule's attribute that names its holder.
    link: &'static [&'static str],
    /// What tells a rule from others, whether it is inline or a resource. It may be several in one.
    keys: fn(&Value) -> Vec<String>,
    is_egress: bool,
}

const GROUP: List = List {
    holders: &["securitygroup", "ec2securitygroup", "defaultsecuritygroup"],
    spellings: &["ingress"],
    rules: &[
        "securitygrouprule",
        "ec2securitygrouprule",
        "vpcsecuritygroupingressrule",
    ],
    link: &["security_group_id", "securityGroupId"],
    keys: permissions,
    is_egress: false,
};
const ACL: List = List {
    holders: &["networkacl", "ec2networkacl", "defaultnetworkacl"],
    rules: &["networkaclrule", "ec2networkaclrule"],
    link: &["network_acl_id", "networkAclId"],
    keys: |rule| words(rule, "ruleno rulenumber"),
    ..GROUP
};
const ROLE: List = List {
    holders: &["iamrole"],
    spellings: &["inline_policy", "inlinePolicies"],
    rules: &["iamrolepolicy"],
    link: &["role"],
    keys: |policy| words(policy, "name"),
    is_egress: false,
};
const LISTS: [List; 7] = [
    GROUP,
    List {
        spellings: &["egress"],
        rules: &[
            "securitygrouprule",
            "ec2securitygrouprule",
            "vpcsecuritygroupegressrule",
        ],
        is_egress: true,
        ..GROUP
    },
    ACL,
    List {
        spellings: &["egress"],
        is_egress: true,
        ..ACL
    },
    List {
        holders: &["routetable", "ec2routetable", "defaultroutetable"],
        spellings: &["route", "routes"],
        rules: &["route", "ec2route"],
        link: &["route_table_id", "routeTableId"],
        keys: |route| words(route, DESTINATIONS),
        is_egress: false,
    },
    ROLE,
    List {
        spellings: &["managed_policy_arns", "managedPolicyArns"],
        rules: &["iamrolepolicyattachment"],
        keys: |policy| {
            policy
                .as_str()
                .map_or_else(|| words(policy, "policyarn"), |arn| vec![arn.into()])
        },
        ..ROLE
    },
];
const DESTINATIONS: &str =
    "cidrblock ipv6cidrblock destinationcidrblock destinationipv6cidrblock destinationprefixlistid";
const SOURCES: &str = "cidrblocks ipv6cidrblocks prefixlistids securitygroups sourcesecuritygroupid \
    cidripv4 cidripv6 prefixlistid referencedsecuritygroupid";

pub(super) fn conflict<'a>(
    resource: &Resource<'_>,
    plan: &Plan<'a>,
) -> Option<(Conflict, &'a str)> {
    let of = resource
        .kind
        .aws()
        .filter(|_| resource.action == Action::Update)?;
    // Pulumi's outputs also have rules that it was told to ignore.
    let is_touched = |list: &List| {
        resource.kind.tool == Tool::Terraform
            || list.spellings.iter().any(|it| resource.named.contains(*it))
    };
    let mut lists = LISTS
        .iter()
        .filter(|list| list.holders.contains(&of) && is_touched(list));
    let other = lists.find_map(|list| list.deleted(&Sides::of(resource), plan))?;
    Some((RULE_WIPE, other))
}

impl List {
    /// The address of a rule that the holder's update deletes, and that stays declared.
    fn deleted<'a>(&self, holder: &Sides<'_>, plan: &Plan<'a>) -> Option<&'a str> {
        let keys = |list: Option<Value>| -> Option<BTreeSet<String>> {
            Some(list?.as_array()?.iter().flat_map(self.keys).collect())
        };
        let [live, wanted] = [&holder.live, &holder.wanted].map(|side| side.value(self.spellings));
        let (gone, id) = (&keys(live)? - &keys(wanted)?, holder.live.text(&["id"])?);
        let is_deleted = |rule: &Resource<'_>| {
            let side = rule.live.filter(|_| rule.stays());
            let side = side.and_then(|side| serde_json::from_str::<Value>(side.get()).ok());
            side.is_some_and(|side| {
                let is_egress = side["type"] == "egress"
                    || side["egress"] == true
                    || rule.kind.name.contains("egress");
                is_egress == self.is_egress && (self.keys)(&side).iter().any(|it| gone.contains(it))
            })
        };
        let mut rules = self
            .rules
            .iter()
            .flat_map(|of| plan.naming(of, self.link, &id));
        rules.find(|rule| is_deleted(rule)).map(|rule| rule.address)
    }
}

/// The values of the attributes with these folded names.
fn words(rule: &Value, names: &str) -> Vec<String> {
    let members = rule.as_object().into_iter().flatten();
    let named = members.filter(|(key, _)| names.split(' ').any(|name| name == fold(key)));
    let values = named.flat_map(|(_, value)| match value {
        Value::Array(items) => &items[..],
        one => std::slice::from_ref(one),
    });
    let values = values.filter(|value| !is_blank(value));
    Vec::from_iter(values.map(|value| value.as_str().map_or_else(|| value.to_string(), Into::into)))
}

/// EC2 keeps one permission for each source, and a tool may show several as one rule.
fn permissions(rule: &Value) -> Vec<String> {
    let protocol = words(rule, "protocol ipprotocol").concat().to_lowercase();
    let traffic = match &*protocol {
        "-1" | "all" => "all".into(),
        _ => [
            protocol,
            words(rule, "fromport").concat(),
            words(rule, "toport").concat(),
        ]
        .join(" "),
    };
    let own = (rule["self"] == true).then(|| "self".into());
    let sources = words(rule, SOURCES).into_iter().chain(own);
    sources
        .map(|source| format!("{traffic} {source}"))
        .collect()
}
