//! Both sides of the guards that the everyday scenarios pass on one side only.

mod gate;
mod iot_policy;
mod ssm_document;
