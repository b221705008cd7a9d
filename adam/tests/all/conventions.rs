//! What `common` does for every executable, tested on this one: devices, files, signals and kernel folders.

use common::results::outcome::Status;
use common::results::preview::{Change, Preview};
use common::serde_json;
use common::testing::conventions::EARLIER;
use common::testing::{Executable, Run};
use std::fs;

const ADAM: Executable = common::program!("adam");
const KERNEL: &str = "tuned.cl";
/// A quick first result, and then a long wait for the next.
const LONG: &str = "4000 200 300 --variant tuned,baseline";

fn small(more: &str) -> Run {
    ADAM.with(&format!("100 9 2 {more}"))
}

#[test]
fn missing_opencl_names_the_cure() {
    small("").after("mkdir none; export OCL_ICD_VENDORS=$PWD/none/").run().is_refused(3, "pocl-opencl-icd");
    let hide_loader = "touch libOpenCL.so libOpenCL.so.1; export LD_LIBRARY_PATH=$PWD";
    small("").after(hide_loader).run().is_refused(3, "ocl-icd-libopencl1");
    for (vendor, package) in
        [("0x10de", "nvidia-opencl-icd"), ("0x1002", "rocm-opencl"), ("0x8086", "intel-opencl-icd")]
    {
        let card = [("bus/pci/devices/card/class", "0x030200"), ("bus/pci/devices/card/vendor", vendor)];
        let bridge =
            [("bus/pci/devices/bridge/class", "0x060000"), ("bus/pci/devices/bridge/vendor", "0x8086")];
        let outcome = small("").with_sysfs(&[card, bridge].concat()).after(hide_loader).run();
        assert!(
            outcome.stderr.contains(package) && outcome.stderr.matches(" GPU, install").count() == 1,
            "{outcome}"
        );
    }
}

#[test]
fn a_broken_platform_is_passed_over() {
    let run = small("--variant=tuned").after(
        "set -e; mkdir icd; cp /etc/OpenCL/vendors/*.icd icd; cc -w -shared -fPIC -o broken.so broken.c; \
             echo $PWD/broken.so >icd/a.icd; echo absent.so >icd/b.icd; export OCL_ICD_VENDORS=$PWD/icd/",
    );
    fs::write(run.path("broken.c"), include_str!("../fixtures/broken_platform.c")).unwrap();
    let outcome = run.run();
    outcome.passes();
    assert!(outcome.stderr.contains("\"Broken\""), "{outcome}");
}

#[test]
fn an_unwritable_home_or_cache_is_worked_around() {
    // Not even root can write there.
    let unset = "unset XDG_CACHE_HOME POCL_CACHE_DIR; export HOME=/proc/none";
    small("--variant=tuned").after(unset).env("TMPDIR", ADAM.scratch()).run().passes();
    small("--variant=tuned").env("POCL_CACHE_DIR", "/proc").env("TMPDIR", ADAM.scratch()).run().passes();
}

#[test]
fn a_bad_json_path_loses_nothing() {
    for path in ["missing/out.json", "."] {
        let outcome = small(&format!("--json={path}")).run();
        outcome.is_refused(3, "--json");
        assert_eq!(outcome.stdout, "", "the path must be tried before anything runs");
    }
    small("--variant=tuned --json=/dev/full").run().is_refused(3, "\"samples_s\"");
    let linked = small("--variant=tuned --json=link").after("ln -s out.json link").run();
    linked.passes();
    assert!(linked.folder.path().join("link").is_symlink());
}

#[test]
fn the_setup_is_recorded_and_an_unused_setting_reported() {
    let run = small("--variant=tuned --set=width=8").env("POCL_MAX_WORK_GROUP_SIZE", "512");
    let outcome = run.env("PRIVATE", "hunter2").run();
    let (record, setup) = (&outcome.passes()[0], outcome.file().host.setup.unwrap());
    assert!(
        setup.environment["POCL_MAX_WORK_GROUP_SIZE"] == "512"
            && !outcome.text("out.json").contains("hunter2")
    );
    assert!(setup.memory_bytes > 0 && setup.kernel_release.is_some() && setup.allowed_cpus.is_some());
    assert!(record.sources.contains_key(KERNEL) && record.conditions.unwrap().cpu_s > 0.0);
    let unused = small("--variant=baseline --set=width=8").run();
    unused.is_refused(2, "--set width=8 had no effect");
}

#[test]
fn an_edit_that_nothing_builds_is_refused() {
    let run = |flags: &str| {
        let run = small(&format!("--variant=baseline {flags}"));
        run.mutate(KERNEL, "UNROLLED", "garbage").run()
    };
    run("").is_refused(2, &format!("the edit of {KERNEL} had no effect"));
    run("--allow-unsupported").is_refused(0, "warning: the edit of");
}

