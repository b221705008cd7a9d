//! What every benchmark executable must do alike. [`conventions!`](crate::conventions) makes tests of it.

use super::Executable;
use crate::record::{ResultFile, Status};
use std::fs;

pub struct Subject {
    pub program: Executable,
    /// Arguments for a run of a moment, without `--variant`.
    pub small: &'static str,
    /// Arguments for a quick first result and then a long wait for the next.
    pub long: &'static str,
    /// Arguments with `{}` for a size.
    pub sized: &'static str,
    /// A size past any machine, and one past `ulimit -v 4000000`.
    pub too_large: [&'static str; 2],
    /// A kernel file of the `tuned` variant.
    pub tuned_kernel: &'static str,
}

#[macro_export]
macro_rules! conventions {
    ($subject:expr) => {
        $crate::conventions!(
            $subject;
            help_has_examples_and_list_has_devices,
            bad_sizes_and_names_are_refused,
            missing_opencl_names_the_cure,
            a_broken_platform_is_passed_over,
            an_unwritable_home_or_cache_is_worked_around,
            oversized_problems_are_refused_with_a_size_that_fits,
            json_can_have_standard_output_to_itself,
            a_bad_json_path_loses_nothing,
            the_setup_is_recorded_and_an_unused_setting_reported,
            json_replaces_neither_a_log_nor_a_read_only_file,
            a_pipe_that_nobody_reads_does_not_block_signals,
            nohup_protects_a_run,
            a_damaged_kernel_cache_is_named,
            workers_keep_to_the_cpus_that_are_allowed,
            a_closed_pipe_is_no_panic,
            signals_leave_a_valid_file,
            a_failed_build_shows_the_log_and_others_go_on,
            small_device_limits_are_respected,
            groups_shrink_to_the_kernels_own_limit,
            a_slow_device_clock_is_flagged_on_short_samples,
            the_default_device_is_the_likely_fastest
        );
    };
    ($subject:expr; $($test:ident),*) => {
        $(#[test] fn $test() { $subject.$test() })*
    };
}

impl Subject {
    fn small(&self, more: &str) -> super::Run {
        self.program.with(&format!("{} {more}", self.small))
    }

    fn sized(&self, size: &str) -> super::Run {
        self.program.with(&self.sized.replace("{}", size))
    }

    pub fn help_has_examples_and_list_has_devices(&self) {
        for (flag, words) in
            [("--help", "Examples:"), ("--list", "compute units"), ("--completions bash", "--device")]
        {
            let outcome = self.program.run(flag);
            assert!(outcome.code == Some(0) && outcome.stdout.contains(words), "{outcome}");
        }
    }

    pub fn bad_sizes_and_names_are_refused(&self) {
        for (size, words) in
            [("0", "at least 1"), ("-5", "whole number"), ("lots", "whole number"), ("2^64", "too large")]
        {
            self.sized(size).run().is_refused(2, words);
        }
        self.small("--device=abacus").run().is_refused(2, "[0]");
        self.small("--device=99").run().is_refused(2, "[0]");
        self.small("--variant=fastest").run().is_refused(2, "tuned");
        self.small("--set=width=7").run().is_refused(2, "choose from");
        self.small("--kernel-dir=nowhere").run().is_refused(2, "--kernel-dir");
    }

    pub fn missing_opencl_names_the_cure(&self) {
        self.small("")
            .after("mkdir none; export OCL_ICD_VENDORS=$PWD/none/")
            .run()
            .is_refused(3, "pocl-opencl-icd");
        let hide_loader = "touch libOpenCL.so libOpenCL.so.1; export LD_LIBRARY_PATH=$PWD";
        self.small("").after(hide_loader).run().is_refused(3, "ocl-icd-libopencl1");
    }

    pub fn a_broken_platform_is_passed_over(&self) {
        let run = self.small("--variant=tuned").after(
            "set -e; mkdir icd; cp /etc/OpenCL/vendors/*.icd icd; cc -w -shared -fPIC -o broken.so broken.c; \
             echo $PWD/broken.so >icd/a.icd; echo absent.so >icd/b.icd; export OCL_ICD_VENDORS=$PWD/icd/",
        );
        fs::write(run.path("broken.c"), include_str!("broken_platform.c")).unwrap();
        let outcome = run.run();
        outcome.passes();
        assert!(outcome.stderr.contains("\"Broken\""), "{outcome}");
    }

    pub fn an_unwritable_home_or_cache_is_worked_around(&self) {
        // Not even root can write there.
        let unset = "unset XDG_CACHE_HOME POCL_CACHE_DIR; export HOME=/proc/none";
        self.small("--variant=tuned").after(unset).env("TMPDIR", self.program.scratch).run().passes();
        self.small("--variant=tuned")
            .env("POCL_CACHE_DIR", "/proc")
            .env("TMPDIR", self.program.scratch)
            .run()
            .passes();
    }

    pub fn oversized_problems_are_refused_with_a_size_that_fits(&self) {
        let refused = self.sized(self.too_large[0]).after("echo earlier >out.json").run();
        refused.is_refused(3, "the largest size that fits is");
        assert_eq!(refused.text("out.json"), "earlier\n");
        self.sized(self.too_large[1]).after("ulimit -v 4000000").run().is_refused(3, "ulimit -v");

        let excused = self.sized(&format!("{} --allow-unsupported", self.too_large[0])).run();
        assert!(excused.records().iter().all(|record| record.status == Status::Unsupported), "{excused}");
    }

    pub fn json_can_have_standard_output_to_itself(&self) {
        for path in ["-", "/dev/stdout"] {
            let outcome = self.small(&format!("--json={path} --label=rack-7 --variant=TUNED")).run();
            let file: ResultFile = serde_json::from_str(&outcome.stdout).unwrap();
            assert!(
                file.complete && file.host.label == "rack-7" && file.results[0].variant == "tuned",
                "{outcome}"
            );
        }
    }

    pub fn a_bad_json_path_loses_nothing(&self) {
        for path in ["missing/out.json", "."] {
            let outcome = self.small(&format!("--json={path}")).run();
            outcome.is_refused(3, "--json");
            assert_eq!(outcome.stdout, "", "the path must be tried before anything runs");
        }
        self.small("--variant=tuned --json=/dev/full").run().is_refused(3, "\"samples_s\"");
        let linked = self.small("--variant=tuned --json=link").after("ln -s out.json link").run();
        linked.passes();
        assert!(linked.folder.path().join("link").is_symlink());
    }

    pub fn the_setup_is_recorded_and_an_unused_setting_reported(&self) {
        let run = self.small("--variant=tuned --set=width=8").env("POCL_MAX_WORK_GROUP_SIZE", "512");
        let outcome = run.env("PRIVATE", "hunter2").run();
        let (record, setup) = (&outcome.passes()[0], outcome.file().host.setup.unwrap());
        assert!(
            setup.environment["POCL_MAX_WORK_GROUP_SIZE"] == "512"
                && !outcome.text("out.json").contains("hunter2")
        );
        assert!(setup.memory_bytes > 0 && setup.kernel_release.is_some() && setup.allowed_cpus.is_some());
        assert!(record.sources.contains_key(self.tuned_kernel) && record.conditions.unwrap().cpu_s > 0.0);
        let warning = "--set width did nothing";
        assert!(!outcome.stderr.contains(warning));
        assert!(
            self.small(&format!("--variant={} --set=width=8", self.plain_variant()))
                .run()
                .stderr
                .contains(warning)
        );
    }

    fn plain_variant(&self) -> &'static str {
        if self.program.run("--help").stdout.contains("baseline") { "baseline" } else { "naive" }
    }

    pub fn json_replaces_neither_a_log_nor_a_read_only_file(&self) {
        for (path, descriptor) in [("/dev/stderr", 2), ("/dev/fd/3", 3)] {
            let run = self.small(&format!("--variant=tuned --json={path}"));
            let log = run.after(&format!("echo earlier >log; exec {descriptor}>>log")).run().text("log");
            assert!(log.starts_with("earlier\n") && log.matches("schema_version").count() == 1, "{log}");
        }
        let refused = self.small("").after("echo earlier >out.json; chmod a-w out.json").run();
        refused.is_refused(3, "read-only");
        assert_eq!(refused.text("out.json"), "earlier\n");
    }

    pub fn a_pipe_that_nobody_reads_does_not_block_signals(&self) {
        let running = self.small("--variant=tuned --json=pipe").after("mkfifo pipe").start();
        running.signal_once("stdout", "Check ", "TERM").is_refused(130, "\"samples_s\"");
    }

    pub fn nohup_protects_a_run(&self) {
        let hang_ups = "trap '' HUP; while kill -HUP $$ 2>/dev/null; do sleep 0.02; done & true";
        self.small("--variant=tuned").after(hang_ups).run().passes();
    }

    pub fn a_damaged_kernel_cache_is_named(&self) {
        let damage = "export POCL_CACHE_DIR=$PWD/cache; \"$0\" \"$@\" >/dev/null; find cache -name program.bc -exec truncate -s0 {} +";
        self.small("--variant=tuned").after(damage).run().is_refused(3, "delete ~/.cache/pocl");
    }

    pub fn workers_keep_to_the_cpus_that_are_allowed(&self) {
        // PoCL's own pinning would put the only worker on CPU 0.
        let last = crate::host::allowed_cpus().pop().unwrap();
        let confined = self.small("--variant=tuned").after(&format!("taskset -pc {last} $$ >/dev/null"));
        for run in [confined, self.small("--variant=tuned --threads=1")] {
            let record = &run.run().passes()[0];
            assert!(record.device.compute_units == 1 && record.config["pinned_threads"] == true);
        }
        self.small("--threads=99999").run().is_refused(2, "use a number from 1 to");
    }

    pub fn a_closed_pipe_is_no_panic(&self) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        self.small("--variant=tuned").stdout(writer).run().passes();
    }

