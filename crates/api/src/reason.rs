//! The reasons that conditions, problems and Events give.

/// Why a condition has its status. Problems are reported in this order, so causes come before their effects.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::IntoStaticStr,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
pub enum Reason {
    RequestRefused,
    PlatformNotFound,
    InvalidSpec,
    InvalidModel,
    InvalidExpression,
    ClassUnusable,
    PatchFailed,
    InvalidContent,
    DependencyCycle,
    DependencyNotPlaced,
    StoreRefused,
    DuplicateCluster,
    IndexConflict,
    Conflict,
    RolloutHalted,
    RolledBack,
    NotShared,
    KeyMissing,
    FetchFailed,
    KubeconfigMissing,
    KubeconfigInvalid,
    Unreachable,
    CertificateRejected,
    Unauthorized,
    Forbidden,
    Throttled,
    ServerError,
    NotResponding,
    LimitExceeded,
    NoClustersMatch,
    DeletionHeld,
    UpgradeHeld,
    HandoverHeld,
    RenameHeld,
    NamespaceTerminating,
    NamespaceMissing,
    KindMissing,
    ExternalSecretsMissing,
    ApplyFailed,
    MintFailed,
    Contested,
    RenewalFailed,
    CertificateExpired,
    Unhealthy,
    UnknownCluster,
    NotDiscovered,
    PatchUnmatched,
    WorkloadMissing,
    AccessMissing,
    NoEffect,
    NotPruned,
    StageEmpty,
    CertificateExpiring,
    ValueShared,
    RotationWaiting,
    NotificationFailed,
    NoHolder,
    DependencyNotReady,
    HandingOver,
    Suspended,
    RolloutPaused,
    RolloutWaiting,
    RollingOut,
    Progressing,
    Disabled,
    Reconciled,
    ValidationUnknown,
    SyncFailed,
    SourceMissing,
    CopyStale,
    AwaitingSync,
    NothingToSync,
    Synced,
}

impl Reason {
    /// Whether only a person can end this: kstatus calls that `Stalled`.
    pub fn stalls(self) -> bool {
        use Reason::*;
        matches!(
            self,
            RequestRefused
                | InvalidSpec
                | InvalidModel
                | InvalidExpression
                | ClassUnusable
                | PatchFailed
                | InvalidContent
                | DependencyCycle
                | DependencyNotPlaced
                | StoreRefused
                | DuplicateCluster
                | IndexConflict
                | Conflict
                | RolloutHalted
                | RolledBack
                | KubeconfigInvalid
        )
    }

    /// Whether this is worth a warning, but is never why something is not ready.
    pub fn is_remark(self) -> bool {
        matches!(
            self,
            Self::PatchUnmatched
                | Self::WorkloadMissing
                | Self::AccessMissing
                | Self::NoEffect
                | Self::NotPruned
                | Self::StageEmpty
                | Self::CertificateExpiring
                | Self::ValueShared
                | Self::RotationWaiting
                | Self::NotificationFailed
        )
    }

    /// Whether this is neither a step on the way, nor a remark, nor what someone asked for.
    pub fn is_fault(self) -> bool {
        !(self.is_progress() || self.is_remark() || self == Self::Suspended)
    }

    /// Whether a cluster answers but does not finish, and so counts as down for the decisions that span clusters.
    pub fn is_unfinished(self) -> bool {
        matches!(self, Self::NotResponding | Self::LimitExceeded)
    }

    /// Whether this is an ordinary step on the way to `Ready`, and so no cause for a warning.
    pub fn is_progress(self) -> bool {
        use Reason::*;
        matches!(self, Progressing | DependencyNotReady | HandingOver | RolloutPaused | RolloutWaiting | RollingOut)
    }
}
