use aftercare_core::Undone;

use super::*;
use crate::model::{OwnDeployment, StageMemory};
use crate::step::{Move, Purpose};

const BEHIND: &str = "stage-behind";
const ROLLED_BACK: &str = "rolled-back";

fn own(covers: i64, verified: bool) -> OwnDeployment {
    OwnDeployment {
        description: Deployment::own_description("step", "live"),
        definition: "live".into(),
        covers: Some(covers),
        verified,
    }
}

impl Case {
    fn stage(&mut self) -> &mut Stage {
        &mut self.api.stages[0]
    }

    fn deployment(&mut self) -> &mut Deployment {
        self.stage().deployment.as_mut().unwrap()
    }

    fn remembered(&mut self) -> &mut StageMemory {
        self.memory.stages.entry("prod".into()).or_default()
    }

    fn fail(&mut self, second: i64) {
        let failed = Fact::ChangeFailed {
            target: "b".into(),
            call: "PutMethod".into(),
            code: "BadRequest".into(),
        };
        self.note(second, "tool", [failed]);
    }

    /// A deployment of ours that no stage serves yet.
    fn make_own_deployment(&mut self, created: i64) {
        self.api.own_deployment = Some(Deployment {
            id: "d2".into(),
            created: at(created),
            description: own(0, true).description,
            routes: None,
        });
    }

    fn plan(&mut self) -> Vec<Step> {
        match self.findings().pop().unwrap().verdict {
            Verdict::Repair(steps) => steps,
            _ => Vec::new(),
        }
    }
}

#[test]
fn a_failure_holds_only_its_own_burst() {
    for (failed, answer) in [(940, "change-failed"), (939, BEHIND)] {
        let mut case = Case::changed(1000);
        case.fail(failed);
        assert_eq!(case.of_stage(), answer);
    }
}

#[test]
fn a_current_stage_hears_of_a_failure_only_if_it_is_later_and_the_stage_is_opted_in() {
    for (failed, scope, answer) in [
        (101, "repair", "change-failed"),
        (100, "repair", "in-order"),
        (99, "repair", "in-order"),
        (101, "report", "in-order"),
    ] {
        let mut case = Case::new();
        case.fail(failed);
        case.stage().tags.insert("aftercare".into(), scope.into());
        assert_eq!(case.of_stage(), answer, "{failed} {scope}");
    }
}

#[test]
fn a_deployment_in_the_changes_second_is_judged_by_its_routes() {
    let mut case = Case::changed(101);
    case.deployment().routes = None;
    assert_eq!(case.of_stage(), "cannot-compare");
    for (current_with, answer) in [(101, "routes-differ"), (50, BEHIND)] {
        let mut case = Case::changed(101);
        case.api.routes = routes("GET /new");
        case.remembered().current = Some(("d1".into(), current_with));
        assert_eq!(case.of_stage(), answer);
    }
}

#[test]
fn our_deployment_covers_the_change_it_was_made_for_or_with_no_record_its_next_second() {
    for (changed, made_for, answer) in [
        (101, None, "in-order"),
        (102, None, BEHIND),
        (101, Some(101), "in-order"),
        (100, Some(50), BEHIND),
    ] {
        let mut case = Case::changed(changed);
        case.deployment().description = own(0, true).description;
        case.memory.deployment = made_for.map(|covers| own(covers, true));
        assert_eq!(case.of_stage(), answer, "{changed} {made_for:?}");
    }
    for (created, steps) in [(1001, 1), (1000, 2)] {
        let mut case = Case::changed(1000);
        case.memory.deployment = Some(own(500, true));
        case.make_own_deployment(created);
        assert_eq!(case.plan().len(), steps);
    }
}

#[test]
fn only_an_unanswered_deployment_for_this_change_is_tried_again_under_its_description() {
    for (earlier, is_reused) in [
        (own(1000, false), true),
        (own(999, false), false),
        (own(1000, true), false),
    ] {
        let mut case = Case::changed(1000);
        case.memory.deployment = Some(earlier.clone());
        let is_it =
            |step: &Step| matches!(step, Step::Deploy { deployment, .. } if *deployment == earlier);
        assert_eq!(case.plan().iter().any(is_it), is_reused, "{earlier:?}");
    }
}