    pub fn signals_leave_a_valid_file(&self) {
        for (signal, code) in [("INT", Some(130)), ("KILL", None)] {
            let outcome = self.program.with(self.long).start().signal_after_a_result(signal);
            let file = outcome.file();
            assert!(
                outcome.code == code && !file.complete && file.results[0].status == Status::Pass,
                "{outcome}"
            );
        }
    }

    pub fn a_failed_build_shows_the_log_and_others_go_on(&self) {
        let outcome = self.small("").mutate(self.tuned_kernel, "UNROLLED", "no_such_word").run();
        outcome.is_refused(3, "no_such_word");
        let statuses: Vec<_> = outcome.file().results.iter().map(|record| record.status).collect();
        assert!(statuses.contains(&Status::Pass) && statuses.contains(&Status::Error), "{outcome}");
    }

    pub fn small_device_limits_are_respected(&self) {
        for shape in ["cpu", "gpu"] {
            let run = self.small(&format!("--kernel-shape={shape}")).env("POCL_MAX_WORK_GROUP_SIZE", "64");
            let outcome = run.env("POCL_MAX_PTHREAD_COUNT", "1").run();
            for record in outcome.records() {
                let excused = record.status == Status::Unsupported
                    && record.reason.is_some()
                    && record.variant != "tuned";
                assert!(
                    record.device.compute_units == 1 && (record.status == Status::Pass || excused),
                    "{outcome}"
                );
            }
        }
    }

