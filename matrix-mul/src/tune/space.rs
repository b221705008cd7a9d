//! The plans that a search moves among.

use crate::plan::facts::Product;
use crate::plan::tunable::{self, Tunable};
use common::build::config::Config;
use common::tune::space::{Knobs, Point, Space};

#[derive(Clone, Copy)]
pub struct Plans {
    pub variant: Tunable,
    pub product: Product,
}

impl Space for Plans {
    fn resolve(&self, knobs: &Knobs) -> Option<Point> {
        let mut config = Config::default();
        config.prefer(knobs);
        let plan = self.variant.plan(self.product, config).ok()?;
        let identity = format!("{:?}", (&plan.files, plan.config.options(), &plan.steps));
        Some(Point { axes: tunable::axes(&plan), identity })
    }

    fn promising(&self) -> Vec<Knobs> {
        self.variant.promising(self.product)
    }
}
