//! The Lambda entry: payloads, the queue and publishing. A kind's `main.rs` calls [`main`].

mod handler;
mod notice;
mod outbox;
mod payload;
mod startup;

pub use handler::{Failure, handle};
pub use payload::{resume_message, sweep_message};
pub use startup::main;