#[test]
fn an_included_file_is_found_and_counts_as_part_of_the_kernel() {
    let digests = ["", "// changed"].map(|comment| {
        let run = small("--variant=tuned").mutate(KERNEL, "\n\n", "\n#include \"more/outer.h\"\n");
        let headers =
            format!("mkdir more; echo '#include \"inner.h\"' >more/outer.h; echo '{comment}' >more/inner.h");
        run.after(&headers).run().passes()[0].sources[KERNEL].clone()
    });
    assert_ne!(digests[0], digests[1]);
}

#[test]
fn a_kernel_that_is_huge_or_no_file_is_refused() {
    for (make, words) in [("truncate -s 3G", "over the limit of 4 MB"), ("mkfifo", "plain file")] {
        let prelude = format!("{make} {KERNEL}; ulimit -v 4000000");
        small("--kernel-dir=.").after(&prelude).run().is_refused(2, words);
    }
}

#[test]
fn json_replaces_only_an_earlier_result() {
    for mine in ["kernel void mine() {}", "{}", &format!("{EARLIER}{EARLIER}"), &EARLIER.replace('1', "2")] {
        let refused = small("").after(&format!("echo '{mine}' >out.json")).run();
        refused.is_refused(2, "name another file");
        assert_eq!(refused.text("out.json").trim(), mine);
    }
    small("--variant=tuned").after(&format!("echo '{EARLIER}' >out.json")).run().passes();
}

#[test]
fn a_dry_run_can_say_what_it_would_measure() {
    let outcome = small("--dry-run --json=- --set=width=8").mutate(KERNEL, "UNROLLED", "x").run();
    let preview: Preview = serde_json::from_str(&outcome.stdout).unwrap();
    let edit = Change::Edit { file: KERNEL.into(), digest: preview.inputs[KERNEL].clone() };
    assert_eq!(preview.changes, [Change::Setting { name: "width".into(), value: 8 }, edit].into());
    assert!(preview.devices.len() == 1 && preview.inputs.keys().any(|path| path.contains("libOpenCL")));
}

#[test]
fn json_replaces_neither_a_log_nor_a_read_only_file() {
    for (path, descriptor) in [("/dev/stderr", 2), ("/dev/fd/3", 3)] {
        let run = small(&format!("--variant=tuned --json={path}"));
        let log = run.after(&format!("echo earlier >log; exec {descriptor}>>log")).run().text("log");
        assert!(log.starts_with("earlier\n") && log.matches("schema_version").count() == 1, "{log}");
    }
    let refused = small("").after(&format!("echo '{EARLIER}' >out.json; chmod a-w out.json")).run();
    refused.is_refused(3, "read-only");
    assert_eq!(refused.text("out.json").trim(), EARLIER);
}

#[test]
fn a_pipe_that_nobody_reads_does_not_block_signals() {
    let running = small("--variant=tuned --json=pipe").after("mkfifo pipe").start();
    running.signal_once("stdout", "Check ", "TERM").is_refused(130, "\"samples_s\"");
}

#[test]
fn nohup_protects_a_run() {
    let hang_ups = "trap '' HUP; while kill -HUP $$ 2>/dev/null; do sleep 0.02; done & true";
    small("--variant=tuned").after(hang_ups).run().passes();
}

#[test]
fn a_damaged_kernel_cache_is_named() {
    let damage = "export POCL_CACHE_DIR=$PWD/cache; \"$0\" \"$@\" >/dev/null; find cache -name program.bc -exec truncate -s0 {} +";
    small("--variant=tuned").after(damage).run().is_refused(3, "delete ~/.cache/pocl");
}

#[test]
fn workers_keep_to_the_cpus_that_are_allowed() {
    // PoCL's own pinning would put the only worker on CPU 0.
    let last = common::system::os::allowed_cpus().pop().unwrap();
    let confined = small("--variant=tuned").after(&format!("taskset -pc {last} $$ >/dev/null"));
    for run in [confined, small("--variant=tuned --threads=1")] {
        let record = &run.run().passes()[0];
        assert!(record.device.compute_units == 1 && record.config["pinned_threads"] == true);
    }
    small("--threads=99999").run().is_refused(2, "use a number from 1 to");
}

#[test]
fn offline_cpus_get_no_worker() {
    let first = common::system::os::allowed_cpus()[0].to_string();
    let outcome = small("--variant=tuned").with_sysfs(&[("devices/system/cpu/online", &*first)]).run();
    let record = &outcome.passes()[0];
    assert!(record.device.compute_units == 1 && record.config["pinned_threads"] == true, "{outcome}");
    assert_eq!(outcome.file().host.setup.unwrap().allowed_cpus, Some(first));
}

