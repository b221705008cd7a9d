//! Files that say less about themselves: those of earlier releases, and the originals' own output. Only here does a
//! benchmark's name or a unit have meaning.

use common::results::flag::Flag;
use common::results::record::{BABELSTREAM_LABEL, Record, ResultFile};
use common::results::role::{FMA_PEAK, Group, LINK, Quantity, Role};
use common::results::sensors::Resource;

/// The earliest files name no cache size, so arrays count as past it from three times a large one.
const PAST_CACHE_BYTES: u64 = 3 * (128 << 20);

pub fn complete(file: &mut ResultFile) {
    // The licence asks for the label even where a file has lost it.
    if file.benchmark == "babelstream" {
        file.attribution.get_or_insert_with(|| BABELSTREAM_LABEL.into());
    }
    file.results.iter_mut().for_each(complete_role);
}

fn complete_role(record: &mut Record) {
    if record.role.as_ref().is_none_or(|role| role.quantity.is_none()) {
        describe(record);
    }
    let Some(role) = &mut record.role else { return };
    if role.figure.is_some() && record.variant == "tensor" {
        role.resource = Some(Resource::MatrixUnits);
    }
    if record.name.starts_with("Runtime_BlockedTransform_") {
        role.short_name = Some("transform".into());
    }
}

fn describe(record: &mut Record) {
    let mut role = record.role.take().or_else(|| guess(record)).unwrap_or_default();
    role.group = Some(match (record.name.as_str(), record.variant.as_str()) {
        ("gemm", "host") => Group::Host,
        ("gemm", _) => Group::Product,
        ("fma-peak", _) => Group::Peak,
        ("copy" | "mul" | "add" | "triad" | "dot" | "nstream" | "triad-resident", _) => Group::Stream,
        ("to-device" | "from-device" | "both-ways", _) => Group::Transfer,
        ("launch", _) => Group::Launch,
        _ => Group::Kernel,
    });
    role.quantity = record.rate().map(|rate| match rate.unit.as_str() {
        "launches/s" => Quantity::Time,
        unit if unit.contains("FLOP") => Quantity::Operations,
        _ => Quantity::Bytes,
    });
    let format = record.params.get("precision").and_then(|name| name.as_str()).unwrap_or("f32");
    role.format = (!role.is_in(Group::Transfer) && !role.is_in(Group::Launch)).then(|| format.into());
    // These entries took a path that is twice as fast as the one that the figure now stands for.
    if record.config.get("parts").is_some_and(|parts| parts == "scaled f16") {
        role.figure.iter_mut().for_each(|figure| *figure += ", narrow range");
        role.swept = None;
    }
    role.title = title(&role, format);
    record.role = Some(role);
}

fn title(role: &Role, format: &str) -> Option<String> {
    let figure = role.figure.as_deref()?;
    let (name, detail) = figure.split_once(", ").unwrap_or((figure, ""));
    let copy = |way: &str| format!("{way}, {} RAM", if detail == "pinned" { detail } else { "ordinary" });
    Some(match (name, detail) {
        (FMA_PEAK, _) => format!("{format} peak"),
        ("GEMM", _) => format!("{format} matrix product"),
        ("GEMM on matrix units", "narrow range") => "f32 product of easy entries".into(),
        ("GEMM on matrix units", _) => format!("{format} product, matrix units"),
        ("Adam", "") => "Adam optimiser, many steps".into(),
        ("Adam", _) => "Adam optimiser, one step".into(),
        ("Transform", _) => "Blocked transform".into(),
        ("Triad", _) => "Main memory (Triad)".into(),
        ("To the device", _) => copy("Copy to device"),
        ("From the device", _) => copy("Copy from device"),
        ("Both ways", _) => copy("Two-way copy"),
        ("Launch and wait", _) => "Start a kernel and wait".into(),
        ("Queued launch", _) => "Start a queued kernel".into(),
        _ => format!("{} cache", role.level.as_ref()?),
    })
}

/// For the earliest files, which have neither roles nor `sources`.
fn guess(record: &mut Record) -> Option<Role> {
    let is_one_step = record.params.get("steps").is_some_and(|steps| steps == 1);
    let figure = |title, swept| Role::default().figure(title).rising_with(swept);
    let role = match (record.name.as_str(), record.variant.as_str()) {
        _ if !record.sources.is_empty() => return None,
        ("triad", _) => figure("Triad", "size"),
        ("fma-peak", _) => figure(FMA_PEAK, "lanes"),
        ("gemm", "host") => return None,
        ("gemm", "tensor") => figure("GEMM on matrix units", "m"),
        ("gemm", _) => figure("GEMM", "m").under(FMA_PEAK),
        ("adam", _) if is_one_step => figure("Adam, 1 step", "size"),
        ("adam", _) => figure("Adam", "size").under(FMA_PEAK),
        (name, _) if name.starts_with("Runtime_BlockedTransform") => {
            figure("Transform", "size").under(FMA_PEAK).under(LINK)
        }
        _ => return None,
    };
    if (record.name == "triad" || is_one_step) && record.work.bytes < PAST_CACHE_BYTES {
        record.raise(Flag::InCache);
    }
    Some(role)
}

/// Says what text that is not JSON is, if it is the output of one of the originals or of ours.
pub fn describe_text(text: &str) -> String {
    let originals = [
        ("BabelStream", "babelstream", ["BabelStream", "num_times,n_elements"]),
        ("SYCL-Bench", "blocked-transform", ["********** Results for", "# Benchmark name"]),
    ];
    match originals.iter().find(|(.., marks)| marks.iter().any(|mark| text.contains(mark))) {
        Some((original, ours, _)) => {
            format!("it is output in {original}'s own format; run {ours} with --json FILE")
        }
        None => "it is not JSON; make one with a benchmark's --json FILE".into(),
    }
}
