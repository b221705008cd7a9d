//! What a built kernel says of itself.

use crate::cl::program::Program;
use anyhow::{Context, Result};
use opencl3::kernel::{
    CL_KERNEL_ARG_ACCESS_READ_ONLY, CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_ADDRESS_GLOBAL,
    CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_TYPE_CONST,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Space {
    Global,
    Constant,
    Local,
    /// It is passed by value.
    Private,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    /// As it was written, less its qualifiers and any star.
    pub type_name: String,
    pub space: Space,
    pub is_const: bool,
}

pub struct Signature {
    pub parameters: Vec<Parameter>,
    /// From `reqd_work_group_size`.
    pub required_group: Option<[usize; 3]>,
    /// What it declares itself.
    pub local_bytes: usize,
}

impl Program {
    pub fn signature(&self, name: &str) -> Result<Signature> {
        let (kernel, device) = (self.kernel(name)?, self.device.handle.id());
        let parameter = |index| {
            let space = match kernel.get_arg_address_qualifier(index)? {
                CL_KERNEL_ARG_ADDRESS_GLOBAL => Space::Global,
                CL_KERNEL_ARG_ADDRESS_CONSTANT => Space::Constant,
                CL_KERNEL_ARG_ADDRESS_LOCAL => Space::Local,
                _ => Space::Private,
            };
            let is_const = kernel.get_arg_type_qualifier(index)? & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0;
            let is_read_only = kernel
                .get_arg_access_qualifier(index)
                .is_ok_and(|access| access == CL_KERNEL_ARG_ACCESS_READ_ONLY);
            anyhow::Ok(Parameter {
                name: kernel.get_arg_name(index)?,
                type_name: kernel.get_arg_type_name(index)?.trim_end_matches(['*', ' ']).into(),
                space,
                is_const: is_const || is_read_only || space == Space::Constant,
            })
        };
        let parameters = (0..kernel.num_args()?).map(parameter).collect::<Result<_>>();
        let required =
            kernel.get_compile_work_group_size(device).ok().and_then(|sides| sides.try_into().ok());
        Ok(Signature {
            parameters: parameters
                .with_context(|| format!("the driver does not describe the arguments of {name}"))?,
            required_group: required.filter(|&sides| sides != [0; 3]),
            local_bytes: kernel.get_local_mem_size(device).unwrap_or(0) as usize,
        })
    }

    /// What the compiler said, such as warnings.
    pub fn log(&self) -> String {
        self.raw.get_build_log(self.device.handle.id()).unwrap_or_default().trim().to_owned()
    }
}
