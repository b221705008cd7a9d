//! The command line, the printed lines and faults.

use common::testing::Executable;
use common::testing::conventions::Subject;

const TRANSFORM: Executable = common::program!("blocked-transform");

const ONE_CASE: &str = "--size 1024 --block-size 256 --iterations 64 --num-runs 2";

common::conventions!(Subject {
    program: TRANSFORM,
    small: ONE_CASE,
    sized: "--size {}",
    too_large: ["2^40", "2^28"],
    tuned_kernel: "tuned.cl",
});

#[test]
fn the_default_sweep_is_upstreams() {
    let outcome = TRANSFORM.run("--num-runs=1 --variant tuned,serial");
    let headings: Vec<_> = outcome.stdout.lines().filter(|line| line.starts_with('*')).collect();
    assert_eq!((headings.len(), outcome.passes().len()), (16, 32));
    assert_eq!(
        headings[1],
        "********** Results for Runtime_BlockedTransform_iter_128_blocksize_256**********"
    );
    assert_eq!(
        headings[15],
        "********** Results for Runtime_BlockedTransform_iter_512_blocksize_2048**********"
    );
    for line in
        ["problem-size: 3072", "local-size: 256", "run-time-stddev: 0.000000 [s]", "Verification: PASS"]
    {
        assert_eq!(outcome.stdout.lines().filter(|found| *found == line).count(), 16, "{line}");
    }
}

#[test]
fn csv_is_appended_under_one_sorted_header() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("runs.csv");
    for _ in 0..2 {
        TRANSFORM.run(&format!("{ONE_CASE} --output={}", path.display())).passes();
    }
    let text = std::fs::read_to_string(path).unwrap();
    let rows: Vec<Vec<_>> = text.lines().map(|line| line.split(',').collect()).collect();
    assert!(rows.len() == 3 && rows.iter().all(|row| row.len() == 15) && rows[0][1..].is_sorted(), "{text}");
    assert_eq!(rows[0][..2], ["# Benchmark name", "Verification"]);
    assert_eq!(rows[2][..2], ["Runtime_BlockedTransform_iter_64_blocksize_256", "PASS"]);
    TRANSFORM.run(&format!("{ONE_CASE} --output=same --json=./same")).is_refused(2, "same file");
    let refused = TRANSFORM.with(&format!("{ONE_CASE} --output=mine")).after("echo {} >mine").run();
    refused.is_refused(2, "name another file");
    assert_eq!(refused.text("mine"), "{}\n");
    TRANSFORM.run(&format!("{ONE_CASE} --output=missing/runs.csv")).is_refused(3, "--output");
}

#[test]
fn unchecked_runs_are_unverified_and_have_no_rate() {
    for flag in ["--no-verification", "--input original"] {
        let outcome = TRANSFORM.run(&format!("{ONE_CASE} {flag}"));
        assert!(outcome.stdout.contains("Verification: N/A"));
        for record in outcome.records() {
            assert!(
                record.status().name() == "unverified"
                    && record.rate().is_none()
                    && record.samples_s.len() == 2
            );
        }
    }
}

#[test]
fn no_case_and_too_many_blocks_are_refused() {
    TRANSFORM.run("--size 256").is_refused(2, "--local");
    TRANSFORM.run("--block-size 4096").is_refused(2, "--block-size");
    TRANSFORM.run("--size 2^22 --local 1").is_refused(2, "at least 4");
}

#[test]
fn memory_does_not_grow_with_blocks() {
    // The first run may include the compiler's memory.
    let runs = ["2^12", "2^12", "2^16"].map(|size| {
        TRANSFORM
            .run(&format!("--size {size} --block-size 1 --iterations 64 --num-runs 1 --variant baseline"))
    });
    runs[2].passes();
    assert!(
        runs[2].peak_kib < runs[1].peak_kib + 20_000,
        "{} KiB, then {}",
        runs[1].peak_kib,
        runs[2].peak_kib
    );
}

#[test]
fn rows_stand_under_a_header_that_names_them_whoever_wrote_last() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sycl-bench.csv");
    std::fs::write(&path, "\u{feff}# Benchmark name,Verification,problem-size\r\nOther,PASS,64").unwrap();
    for format in ["measured", "upstream", "upstream", "measured"] {
        TRANSFORM
            .run(&format!("{ONE_CASE} --variant tuned --format {format} --output={}", path.display()))
            .passes();
    }
    let text = std::fs::read_to_string(path).unwrap();
    let rows: Vec<Vec<_>> = text.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(rows.iter().map(Vec::len).collect::<Vec<_>>(), [3, 3, 15, 15, 31, 31, 31, 15, 15], "{text}");
    for (header, row) in [(2, 3), (4, 5), (4, 6), (7, 8)] {
        let column = rows[header].iter().position(|&key| key == "problem-size").unwrap();
        assert!(rows[row][column] == "1024" && rows[header][1..].is_sorted(), "{text}");
    }
    assert_eq!((rows[4][30], rows[5][30]), ("throughput-metric", "N/A"));
}

#[test]
fn run_suites_flags_are_accepted_and_do_not_narrow_the_check() {
    let flags = "--warmup-run --no-ndrange-kernels --verification-begin=0,0,0 --verification-range=1,1,1";
    let arguments = format!("{ONE_CASE} --variant tuned {flags}");
    assert_eq!(TRANSFORM.run(&arguments).passes()[0].check().unwrap().coverage, 1.0);
    TRANSFORM
        .with(&arguments)
        .mutate("tuned.cl", "first >= count", "first >= count || first > 0")
        .run()
        .is_caught();
}

#[test]
fn under_the_originals_file_name_the_median_is_the_upper_middle_sample() {
    let arguments = "--size=512 --local=256 --num-runs=4 --warmup-run --iterations 64 --variant baseline";
    let outcome = common::program!("blocked_transform").run(arguments);
    let mut samples = outcome.passes().remove(0).samples_s;
    samples.sort_by(f64::total_cmp);
    assert!(outcome.stdout.contains(&format!("run-time-median: {:.6} [s]", samples[2])), "{outcome}");
}
