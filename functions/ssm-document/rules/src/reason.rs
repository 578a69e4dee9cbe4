//! The reasons that ssm-document gives, besides those of any kind.

use aftercare_rules::reasons;

reasons! {
    /// In the order of the manual.
    ALL:
    /// An update did not become the default
    DEFAULT_BEHIND "default-behind" [Repaired, WouldRepair];
    /// The latest version is not the default, and no event announced it
    UNANNOUNCED_VERSION "unannounced-version" [Attention, WouldRepair]
        "Repair it by hand, unless it is a draft";
    /// The latest version was made in the console, and is not the default
    CONSOLE_CHANGE "console-change" [Attention, WouldRepair] "Repair it by hand, unless it is a draft"
        => "Makes the version from the console the default, though it may be a draft";
    /// Someone chose the present default on purpose
    ROLLED_BACK "rolled-back" [Attention] Info "Leave it, or `--override rolled-back`"
        => "Makes the latest version the default, against the choice that someone made";
    /// The version is not active yet
    VERSION_UPDATING "version-updating" [Waiting];
    /// AWS could not activate the version
    VERSION_FAILED "version-failed" [Attention] "Mend the document and update it again";
    /// An update failed, and your tool may have saved it as done
    LOST_UPDATE "lost-update" [Attention]
        "Mend the cause, then deploy again with a refresh or [`verify --repair`](verify.md). `--override lost-update` dismisses it"
        => "Closes this finding. The update stays undelivered";
    /// Its owner, name, type or review rules out a promotion, or its attachments rule out `--from`
    NOT_ELIGIBLE "not-eligible" [Skipped, Attention];
}
