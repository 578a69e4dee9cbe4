//! How the stack was installed, which decides how a person changes it.

use std::collections::HashMap;

use aftercare_rules::Next;
use aftercare_rules::text::{quote, quoted};
use heck::ToSnakeCase;

pub(super) struct Installer {
    way: Way,
    /// The CloudFormation stack's name.
    stack: String,
    pub(super) region: String,
}

enum Way {
    Script,
    /// From Pulumi, the console or the AWS CLI.
    Template,
    StackSet,
    Terraform,
}

impl Installer {
    /// By a function's variables. With none, as before an install, it is the script.
    pub(super) fn of(variables: &HashMap<String, String>, region: &str) -> Self {
        let stack = variables
            .get("AFTERCARE_STACK")
            .map_or("aftercare", |it| it);
        let way = match variables.get("AFTERCARE_INSTALLED_BY").map(String::as_str) {
            Some("terraform") => Way::Terraform,
            _ if stack.starts_with("StackSet-") => Way::StackSet,
            Some("template") => Way::Template,
            _ => Way::Script,
        };
        Self {
            way,
            stack: stack.into(),
            region: region.into(),
        }
    }

    /// `to` begins the sentence, as in "To turn repairs on".
    pub(super) fn set(&self, to: &str, parameter: &str, value: &str) -> Next {
        Next::advice(match self.way {
            Way::Script => return self.script(format!("{to}:"), &format!(" {parameter}={value}")),
            Way::Terraform => {
                let is_bare = value.parse::<bool>().is_ok();
                let value = if is_bare { value.into() } else { quoted(value) };
                let variable = parameter.to_snake_case();
                format!("{to}, set {variable} = {value} on the Terraform module, and apply.")
            }
            _ => format!(
                "{to}, set the parameter {parameter} to {value} {}.",
                self.at()
            ),
        })
    }

    pub(super) fn correct_setting(&self) -> Next {
        Next::advice(match self.way {
            Way::Script => "Run infra/deploy with that parameter corrected.".into(),
            Way::Terraform => "Correct that variable of the Terraform module, and apply.".into(),
            _ => format!("Correct that parameter {}.", self.at()),
        })
    }

    pub(super) fn upgrade(&self) -> Next {
        Next::advice(match self.way {
            Way::Script => {
                return self.script("Upgrade the stack to this CLI's version:".into(), "");
            }
            Way::Terraform => "Apply this CLI's version of the Terraform module and zips.".into(),
            _ => format!(
                "Use this CLI's version of the template and zips {}.",
                self.at()
            ),
        })
    }

    /// For a part that was changed or deleted by hand. CloudFormation does not put one back.
    pub(super) fn restore(&self) -> Next {
        let again = "with ExistingTable=true; the ledger is kept";
        let cure = match self.way {
            Way::Script => "Delete the stack and run infra/deploy again; the ledger is kept".into(),
            Way::Template => format!("Delete the stack, and deploy the template again {again}"),
            Way::StackSet => format!("Delete this stack instance, and create it again {again}"),
            Way::Terraform => "Apply the Terraform module again, which puts it back".into(),
        };
        Next::advice(format!("It was changed outside the stack. {cure}."))
    }

    pub(super) fn script(&self, text: String, arguments: &str) -> Next {
        let mut command = format!("infra/deploy --region {}", self.region);
        if self.stack != "aftercare" {
            command += &format!(" --stack-name {}", quote(&self.stack));
        }
        let command = Some(command + arguments);
        Next { text, command }
    }

    fn at(&self) -> String {
        match self.way {
            Way::StackSet => format!("in the StackSet that made {}", quoted(&self.stack)),
            _ => format!("where you deploy the stack {}", quoted(&self.stack)),
        }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub(in crate::doctor) fn script() -> Installer {
        Installer::of(&HashMap::new(), "us-east-1")
    }

    #[test]
    fn advice_is_in_the_terms_of_the_way_that_the_stack_was_installed() {
        let advice = |by: &str, stack: &str| {
            let variables = [("AFTERCARE_INSTALLED_BY", by), ("AFTERCARE_STACK", stack)];
            let variables = variables.map(|(name, value)| (name.into(), value.into()));
            let installer = Installer::of(&variables.into(), "eu-west-1");
            let next = installer.set("To repair", "DryRun", "false");
            next.command.unwrap_or(next.text)
        };
        assert_eq!(
            advice("script", "care"),
            "infra/deploy --region eu-west-1 --stack-name care DryRun=false"
        );
        assert_eq!(
            advice("terraform", ""),
            "To repair, set dry_run = false on the Terraform module, and apply."
        );
        assert!(advice("template", "care").ends_with("where you deploy the stack \"care\"."));
        assert!(advice("template", "StackSet-care-1").contains("DryRun to false in the StackSet"));
    }
}
