//! A kind's settings, read from `AFTERCARE_*` variables.

use std::ops::RangeInclusive;
use std::time::Duration;

use glob::{MatchOptions, Pattern};
use serde::{Deserialize, Serialize};

use crate::text::quoted;
use crate::{Error, Manifest, Result, Setting};

/// The lists, the settle time and the dry-run switch that one kind runs with.
#[derive(Debug, Clone)]
pub struct Settings {
    pub(crate) repair: Globs,
    pub(crate) ignore: Globs,
    /// The roles that a repair may pass to AWS. `None` sets no limit.
    roles: Option<Globs>,
    pub keep_versions: usize,
    pub dry_run: bool,
    pub settle: Duration,
    /// Each metric is billed, so only one is written.
    pub is_lean: bool,
    installation: Installation,
}

/// What a function is told of its stack, so that `status` can tell silence from health.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Installation {
    /// The kinds that are switched on.
    pub kinds: Option<Vec<String>>,
    /// After this long with no finished sweep, something is wrong.
    pub missed_sweep_hours: Option<u64>,
}

/// The settings that a sweep leaves in the ledger, for the CLI to start from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recorded {
    pub repair: String,
    pub ignore: String,
    pub keep_versions: usize,
    /// Format 1 did not record it.
    pub settle_seconds: Option<usize>,
    #[serde(default)]
    pub installation: Installation,
}

impl Settings {
    /// A variable wins over what a sweep recorded, and that over the default.
    pub fn load(
        kind: &Manifest,
        variables: &dyn Fn(&str) -> Option<String>,
        recorded: Option<&Recorded>,
    ) -> Result<Self> {
        let prefix = format!("AFTERCARE_{}", kind.name.to_uppercase().replace('-', "_"));
        let list = |suffix, fallback: &str| {
            let name = format!("{prefix}_{suffix}");
            Globs::parse(&name, variables(&name).as_deref().unwrap_or(fallback))
        };
        // An empty list means "none"; any other empty variable is as good as unset.
        let value = |name: &str| variables(name).filter(|value| !value.trim().is_empty());
        let number = |name: &str, range: RangeInclusive<usize>, default| match value(name) {
            None => Ok(default),
            Some(text) => {
                let number = text.trim().parse().ok().filter(|n| range.contains(n));
                let wanted = format!("a whole number from {} to {}", range.start(), range.end());
                number.ok_or_else(|| bad(name, &text, &wanted))
            }
        };
        let dry_run = match value("AFTERCARE_DRY_RUN") {
            None => false,
            Some(text) => (text.trim().to_lowercase().parse())
                .map_err(|_| bad("AFTERCARE_DRY_RUN", &text, "true or false"))?,
        };
        let is_lean = match value("AFTERCARE_MONITORING").as_deref().map(str::trim) {
            None | Some("full") => false,
            Some("lean") => true,
            Some(other) => return Err(bad("AFTERCARE_MONITORING", other, "full or lean")),
        };
        let settle = recorded.and_then(|r| r.settle_seconds).unwrap_or(60);
        let settle = number("AFTERCARE_SETTLE_SECONDS", 0..=1800, settle)?;
        let roles = format!("{prefix}_ROLES");
        let roles = variables(&roles).map(|list| Globs::of_roles(&roles, &list));
        let mut keep_versions = recorded.map_or(0, |r| r.keep_versions);
        for parameter in kind.parameters {
            if let Setting::KeepVersions { least, most } = parameter.setting {
                let default = recorded.map_or(most, |r| r.keep_versions);
                keep_versions = number(&format!("{prefix}_KEEP_VERSIONS"), least..=most, default)?;
            }
        }
        let hours = number("AFTERCARE_MISSED_SWEEP_HOURS", 1..=168, 0)?;
        let words = |list: String| {
            let words = list.split(',').map(str::trim);
            Vec::from_iter(words.filter(|word| !word.is_empty()).map(String::from))
        };
        Ok(Self {
            installation: Installation {
                kinds: value("AFTERCARE_KINDS").map(words),
                missed_sweep_hours: (hours > 0).then_some(hours as u64),
            },
            roles: roles.transpose()?,
            repair: list(
                "REPAIR",
                recorded.map_or(kind.default_repair, |r| &r.repair),
            )?,
            ignore: list("IGNORE", recorded.map_or("", |r| &r.ignore))?,
            keep_versions,
            dry_run,
            is_lean,
            settle: Duration::from_secs(settle as u64),
        })
    }

    /// Whether the repair list has this very name, not just a glob that matches it.
    pub fn lists_exactly(&self, name: &str) -> bool {
        self.repair.0.iter().any(|glob| glob.as_str() == name)
    }

    /// As in IAM, and unlike in the lists of names, a `*` takes in a role's path.
    pub fn may_pass(&self, role: &str) -> bool {
        let admits = |roles: &Globs| roles.0.iter().any(|glob| glob.matches(role));
        self.roles.as_ref().is_none_or(admits)
    }

