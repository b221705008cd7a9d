//! What each parameter of a kernel gets, and whether that fits it.

use crate::kernel::layout::Meaning;
use crate::manifest::argument::{Access, Argument};
use crate::manifest::element::Element;
use crate::manifest::expression::{Expression, Place, Scope};
use crate::manifest::pipeline::{Kernel, Operands};
use crate::manifest::spec::Spec;
use anyhow::Result;
use common::base::text::count;
use common::cl::signature::{Parameter, Signature, Space};

pub enum Operand {
    /// By its position in the manifest.
    Declared(usize),
    /// A number, which takes the parameter's type.
    Computed(Expression, Element),
}

/// A position among the manifest's arguments or else an expression, and where the manifest says so.
type Given = (Result<usize, Expression>, Place);

/// Which of OpenCL's special types a parameter has.
#[derive(Clone, Copy, PartialEq)]
pub enum Handle {
    /// With so many dimensions.
    Image(usize),
    Sampler,
    Unsupported,
}

pub fn handle(parameter: &Parameter) -> Option<Handle> {
    Some(match parameter.type_name.rsplit(' ').next()? {
        "image1d_t" => Handle::Image(1),
        "image2d_t" => Handle::Image(2),
        "image3d_t" => Handle::Image(3),
        "sampler_t" => Handle::Sampler,
        name if name.ends_with("_t")
            && ["image1d_", "image2d_", "pipe", "queue_t"].iter().any(|start| name.starts_with(start)) =>
        {
            Handle::Unsupported
        }
        _ => return None,
    })
}

pub fn refusal(parameter: &Parameter) -> String {
    format!("{}, and clkernel has no arrays of images, image buffers, pipes or queues", parameter.type_name)
}

/// Ends the sentence "the kernel takes it as".
fn mismatch(parameter: &Parameter, meaning: impl FnOnce() -> Meaning, argument: &Argument) -> Option<String> {
    let own = argument
        .image
        .as_ref()
        .map(|(_, sides)| Handle::Image(sides.len()))
        .or(argument.sampling.map(|_| Handle::Sampler));
    let is_same_kind = own.is_none()
        && match parameter.space {
            Space::Private => argument.access.is_none(),
            Space::Local => argument.access == Some(Access::Local),
            Space::Global | Space::Constant => argument.is_buffer(),
        };
    match handle(parameter) {
        Some(wanted) if Some(wanted) == own => return None,
        Some(Handle::Image(sides)) => {
            return Some(format!(
                "{}; give it image = {:?} in place of a length",
                parameter.type_name,
                &["width", "height", "depth"][..sides]
            ));
        }
        Some(Handle::Sampler) => return Some("a sampler; make its type sampler_t".into()),
        Some(Handle::Unsupported) => return Some(refusal(parameter)),
        None if is_same_kind => {}
        None => {
            return Some(match parameter.space {
                Space::Private => "a value; give it a value and no access".into(),
                Space::Local => "local memory; make its access local".into(),
                _ => "a buffer; give it a length, and make its access in, out, both or scratch".into(),
            });
        }
    }
    let is_value = argument.access.is_none();
    Some(match (meaning(), argument.element()) {
        // A kernel may read a buffer in vectors of any width.
        (Meaning::Numbers(element), Some(own))
            if element.scalar != own.scalar || (is_value && element != own) =>
        {
            format!("{element}, and not {own}; change its type")
        }
        (Meaning::Numbers(element), _) if is_value && element.bytes() != argument.bytes => {
            format!("one {element}; give it one value")
        }
        (Meaning::Opaque(size), Some(_)) if is_value && size != argument.bytes => {
            format!("{size} bytes; make its type {}, and give its fields values", parameter.type_name)
        }
        (Meaning::Opaque(size), None) if size != argument.stride => {
            format!(
                "{}, which has {size} bytes there and not {}; make the structs agree",
                parameter.type_name, argument.stride
            )
        }
        _ => return None,
    })
}

