//! The ways in which a reconcile can fail.

use crate::Reason;
use crate::reason::{
    AWS_ERROR, BAD_INPUT, INTERRUPTED, KEPT_CHANGING, LEDGER_ERROR, NOT_FOUND, OUT_OF_TIME,
    READS_TOO_SLOW,
};

/// A result whose error is ours.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How the services spell it, without the `Exception` suffix.
const THROTTLING: [&str; 7] = [
    "Throttling",
    "Throttled",
    "TooManyRequests",
    "RequestLimitExceeded",
    "ProvisionedThroughputExceeded",
    "SlowDown",
    "HTTP 429",
];

const DENIALS: [&str; 4] = ["AccessDenied", "Unauthorized", "NotAuthorized", "Forbidden"];

/// Why the work on a resource stopped.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error("{operation} failed with {code}: {message}")]
    Aws {
        operation: &'static str,
        code: String,
        message: String,
        /// AWS answered no. Otherwise the call may have taken effect.
        refused: bool,
    },
    /// A call showed that the observation behind it is out of date.
    #[error(transparent)]
    Outdated(Box<Error>),
    /// AWS cannot take the write just now.
    #[error(transparent)]
    Passing(Box<Error>),
    /// The write cannot succeed until something changes.
    #[error(transparent)]
    Lasting(Box<Error>),
    #[error("the ledger cannot be used: {0}")]
    Ledger(String),
    #[error("another worker is repairing this resource")]
    Contended,
    #[error("it was interrupted")]
    Interrupted,
    #[error("the invocation ran out of time")]
    OutOfTime,
    #[error("this machine's clock has just been set by AWS's; try again")]
    ClockSet,
    #[error(
        "the resource changed {0} times while it was being repaired; try again when it is quiet"
    )]
    Restless(usize),
    #[error(
        "reading the resource takes over {0} seconds, which is too long ago to write on; \
         try again when AWS answers faster, or make the change yourself"
    )]
    Slow(u64),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Input(String),
}

impl Error {
    /// Whether AWS answered with this code, spelt with or without its `Exception` suffix.
    pub fn is(&self, wanted: &str) -> bool {
        matches!(self, Self::Aws { code, .. } if bare_code(code) == wanted)
    }

    pub fn outdated(self) -> Self {
        Self::Outdated(Box::new(self))
    }

    /// Nothing failed: the engine waits, and decides again.
    pub fn passing(self) -> Self {
        Self::Passing(Box::new(self))
    }

    /// The engine tells [`crate::Rules::refused`], and decides again.
    pub fn lasting(self) -> Self {
        Self::Lasting(Box::new(self))
    }

    /// Whether waiting is the cure.
    pub fn passes(&self) -> bool {
        matches!(self, Self::Passing(_)) || THROTTLING.iter().any(|code| self.is(code))
    }

    /// The action that the caller's role lacks, or the operation where AWS names none. A denial by
    /// one resource's own policy says nothing of the role.
    pub fn missing_permission(&self) -> Option<&str> {
        let Self::Aws {
            operation,
            code,
            message,
            ..
        } = self
        else {
            return None;
        };
        let named = message.split_once("to perform: ");
        let named = named.and_then(|(_, rest)| rest.split_whitespace().next());
        (is_denial(code) && !message.contains("deny in a resource-based policy"))
            .then(|| named.unwrap_or(operation))
    }

    /// What tells one failure from another. AWS words the same one differently from try to try.
    pub fn subject(&self) -> String {
        match self {
            Self::Aws {
                operation, code, ..
            } => format!("{operation}: {}", bare_code(code)),
            Self::Outdated(error) | Self::Passing(error) | Self::Lasting(error) => error.subject(),
            _ => String::new(),
        }
    }

    /// AWS's own message, where there is one.
    pub fn words(&self) -> String {
        match self {
            Self::Aws { message, .. } => message.clone(),
            other => other.to_string(),
        }
    }

    pub fn without_message(mut self) -> Self {
        match &mut self {
            Self::Aws { message, .. } => *message = "its message may quote a secret".into(),
            Self::Outdated(error) | Self::Passing(error) | Self::Lasting(error) => {
                **error = error.clone().without_message()
            }
            _ => {}
        }
        self
    }

    pub fn left_no_effect(&self) -> bool {
        match self {
            Self::Aws { refused, .. } => *refused,
            Self::Passing(error) => error.left_no_effect(),
            Self::Interrupted => false,
            _ => true,
        }
    }

    pub fn reason(&self) -> Reason {
        match self {
            Self::Aws { .. } => AWS_ERROR,
            Self::Outdated(error) | Self::Passing(error) | Self::Lasting(error) => error.reason(),
            Self::Ledger(_) | Self::Contended => LEDGER_ERROR,
            Self::Restless(_) | Self::ClockSet => KEPT_CHANGING,
            Self::Interrupted => INTERRUPTED,
            Self::OutOfTime => OUT_OF_TIME,
            Self::Slow(_) => READS_TOO_SLOW,
            Self::NotFound(_) => NOT_FOUND,
            Self::Input(_) => BAD_INPUT,
        }
    }
}

pub(crate) fn is_denial(code: &str) -> bool {
    DENIALS.iter().any(|denial| code.contains(denial))
}

pub(crate) fn bare_code(code: &str) -> &str {
    code.strip_suffix("Exception").unwrap_or(code)
}
