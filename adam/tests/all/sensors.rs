//! The sensors of every executable, on a made-up sysfs and a stand-in for NVML.

use common::results::flag::Flag;
use common::results::record::Record;
use common::results::sensors::{Link, Sensors};
use common::system::os;
use common::testing::{Executable, Run};

const ADAM: Executable = common::program!("adam");
/// Some tenths of a second of samples.
const SHORT: &str = "4000 200 20 --variant baseline --device 0";
const H100: &str = "type=4,units=132,shared=0,vendor=NVIDIA,name=NVIDIA H100,major=9,minor=0,bus=0x17,slot=0";
const CARD: &str = "devices/pci0000:00/0000:00:01.0/0000:15:00.0";

fn sensors(run: Run) -> (Sensors, Record) {
    let record = run.run().passes().remove(0);
    (record.sensors.clone().unwrap_or_default(), record)
}

fn on_h100(device: &str, readings: &str) -> (Sensors, Record) {
    let disguise = [("DISGUISE_0", device), ("DISGUISE_PLATFORM", "NVIDIA CUDA")];
    sensors(ADAM.with(SHORT).disguised(&disguise).with_nvml(readings))
}

/// A card with a bridge of its own, and these files for the GPU behind it.
fn on_card(files: &[(&str, &str)]) -> (Sensors, Record) {
    let bridge = [
        ("../vendor", "0x1022"),
        ("vendor", "0x1002"),
        ("current_link_speed", "8.0 GT/s PCIe"),
        ("current_link_width", "8"),
        ("max_link_speed", "16.0 GT/s PCIe"),
        ("max_link_width", "16"),
        ("0000:17:00.0/vendor", "0x1002"),
        ("0000:17:00.0/current_link_speed", "16.0 GT/s PCIe"),
        ("0000:17:00.0/current_link_width", "16"),
    ];
    let mut all: Vec<_> = bridge.iter().map(|&(name, text)| (format!("{CARD}/{name}"), text)).collect();
    all.extend(files.iter().map(|&(name, text)| (format!("{CARD}/0000:17:00.0/{name}"), text)));
    let link =
        format!("mkdir -p sys/bus/pci/devices; ln -s $PWD/sys/{CARD}/0000:17:00.0 sys/bus/pci/devices");
    let disguise = [("DISGUISE_0", "type=4,shared=0,vendor=Other,bus=0x17,slot=0")];
    sensors(ADAM.with(SHORT).with_sysfs(&all).after(&link).disguised(&disguise))
}

#[test]
fn a_cpu_with_no_sensors_has_its_clock_measured_unless_they_are_off() {
    let (found, _) = sensors(ADAM.with(SHORT).with_sysfs(&[("nothing", "")]));
    let clock = found.clock_mhz.unwrap();
    assert!(
        clock.measured && clock.least <= clock.median && clock.median <= clock.most && clock.most > 500.0
    );
    assert_eq!((found.power_w, found.temperature_c, found.ecc), (None, None, None));
    assert_eq!(sensors(ADAM.with(SHORT).env("CLMARK_SENSORS", "0")).1.sensors, None);
}

#[test]
fn a_cpus_files_are_read_and_a_garbled_or_endless_one_is_left_out() {
    let clock = |cpu| (format!("devices/system/cpu/cpu{cpu}/cpufreq/scaling_cur_freq"), "3100000");
    let mut files: Vec<_> = os::allowed_cpus().into_iter().map(clock).collect();
    let others = [
        ("class/hwmon/hwmon0/name", "nvme"),
        ("class/hwmon/hwmon0/temp1_input", "99000"),
        ("class/hwmon/hwmon1/name", "k10temp"),
        ("class/hwmon/hwmon1/temp1_input", "64500"),
        ("class/hwmon/hwmon2/name", "k10temp"),
        ("class/hwmon/hwmon2/temp1_input", "4294967295"),
        ("class/powercap/intel-rapl:0/name", "package-0"),
        ("class/powercap/intel-rapl:0/constraint_0_power_limit_uw", "280000000"),
        ("devices/system/edac/mc/mc0/ce_count", "3"),
        ("devices/system/edac/mc/mc0/ue_count", "\u{0}?"),
    ];
    files.extend(others.map(|(name, text)| (name.to_owned(), text)));
    let run = ADAM.with(SHORT).with_sysfs(&files).after("mkfifo sys/class/powercap/intel-rapl:0/energy_uj");
    let (found, record) = sensors(run);
    let clock = found.clock_mhz.unwrap();
    assert_eq!((clock.median, clock.measured, found.temperature_c), (3100.0, false, Some(64.5)));
    assert_eq!((found.ecc, found.power_w, record.limits.unwrap().power_w), (None, None, Some(280.0)));
}

