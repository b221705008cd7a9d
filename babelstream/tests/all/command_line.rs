//! The command line, the printed lines and faults.

use common::testing::Executable;
use common::testing::conventions::Subject;

const STREAM: Executable = common::program!("babelstream");

common::conventions!(Subject {
    program: STREAM,
    small: "-s 4099 -n 3 -o Triad",
    sized: "-s {}",
    too_large: ["2^40", "2^28"],
    tuned_kernel: "tuned.cl",
});

#[test]
fn the_table_is_upstreams() {
    let outcome = STREAM.run("-s 4099 -n 3 --mibibytes");
    let lines: Vec<_> = outcome.stdout.lines().collect();
    assert!(lines[0].contains("based on a variant of the BabelStream benchmark code"));
    assert!(lines[1].starts_with("Version: ") && lines[2].starts_with("Implementation: "));
    assert_eq!(
        lines[3..5],
        ["Running  Classic kernels 3 times in  Classic order ", "Number of elements: 4099"]
    );
    assert_eq!(lines[5..8], ["Precision: double", "Array size: 0.0 MiB", "Total size: 0.1 MiB"]);
    assert!(lines[9].starts_with("Driver: ") && lines[10].starts_with("Reduction kernel config: "));
    assert_eq!(lines[11], "Function    MiB/s       Min (sec)   Max         Average     ");
    let names: Vec<_> = lines[12..17].iter().map(|line| line[..12].trim()).collect();
    assert_eq!(names, ["Copy", "Mul", "Add", "Triad", "Dot"]);
    assert!(outcome.stderr.contains("fit in the device's cache"));
}

#[test]
fn csv_stands_alone_and_takes_bandwidth_from_the_minimum() {
    let outcome = STREAM.run("-s 4099 -n 4 --csv --float --triad-only");
    let lines: Vec<_> = outcome.stdout.lines().collect();
    assert_eq!(
        lines[0],
        "function,num_times,n_elements,sizeof,max_MB_per_sec,min_runtime,max_runtime,avg_runtime"
    );
    let cells: Vec<_> = lines[1].split(',').collect();
    assert_eq!((lines.len(), &cells[..4]), (2, &["Triad", "4", "4099", "4"][..]));
    let least = outcome.passes()[0].samples_s.iter().copied().fold(f64::MAX, f64::min);
    assert!((cells[4].parse::<f64>().unwrap() * least / (3.0 * 4099.0 * 4.0 / 1e6) - 1.0).abs() < 1e-9);
}

#[test]
fn names_are_listed_and_bad_choices_refused() {
    assert!(STREAM.run("--print-names").stdout.contains("Copy,Mul,Add,Triad,Dot,Nstream"));
    STREAM.run("-n 1").is_refused(2, "from 2 to");
    STREAM.run("-o Scale").is_refused(2, "Nstream");
    STREAM.run("--format 5.0 --gigabytes").is_refused(2, "--mibibytes");
    STREAM.run("--csv --json=-").is_refused(2, "give --json a file");
}

#[test]
fn the_baseline_tree_takes_a_group_that_is_no_power_of_two() {
    let outcome =
        STREAM.with("-s 4099 -n 2 -o Dot --variant baseline").env("POCL_MAX_WORK_GROUP_SIZE", "3").run();
    assert_eq!(outcome.passes()[0].config["dot_group"], 3);
}

#[test]
fn format_5_0_has_the_releases_lines() {
    let text = STREAM.run("-s 2^17 -n 3 --format 5.0 --variant tuned").stdout;
    assert!(text.starts_with("BabelStream\nVersion: ") && text.contains("based on a variant"), "{text}");
    for part in [
        "\nTotal size: 3.1 MB (=0.0 GB)\n",
        " MBytes/sec)\nRead: ",
        " MBytes/sec)\nFunction    MBytes/sec  Min",
    ] {
        assert!(text.contains(part), "no `{part}` in {text}");
    }
    let text = STREAM.run("-s 2^17 -n 3 --format 5.0 --variant tuned --triad-only --mibibytes").stdout;
    for part in
        ["triad 3 times\nNumber of elements: 131072\n", "-\nRuntime (seconds): ", "\nBandwidth (GiB/s):  "]
    {
        assert!(text.contains(part), "no `{part}` in {text}");
    }
}