    /// The ARN of a role of this account that may be passed, with `filler` for what is left open.
    pub fn passable_role(&self, account: &str, filler: &str) -> Option<String> {
        let own = format!(":iam::{account}:");
        let globs = self.roles.iter().flat_map(|roles| &roles.0);
        let mut roles =
            globs.map(|glob| glob.as_str().replace(":iam::*:", &own).replace('*', filler));
        roles.find(|role| role.contains(&own))
    }

    pub fn recorded(&self) -> Recorded {
        Recorded {
            repair: self.repair.text(),
            ignore: self.ignore.text(),
            keep_versions: self.keep_versions,
            settle_seconds: self.settle.as_secs().try_into().ok(),
            installation: self.installation.clone(),
        }
    }
}

fn bad(name: &str, value: &str, wanted: &str) -> Error {
    Error::Input(format!(
        "{name} is {value}; set it to {wanted}",
        value = quoted(value)
    ))
}

/// Patterns for names, in which `*` does not cross a `/`.
#[derive(Debug, Clone)]
pub struct Globs(Vec<Pattern>);

impl Globs {
    /// An error calls the list by the name `variable`.
    pub fn parse(variable: &str, list: &str) -> Result<Self> {
        let globs = list.split(',').map(str::trim).filter(|g| !g.is_empty());
        let globs = globs.map(|glob| {
            let wanted = |why| format!("comma-separated globs such as prod-*,edge ({why})");
            if glob.contains(['{', '}', '\u{fffd}']) {
                return Err(bad(variable, list, &wanted("braces are not expanded")));
            }
            Pattern::new(glob).map_err(|error| bad(variable, list, &wanted(error.msg)))
        });
        globs.collect::<Result<_>>().map(Self)
    }

    fn of_roles(variable: &str, list: &str) -> Result<Self> {
        let roles = Self::parse(variable, list)?;
        if roles.0.iter().all(|role| role.as_str().starts_with("arn:")) {
            return Ok(roles);
        }
        Err(bad(variable, list, "comma-separated role ARNs"))
    }

    pub fn matches(&self, name: &str) -> bool {
        let options = MatchOptions {
            require_literal_separator: true,
            ..MatchOptions::new()
        };
        self.0.iter().any(|glob| glob.matches_with(name, options))
    }

    fn text(&self) -> String {
        let globs: Vec<_> = self.0.iter().map(Pattern::as_str).collect();
        globs.join(",")
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    const KEEP_VERSIONS: &str = "AFTERCARE_IOT_POLICY_KEEP_VERSIONS";
    const KIND: Manifest = Manifest {
        name: "iot-policy",
        default_repair: "*",
        parameters: &[crate::Parameter {
            name: "",
            description: "",
            setting: Setting::KeepVersions { least: 2, most: 4 },
        }],
        ..Manifest::EMPTY
    };

    pub(crate) fn load(pairs: &[(&str, &str)], recorded: Option<&Recorded>) -> Result<Settings> {
        let find = |name: &str| pairs.iter().find(|p| p.0 == name).map(|p| p.1.to_owned());
        Settings::load(&KIND, &find, recorded)
    }

    #[test]
    fn a_bad_value_names_its_variable() {
        for pair in [
            ("AFTERCARE_DRY_RUN", "yes please"),
            ("AFTERCARE_SETTLE_SECONDS", "-1"),
            ("AFTERCARE_MONITORING", "none"),
            (KEEP_VERSIONS, "1"),
            (KEEP_VERSIONS, "5"),
            ("AFTERCARE_IOT_POLICY_IGNORE", "prod-["),
            ("AFTERCARE_IOT_POLICY_IGNORE", "{a,b}"),
        ] {
            let error = load(&[pair], None).unwrap_err().to_string();
            assert!(error.starts_with(pair.0), "{error}");
        }
    }

    #[test]
    fn a_pattern_of_roles_admits_what_iam_would() {
        let list = "arn:aws:iam::444455556666:role/theirs,arn:aws:iam::*:role/*copy-*";
        let settings = load(&[("AFTERCARE_IOT_POLICY_ROLES", list)], None).unwrap();
        let role = |name| format!("arn:aws:iam::111122223333:role/{name}");
        assert!(settings.may_pass(&role("copy-orders")));
        assert!(settings.may_pass(&role("service-role/copy-orders")));
        assert!(!settings.may_pass(&role("admin")));
        assert!(!settings.may_pass(&role("theirs")));
        let made_up = settings.passable_role("111122223333", "x");
        assert_eq!(made_up, Some(role("xcopy-x")));
    }

    #[test]
    fn a_variable_wins_over_the_recorded_value_and_that_over_the_default() {
        let recorded = Recorded {
            repair: "a".into(),
            ignore: "b".into(),
            keep_versions: 3,
            settle_seconds: Some(300),
            installation: Installation::default(),
        };
        let settings = load(&[("AFTERCARE_IOT_POLICY_REPAIR", "")], Some(&recorded)).unwrap();
        assert!(!settings.repair.matches("a"));
        assert!(settings.ignore.matches("b"));
        assert_eq!(settings.keep_versions, 3);
        assert_eq!(settings.settle, Duration::from_secs(300));
    }
}
