//! Holding a manifest to the kernel that it describes, before anything runs.

use crate::kernel::files::Unit;
use crate::manifest::argument::{Access, Argument, Declaration};
use crate::manifest::element::Element;
use crate::manifest::problem::Problem;
use crate::manifest::spec::{Entry, Spec};
use anyhow::Result;
use common::args;
use common::base::error::Unsupported;
use common::base::text::{bytes, count};
use common::cl::signature::{Parameter, Signature, Space};
use common::cl::{Context, Grid, Program};
use common::device::Device;
use std::path::Path;

/// What a parameter's type turns out to be.
#[derive(Clone, Copy)]
pub enum Meaning {
    Numbers(Element),
    /// A struct, of this many bytes.
    Opaque(usize),
    Unknown,
}

/// Asks the compiler what a name of the user's stands for.
pub fn meaning(context: &Context, unit: &Unit, type_name: &str) -> Meaning {
    if let Some(element) = Element::named(type_name) {
        return Meaning::Numbers(element);
    }
    let is_known = |element: &Element| match element.scalar.name {
        "half" => element.width == 1,
        name => name != "double" || context.device.has_f64,
    };
    let elements: Vec<_> = Element::all().filter(is_known).collect();
    let test =
        |(index, element)| format!("__builtin_types_compatible_p(__typeof__(*own), {element}) ? {index} : ");
    let ask = || {
        let tests: String = elements.iter().enumerate().map(test).collect();
        let body = format!("{type_name} *own = 0; answer[0] = {tests}~0u; answer[1] = sizeof *own;");
        let text = format!("{}kernel void clkernel_type(global uint *answer) {{ {body} }}\n", unit.text);
        let (program, answer) =
            (context.build(&text, &format!("-w {}", unit.options))?, context.buffer::<u32>(2)?);
        program.launch("clkernel_type", Grid::groups(1, 1), args![&answer])?.enqueue(&context.queue)?;
        answer.to_vec()
    };
    ask().map_or(Meaning::Unknown, |answer| {
        elements
            .get(answer[0] as usize)
            .map_or(Meaning::Opaque(answer[1] as usize), |&element| Meaning::Numbers(element))
    })
}

pub fn is_unsupported(parameter: &Parameter) -> bool {
    ["image", "sampler_t", "pipe", "queue_t"].iter().any(|start| parameter.type_name.starts_with(start))
        && parameter.type_name.ends_with("_t")
}

fn mismatch(parameter: &Parameter, meaning: Meaning, argument: &Argument) -> Option<String> {
    let is_same_kind = match parameter.space {
        Space::Private => argument.access.is_none(),
        Space::Local => argument.access == Some(Access::Local),
        Space::Global | Space::Constant => argument.is_buffer(),
    };
    let is_value = argument.access.is_none();
    Some(match meaning {
        _ if is_unsupported(parameter) => {
            format!("{}, and clkernel has no images, samplers or pipes; pass a buffer", parameter.type_name)
        }
        _ if !is_same_kind => match parameter.space {
            Space::Private => "a value; give it a value and no access".into(),
            Space::Local => "local memory; make its access local".into(),
            _ => "a buffer; make its access in, out or both".into(),
        },
        _ if argument.is_output() && parameter.is_const => "const; make its access in".into(),
        // A kernel may read a buffer in vectors of any width.
        Meaning::Numbers(element)
            if element.scalar != argument.element.scalar || (is_value && element != argument.element) =>
        {
            format!("{element}, and not {}; change its type", argument.element)
        }
        Meaning::Numbers(element) if is_value && element.bytes() != argument.bytes => {
            format!("one {element}; give it one value")
        }
        Meaning::Opaque(size) if is_value && size != argument.bytes => {
            format!("{size} bytes; give it a list of values that long")
        }
        _ => return None,
    })
}

/// The arguments that a kernel takes. A reference may do without the local memory.
pub fn taken<'a>(
    spec: &'a Spec,
    problem: &'a Problem,
    signature: &Signature,
    is_reference: bool,
) -> Vec<(usize, &'a Declaration, &'a Argument)> {
    let skips_local =
        is_reference && signature.parameters.iter().all(|parameter| parameter.space != Space::Local);
    let all = spec
        .arguments
        .iter()
        .zip(&problem.arguments)
        .enumerate()
        .map(|(index, (declared, own))| (index, declared, own));
    all.filter(|(.., argument)| !(skips_local && argument.access == Some(Access::Local))).collect()
}

pub fn no_such_kernel(file: &Path, wanted: &str, kernels: &[String]) -> String {
    match kernels {
        [] => format!("{} has no kernel at all; name the file that includes it", file.display()),
        _ => {
            format!("{} has no kernel called {wanted}; choose from [{}]", file.display(), kernels.join(", "))
        }
    }
}

pub fn find(program: &Program, entry: &Entry) -> Result<Signature> {
    entry.place.require(program.has_kernel(&entry.kernel), || {
        no_such_kernel(&entry.file, &entry.kernel, &program.kernel_names())
    })?;
    program.signature(&entry.kernel)
}

/// `meaning` explains a type's name.
pub fn check_arguments(
    spec: &Spec,
    entry: &Entry,
    signature: &Signature,
    arguments: &[(usize, &Declaration, &Argument)],
    mut meaning: impl FnMut(&str) -> Meaning,
) -> Result<()> {
    let (parameters, kernel) =
        (&signature.parameters, format!("{} in {}", entry.kernel, entry.file.display()));
    let names: Vec<_> = parameters.iter().map(|parameter| parameter.name.as_str()).collect();
    spec.arguments_place.require(parameters.len() == arguments.len(), || {
        format!(
            "{kernel} takes {} ({}), and there are {} here; make them agree",
            count(names.len(), "argument"),
            names.join(", "),
            arguments.len()
        )
    })?;
    for (position, (parameter, &(_, declared, argument))) in parameters.iter().zip(arguments).enumerate() {
        if let Some(own) = names.iter().position(|&name| name == declared.name).filter(|&own| own != position)
        {
            return Err(declared.place.error(format!(
                "{} is argument {} of {kernel}; keep the kernel's order",
                declared.name,
                own + 1
            )));
        }
        if let Some(problem) = mismatch(parameter, meaning(&parameter.type_name), argument) {
            return Err(declared.place.error(format!("{kernel} takes {} as {problem}", parameter.name)));
        }
    }
    Ok(())
}

/// Some drivers abort on too much local memory, so that is found here.
pub fn check_launch(
    device: &Device,
    entry: &Entry,
    signature: &Signature,
    grid: Grid,
    local_bytes: usize,
) -> Result<()> {
    let place = &entry.local.first().unwrap_or(&entry.global[0]).place;
    if let Some(required) = signature.required_group.filter(|&required| grid.group != Some(required)) {
        return Err(
            place.error(format!("{} requires work-groups of {required:?}; set local to that", entry.kernel))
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
