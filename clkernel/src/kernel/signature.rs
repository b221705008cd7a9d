//! Finding a kernel, and holding its launch to what it and the device allow.

use crate::manifest::argument::Argument;
use crate::manifest::pipeline::Kernel;
use anyhow::Result;
use common::base::error::Unsupported;
use common::base::text::bytes;
use common::cl::signature::{Parameter, Signature, Space};
use common::cl::{Grid, Program};
use common::device::Device;
use std::path::Path;

pub fn no_such_kernel(file: &Path, wanted: &str, kernels: &[String]) -> String {
    match kernels {
        [] => format!("{} has no kernel at all; name the file that includes it", file.display()),
        _ => {
            format!("{} has no kernel called {wanted}; choose from [{}]", file.display(), kernels.join(", "))
        }
    }
}

pub fn find(program: &Program, kernel: &Kernel, file: &Path) -> Result<Signature> {
    kernel.place.require(program.has_kernel(&kernel.name), || {
        no_such_kernel(file, &kernel.name, &program.kernel_names())
    })?;
    program.signature(&kernel.name)
}

/// Drivers say only that they are out of resources. On a CPU, constant memory is like any other.
pub fn check_constant(
    device: &Device,
    kernel: &Kernel,
    parameter: &Parameter,
    argument: &Argument,
) -> Result<()> {
    if parameter.space != Space::Constant
        || device.is_cpu()
        || argument.bytes as u64 <= device.constant_memory
    {
        return Ok(());
    }
    let [needed, most] = [argument.bytes as u128, device.constant_memory.into()].map(bytes);
    Err(Unsupported(format!(
        "{}: {} needs {needed} of constant memory, and the device has {most}; use a smaller one",
        kernel.place, argument.name
    ))
    .into())
}

/// Some drivers abort on too much local memory, so that is found here.
pub fn check_launch(
    device: &Device,
    kernel: &Kernel,
    signature: &Signature,
    grid: Grid,
    local_bytes: usize,
) -> Result<()> {
    let place = &kernel.local.first().unwrap_or(&kernel.global[0]).place;
    if let Some(required) = signature.required_group.filter(|&required| grid.group != Some(required)) {
        return Err(
            place.error(format!("{} requires work-groups of {required:?}; set local to that", kernel.name))
        );
    }
    let (needed, items) = (
        signature.local_bytes.saturating_add(local_bytes),
        grid.group.map_or(1, |group| group.iter().product()),
    );
    let problem = if needed > device.local_memory {
        format!(
            "it needs {} of local memory, and the device has {}",
            bytes(needed as u128),
            bytes(device.local_memory as u128)
        )
    } else if items > device.largest_group {
        format!("it needs work-groups of {items}, and the device allows {}", device.largest_group)
    } else if grid
        .items
        .iter()
        .zip(grid.group.unwrap_or([1; 3]))
        .any(|(items, side)| items / side > u32::MAX as usize)
    {
        "it needs over 2^32 work-groups in a row".into()
    } else {
        return Ok(());
    };
    Err(Unsupported(format!("{place}: {problem}; use smaller ones")).into())
}
