//! The ceilings of the device's arithmetic.

mod fma;
mod resident;
mod slices;
pub mod words;

use crate::gemm::{Gemm, WIDE};
use crate::plan::facts::Facts;
use crate::plan::family::{Peak, Units};
use anyhow::Result;
use common::kernel::config::Config;
use common::kernel::format::Format;
use common::kernel::target::Target;
use common::measure::instance::Instance;
use common::measure::workload::Workload;
use common::results::role::{FMA_PEAK, Group, Quantity, Role};
use common::results::sensors::Resource;

/// The name of the figure that bounds these units' products, where it has been measured.
pub fn figure(units: Units, gemm: Gemm) -> String {
    gemm.figure(match units {
        Units::Matrix => "Matrix-unit peak",
        Units::Vector if gemm.is_in(WIDE) => FMA_PEAK,
        Units::Vector => "Vector peak",
    })
}

pub fn resource(units: Units) -> Resource {
    if units == Units::Matrix { Resource::MatrixUnits } else { Resource::VectorUnits }
}

/// The peak of some units in a product's precision, over so many lanes.
#[derive(Clone, Copy, PartialEq)]
pub struct Measured {
    units: Units,
    gemm: Gemm,
    lanes: usize,
}

impl Measured {
    /// Units with no peak of their own are shown against the vector units'.
    pub fn new(units: Units, gemm: Gemm, lanes: usize, device: Option<(Facts, Config)>) -> Self {
        Self {
            units: if matches!(units.peak(gemm, device), Peak::None) { Units::Vector } else { units },
            gemm,
            lanes,
        }
    }

    fn is_fma(self) -> bool {
        matches!(self.units.peak(self.gemm, None), Peak::Fma)
    }

    pub fn instance(self) -> Instance {
        let (Self { units, gemm, lanes }, precision) = (self, self.gemm.a.name());
        let role =
            Role::new(Group::Peak, Quantity::Operations).in_format(precision).bound_by(resource(units));
        let title = format!("{precision} peak{}", if units == Units::Matrix { ", matrix units" } else { "" });
        let role = role.figure(&figure(units, gemm)).titled(&title);
        let mut instance = if self.is_fma() {
            fma::instance(lanes, gemm.a, role)
        } else {
            resident::instance(units, lanes, role)
        };
        instance.params.extend(gemm.precision_param());
        Instance { unit: gemm.rate_unit(), ..instance }
    }

    /// Those of its sums.
    pub fn bytes(self, facts: Facts, config: Config) -> u128 {
        let Self { units, gemm, lanes } = self;
        let sums = if self.is_fma() { lanes } else { resident::sums(units, facts, gemm, lanes, config) };
        (sums * gemm.sums.bytes()) as u128
    }

    pub fn workload<'a>(
        self,
        target: &'a Target,
        facts: Facts,
        config: &mut Config,
    ) -> Result<Box<dyn Workload + 'a>> {
        let Self { units, gemm, lanes } = self;
        Ok(match gemm.a {
            _ if !self.is_fma() => Box::new(resident::workload(target, units, facts, gemm, lanes, config)?),
            Format::F64 => Box::new(fma::Peak::<f64>::new(target, lanes, config)?),
            _ => Box::new(fma::Peak::<f32>::new(target, lanes, config)?),
        })
    }
}