#[test]
fn nvidias_sensors_and_limits_are_recorded_and_a_throttled_result_is_kept() {
    let (found, record) = on_h100(H100, "clock=1410,reasons=0x4,width=8,mended=2");
    assert_eq!((found.clock_mhz.unwrap().median, found.temperature_c), (1410.0, Some(61.0)));
    assert_eq!(
        (found.link, found.ecc.map(|ecc| (ecc.corrected, ecc.new_corrected))),
        (Link::new(5, 8), Some((2, 0)))
    );
    assert!(found.throttling.iter().eq(["power"]) && record.has(Flag::Throttled));
    let limits = record.limits.unwrap();
    assert_eq!(
        (limits.memory_gb_per_s, limits.link, limits.power_w),
        (Some(3352.0), Link::new(5, 16), Some(700.0))
    );
    assert_eq!((limits.vector_units["f32"], limits.matrix_units["fp8"]), (66_908.0, 2_141_061.0));
}

#[test]
fn what_nvml_lacks_or_garbles_is_left_out_and_so_are_peaks_that_would_be_guesses() {
    let readings =
        "clock=4294967295,heat=none,reasons=0xffffffffffffffff,bus=0,width=0,fatal=0xffffffffffffffff";
    let (found, record) = on_h100(&H100.replace("H100", "H20"), readings);
    assert_eq!((found.clock_mhz, found.temperature_c, found.link, found.ecc), (None, None, None, None));
    assert!(!record.has(Flag::Throttled));
    let limits = record.limits.unwrap();
    assert!(
        limits.memory_gb_per_s.is_none()
            && limits.matrix_units.is_empty()
            && limits.vector_units.keys().eq(["f32"])
    );
}

#[test]
fn another_gpus_sensors_are_not_taken_and_a_hung_library_holds_nothing_up() {
    for (device, readings) in
        [(H100.replace("0x17", "0x18"), ""), (H100.into(), "init=slow"), (H100.into(), "clock=slow")]
    {
        assert_eq!(on_h100(&device, readings).1.sensors, None, "{readings}");
    }
}

#[test]
fn amds_files_are_read_with_the_link_of_the_slot() {
    let (found, record) = on_card(&[
        ("hwmon/hwmon4/freq1_input", "2304000000"),
        ("hwmon/hwmon4/temp1_input", "55000"),
        ("hwmon/hwmon4/temp2_input", "71000"),
        ("hwmon/hwmon4/power1_cap", "250000000"),
        ("ras/umc_err_count", "ue: 1\nce: 7\n"),
    ]);
    assert_eq!(
        (found.clock_mhz.unwrap().median, found.temperature_c, found.link),
        (2304.0, Some(71.0), Link::new(3, 8))
    );
    assert_eq!(found.ecc.map(|ecc| (ecc.corrected, ecc.uncorrected)), Some((7, 1)));
    let limits = record.limits.unwrap();
    assert_eq!((limits.link, limits.power_w, limits.memory_gb_per_s), (Link::new(4, 16), Some(250.0), None));
}

