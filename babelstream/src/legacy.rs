//! Upstream's table and CSV, as its development branch prints them and as release 5.0 does.

use crate::args::{Args, Format};
use crate::operation::Operation;
use crate::phases::Phases;
use crate::variants::Reduction;
use common::device::Device;
use common::measure::harness::Measurement;
use common::output::console;
use common::results::record::BABELSTREAM_LABEL;
use common::say;

/// Release 5.0 reports `--triad-only` as one time for all passes.
fn is_one_triad(args: &Args) -> bool {
    args.format == Format::Release5 && args.triad_only
}

/// The unit after the chosen one, which release 5.0 also uses, and its bytes.
fn larger_unit(args: &Args) -> (&'static str, f64) {
    if args.units.chosen().0 == "MiB" { ("GiB", 2f64.powi(30)) } else { ("GB", 1e9) }
}

/// The heading of a rate in this unit.
fn rate_name(args: &Args, unit: &str) -> String {
    match (args.format, args.csv) {
        (Format::Develop, false) => format!("{unit}/s"),
        (Format::Develop, true) => format!("{unit}_per_sec"),
        (Format::Release5, false) => format!("{unit}ytes/sec"),
        (Format::Release5, true) => format!("{}ytes_per_sec", unit.to_lowercase()),
    }
}

/// A wrong result has no rate.
fn rate_cell(args: &Args, rate: Option<f64>, decimals: usize) -> String {
    match (rate, args.csv) {
        (Some(rate), true) => rate.to_string(),
        (Some(rate), false) => format!("{rate:.decimals$}"),
        (None, true) => String::new(),
        (None, false) => "FAILED".into(),
    }
}

fn print_head(args: &Args, device: &Device, reduction: Reduction) {
    let is_release = args.format == Format::Release5;
    say!("BabelStream{}", if is_release { String::new() } else { format!(" ({BABELSTREAM_LABEL})") });
    say!("Version: {}", env!("CARGO_PKG_VERSION"));
    say!("Implementation: clmark-OpenCL");
    if is_one_triad(args) {
        say!("Running triad {} times\nNumber of elements: {}", args.numtimes, args.size());
    } else if is_release {
        say!("Running kernels {} times", args.numtimes);
    } else {
        let kernels = match args.operations() {
            [only] => format!("Running {}", only.label()),
            some => {
                format!(" {} kernels", if some.len() == Operation::ALL.len() { "All" } else { "Classic" })
            }
        };
        say!("Running {kernels} {} times in  {:?} order ", args.numtimes, args.order);
        say!("Number of elements: {}", args.size());
    }
    say!("Precision: {}", if args.float { "float" } else { "double" });
    for (name, arrays) in [("Array", 1), ("Total", 3)] {
        let bytes = (arrays * args.size() * args.element_bytes()) as f64;
        let [size, again] = [args.units.chosen(), larger_unit(args)]
            .map(|(unit, each)| format!("{:.1} {unit}", bytes / each));
        say!("{name} size: {size}{}", if is_release { format!(" (={again})") } else { String::new() });
    }
    if is_release {
        say!("Results {BABELSTREAM_LABEL}");
    }
    say!("Using OpenCL device {}", device.record.name);
    say!("Driver: {}", device.record.driver);
    say!("Reduction kernel config: {} groups of size {}", reduction.groups, reduction.group_size);
}

fn print_phases(args: &Args, phases: &Phases) {
    let ((unit, unit_bytes), size, bytes) = (args.units.chosen(), args.size(), args.element_bytes());
    if args.csv {
        say!("phase,n_elements,sizeof,max_{},runtime", rate_name(args, unit));
    }
    for (name, seconds) in [("Init", phases.init_s), ("Read", phases.read_s)] {
        let rate = rate_cell(
            args,
            phases.worst.passed().then(|| (3 * size * bytes) as f64 / unit_bytes / seconds),
            6,
        );
        if args.csv {
            say!("{name},{size},{bytes},{rate},{seconds}");
        } else {
            say!("{name}: {seconds:.6} s (={rate} {})", rate_name(args, unit));
        }
    }
}

fn print_one_triad(args: &Args, Measurement { timings, verdict }: &Measurement) {
    let ((unit, unit_bytes), seconds) = (larger_unit(args), timings.total_s());
    let moved = args.bytes(Operation::Triad) as f64 * args.numtimes as f64 / unit_bytes;
    let rate = rate_cell(args, verdict.passed().then(|| moved / seconds), 3);
    if args.csv {
        say!("function,num_times,n_elements,sizeof,{},runtime", rate_name(args, unit));
        say!("Triad,{},{},{},{rate},{seconds}", args.numtimes, args.size(), args.element_bytes());
    } else {
        say!("{}\nRuntime (seconds): {seconds:.5}\nBandwidth ({unit}/s):  {rate}", "-".repeat(32));
    }
}

fn print_table(args: &Args, measurements: &[Measurement]) {
    let (unit, unit_bytes) = args.units.chosen();
    if args.csv {
        say!(
            "function,num_times,n_elements,sizeof,max_{},min_runtime,max_runtime,avg_runtime",
            rate_name(args, unit)
        );
    } else {
        say!(
            "{:<12}{:<12}{:<12}{:<12}{:<12}",
            "Function",
            rate_name(args, unit),
            "Min (sec)",
            "Max",
            "Average"
        );
    }
    for (&operation, Measurement { timings, verdict }) in args.operations().iter().zip(measurements) {
        let (label, (least, most), average) = (operation.label(), timings.extremes_s(), timings.average_s());
        let rate =
            rate_cell(args, verdict.passed().then(|| args.bytes(operation) as f64 / unit_bytes / least), 3);
        if args.csv {
            let (times, size, bytes) = (args.numtimes, args.size(), args.element_bytes());
            say!("{label},{times},{size},{bytes},{rate},{least},{most},{average}");
        } else {
            say!("{label:<12}{rate:<11} {least:<12.5}{most:<12.5}{average:<12.5}");
        }
    }
}

pub fn print(
    args: &Args,
    device: &Device,
    reduction: Reduction,
    phases: Option<&Phases>,
    measurements: &[Measurement],
) {
    if args.csv {
        console::to_stderr(format_args!("Results {BABELSTREAM_LABEL}"));
    } else {
        print_head(args, device, reduction);
    }
    phases.into_iter().for_each(|phases| print_phases(args, phases));
    if is_one_triad(args) { print_one_triad(args, &measurements[0]) } else { print_table(args, measurements) }
}
