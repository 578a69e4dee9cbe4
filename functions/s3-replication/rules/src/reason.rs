//! The reasons that s3-replication gives, besides those of any kind.

use aftercare_rules::reasons;

reasons! {
    /// In the order of the manual.
    ALL:
    /// Terraform or Pulumi deleted the bucket's replication
    REPLICATION_WIPED "replication-wiped" [Repaired, WouldRepair] Critical
        "Add `ignoreChanges`, and run Batch Replication for the gap";
    /// Replication was gone for a time and came back without us
    REPLICATION_GAP "replication-gap" [Attention]
        "Add `ignoreChanges`, and run Batch Replication for the gap. It closes after a day, or with `--override replication-gap`"
        => "Closes this finding. Objects from the gap stay unreplicated";
    /// Someone else deleted it, or no event says who
    REPLICATION_REMOVED "replication-removed" [Attention]
        "`--override replication-removed` restores it; `--override on-purpose` accepts the removal"
        => "Restores the copy, so new objects are sent to its destinations again";
    /// A put dropped a rule
    REPLICATION_REPLACED "replication-replaced" [Attention] Critical
        "`--override replication-replaced` restores the old configuration; `--override on-purpose` accepts the new one"
        => "Restores the old configuration, and drops the new one's rules";
    /// Replication is gone, and our copy is out of date, missing, or perhaps another bucket's
    STALE_COPY "stale-copy" [Attention] Critical
        "Deploy it again. `--override stale-copy` restores a copy that is only out of date"
        => "Restores the copy if it is only out of date, without the later changes";
    /// It was restored three times in 24 hours
    RESTORE_LIMIT "restore-limit" [Attention] Critical "Stop what wipes it, or `--override restore-limit`"
        => "Restores it once more, though it may be wiped again";
    /// `undo` removed the replication
    ROLLED_BACK "rolled-back" [Attention] Info
        "`--override on-purpose` accepts that; `--override rolled-back` restores it"
        => "Restores the replication that `undo` removed";
    /// A put failed, and your tool may have saved it as done
    LOST_UPDATE "lost-update" [Attention]
        "Mend the cause, then deploy again with a refresh. `--override lost-update` dismisses it"
        => "Closes this finding. The update stays undelivered";
    /// The function may not pass the configuration's role
    ROLE_NOT_PASSABLE "role-not-passable" [Attention] Critical
        "Add the role to the stack's `ReplicationRoles`, or repair from the CLI";
    /// The event is not about a general purpose bucket
    NOT_ELIGIBLE "not-eligible" [Skipped];
    /// Only an override, and never the reason of an outcome: the bucket is as it should be
    ON_PURPOSE "on-purpose" []
        => "Accepts the bucket as it is now. What it has lost is not restored";
}