    pub fn groups_shrink_to_the_kernels_own_limit(&self) {
        let run = self.small("--variant=tuned --kernel-shape=gpu");
        run.disguised(&[("DISGUISE_KERNEL_GROUP", "32")]).run().passes();
    }

    pub fn a_slow_device_clock_is_flagged_on_short_samples(&self) {
        for (tick, is_flagged) in [("1", false), ("42", true)] {
            let outcome = self.small("--variant=tuned").disguised(&[("DISGUISE_TICK", tick)]).run();
            let record = &outcome.passes()[0];
            assert_eq!(record.flags.contains(&"device-timer".into()), is_flagged, "{outcome}");
            assert_eq!(record.device_samples_s.is_empty(), is_flagged, "{outcome}");
        }
    }

    pub fn the_default_device_is_the_likely_fastest(&self) {
        let (discrete, old) =
            ("type=4,units=24,shared=0,vendor=NVIDIA", "type=4,units=60,shared=0,version=OpenCL 1.1 Mesa");
        for (first, second) in [
            ("type=4,units=960,shared=1", discrete),
            ("type=4,units=96,shared=0,vendor=Intel,eus=16", discrete),
            ("type=8,name=FPGA emulator", "type=2"),
            (old, "type=2"),
        ] {
            let run = self.program.with("--list --device=default");
            let outcome = run.disguised(&[("DISGUISE_0", first), ("DISGUISE_1", second)]).run();
            assert!(outcome.stdout.starts_with("[1] "), "{outcome}");
            assert_eq!(outcome.stderr.contains("has OpenCL 1.1"), first == old, "{outcome}");
        }
        self.small("--device=0").disguised(&[("DISGUISE_0", old)]).run().is_refused(3, "need 1.2");
    }
}