/// One kernel of a pipeline, once it is built.
pub struct Call<'a> {
    pub spec: &'a Spec,
    pub arguments: &'a [Argument],
    pub kernel: &'a Kernel,
    pub signature: &'a Signature,
    /// The kernel's name with its file's.
    pub title: String,
    pub is_reference: bool,
}

impl Call<'_> {
    /// A reference may do without the local memory.
    fn given(&self, scope: &Scope) -> Result<Vec<Given>> {
        let (parameters, place) = (&self.signature.parameters, &self.kernel.place);
        let look_up = |expression: &Expression| {
            let position =
                self.arguments.iter().position(|argument| argument.name == expression.text().trim());
            (position.ok_or(expression.clone()), expression.place.clone())
        };
        let mut all: Vec<_> = match &self.kernel.operands {
            Operands::All => self
                .spec
                .arguments
                .iter()
                .enumerate()
                .map(|(index, own)| (Ok(index), own.place.clone()))
                .collect(),
            Operands::Listed(listed) => listed.iter().map(look_up).collect(),
            Operands::ByName => {
                let by_name = |Parameter { name, .. }: &Parameter| {
                    let found = look_up(&Expression::new(&name.as_str().into(), place.clone())?);
                    let problem = || {
                        format!(
                            "{} takes {name}, and no buffer, size, knob or index has that name; list the stage's arguments",
                            self.title
                        )
                    };
                    place.require(found.0.is_ok() || scope.has(name), problem).map(|()| found)
                };
                parameters.iter().map(by_name).collect::<Result<_>>()?
            }
        };
        if self.is_reference && parameters.iter().all(|parameter| parameter.space != Space::Local) {
            all.retain(|(own, _)| {
                !own.as_ref().is_ok_and(|&index| self.arguments[index].access == Some(Access::Local))
            });
        }
        Ok(all)
    }

    /// `meaning` explains a type's name.
    pub fn operands(&self, scope: &Scope, meaning: &mut dyn FnMut(&str) -> Meaning) -> Result<Vec<Operand>> {
        let (Self { title, signature: Signature { parameters, .. }, .. }, given) = (self, self.given(scope)?);
        let names: Vec<_> = parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        let is_alone = matches!(self.kernel.operands, Operands::All);
        let place = if is_alone { &self.spec.arguments_place } else { &self.kernel.place };
        place.require(names.len() == given.len(), || {
            format!(
                "{title} takes {} ({}), and there are {} here; make them agree",
                count(names.len(), "argument"),
                names.join(", "),
                given.len()
            )
        })?;
        let operand = |(position, (parameter, (given, place))): (usize, (&Parameter, Given))| {
            let refuse =
                |problem: &str| Err(place.error(format!("{title} takes {} as {problem}", parameter.name)));
            let index = match given {
                Ok(index) => index,
                Err(expression) => {
                    let is_value = parameter.space == Space::Private && handle(parameter).is_none();
                    return match is_value.then(|| meaning(&parameter.type_name)) {
                        Some(Meaning::Numbers(element)) => Ok(Operand::Computed(expression, element)),
                        _ => refuse(&format!(
                            "no plain number, and nothing in buffers is called {}; declare it there",
                            expression.text()
                        )),
                    };
                }
            };
            let argument = &self.arguments[index];
            if let Some(own) = names
                .iter()
                .position(|&name| name == argument.name)
                .filter(|&own| is_alone && own != position)
            {
                return Err(place.error(format!(
                    "{} is argument {} of {title}; keep the kernel's order",
                    argument.name,
                    own + 1
                )));
            }
            match mismatch(parameter, || meaning(&parameter.type_name), argument) {
                Some(problem) => refuse(&problem),
                None if is_alone && argument.is_output() && parameter.is_const => {
                    refuse("const; make its access in")
                }
                None => Ok(Operand::Declared(index)),
            }
        };
        parameters.iter().zip(given).enumerate().map(operand).collect()
    }
}
