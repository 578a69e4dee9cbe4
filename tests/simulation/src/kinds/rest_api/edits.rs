//! Scripts, tools, stacks and people that change the API call by call.

use std::rc::Rc;

use aftercare_sandbox::Fault;
use jiff::Timestamp;

use super::Users;
use super::calls::Caller;
use super::facts::Parts;
use crate::{chance, pause_ms, pick};

/// A run that died, and the call that it died on.
pub(super) struct Unfinished {
    caller: Rc<Caller>,
    /// Its route, as it found it and as it left it.
    found: Parts,
    made: Parts,
    model: String,
    began: Timestamp,
}

impl Users {
    /// A script, Terraform or the second team's Pulumi, with a route of its own.
    fn any_owner(&self) -> (Rc<Caller>, &'static str) {
        pick(&[
            (self.script.clone(), "/reports"),
            (self.terraform.clone(), "/health"),
            (self.team.clone(), "/invoices"),
        ])
    }

    /// Its owner edits or deletes a route, and perhaps deploys some stages or all.
    pub(super) async fn change_route(&mut self) {
        let (caller, path) = self.any_owner();
        // Terraform's own deployments are its applies' business, since they change its state.
        let deploys = chance(35) && !Rc::ptr_eq(&caller, &self.terraform);
        let is_staged = deploys && self.is_for_one_stage(50).await;
        let mut draft = self.begin("a change of route");
        let is_script = Rc::ptr_eq(&caller, &self.script);
        let revision = self.next_revision();
        if is_script && chance(50) {
            caller.put_route(path, revision).await;
            draft.edited.push(format!("GET {path}"));
        } else {
            draft.edited.push(caller.edit_route(path, revision).await);
        }
        if chance(25) {
            let model = format!("Model{revision}");
            self.aws.refuse(caller.name, Some(Fault::Throttle));
            caller.add_model(&model).await;
            self.aws.refuse(caller.name, None);
            pause_ms(&[1_000, 8_000]).await;
            assert!(caller.add_model(&model).await);
            draft.edited.push(model);
        }
        if deploys {
            if is_staged {
                draft.choose(&self.stages());
            }
            pause_ms(&[0, 2_500, 12_000]).await;
            self.deploy(&caller, &draft.run.stages).await;
        }
        // Most tools delete what was removed only after they have deployed.
        if chance(25) {
            pause_ms(&[0, 5_000]).await;
            draft.edited.extend(caller.delete_route(path).await);
        }
        self.end(draft);
    }

    /// A large run, some of whose calls are throttled and retried. It may die at its very end.
    pub(super) async fn add_many_routes(&mut self) {
        let (mut draft, caller) = (self.begin("a large run"), self.team.clone());
        let revision = self.next_revision();
        for number in 0..30 {
            draft
                .edited
                .push(caller.edit_route(&format!("/part{number}"), revision).await);
            let (model, is_last) = (format!("Model{revision}x{number}"), number == 29);
            if is_last || chance(20) {
                self.aws.refuse(
                    caller.name,
                    Some(if is_last {
                        Fault::BadRequest
                    } else {
                        Fault::Throttle
                    }),
                );
                caller.add_model(&model).await;
                self.aws.refuse(caller.name, None);
                if is_last {
                    draft.abandon();
                } else {
                    assert!(caller.add_model(&model).await);
                    draft.edited.push(model);
                }
            }
            if number == 28 && chance(60) {
                break;
            }
        }
        self.end(draft);
    }

    pub(super) async fn add_model(&mut self) {
        let (mut draft, model) = (
            self.begin("a new model"),
            format!("Model{}", self.next_revision()),
        );
        assert!(self.any_owner().0.add_model(&model).await);
        draft.edited.push(model);
        self.end(draft);
    }

    /// A run makes a route, and dies on the model that the route needs.
    pub(super) async fn die(&mut self) {
        let (mut draft, (caller, path)) = (self.begin("a run that died"), self.any_owner());
        let revision = self.next_revision();
        let route = caller.edit_route(path, revision).await;
        let model = format!("Model{revision}");
        pause_ms(&[0, 1_000, 9_000]).await;
        let fault = pick(&[
            Fault::Throttle,
            Fault::NotFound,
            Fault::BadRequest,
            Fault::Deny,
        ]);
        self.aws.refuse(caller.name, Some(fault));
        assert!(!caller.add_model(&model).await);
        self.aws.refuse(caller.name, None);
        let made = Parts::from_iter(self.live().remove_entry(&route));
        let found = Parts::from_iter(draft.before.clone().remove_entry(&route));
        self.unfinished = Some(Unfinished {
            found,
            caller,
            made,
            model,
            began: draft.run.began,
        });
        draft.abandon();
        self.end(draft);
    }

    /// The run is started again, and skips what it had done.
    pub(super) async fn finish(&mut self) {
        let Some(Unfinished {
            found,
            caller,
            made,
            model,
            began,
        }) = self.unfinished.take()
        else {
            return self.add_model().await;
        };
        let mut draft = self.begin("the rest of a run that died");
        draft.run.resumes = Some(began);
        assert!(caller.add_model(&model).await);
        draft.edited.push(model);
        for (route, value) in made {
            if draft.before.get(&route) == Some(&value) {
                draft.before.remove(&route);
                draft.before.extend(found.clone());
                draft.edited.push(route);
            }
        }
        self.end(draft);
    }

    /// A person adds an open route, takes their time, and may protect it and press Deploy.
    pub(super) async fn use_console(&mut self) {
        let (mut draft, caller) = (self.begin("work in the console"), self.console.clone());
        let revision = self.next_revision();
        let path = pick(&["/admin", "/admin", "/orders"]);
        caller.edit_route(path, revision).await;
        if self.code.body.has_responses {
            assert!(caller.add_response(path).await);
        }
        pause_ms(&[3_000, 30_000, 200_000]).await;
        if chance(60) {
            caller.protect_route(path, &format!("door{revision}")).await;
            if chance(60) {
                self.deploy(&caller, &[pick(&self.stages())]).await;
            }
        }
        draft.abandon();
        self.end(draft);
    }

    /// The API's stack changes a route, and waits on other services before it ends well or badly.
    pub(super) async fn update_stack(&mut self) {
        let Some(caller) = self.stack.clone() else {
            return self.change_route().await;
        };
        let (mut draft, revision) = (self.begin("a stack's update"), self.next_revision());
        let was_there = caller.resource("/stock").is_some();
        self.aws
            .set_stack_status(&self.stack_name, "UPDATE_IN_PROGRESS");
        pause_ms(&[2_000, 20_000]).await;
        draft
            .edited
            .push(caller.edit_route("/stock", revision).await);
        pause_ms(&[2_000, 100_000, 300_000]).await;
        let status = if chance(55) {
            if chance(30) {
                self.deploy(&caller, &self.stages()).await;
            }
            "UPDATE_COMPLETE"
        } else {
            draft.abandon();
            self.aws
                .set_stack_status(&self.stack_name, "UPDATE_ROLLBACK_IN_PROGRESS");
            pause_ms(&[2_000, 100_000]).await;
            if was_there || chance(40) {
                "UPDATE_ROLLBACK_FAILED"
            } else {
                caller.delete_route("/stock").await;
                "UPDATE_ROLLBACK_COMPLETE"
            }
        };
        self.aws.set_stack_status(&self.stack_name, status);
        self.end(draft);
    }
}
