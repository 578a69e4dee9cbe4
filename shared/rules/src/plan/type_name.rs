//! A resource's type, in one spelling for both tools.

/// The tool that wrote a plan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Terraform,
    Pulumi,
}

/// A resource type.
pub struct TypeName {
    pub tool: Tool,
    pub provider: String,
    pub name: String,
}

/// Lower case without punctuation.
pub fn fold(name: &str) -> String {
    let kept = name.chars().filter(|c| !matches!(c, '_' | '-'));
    kept.map(|c| c.to_ascii_lowercase()).collect()
}

impl TypeName {
    /// From `aws_iot_policy`.
    pub fn terraform(name: &str) -> Self {
        let (provider, name) = name.split_once('_').unwrap_or((name, ""));
        Self {
            tool: Tool::Terraform,
            provider: fold(provider),
            name: fold(name),
        }
    }

    /// From `aws:iot/policy:Policy`.
    pub fn pulumi(token: &str) -> Self {
        let mut parts = token.split(':');
        let mut part = || parts.next().unwrap_or_default();
        let (provider, module, name) = (part(), part(), part());
        let module = module.split('/').next().filter(|module| *module != "index");
        Self {
            tool: Tool::Pulumi,
            provider: fold(provider),
            name: fold(module.unwrap_or_default()) + &fold(name),
        }
    }

    /// The type's name if it is the AWS provider's.
    pub fn aws(&self) -> Option<&str> {
        (self.provider == "aws").then_some(&self.name)
    }
}
