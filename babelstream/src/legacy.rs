//! Upstream's table and CSV.

use crate::args::Args;
use crate::variants::Reduction;
use common::device::Device;
use common::harness::Measurement;
use common::output::console;
use common::record::BABELSTREAM_LABEL;
use common::say;

pub fn print(args: &Args, device: &Device, reduction: Reduction, measurements: &[Measurement]) {
    let (unit, unit_bytes) = args.units.chosen();
    if args.csv {
        console::to_stderr(format_args!("Results {BABELSTREAM_LABEL}"));
        say!("function,num_times,n_elements,sizeof,max_{unit}_per_sec,min_runtime,max_runtime,avg_runtime");
    } else {
        let array = (args.arraysize * args.element_bytes()) as f64 / unit_bytes;
        say!("BabelStream ({BABELSTREAM_LABEL})");
        say!("Running kernels {} times", args.numtimes);
        say!("Precision: {}", if args.float { "float" } else { "double" });
        say!("Array size: {array:.1} {unit}");
        say!("Total size: {:.1} {unit}", 3.0 * array);
        say!("Using OpenCL device {}", device.record.name);
        say!("Driver: {}", device.record.driver);
        say!("Reduction kernel config: {} groups of size {}", reduction.groups, reduction.group_size);
        say!(
            "{:<12}{:<12}{:<12}{:<12}{:<12}",
            "Function",
            format!("{unit}/s"),
            "Min (sec)",
            "Max",
            "Average"
        );
    }
    for (&operation, Measurement { timings, verdict }) in args.operations().iter().zip(measurements) {
        let (label, (least, most), average) = (operation.label(), timings.extremes_s(), timings.average_s());
        let bandwidth = verdict.passed().then(|| args.bytes(operation) as f64 / unit_bytes / least);
        if args.csv {
            let bandwidth = bandwidth.map(|value| value.to_string()).unwrap_or_default();
            let (times, size, bytes) = (args.numtimes, args.arraysize, args.element_bytes());
            say!("{label},{times},{size},{bytes},{bandwidth},{least},{most},{average}");
        } else {
            let bandwidth = bandwidth.map_or_else(|| "FAILED".into(), |value| format!("{value:.3}"));
            say!("{label:<12}{bandwidth:<11} {least:<12.5}{most:<12.5}{average:<12.5}");
        }
    }
}
