//! Faults that validation plants inside an estimator, where no wrapper could reach, to show that its checks find them.

/// One planted fault. No scene or setting can select it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defect {
    HitWeight,
    LightSampleWeight,
    ConnectionWeight,
    RefractionDensity,
    CollisionDensity,
    MergeWeight,
    MergeDensity,
    KernelSize,
    KernelVisibility,
    KernelBoundary,
    FixedRadius,
    CollapsingRadius,
    BeamSize,
    BeamTransmittance,
    BoundaryLayerSize,
    FixedCone,
    ManifoldJacobian,
    ManifoldWeight,
    ManifoldTrials,
    GuidingDensity,
    GuidingWeight,
    PhotonThreshold,
    IgnoredPilot,
}

impl Defect {
    /// `planted` if this is the `active` defect, and otherwise `correct`.
    #[inline(always)]
    pub(crate) fn select<T>(self, active: Option<Self>, planted: T, correct: T) -> T {
        if active == Some(self) { planted } else { correct }
    }
}
