//! Flags, bounded samples and memory limits, on made-up numbers.

use common::check::verify::{Comparison, Verdict, Worst};
use common::cl::DeviceTime;
use common::kernel::config::Config;
use common::measure::harness::Measurement;
use common::measure::instance::Instance;
use common::measure::timing::{MOST_SAMPLES, Sample, Timings};
use common::output::table;
use common::results::outcome::{Drift, Outcome, Status};
use common::results::record::{Record, Work};
use common::results::role::{Group, Quantity, Role};
use common::system::{cgroup, conditions};
use common::{device, fields};
use serde_json::json;
use std::fs;

/// A passing result whose device timer reads `timer` times the wall clock.
fn record(wall_s: &[f64], timer: f64) -> Record {
    let mut timings = Timings::default();
    for &wall_s in wall_s {
        let device = Some(DeviceTime { kernels_s: timer * wall_s, span_s: timer * wall_s });
        timings.push(Sample { iterations: 1, wall_s, device });
    }
    let verdict = Worst::from_iter([Comparison::relative("x", 0, 1.0, 1.0, 0.0)]).verdict(1.0, 1.0);
    let (work, role) = (Work::new(4_000_000_000, 0), Role::new(Group::Stream, Quantity::Bytes));
    let instance = Instance::new("x", "tuned", fields! {}, work, role);
    instance.record(&device::all().unwrap()[0], Config::default(), &Ok(Measurement { timings, verdict }))
}

#[test]
fn a_steady_result_has_a_rate_from_its_median() {
    let steady = record(&[2.0, 2.01, 1.99, 2.0, 9.0], 0.99);
    assert_eq!(
        (steady.rate().unwrap().value, steady.device_samples_s.len(), steady.flags.len()),
        (2.0, 5, 0)
    );
}

#[test]
fn an_absurd_device_timer_is_flagged_and_left_out() {
    for timer in [0.0, 0.001, 40.0] {
        let doubtful = record(&[2.0; 5], timer);
        assert_eq!((&doubtful.flags, &doubtful.device_samples_s), (&vec!["device-timer".into()], &vec![]));
        assert_eq!(doubtful.rate().unwrap().value, 2.0);
    }
}

#[test]
fn noise_is_flagged_and_then_costs_the_rate() {
    let noisy = record(&[1.0, 1.8, 1.4, 1.6, 1.2], 1.0);
    assert!(noisy.flags == ["noisy"] && noisy.rate().is_some());
    let wild = record(&[1.0, 9.0, 2.0, 1.0, 9.0], 1.0);
    assert!(wild.flags == ["too-noisy"] && wild.rate().is_none() && wild.status() == Status::Pass);
}

#[test]
fn samples_stay_bounded_and_keep_their_extremes_and_average() {
    let mut timings = Timings::default();
    (1..=99_999).for_each(|i| timings.push(Sample { iterations: 1, wall_s: f64::from(i), device: None }));
    assert!(
        (MOST_SAMPLES / 2..=MOST_SAMPLES).contains(&timings.wall_s().len()) && timings.wall_s().is_sorted()
    );
    assert_eq!((timings.extremes_s(), timings.average_s()), ((1.0, 99_999.0), 50_000.0));
}

