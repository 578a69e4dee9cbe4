//! Every answer that `explain` can give, besides the conflicts. The codes are stable, and the manual lists them.

use std::fmt;

use aftercare_rules::plan::Action;
use clap::ValueEnum;
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Verdict {
    Phantom,
    Real,
    Unknown,
    Conflict,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

macro_rules! causes {
    ($($verdict:ident { $($name:ident $code:literal $summary:literal $($next:literal)?;)* })*) => {
        /// In order of precedence: a change gets the first cause that it has.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub(super) enum Cause { $($($name,)*)* }

        impl Cause {
            #[cfg(test)]
            pub(super) const ALL: &[Self] = &[$($(Self::$name,)*)*];

            pub(super) fn verdict(self) -> Verdict {
                match self { $($(Self::$name => Verdict::$verdict,)*)* }
            }

            pub(super) fn code(self) -> &'static str {
                match self { $($(Self::$name => $code,)*)* }
            }

            /// `{}` stands for the attributes, or for the other resource.
            pub(super) fn summary(self) -> &'static str {
                match self { $($(Self::$name => $summary,)*)* }
            }

            pub(super) fn next(self) -> Option<&'static str> {
                match self { $($(Self::$name => None$(.or(Some($next)))?,)*)* }
            }
        }
    };
}

causes! {
    Real {
        Create "create" "It will be created.";
        Delete "delete" "It will be deleted.";
        Replace "replace" "It will be destroyed and made again.";
        Import "import" "It will be imported into the state.";
        Forget "forget" "It will leave the state, and go on existing.";
        Invoke "invoke" "The action will be run.";
        ValueChanged "value-changed" "There is a new value in {}.";
        SecretChanged "secret-changed" "The saved plan shows that the secret in {} changed.";
        SecrecyChanged "secrecy-changed"
            "The marking of {} as secret changes."
            "Deploy it: until then, the state keeps a new secret as plain text.";
        BodyUnread "body-unread"
            "The new {} cannot be read, so it was not checked for a conflict over the API's policy."
            "Compare the body's policy with the API's yourself.";
        OrderChanged "order-changed" "The items of {} change places, and it is an ordered list.";
        InitErrors "init-errors" "Its last create or update failed part of the way, and this one tries again.";
        Drift "drift" "Nobody edited {}. The resource has drifted from it, and this update overwrites that.";
        Move "move" "It moves from {} in the state.";
        OptionsChanged "options-changed" "Its `protect` or `retainOnDelete` option changes.";
        OutputChanged "output-changed" "The stack's outputs change, in {}.";
    }
    Unknown {
        Unreadable "unreadable"
            "The plan does not show both the old and the new values in full."
            "Explain the plan as the tool wrote it, with no filter. If this is that file, deploy.";
        UnknownAction "unknown-action"
            "The plan has an action that Aftercare does not know."
            "Read the tool's own display of the plan.";
        Deferred "deferred"
            "The tool will read or plan it only after other changes are made."
            "Deploy, and plan again.";
        Incomplete "plan-incomplete"
            "The plan leaves changes out, as one made with -target or with deferred changes does."
            "Make a whole plan, after this one is applied if need be.";
        StateOnly "state-only"
            "The plan has something to apply that it does not list as a change, as a refresh-only plan has."
            "Make an ordinary plan, or apply this one.";
        ValueUnknown "value-unknown"
            "The new value of {} is known only during the deployment."
            "Deploy or cure the change that it depends on, and plan again.";
        ProviderChanged "provider-changed"
            "Its provider changes, so the same inputs may have another effect."
            "Deploy the provider's change, and preview again.";
        SavedPlanUnfit "saved-plan-unfit"
            "The secret in {} is hidden, and the saved plan lacks this resource or is from another preview."
            "Make both files in one run.";
        SecretHidden "secret-hidden"
            "The preview hides the secret in {}, so a changed secret and a phantom look alike."
            "A saved plan tells them apart.";
        SecrecyHidden "secrecy-hidden"
            "The value of {} is hidden on one side, so it may change along with its secrecy."
            "Preview with the secrets shown, and delete both files afterwards.";
        Inexact "inexact"
            "A repeated key or a very long number in {} prevents an exact comparison."
            "Compare the two values in the tool's own display.";
        MaybeDrift "maybe-drift"
            "The inputs mean the same, but the recorded outputs differ from them in {}."
            "Run `pulumi preview --refresh --diff` to see whether the resource has drifted.";
        Unexplained "unexplained"
            "The provider sees a change in {} that the plan's values do not show."
            "Deploy once. If the update comes back, report it to the provider.";
        MaybeOrder "maybe-order"
            "The items of {} only change places, but it is not known to be a set."
            "See in the provider's documentation whether their order matters.";
        MaybeEmpty "maybe-empty"
            "Empty and absent change places in {}, where the two can mean different things."
            "See in the provider's documentation whether they do.";
        MaybeFormat "maybe-format"
            "The text of {} changes and parses to the same data, but its reader may tell the two apart."
            "If it is read only as data, the change is harmless. Deploying once ends it.";
        MaybeArn "maybe-arn"
            "In {}, `execute-api:/` stands against a full ARN, and the plan does not show the API's own."
            "Compare that ARN's region and account with the API's.";
    }
    Phantom {
        ArnExpanded "arn-expanded"
            "In {}, AWS spelt out an account or `execute-api:/` as a full ARN."
            "Write the full ARN in the policy.";
        JsonFormat "json-format"
            "The JSON in {} is written differently and means the same."
            "Write it as the service returns it, with `jsonencode` or the like.";
        SetOrder "set-order"
            "The items of {} change places, and their order means nothing."
            "List them in the order that the state has.";
        EmptyOrNull "empty-or-null"
            "The value of {} is empty on one side and absent on the other."
            "Write it as the state has it, empty or left out.";
        Bookkeeping "bookkeeping"
            "Only Pulumi's own notes change, in {}."
            "Deploy once to record them.";
        NoDetail "no-detail"
            "The provider asks for an update, but names nothing, and no value changes."
            "Upgrade the provider, or report it there. Ignoring the attribute would hide real changes too.";
    }
}

impl Cause {
    /// The answer, where the action alone gives it.
    pub(super) fn of(action: Action) -> Option<Self> {
        match action {
            Action::Keep | Action::Update => None,
            Action::Create => Some(Self::Create),
            Action::Replace => Some(Self::Replace),
            Action::Delete => Some(Self::Delete),
            Action::Forget => Some(Self::Forget),
            Action::Import => Some(Self::Import),
            Action::Read => Some(Self::Deferred),
            Action::Other => Some(Self::UnknownAction),
        }
    }

    /// What settles it.
    pub(super) fn command(self) -> Option<String> {
        let flag = match self {
            Self::SecretHidden | Self::SavedPlanUnfit => "",
            Self::SecrecyHidden => " --show-secrets",
            _ => return None,
        };
        Some(format!(
            "pulumi preview --json{flag} --save-plan saved.json > preview.json && aftercare explain preview.json --saved-plan saved.json"
        ))
    }
}
