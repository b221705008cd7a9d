//! Nodes with several devices: which of a device, its node and its slot is to blame.

use crate::support::{Bench, Output, file, normal, one_line, result};
use rand::{SeedableRng, rngs::SmallRng};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// `slowness` takes a node, a slot and a figure, and gives `None` for a device that is not there.
fn rack([nodes, slots]: [usize; 2], slowness: impl Fn(usize, usize, usize) -> Option<f64>) -> Vec<Value> {
    let mut random = SmallRng::seed_from_u64(1);
    let mut node = |node: usize| {
        let mut rows = Vec::new();
        for (index, slot) in (0..slots).filter(|&slot| slowness(node, slot, 0).is_some()).enumerate() {
            for figure in 0..8 {
                let mut row = result(
                    1 << 28,
                    slowness(node, slot, figure).unwrap() * (0.008 * normal(&mut random)).exp(),
                );
                (row["name"], row["role"]) = (
                    format!("kernel{figure}").into(),
                    json!({"figure": format!("Figure {figure}"), "quantity": "bytes"}),
                );
                row["device"] = json!({
                    "name": "card", "type": "gpu", "index": index, "pci_address": format!("0000:{slot}0:00.0"),
                    "uuid": format!("{node:08}-0000-0000-0000-{slot:012}"),
                });
                rows.push(row);
            }
        }
        file(&format!("node{node:02}"), rows)
    };
    (0..nodes).map(&mut node).collect()
}

/// The gate's output, and who is to blame: a device by its node and address, and a node or a slot by its name.
fn judge(files: Vec<Value>) -> (Output, Vec<String>) {
    let bench = Bench::new();
    bench.write("rack", Value::from(files).to_string());
    let blamed = |outlier: &Value| {
        let [blame, host, address] =
            ["blame", "host", "pci_address"].map(|field| outlier[field].as_str().unwrap_or_default());
        match blame {
            "device" => format!("{host} {address}"),
            "node" => host.into(),
            _ => address.into(),
        }
    };
    let blamed: BTreeSet<_> = bench.json("rack")["outliers"].as_array().unwrap().iter().map(blamed).collect();
    (bench.run("rack --fail-outliers"), blamed.into_iter().collect())
}

#[test]
fn a_device_a_node_and_a_slot_are_told_apart_on_one_screen() {
    let (output, blamed) = judge(rack([64, 8], |node, slot, figure| {
        let faults = [
            ((node, slot, figure) == (7, 3, 1), 1.25),
            (node == 12 && figure < 4, 1.2),
            ((slot, figure) == (5, 0), 1.9),
            ((node, slot, figure) == (20, 5, 0), 1.3),
        ];
        ((node, slot) != (40, 2))
            .then(|| faults.iter().filter(|fault| fault.0).map(|fault| fault.1).product())
    }));
    assert_eq!(blamed, ["0000:50:00.0", "node07 0000:30:00.0", "node12", "node20 0000:50:00.0", "node40"]);
    let text = one_line(&output.stdout);
    for words in [
        "Of 511 card in 64 nodes, 2 devices are bad, 1 node is bad as a whole, 1 slot is slow in every node",
        "node07 device 3 is slow in 1 figure (0000:30:00.0, UUID 00000007-0000-0000-0000-000000000003). Figure 1: 5.",
        "slower than the expected 6.4",
        "It lacks device 2 at 0000:20:00.0.",
    ] {
        assert!(text.contains(words), "no `{words}` in {}", output.stdout);
    }
    assert!(
        output.code == 1 && output.stdout.lines().count() + output.stderr.lines().count() <= 40,
        "{}",
        output.stdout
    );
}

#[test]
fn a_sound_rack_passes_and_many_faults_still_fit() {
    let (output, blamed) = judge(rack([16, 4], |_, _, _| Some(1.0)));
    assert!(
        output.code == 0
            && blamed.is_empty()
            && output.stdout.starts_with("All 64 card in 16 nodes are sound."),
        "{}",
        output.stdout
    );
    let (output, blamed) =
        judge(rack([32, 8], |node, slot, _| Some(if slot == node % 8 { 1.3 } else { 1.0 })));
    assert!(
        blamed.len() == 32
            && output.stdout.lines().count() <= 40
            && one_line(&output.stderr).matches(" device ").count() == 32,
        "{}",
        output.stdout
    );
}

#[test]
fn a_slot_near_the_threshold_sends_no_card_back() {
    let (_, blamed) =
        judge(rack([32, 4], |_, slot, figure| Some(if (slot, figure) == (1, 0) { 1.065 } else { 1.0 })));
    assert_eq!(blamed, ["0000:10:00.0"]);
}

#[test]
fn one_node_or_two_have_no_slow_slot_and_two_cards_make_a_node() {
    for nodes in [1, 2] {
        let (_, blamed) = judge(rack([nodes, 8], |_, slot, _| Some(if slot == 6 { 1.4 } else { 1.0 })));
        assert!(blamed.len() == nodes && blamed[0] == "node00 0000:60:00.0", "{blamed:?}");
    }
    let (_, blamed) = judge(rack([8, 2], |node, slot, _| {
        Some(if node == 1 || (node, slot) == (4, 1) { 1.3 } else { 1.0 })
    }));
    assert_eq!(blamed, ["node01", "node04 0000:10:00.0"]);
}

#[test]
fn a_crash_is_told_once_for_its_node() {
    let (mut files, mut death) = (rack([4, 4], |_, _, _| Some(1.0)), file("node02", vec![]));
    (death["aborted"], death["complete"], death["command"]) =
        ("crashed".into(), false.into(), json!(["stream"]));
    files.push(death);
    let (output, blamed) = judge(files);
    assert!(
        blamed == ["node02"] && output.stdout.matches("stream crashed").count() == 1,
        "{}",
        output.stdout
    );
}