#[test]
fn format_5_0_rates_follow_from_their_times() {
    let outcome = STREAM.run("-s 1e5 -n 4 --format 5.0 --csv --triad-only");
    let lines: Vec<_> = outcome.stdout.lines().collect();
    assert_eq!(lines[0], "phase,n_elements,sizeof,max_mbytes_per_sec,runtime");
    assert_eq!(lines[3], "function,num_times,n_elements,sizeof,gbytes_per_sec,runtime");
    let cell =
        |line: usize, from_end: usize| lines[line].rsplit(',').nth(from_end).unwrap().parse::<f64>().unwrap();
    for (line, moved) in [(1, 2.4), (2, 2.4), (4, 4.0 * 2.4e-3)] {
        assert!((cell(line, 0) * cell(line, 1) / moved - 1.0).abs() < 1e-9, "{outcome}");
    }
    // The first pass counts here, though it is no sample.
    assert!(cell(4, 0) > outcome.passes()[0].samples_s.iter().sum());
}

#[test]
fn a_driver_older_than_the_cpu_is_named() {
    let run = STREAM.with("-s 1031 -n 2 --variant tuned");
    let outcome = run.mutate("tuned.cl", "#define COPY(AT) AT(a)", "#error unknown target CPU").run();
    outcome.is_refused(3, "older than the CPU; install a newer one");
}

#[test]
fn levels_have_only_the_tuned_variant() {
    STREAM.run("--levels --variant baseline").is_refused(2, "--variant baseline had no effect");
}

#[test]
fn the_baselines_dot_takes_the_devices_largest_group_on_nvidia() {
    let nvidia = [
        ("DISGUISE_0", "type=4,group=1024,major=9,minor=0"),
        ("DISGUISE_PLATFORM", "NVIDIA CUDA"),
        ("DISGUISE_KERNEL_GROUP", "256"),
    ];
    let run = STREAM.with("-s 4099 -n 2 -o Dot --variant baseline --device 0").disguised(&nvidia);
    assert_eq!(run.run().passes()[0].config["dot_group"], 1024);
}

#[test]
fn a_hidden_cache_does_not_pass_for_the_memory() {
    let run = STREAM.with("-s 2^22 -n 2 -o Triad --variant tuned").with_sysfs(&[("nothing", "")]);
    assert!(run.run().passes()[0].flags.contains(&"in-cache".into()));
}

#[test]
fn a_device_without_f64_gets_its_figures_in_f32() {
    for flags in ["--headline", "--levels -s 256"] {
        let run = STREAM.with(&format!("{flags} --device 0")).disguised(&[("DISGUISE_0", "f64=0")]);
        let records = run.run().passes();
        assert!(records.iter().all(|record| record.role.as_ref().unwrap().format.as_deref() == Some("f32")));
    }
}

#[test]
fn huge_pages_that_the_system_refuses_are_not_claimed() {
    let run = STREAM.with("-s 2^20 -n 2 -o Triad --variant tuned");
    let refusal = "#include <sys/prctl.h>\n__attribute__((constructor)) void refuse(void) { prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); }";
    std::fs::write(run.path("refuse.c"), refusal).unwrap();
    let run = run.after("set -e; cc -shared -fPIC -o refuse.so refuse.c; export LD_PRELOAD=$PWD/refuse.so");
    assert_eq!(run.run().passes()[0].config["huge_pages"], false);
}

#[test]
fn a_gpus_headline_keeps_it_busy_enough_to_have_its_work_for_each_joule() {
    let gpu = "type=4,units=1,shared=0,vendor=NVIDIA,bus=0x17,slot=0,memory=0x10000000";
    let records =
        STREAM.with("--headline --device 0").disguised(&[("DISGUISE_0", gpu)]).with_nvml("").run().passes();
    let record = records.last().unwrap();
    let (sensors, device) = (record.sensors.as_ref().unwrap(), &record.device);
    let load = sensors.work_per_joule.unwrap() * 690.0 / record.rate().unwrap().value;
    assert!((0.8..=1.0).contains(&load), "{load}");
    assert_eq!((device.memory_bytes, device.pci_address.as_deref()), (Some(1 << 28), Some("0000:17:00.0")));
}
