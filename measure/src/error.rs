//! Why a measurement could not be made.

/// Any error that a workload's own code returns.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a measurement could not be made. A wrong result is no error: see
/// [`Report::faults`](crate::Report::faults).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file, goal or setting is at fault.
    #[error("{0}")]
    Input(String),
    /// The device refused a call.
    #[error(transparent)]
    Device(#[from] olivine::Error),
    /// A workload's own code failed.
    #[error("workload `{name}`: {error}")]
    #[non_exhaustive]
    Workload {
        /// The workload's name.
        name: String,
        /// What it returned.
        error: BoxError,
    },
    /// The stop flag was raised. The report keeps what had been measured.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// Whether a running kernel is to blame, rather than the input or the machine.
    pub fn is_kernel_fault(&self) -> bool {
        match self {
            Self::Device(error) => error.is_kernel_fault(),
            Self::Workload { error, .. } => error
                .downcast_ref()
                .is_some_and(olivine::Error::is_kernel_fault),
            Self::Input(_) | Self::Interrupted => false,
        }
    }
}
