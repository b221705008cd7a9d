//! Asking the device's compiler what a type of the user's is, and where it puts each field.

use crate::kernel::files::Unit;
use crate::kernel::members::Declarations;
use crate::manifest::element::Element;
use crate::manifest::field::{Layout, Member};
use anyhow::{Context as _, Result, bail, ensure};
use common::args;
use common::cl::{Context, Grid};

pub use crate::kernel::members::without_comments;

/// So many elements of one field are listed for each struct.
const MOST_SLOTS: usize = 1 << 16;

/// What a parameter's type turns out to be.
#[derive(Clone, Copy)]
pub enum Meaning {
    Numbers(Element),
    /// A struct, of this many bytes.
    Opaque(usize),
    Unknown,
}

struct Compiler<'a> {
    context: &'a Context,
    unit: &'a Unit,
    type_name: &'a str,
    /// Those that the device has.
    elements: Vec<Element>,
}

impl<'a> Compiler<'a> {
    fn new(context: &'a Context, unit: &'a Unit, type_name: &'a str) -> Self {
        let is_known = |element: &Element| match element.scalar.name {
            "half" => element.width == 1,
            name => name != "double" || context.device.has_f64,
        };
        Self { context, unit, type_name, elements: Element::all().filter(is_known).collect() }
    }

    /// The values of expressions, in which `clkernel_own` and `clkernel_at` point to the type.
    fn ask(&self, questions: &[String]) -> Result<Vec<usize>> {
        let Self { context, unit, type_name, .. } = self;
        let body: String = questions
            .iter()
            .enumerate()
            .map(|(index, text)| format!("clkernel_answer[{index}] = {text};\n"))
            .collect();
        let text = format!(
            "{}kernel void clkernel_type(global uint *clkernel_answer) {{ {type_name} *clkernel_own = 0;\n\
             global {type_name} *clkernel_at = (global {type_name} *)clkernel_answer;\n{body}}}\n",
            unit.text
        );
        let (program, answer) =
            (context.build(&text, &format!("-w {}", unit.options))?, context.buffer::<u32>(questions.len())?);
        program.launch("clkernel_type", Grid::groups(1, 1), args![&answer])?.enqueue(&context.queue)?;
        Ok(answer.to_vec()?.into_iter().map(|value| value as usize).collect())
    }

    /// Its answer is a position in `elements`.
    fn type_of(&self, path: &str) -> String {
        let test = |(index, element)| {
            format!("__builtin_types_compatible_p(__typeof__((*clkernel_own){path}), {element}) ? {index} : ")
        };
        self.elements.iter().enumerate().map(test).collect::<String>() + "~0u"
    }

    /// Its type and its offset, and then the bytes of each array around it and of that array's element.
    fn questions(&self, path: &str) -> Vec<String> {
        let offset = format!("(global char *)&(*clkernel_at){path} - (global char *)clkernel_at");
        let arrays = path
            .match_indices("[0]")
            .flat_map(|(at, _)| [size_of_part(&path[..at]), size_of_part(&path[..at + 3])]);
        [self.type_of(path), offset].into_iter().chain(arrays).collect()
    }

    fn member(&self, path: &str, answers: &mut impl Iterator<Item = usize>) -> Result<Member> {
        let (name, mut next) = (path.replace("[0]", "").trim_start_matches('.').to_owned(), || {
            answers.next().unwrap_or_default()
        });
        let element = *self.elements.get(next()).with_context(|| match name.is_empty() {
            true => "its declaration is not in the source as a plain struct".into(),
            false => format!("its field {name} is no number, vector or struct"),
        })?;
        let mut pieces = path.split("[0]");
        let mut slots = vec![(next(), pieces.next().unwrap_or_default().to_owned())];
        for piece in pieces {
            let (whole, step) = (next(), next().max(1));
            ensure!(
                slots.len() * (whole / step) <= MOST_SLOTS,
                "its field {name} has over {MOST_SLOTS} elements"
            );
            let each = |(offset, text): (usize, String)| {
                (0..whole / step).map(move |index| (offset + index * step, format!("{text}[{index}]{piece}")))
            };
            slots = slots.into_iter().flat_map(each).collect();
        }
        Ok(Member { path: name, element, slots: slots.into() })
    }
}

fn size_of_part(path: &str) -> String {
    format!("sizeof((*clkernel_own){path})")
}

pub fn meaning(context: &Context, unit: &Unit, type_name: &str) -> Meaning {
    if let Some(element) = Element::named(type_name) {
        return Meaning::Numbers(element);
    }
    let compiler = Compiler::new(context, unit, type_name);
    compiler.ask(&[compiler.type_of(""), size_of_part("")]).map_or(Meaning::Unknown, |answer| {
        compiler
            .elements
            .get(answer[0])
            .map_or(Meaning::Opaque(answer[1]), |&element| Meaning::Numbers(element))
    })
}

/// Padding is always shorter than the alignment. A longer gap is a member that the search missed, which nothing would judge.
fn check_gaps(layout: &Layout, alignment: usize) -> Result<()> {
    let spans =
        layout.members.iter().flat_map(|own| own.slots.iter().map(|slot| (slot.0, own.element.bytes())));
    let mut spans: Vec<_> = spans.chain([(layout.bytes, 0)]).collect();
    spans.sort_unstable();
    spans.into_iter().try_fold(0, |end, (start, bytes)| {
        ensure!((end..end + alignment).contains(&start), "a macro hides the field at its byte {end}");
        Ok(start + bytes)
    })?;
    Ok(())
}

/// `None` if the compiler knows no such type.
pub fn of(context: &Context, unit: &Unit, type_name: &str) -> Result<Option<Layout>> {
    match meaning(context, unit, type_name) {
        Meaning::Numbers(element) => return Ok(Some(Layout::of(element))),
        Meaning::Unknown => return Ok(None),
        Meaning::Opaque(_) => {}
    }
    let compiler = Compiler::new(context, unit, type_name);
    let mut paths =
        Declarations::new(&format!("{}\n{}", unit.included, unit.text), &unit.options)?.paths(type_name)?;
    let answers = loop {
        let whole = [size_of_part(""), format!("__alignof__({type_name})")];
        let questions: Vec<_> =
            whole.into_iter().chain(paths.iter().flat_map(|path| compiler.questions(path))).collect();
        let log = match compiler.ask(&questions) {
            Ok(answers) => break answers,
            Err(error) => format!("{error:#}"),
        };
        // `#if` has left these out.
        let (before, is_absent) =
            (paths.len(), |name: &str| log.contains(&format!("no member named '{name}'")));
        paths.retain(|path| !path.split(['.', '[']).any(is_absent));
        if paths.len() == before {
            bail!("{}", log.lines().next().unwrap_or_default());
        }
    };
    let mut rest = answers[2..].iter().copied();
    let members = paths.iter().map(|path| compiler.member(path, &mut rest)).collect::<Result<_>>()?;
    let layout = Layout { bytes: answers[0], members };
    check_gaps(&layout, answers[1]).map(|()| Some(layout))
}
