//! The ways in which a reconcile can fail.

pub type Result<T, E = Error> = std::result::Result<T, E>;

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
    #[error("the ledger cannot be used: {0}")]
    Ledger(String),
    #[error("another worker is repairing this resource")]
    Contended,
    #[error(
        "the resource changed {0} times while it was being repaired; try again when it is quiet"
    )]
    Restless(usize),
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

    pub(crate) fn without_message(mut self) -> Self {
        match &mut self {
            Self::Aws { message, .. } => *message = "its message may quote a secret".into(),
            Self::Outdated(error) => **error = error.clone().without_message(),
            _ => {}
        }
        self
    }

    pub(crate) fn left_no_effect(&self) -> bool {
        !matches!(self, Self::Aws { refused: false, .. })
    }

    pub fn reason(&self) -> &'static str {
        match self {
            Self::Aws { .. } | Self::Outdated(_) => "aws-error",
            Self::Ledger(_) | Self::Contended => "ledger-error",
            Self::Restless(_) => "kept-changing",
            Self::NotFound(_) => "not-found",
            Self::Input(_) => "bad-input",
        }
    }
}

pub(crate) fn bare_code(code: &str) -> &str {
    code.strip_suffix("Exception").unwrap_or(code)
}