#[test]
fn the_tightest_cgroup_above_the_process_counts() {
    let mount = tempfile::tempdir().unwrap();
    let files = [
        ("job/step/memory.max", "max"),
        ("job/memory.max", "1000"),
        ("job/memory.current", "400"),
        ("job/memory.stat", "anon 300\ninactive_file 100"),
        ("soft/memory.max", "9000"),
        ("soft/memory.high", "800"),
        ("soft/memory.current", "700"),
        ("soft/memory.stat", "active_file 200\ninactive_file 100\nfile 300"),
        ("memory/old/memory.limit_in_bytes", "500"),
        ("memory/old/memory.usage_in_bytes", "50"),
    ];
    for (name, text) in files {
        let path = mount.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    assert_eq!(cgroup::memory_room(mount.path(), "0::/job/step"), Some(700));
    assert_eq!(cgroup::memory_room(mount.path(), "3:cpu:/job\n4:memory:/old"), Some(450));
    assert_eq!(cgroup::memory_room(mount.path(), "0::/soft"), Some(400));
    assert_eq!(cgroup::memory_room(mount.path(), "0::/free"), None);
}

#[test]
fn the_tightest_cpu_quota_counts_in_either_version() {
    let mount = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("job/step/cpu.max", "max 100000"),
        ("job/cpu.max", "150000 100000"),
        ("cpu/old/cpu.cfs_quota_us", "50000"),
        ("cpu/old/cpu.cfs_period_us", "100000"),
        ("cpu/cpu.cfs_quota_us", "-1"),
    ] {
        fs::create_dir_all(mount.path().join(name).parent().unwrap()).unwrap();
        fs::write(mount.path().join(name), text).unwrap();
    }
    let quotas =
        ["0::/job/step", "3:cpu,cpuacct:/old", "1:cpu:/"].map(|group| cgroup::cpu_quota(mount.path(), group));
    assert_eq!(quotas, [Some(1.5), Some(0.5), None]);
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn the_cpus_model_is_the_one_that_linux_shows() {
    let cpuinfo = std::fs::read_to_string("/proc/cpuinfo").unwrap();
    let [family, model, stepping] = ["cpu family", "model", "stepping"].map(|name| {
        cpuinfo.lines().find_map(|line| line.strip_prefix(name)?.trim_start().strip_prefix(": ")).unwrap()
    });
    assert_eq!(
        common::system::host::cpu_model().unwrap(),
        format!("family {family}, model {model}, stepping {stepping}")
    );
}

#[test]
fn other_work_contends_only_for_cpus_that_the_case_needs() {
    let contended = |cpu_s: f64, idle_s: f64, needed| {
        let conditions = json!({"cpus": 2, "wall_s": 1.0, "cpu_s": cpu_s, "idle_s": idle_s, "spans": 1});
        conditions::are_contended(&serde_json::from_value(conditions).unwrap(), needed)
    };
    assert!(contended(1.4, 0.0, 2) && contended(0.6, 0.0, 1));
    assert!(!contended(1.9, 0.0, 2) && !contended(1.0, 1.0, 2) && !contended(1.0, 0.0, 1));
    let waited = json!({"cpus": 8, "wall_s": 1.0, "cpu_s": 0.5, "idle_s": 7.0, "waiting_s": 0.5, "spans": 1});
    assert!(conditions::are_contended(&serde_json::from_value(waited).unwrap(), 1));
}

#[test]
fn a_run_that_slows_midway_is_flagged_with_both_rates() {
    for half in [2, 3, 50] {
        let slowing = record(&[vec![1.0; half], vec![2.0; half]].concat(), 1.0);
        assert!(matches!(
            slowing.outcome,
            Outcome::Pass { drift: Some(Drift { early: 4.0, late: 2.0 }), .. }
        ));
        assert!(table::results(&[slowing]).contains("drifting from 4.000 to 2.000"));
    }
    assert!(matches!(
        record(&[1.0, 2.0, 1.0, 2.0, 1.0, 2.0], 1.0).outcome,
        Outcome::Pass { drift: None, .. }
    ));
}

#[test]
fn a_speed_up_keeps_its_base_when_that_is_too_noisy() {
    let named = |variant: &str, wall_s: &[f64]| Record { variant: variant.into(), ..record(wall_s, 1.0) };
    let (serial, tuned) = (named("serial", &[2.0; 5]), named("tuned", &[1.0; 5]));
    let text =
        table::results(&[named("baseline", &[1.0, 9.0, 2.0, 1.0, 9.0]), serial.clone(), tuned.clone()]);
    assert!(!text.contains("Speed-up"), "{text}");
    assert!(table::results(&[serial, tuned]).contains("2.00x serial"));
}

#[test]
fn notes_that_do_not_fit_go_under_the_table() {
    let row = |name: &str, flags: &[&str]| Record {
        name: name.repeat(44),
        flags: flags.iter().map(|&flag| flag.into()).collect(),
        ..record(&[1.0; 5], 1.0)
    };
    let text = table::results(&[row("a", &["noisy", "contended"]), row("b", &[])]);
    assert!(
        text.lines().all(|line| line.chars().count() <= 100) && text.contains(": noisy; contended"),
        "{text}"
    );
}

#[test]
fn a_table_fits_100_columns_and_says_once_what_its_rows_share() {
    let row = |size: u64| {
        let mut row =
            Record { name: "a-kernel-with-a-name-as-long-as-this".into(), ..record(&[1.0; 5], 1.0) };
        (row.params, row.flags) = (common::fields! {"size" => size, "steps" => 7}, vec!["in-cache".into()]);
        if size > 2 {
            row.outcome = Outcome::Error { reason: "the driver said no, ".repeat(6) + "twice" };
        }
        row
    };
    let text = table::results(&[1, 2, 3, 4].map(row));
    assert!(text.lines().all(|line| line.chars().count() <= 100) && !text.contains("steps"), "{text}");
    assert!(
        ["a-kernel-with-a-name-as-long-as-this", "in-cache", "twice", "size"]
            .iter()
            .all(|words| text.matches(words).count() == 1),
        "{text}"
    );
}

#[test]
fn a_failure_in_f64_shows_where_the_values_part() {
    let worst = Worst::from_iter([Comparison::relative("x", 0, 1.0 + 3e-13, 1.0, 1e-14)]);
    let Verdict::Fail(_, reason) = worst.verdict(1.0, 1.0) else { panic!("it passed") };
    assert!(reason.starts_with("x[0] is 1.000000000000300e0, not 1.000000000000000e0"), "{reason}");
}