#[test]
fn a_definition_that_changed_under_our_deployment_starts_the_settle_time_again() {
    for (verified, was_made, answer) in [
        (false, true, "settling"),
        (false, false, BEHIND),
        (true, true, BEHIND),
    ] {
        let mut case = Case::changed(1000);
        case.memory.deployment = Some(own(1000, verified));
        case.api.definition = Some("newer".into());
        if was_made {
            case.make_own_deployment(2000);
        }
        assert_eq!(case.of_stage(), answer);
    }
}

#[test]
fn an_undo_holds_the_stage_until_it_moves_or_is_recreated_or_the_api_changes() {
    for (to, undone, created, answer) in [
        ("d1", 1000, 0, ROLLED_BACK),
        ("d1", 999, 0, BEHIND),
        ("d0", 1000, 0, BEHIND),
        ("d1", 1000, 50, BEHIND),
    ] {
        let mut case = Case::changed(1000);
        case.remembered().undone = Some((to.into(), undone));
        case.stage().created = at(created);
        assert_eq!(case.of_stage(), answer, "{to} {undone} {created}");
    }
}

#[test]
fn a_date_after_the_change_is_a_rollback_unless_an_event_of_that_second_explains_it() {
    for (updated, touched, answer) in [
        (1000, None, BEHIND),
        (1001, None, ROLLED_BACK),
        (2000, Some(("prod", 2001)), BEHIND),
        (2000, Some(("prod", 2002)), ROLLED_BACK),
        (2000, Some(("test", 2000)), ROLLED_BACK),
    ] {
        let mut case = Case::changed(1000);
        case.stage().updated = at(updated);
        if let Some((stage, second)) = touched {
            let stage = stage.into();
            case.note(second, "person", [Fact::StageTouched { stage }]);
        }
        assert_eq!(case.of_stage(), answer, "{updated} {touched:?}");
    }
}

#[test]
fn our_own_move_explains_the_date_of_a_stage_that_serves_our_deployment() {
    for (moved, is_ours, answer) in [
        (2001, true, BEHIND),
        (1970, true, BEHIND),
        (2002, true, ROLLED_BACK),
        (1969, true, ROLLED_BACK),
        (2000, false, ROLLED_BACK),
    ] {
        let mut case = Case::changed(1000);
        case.stage().updated = at(2000);
        case.remembered().moved = Some(at(moved));
        if is_ours {
            case.deployment().description = Deployment::own_description("step", "older");
        }
        assert_eq!(case.of_stage(), answer, "{moved} {is_ours}");
    }
}

#[test]
fn only_a_fresh_rollback_waits_and_not_for_a_person_who_asks() {
    for (has_canary, is_asked, answer) in [
        (false, false, "settling"),
        (true, false, "canary"),
        (false, true, ROLLED_BACK),
    ] {
        let mut case = Case::changed(1000);
        (case.stage().updated, case.stage().has_canary) = (at(NOW), has_canary);
        case.ask = is_asked.then(|| Ask {
            resource: "id/prod".into(),
            opt_in: true,
            overrides: Vec::new(),
            at: at(NOW),
        });
        assert_eq!(case.of_stage(), answer);
    }
}

#[test]
fn undo_moves_only_the_stage_that_the_repair_moved_and_not_its_successor() {
    for (stage, created, answer) in [
        ("prod", 2000, "undo"),
        ("prod", 2001, "changed-since"),
        ("test", 0, "in-order"),
    ] {
        let mut case = Case::new();
        case.stage().created = at(created);
        let step = Step::Move(Move {
            stage: stage.into(),
            from: "d0".into(),
            to: "d1".into(),
            purpose: Purpose::CatchUp(None),
        });
        let (copy, at) = (None, at(2000));
        case.wish = Some(Wish::Undo(vec![Undone { step, copy, at }]));
        assert_eq!(case.of_stage(), answer);
    }
}