#[test]
fn intels_files_are_read_under_either_driver() {
    for files in [
        [("drm/card1/gt_act_freq_mhz", "1900"), ("drm/card1/gt/gt0/throttle_reason_thermal", "1")],
        [("tile0/gt0/freq0/act_freq", "1900"), ("tile0/gt0/freq0/throttle/reason_thermal", "1")],
    ] {
        let (found, _) = on_card(&files);
        assert!(found.clock_mhz.unwrap().median == 1900.0 && found.throttling.iter().eq(["heat"]));
    }
}

#[test]
fn a_links_limit_is_the_lesser_of_the_cards_and_the_slots() {
    let slot = [("../../max_link_speed", "32.0 GT/s PCIe"), ("../../max_link_width", "8")];
    assert_eq!(on_card(&slot).1.limits.unwrap().link, Link::new(4, 8));
}

#[test]
fn a_laptops_highest_clock_gives_no_limit() {
    let limits = on_h100(&H100.replace("H100", "GeForce RTX 4050 Laptop GPU"), "").1.limits.unwrap();
    assert!(limits.clock_mhz.is_none() && limits.vector_units.is_empty() && limits.memory_gb_per_s.is_some());
}

#[test]
fn amds_and_intels_limits_are_the_published_peaks() {
    const DPAS: &str = "extensions=cl_intel_subgroup_matrix_multiply_accumulate";
    for (device, [singles, halves]) in [
        ("vendor=AMD,name=gfx942:sramecc+:xnack-,units=304,clock=2100".to_owned(), [163.4, 1307.4]),
        ("vendor=AMD,name=gfx1100,units=48,clock=2500".to_owned(), [61.4, 122.9]),
        ("vendor=AMD,name=gfx1201,units=32,clock=2970".to_owned(), [48.7, 194.6]),
        (format!("vendor=Intel,name=Arc A770,units=512,clock=2100,lanes=8,{DPAS}"), [17.2, 137.6]),
        (format!("vendor=Intel,name=GPU Max 1550,units=1024,clock=1600,lanes=16,{DPAS}"), [52.4, 838.9]),
    ] {
        let run = ADAM
            .with("100 1 1 --variant baseline --device 0")
            .disguised(&[("DISGUISE_0", &format!("type=4,{device}"))]);
        let limits = sensors(run).1.limits.unwrap();
        let in_tera = [limits.vector_units["f32"], limits.matrix_units["f16"]]
            .map(|rate| (rate / 100.0).round() / 10.0);
        assert_eq!(in_tera, [singles, halves], "{device}");
    }
}

#[test]
fn an_amd_card_goes_by_its_own_name_and_has_sensors_only_in_a_domain_that_is_certain() {
    let radeon =
        [("DISGUISE_0", "type=4,shared=0,vendor=AMD,name=gfx1100,board=Radeon RX 7900 XTX,topology=3")];
    let card = |domain: &str| {
        [("vendor", "0x1002"), ("hwmon/hwmon0/temp1_input", "55000")]
            .map(|(name, text)| (format!("bus/pci/devices/{domain}:03:00.0/{name}"), text))
    };
    let (found, record) = sensors(ADAM.with(SHORT).with_sysfs(&card("0002")).disguised(&radeon));
    assert_eq!(
        (record.device.name.as_str(), found.temperature_c),
        ("Radeon RX 7900 XTX (gfx1100)", Some(55.0))
    );
    let twins = [card("0000"), card("0002")].concat();
    assert_eq!(sensors(ADAM.with(SHORT).with_sysfs(&twins).disguised(&radeon)).1.sensors, None);
}

#[test]
fn a_buffer_that_amds_driver_would_put_in_the_hosts_memory_is_refused() {
    let nearly_full = [("DISGUISE_0", "type=4,shared=0,vendor=AMD,name=gfx1100,free=1024")];
    let outcome = ADAM.with("2^20 1 1 --variant baseline --device 0").disguised(&nearly_full).run();
    let record = outcome.file().results.remove(0);
    assert!(record.does_not_fit() && record.outcome.reason().unwrap().contains("MiB free"), "{outcome}");
}
