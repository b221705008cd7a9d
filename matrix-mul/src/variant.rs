//! The ways to multiply.

use crate::check::inputs::Input;
use crate::families::teaching::{self, Teaching};
use crate::gemm::{Gemm, WIDE};
use crate::peak;
use crate::plan::data::Plan;
use crate::plan::facts::Facts;
use crate::plan::family::Units;
use anyhow::Result;
use common::fields;
use common::kernel::config::Config;
use common::kernel::format::Format;
use common::measure::cache::Cache;
use common::measure::instance::Instance;
use common::program::cli::Variant as _;
use common::results::role::{Group, Quantity, Role};

#[derive(Clone, Copy, PartialEq)]
pub enum Variant {
    Host,
    Teaching(Teaching),
    Tuned,
    Tensor,
}

impl common::program::cli::Variant for Variant {
    const ALL: &'static [(Self, &'static str)] = &[
        (Self::Host, "host"),
        (Self::Teaching(Teaching::Naive), "naive"),
        (Self::Teaching(Teaching::NdRange), "nd-range"),
        (Self::Teaching(Teaching::LocalTile), "local-tile"),
        (Self::Teaching(Teaching::GroupBroadcast), "group-broadcast"),
        (Self::Teaching(Teaching::SubgroupLocalTile), "subgroup-local-tile"),
        (Self::Teaching(Teaching::SubgroupBroadcast), "subgroup-broadcast"),
        (Self::Tuned, "tuned"),
        (Self::Tensor, "tensor"),
    ];
}

impl Variant {
    /// The plans to try in turn. `host` has none.
    pub fn plans(self, facts: Facts, gemm: Gemm, config: Config) -> Result<Vec<Plan>> {
        Ok(match self {
            Self::Host => Vec::new(),
            Self::Teaching(kernel) => teaching::plans(facts, gemm, kernel, config)?,
            Self::Tuned | Self::Tensor => vec![self.units().plan(facts, gemm, config)?],
        })
    }

    pub fn units(self) -> Units {
        if self == Self::Tensor { Units::Matrix } else { Units::Vector }
    }

    /// `None` unless it has knobs.
    pub fn tunable(self) -> Option<Units> {
        matches!(self, Self::Tuned | Self::Tensor).then(|| self.units())
    }

    pub fn serves(self, gemm: Gemm) -> bool {
        gemm.is_in(WIDE) || matches!(self, Self::Teaching(Teaching::Naive) | Self::Tuned | Self::Tensor)
    }

    /// About how many times faster than f32's multiply-adds its units are.
    pub fn speed(self, gemm: Gemm) -> f64 {
        match (self, gemm.a) {
            (Self::Tensor, Format::F32) => 2.0,
            (Self::Tensor, format) if format != Format::F64 => 16.0,
            _ => 1.0,
        }
    }

    fn role(self, gemm: Gemm, input: Input) -> Role {
        let group = if self == Self::Host { Group::Host } else { Group::Product };
        let role = Role::new(group, Quantity::Operations).in_format(gemm.b.name());
        let (figure, words) = match self {
            Self::Host => return role,
            // Entries of a narrow range take a path that is twice as fast, which real data may not.
            Self::Tensor if gemm.a == Format::F32 && input != Input::Wide => return role,
            Self::Tensor => ("GEMM on matrix units", "product, matrix units"),
            _ => ("GEMM", "matrix product"),
        };
        let role = role.under(&peak::figure(self.units(), gemm));
        let role = role.figure(&gemm.figure(figure)).titled(&format!("{} {words}", gemm.b.name()));
        role.rising_with("m").bound_by(peak::resource(self.units()))
    }

    pub fn instance(self, gemm @ Gemm { shape, .. }: Gemm, input: Input, cache: Cache) -> Instance {
        let mut params = fields! { "m" => shape.m, "k" => shape.k, "n" => shape.n };
        params.extend(gemm.precision_param().into_iter().chain(cache.params()));
        if input != Input::usual(gemm) {
            params.extend(fields! { "input" => format!("{input:?}").to_lowercase() });
        }
        // In f32 it counts the operations of the product that it stands for, and not those that it does.
        let unit = (self == Self::Tensor && gemm.is_in(WIDE)).then_some("tensor-equivalent GFLOP/s");
        Instance {
            unit: unit.or(gemm.rate_unit()),
            ..Instance::new("gemm", self.name(), params, gemm.work(), self.role(gemm, input))
        }
    }
}
