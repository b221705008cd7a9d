//! Plans for the narrow formats, whose problem is a layer of a network: A is m x k, and B is stored n x k.

pub mod cpu;
pub mod gpu;
pub mod peak;
pub mod tensor;
mod wgmma_cost;
