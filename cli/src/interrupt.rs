//! Ctrl-C while a repair or a selftest is under way.

use std::sync::OnceLock;

use aftercare_engine::Interrupt;
use tokio::signal::ctrl_c;

use crate::output;

/// What a shell reports for a program that Ctrl-C killed.
const KILLED: i32 = 130;

/// From now on, the first Ctrl-C only raises this. So call it once there is nothing left to ask.
pub(crate) fn catch() -> Interrupt {
    static CAUGHT: OnceLock<Interrupt> = OnceLock::new();
    let listen = || {
        let interrupt = Interrupt::default();
        let raised = interrupt.clone();
        tokio::spawn(async move {
            if ctrl_c().await.is_ok() {
                output::note("Stopping, and tidying up. Press Ctrl-C again to quit at once.");
                raised.raise();
                if ctrl_c().await.is_ok() {
                    std::process::exit(KILLED);
                }
            }
        });
        interrupt
    };
    CAUGHT.get_or_init(listen).clone()
}
