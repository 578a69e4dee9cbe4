//! The reasons that iot-policy gives, besides those of any kind.

use aftercare_rules::reasons;

reasons! {
    /// In the order of the manual.
    ALL:
    /// The policy has more versions than the keep count
    NO_FREE_SLOT "no-free-slot" [Repaired, WouldRepair] Info;
    /// All five versions are protected
    ALL_PROTECTED "all-protected" [Attention] "Unpin or delete one";
    /// An update failed, at the limit or otherwise, and your tool may have saved it as done
    LOST_UPDATE "lost-update" [Attention]
        "Deploy again with a refresh, or [`verify --repair`](verify.md). `--override lost-update` dismisses it"
        => "Closes this finding. The update stays undelivered";
}
