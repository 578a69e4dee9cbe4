//! Whether a resource is ours to repair, to report on, or to leave alone.

use std::collections::BTreeMap;

use crate::Settings;
use crate::text::quoted;

/// A resource's tags.
pub type Tags = BTreeMap<String, String>;

/// What may be done about a resource, ordered from the most cautious.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Off,
    Report,
    Repair,
}

/// A resource's mode, and what gave it that.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scope {
    pub mode: Mode,
    /// A sentence for the outcome.
    pub why: String,
    pub by_tag: bool,
    /// What the lists also know it by.
    pub alias: Option<String>,
}

impl Scope {
    /// The scope of a resource that goes by any of `names`.
    pub fn of(settings: &Settings, names: &[&str], tags: &Tags) -> Self {
        if names.iter().any(|name| settings.ignore.matches(name)) {
            return Self::new(Mode::Off, "Its name is on the ignore list.");
        }
        let tagged = tags
            .iter()
            .filter(|(key, _)| key.eq_ignore_ascii_case("aftercare"))
            .map(|(_, value)| Self::tagged(value))
            .min_by_key(|scope| scope.mode);
        tagged.unwrap_or_else(|| {
            if names.iter().any(|name| settings.repair.matches(name)) {
                Self::new(Mode::Repair, "Its name is on the repair list.")
            } else {
                Self::new(Mode::Report, "It is not opted in.")
            }
        })
    }

    pub fn new(mode: Mode, why: impl Into<String>) -> Self {
        Self {
            mode,
            why: why.into(),
            by_tag: false,
            alias: None,
        }
    }

    fn tagged(value: &str) -> Self {
        let (mode, remark) = match value.to_lowercase().as_str() {
            "repair" => (Mode::Repair, ""),
            "report" => (Mode::Report, ""),
            "off" => (Mode::Off, ""),
            _ => (Mode::Report, ", which is none of repair, report and off"),
        };
        Self {
            by_tag: true,
            ..Self::new(
                mode,
                format!(
                    "Its aftercare tag is {value}{remark}.",
                    value = quoted(value)
                ),
            )
        }
    }

    pub fn opted_in(&self) -> bool {
        self.mode == Mode::Repair
    }

    /// Naming a resource is an opt-in, but does not lift `off`.
    pub fn named(self) -> Self {
        match self.mode {
            Mode::Report => Self {
                alias: self.alias,
                ..Self::new(Mode::Repair, "It was named in a manual repair.")
            },
            _ => self,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::tests::load;

    fn scope(name: &str, tags: &[(&str, &str)]) -> Scope {
        let lists = [
            ("AFTERCARE_IOT_POLICY_REPAIR", "prod-*, shop/*"),
            ("AFTERCARE_IOT_POLICY_IGNORE", "*-old"),
        ];
        let tags = tags.iter().map(|&(k, v)| (k.into(), v.into())).collect();
        Scope::of(&load(&lists, None).unwrap(), &[name], &tags)
    }

    #[test]
    fn the_first_match_wins() {
        assert_eq!(
            scope("prod-old", &[("aftercare", "repair")]).mode,
            Mode::Off
        );
        assert_eq!(scope("prod-a", &[("aftercare", "OFF")]).mode, Mode::Off);
        assert_eq!(scope("prod-a", &[("Aftercare", "off")]).mode, Mode::Off);
        assert_eq!(scope("dev", &[("aftercare", "Repair")]).mode, Mode::Repair);
        assert_eq!(scope("prod-a", &[]).mode, Mode::Repair);
        assert_eq!(scope("dev", &[]).mode, Mode::Report);
    }

    #[test]
    fn a_star_does_not_cross_a_slash() {
        assert_eq!(scope("prod-api/live", &[]).mode, Mode::Report);
        assert_eq!(scope("shop/live", &[]).mode, Mode::Repair);
    }

    #[test]
    fn an_unknown_tag_value_only_reports_and_says_why() {
        let scope = scope("prod-a", &[("aftercare", "true")]);
        assert_eq!(scope.mode, Mode::Report);
        assert!(scope.why.contains("\"true\""));
    }

    #[test]
    fn naming_opts_in_but_does_not_lift_off() {
        assert_eq!(scope("dev", &[]).named().mode, Mode::Repair);
        assert_eq!(scope("dev-old", &[]).named().mode, Mode::Off);
    }
}
