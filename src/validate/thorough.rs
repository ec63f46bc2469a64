//! Raising a check's effort until it resolves its goal.

use super::task::Stop;
use super::{Check, Evidence};

/// The least effort of a thorough check.
pub(super) const LEAST_THOROUGH: f64 = 2.0;
/// Effort grows by at most this much at a time. Well-spread samples converge faster than a small run foretells.
const MAX_STEP_ANGLE: f64 = 16.0;
/// A check that persists may overspend by this factor, if that reaches its goal.
const STRETCH: f64 = 4.0;
/// A tolerance may take this share of the goal from the noise. Where it is larger, the goal is missed by the rest.
const TOLERANCE_SHARE: f64 = 0.5;

/// The resolution that a check should reach, and what it may spend on that, in usual quick checks.
pub(super) struct Aim {
    pub goal: f64,
    most_effort: f64,
    /// Whether to spend that even if the goal is out of reach.
    persists: bool,
}

impl Aim {
    /// That of a kind of check, if it has one. A model gets more on a case that suits it.
    pub fn new(check: Check, is_suited: bool) -> Option<Self> {
        let goal = match check {
            Check::Furnace | Check::Albedo => 1e-3,
            Check::Exact | Check::Trap => 1e-2,
            _ => return None,
        };
        // There are few furnaces, and hundreds of exact cases.
        let most_effort = match (is_suited, check) {
            (true, _) => 2048.0,
            (false, Check::Furnace) => 1024.0,
            (false, _) => 64.0,
        };
        Some(Self { goal, most_effort, persists: is_suited })
    }

    /// The effort that no run exceeds, not even the repeat of a suspicious one.
    pub fn ceiling(&self) -> f64 {
        self.most_effort * if self.persists { STRETCH } else { 2.0 }
    }

    /// The last effort, and what it gave. Only resolutions decide when to stop, and never the mean.
    /// Efforts are powers of two, as the passes of a render are.
    pub fn pursue(
        &self,
        run: impl Fn(f64) -> Result<Evidence, Stop>,
    ) -> Result<(f64, Evidence), Stop> {
        let mut effort = LEAST_THOROUGH;
        loop {
            let evidence = run(effort)?;
            let room = self.goal - evidence.tolerance.min(TOLERANCE_SHARE * self.goal);
            let needed = effort * ((evidence.resolution - evidence.tolerance) / room).powi(2);
            // A check whose least renders are dear gets less effort.
            let most = (self.most_effort * (effort / evidence.work).min(1.0)).log2().round().exp2();
            let is_close = self.persists && effort >= most && needed <= STRETCH * most;
            let most = if is_close { STRETCH * most } else { most };
            // The first run has few replicates and few passes, and so overrates what is needed.
            let hope = if effort == LEAST_THOROUGH { 4.0 } else { 1.5 };
            let is_worthwhile = self.persists || needed <= hope * most;
            if !(needed > effort && is_worthwhile && effort < most) {
                return Ok((effort, evidence));
            }
            let enough = needed.log2().ceil().exp2().min(most);
            // All but the last run are thrown away, so one that will not be enough is kept well below it.
            effort = if enough <= MAX_STEP_ANGLE * effort {
                enough
            } else {
                (MAX_STEP_ANGLE * effort).min(enough / 8.0)
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn effort_reaches_the_goal_or_stops_within_its_limit() {
        let pursue = |first: f64, persists| {
            let aim = Aim { goal: 0.01, most_effort: 1024.0, persists };
            let run = |effort: f64| {
                Ok(Evidence { resolution: first / effort.sqrt(), ..Evidence::remark(1.0, "") })
            };
            aim.pursue(run).ok().map(|(effort, _)| effort)
        };
        let efforts = [0.001, 0.05, 0.3, 0.5, 9.0, f64::NAN].map(|first| pursue(first, false));
        assert_eq!(efforts, [2.0, 32.0, 1024.0, 32.0, 2.0, 2.0].map(Some));
        let efforts = [0.3, 0.4, 0.6, 9.0].map(|first| pursue(first, true));
        assert_eq!(efforts, [1024.0, 2048.0, 4096.0, 1024.0].map(Some));
    }
}
