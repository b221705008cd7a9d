//! The ways to multiply.

use crate::problem::is_f64;
use common::record::PLAIN_FLOPS;
use common::role::{PEAK, PEAK_F64, Role};

#[derive(Clone, Copy, PartialEq)]
pub enum Variant {
    Host,
    Teaching(Teaching),
    Tuned,
    Tensor,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Teaching {
    Naive,
    NdRange,
    LocalTile,
    GroupBroadcast,
    SubgroupLocalTile,
    SubgroupBroadcast,
}

impl common::cli::Variant for Variant {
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
    pub fn role<T>(self) -> Option<Role> {
        let role = match (self, is_f64::<T>()) {
            (Self::Host, _) => return None,
            (Self::Tensor, false) => Role::figure("GEMM on matrix units"),
            (Self::Tensor, true) => Role::figure("GEMM on matrix units, f64"),
            (_, false) => Role::figure("GEMM").under(PEAK),
            (_, true) => Role::figure("GEMM, f64").under(PEAK_F64),
        };
        Some(role.rising_with("m"))
    }

    /// `tensor` counts the operations of the product that it stands for, and not those that it does.
    pub fn unit(self) -> &'static str {
        if self == Self::Tensor { "tensor-equivalent GFLOP/s" } else { PLAIN_FLOPS }
    }
}
