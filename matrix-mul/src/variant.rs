//! The ways to multiply.

use crate::peak::unit;
use crate::plan::data::Plan;
use crate::plan::facts::Product;
use crate::plan::teaching::{self, Teaching};
use crate::plan::tunable::Tunable;
use crate::problem::{Input, Shape, format_param, rate_unit, titled};
use anyhow::Result;
use common::build::config::Config;
use common::build::format::Format;
use common::fields;
use common::measure::case::Case;
use common::program::cli::Variant as _;
use common::results::record::Work;
use common::results::role::{FMA_PEAK, Group, Quantity, Role};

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
    pub fn plans(self, product: Product, config: Config) -> Result<Vec<Plan>> {
        Ok(match self {
            Self::Host => Vec::new(),
            Self::Teaching(kernel) => teaching::plans(product, kernel, config)?,
            Self::Tuned => vec![Tunable::Tuned.plan(product, config)?],
            Self::Tensor => vec![Tunable::Tensor.plan(product, config)?],
        })
    }

    /// The variant whose unit it runs on.
    pub fn unit(self) -> Tunable {
        if self == Self::Tensor { Tunable::Tensor } else { Tunable::Tuned }
    }

    /// `None` unless it has knobs.
    pub fn tunable(self) -> Option<Tunable> {
        matches!(self, Self::Tuned | Self::Tensor).then(|| self.unit())
    }

    pub fn serves(self, format: Format) -> bool {
        !format.is_narrow() || matches!(self, Self::Teaching(Teaching::Naive) | Self::Tuned | Self::Tensor)
    }

    fn role(self, format: Format, input: Input) -> Role {
        let group = if self == Self::Host { Group::Host } else { Group::Product };
        let role = Role::new(group, Quantity::Operations).in_format(format.name());
        let words = if self == Self::Tensor { "product, matrix units" } else { "matrix product" };
        match self {
            Self::Host => return role,
            // Entries of a narrow range take a path that is twice as fast, which real data may not.
            Self::Tensor if format == Format::F32 && input != Input::Wide => return role,
            Self::Tensor if !format.is_narrow() => role.figure(&titled("GEMM on matrix units", format)),
            Self::Tensor => {
                role.figure(&titled("GEMM on matrix units", format)).under(&unit::figure(self.unit(), format))
            }
            _ if format.is_narrow() => {
                role.figure(&titled("GEMM", format)).under(&unit::figure(self.unit(), format))
            }
            _ => role.figure(&titled("GEMM", format)).under(&titled(FMA_PEAK, format)),
        }
        .titled(&format!("{} {words}", format.name()))
        .rising_with("m")
        .bound_by(unit::resource(self.unit()))
    }

    pub fn case(self, shape: Shape, format: Format, input: Input) -> Case {
        let mut params = fields! { "m" => shape.m, "k" => shape.k, "n" => shape.n };
        params.extend(format_param(format));
        if input != Input::Positive {
            params.extend(fields! { "input" => format!("{input:?}").to_lowercase() });
        }
        let work = Work {
            bytes: shape.bytes(format).iter().sum::<u128>() as u64,
            flops: (2.0 * shape.volume()) as u64,
        };
        Case {
            // In f32 it counts the operations of the product that it stands for, and not those that it does.
            unit: (self == Self::Tensor && !format.is_narrow())
                .then_some("tensor-equivalent GFLOP/s")
                .or(rate_unit(format)),
            ..Case::new("gemm", self.name(), params, work, self.role(format, input))
        }
    }
}