#[test]
fn a_runtime_with_narrow_vectors_is_flagged() {
    let is_wide = common::system::instructions::vector_bits() > 128;
    let flagged = |run: Run| run.run().passes()[0].flags.contains(&"narrow-vectors".into());
    assert_eq!(
        flagged(small("--variant=baseline --device=0").disguised(&[("DISGUISE_0", "width=4")])),
        is_wide
    );
    // A PoCL that has this variable names the CPU that it then builds for.
    let outcome = small("--variant=tuned --device=0").env("POCL_KERNELLIB_NAME", "sse2").run();
    let record = &outcome.passes()[0];
    assert_eq!(
        record.flags.contains(&"narrow-vectors".into()),
        record.device.name.contains("athlon64") && is_wide
    );
}

#[test]
fn the_kernels_can_be_written_out_and_never_over_an_edit() {
    let edit = "\"$0\" --write-kernels k; echo '// mine' >>k/tuned.cl";
    let outcome = small("--variant=tuned --kernel-dir=k").after(edit).run();
    assert_ne!(
        outcome.passes()[0].sources[KERNEL],
        small("--variant=tuned").run().passes()[0].sources[KERNEL]
    );
    let refused = ADAM.with("--write-kernels k").after(edit).run();
    refused.is_refused(2, "would replace k/tuned.cl");
    assert!(refused.text("k/tuned.cl").ends_with("// mine\n"));
}

#[test]
fn a_closed_pipe_is_no_panic() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    small("--variant=tuned").stdout(writer).run().passes();
}

#[test]
fn signals_leave_a_valid_file() {
    for (signal, code) in [("INT", Some(130)), ("KILL", None)] {
        let outcome = ADAM.with(LONG).start().signal_after_a_result(signal);
        let file = outcome.file();
        assert!(
            outcome.code == code && !file.complete && file.results[0].status() == Status::Pass,
            "{outcome}"
        );
    }
}

#[test]
fn a_slow_device_clock_is_flagged_on_short_samples_but_apples_is_known() {
    for (tick, name, is_flagged) in
        [("1", "name=chip", false), ("42", "name=chip", true), ("42", "name=Apple M2", false)]
    {
        let disguise = [("DISGUISE_TICK", tick), ("DISGUISE_0", name), ("DISGUISE_PLATFORM", "Apple")];
        let outcome = small("--variant=tuned --device=0").disguised(&disguise).run();
        let record = &outcome.passes()[0];
        assert_eq!(record.flags.contains(&"device-timer".into()), is_flagged, "{outcome}");
        assert_eq!(record.device_samples_s.is_empty(), is_flagged, "{outcome}");
    }
}

#[test]
fn the_default_device_is_the_likely_fastest() {
    let (discrete, old) =
        ("type=4,units=24,shared=0,vendor=NVIDIA", "type=4,units=60,shared=0,version=OpenCL 1.1 Mesa");
    for (first, second) in [
        ("type=4,units=960,shared=1", discrete),
        ("type=4,units=96,shared=0,vendor=Intel,eus=16", discrete),
        ("type=8,name=FPGA emulator", "type=2"),
        (old, "type=2"),
    ] {
        let run = ADAM.with("--list --device=default");
        let outcome = run.disguised(&[("DISGUISE_0", first), ("DISGUISE_1", second)]).run();
        assert!(outcome.stdout.starts_with("[1] "), "{outcome}");
        assert_eq!(outcome.stderr.contains("has OpenCL 1.1"), first == old, "{outcome}");
    }
    small("--device=0").disguised(&[("DISGUISE_0", old)]).run().is_refused(3, "need 1.2");
}

#[test]
fn a_device_is_chosen_by_index_kind_or_part_of_a_name() {
    let devices =
        [("DISGUISE_0", "type=4,units=128,shared=0,name=GeForce 4090"), ("DISGUISE_1", "type=2,name=Xeon")];
    let choose = |choice: &str| ADAM.with(&format!("--list --device={choice}")).disguised(&devices).run();
    for (choice, lines) in [("GPU", "0"), ("cpu", "1"), ("1", "1"), ("4090", "0"), ("xe", "1"), ("all", "01")]
    {
        let listed: String = choose(choice).stdout.lines().map(|line| &line[1..2]).collect();
        assert_eq!(listed, lines, "{choice}");
    }
    choose("PoCL").is_refused(2, "several devices match");
}

#[test]
fn rusticl_counts_an_intel_gpus_whole_cores_and_is_named_where_there_is_no_gpu() {
    let devices =
        [("DISGUISE_0", "type=4,units=24,shared=0"), ("DISGUISE_1", "type=4,units=32,shared=0,vendor=Intel")];
    let run = ADAM.with("--list --device=default").disguised(&devices).env("DISGUISE_PLATFORM", "rusticl");
    assert!(run.run().stdout.starts_with("[1] "));
    small("--device=gpu").disguised(&[]).run().is_refused(3, "RUSTICL_ENABLE");
}
