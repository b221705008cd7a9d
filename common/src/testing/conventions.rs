//! What each benchmark must get right by itself. [`conventions!`](crate::conventions) makes tests of it.

use crate::results::outcome::Status;
use crate::results::record::ResultFile;
use crate::testing::run::Executable;

/// The least that counts as an earlier result.
pub const EARLIER: &str = r#"{"schema_version": 1, "results": []}"#;

pub struct Subject {
    pub program: Executable,
    /// Arguments for a run of a moment, without `--variant`.
    pub small: &'static str,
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
            oversized_problems_are_refused_with_a_size_that_fits,
            json_can_have_standard_output_to_itself,
            a_failed_build_shows_the_log_and_others_go_on,
            small_device_limits_are_respected,
            groups_shrink_to_the_kernels_own_limit,
            a_recorded_config_replays
        );
    };
    ($subject:expr; $($test:ident),*) => {
        $(#[test] fn $test() { $subject.$test() })*
    };
}

impl Subject {
    fn small(&self, more: &str) -> crate::testing::run::Run {
        self.program.with(&format!("{} {more}", self.small))
    }

    fn sized(&self, size: &str) -> crate::testing::run::Run {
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

    pub fn oversized_problems_are_refused_with_a_size_that_fits(&self) {
        let refused = self.sized(self.too_large[0]).after(&format!("echo '{EARLIER}' >out.json")).run();
        refused.is_refused(3, "the largest size that fits is");
        assert_eq!(refused.text("out.json").trim(), EARLIER);
        self.sized(self.too_large[1]).after("ulimit -v 4000000").run().is_refused(3, "ulimit -v");

        let excused = self.sized(&format!("{} --allow-unsupported", self.too_large[0])).run();
        assert!(
            excused
                .records()
                .iter()
                .all(|record| record.status() == Status::Unsupported && record.does_not_fit()),
            "{excused}"
        );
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

    pub fn a_failed_build_shows_the_log_and_others_go_on(&self) {
        let outcome = self.small("").mutate(self.tuned_kernel, "UNROLLED", "no_such_word").run();
        outcome.is_refused(3, "no_such_word");
        assert!(outcome.stdout.contains("no_such_word"), "the table lacks the compiler's message: {outcome}");
        let statuses: Vec<_> = outcome.file().results.iter().map(|record| record.status()).collect();
        assert!(statuses.contains(&Status::Pass) && statuses.contains(&Status::Error), "{outcome}");
    }

    pub fn small_device_limits_are_respected(&self) {
        for shape in ["cpu", "gpu"] {
            let run = self.small(&format!("--kernel-shape={shape}")).env("POCL_MAX_WORK_GROUP_SIZE", "64");
            let outcome = run.env("POCL_MAX_PTHREAD_COUNT", "1").run();
            for record in outcome.records() {
                let excused = record.status() == Status::Unsupported
                    && record.outcome.reason().is_some()
                    && record.variant != "tuned";
                assert!(
                    record.device.compute_units == 1 && (record.status() == Status::Pass || excused),
                    "{outcome}"
                );
            }
        }
    }

    pub fn groups_shrink_to_the_kernels_own_limit(&self) {
        let run = self.small("--variant=tuned --kernel-shape=gpu");
        run.disguised(&[("DISGUISE_KERNEL_GROUP", "32")]).run().passes();
    }

    pub fn a_recorded_config_replays(&self) {
        for shape in ["cpu", "gpu"] {
            let run = |more: &str| {
                self.small(&format!("--variant=tuned --kernel-shape={shape} {more}")).run().passes()
            };
            let config = run("").remove(0).config;
            let numbers = config.iter().filter(|(_, value)| value.is_u64());
            let settings: Vec<_> = numbers.map(|(name, value)| format!("{name}={value}")).collect();
            assert_eq!(run(&format!("--set={}", settings.join(",")))[0].config, config);
        }
    }
}
