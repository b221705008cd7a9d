//! The plans that a search moves among.

use crate::check::inputs::Input;
use crate::families::table;
use crate::gemm::Gemm;
use crate::plan::data::Plan;
use crate::plan::facts::Facts;
use crate::plan::family::Units;
use anyhow::Result;
use common::kernel::config::Config;
use common::measure::cache::Cache;
use common::tune::space::{Knobs, Point, Space};

/// What is tuned, and how it is timed.
#[derive(Clone, Copy, Debug)]
pub struct Subject {
    pub units: Units,
    pub facts: Facts,
    pub gemm: Gemm,
    pub cache: Cache,
    pub input: Input,
}

impl Subject {
    pub fn plan(&self, knobs: &Knobs) -> Result<Plan> {
        self.units.plan(self.facts, self.gemm, Config::preferring(knobs))
    }
}

impl Space for Subject {
    fn resolve(&self, knobs: &Knobs) -> Option<Point> {
        let plan = self.plan(knobs).ok()?;
        let identity = format!("{:?}", (&plan.files, plan.config.options(), &plan.steps));
        Some(Point { axes: table::axes(&plan), identity })
    }

    fn promising(&self) -> Vec<Knobs> {
        self.units.candidates(self.facts, self.gemm)
    }
}
