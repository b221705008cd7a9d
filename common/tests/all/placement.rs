//! Seats and pages, on machines that are not here.

use common::system::os;
use common::system::pages::{self, Node, Policy};
use common::system::sysfs;
use common::system::topology::{self, Cpu};
use std::collections::BTreeSet;
use std::mem::MaybeUninit;

/// As Linux numbers them: every core's first CPU, and then every core's second.
fn server(sockets: usize, nodes: usize, cores: usize) -> Vec<Cpu> {
    let cpu = |number| {
        let core = number % cores;
        Cpu { number, core, node: core * nodes / cores, socket: core * sockets / cores }
    };
    (0..2 * cores).map(cpu).collect()
}

#[test]
fn workers_spread_over_sockets_and_nodes_and_take_siblings_last() {
    let homes = |workers| {
        topology::seats(&server(2, 4, 8), workers).iter().map(|seat| seat.cpus[0]).collect::<Vec<_>>()
    };
    assert_eq!(homes(10), [0, 4, 2, 6, 1, 5, 3, 7, 8, 12]);
    assert_eq!(homes(99).len(), 16);
}

#[test]
fn seats_share_out_the_spare_cores_and_never_a_core_or_a_node() {
    let cpus = server(2, 2, 600);
    for workers in [1, 2, 7, 600] {
        let seats = topology::seats(&cpus, workers);
        let cores = |cpus: &[usize]| cpus.iter().map(|cpu| cpu % 600).collect::<BTreeSet<_>>().len();
        let apart: usize = seats.iter().map(|seat| cores(&seat.cpus)).sum();
        assert_eq!((seats.len(), apart), (workers, if workers == 1 { 300 } else { 600 }));
        assert!(seats.iter().all(|seat| seat.cpus.iter().all(|&cpu| cpus[cpu].node == seat.node)));
    }
}

#[test]
fn cpus_from_1024_up_are_kept() {
    assert_eq!(sysfs::list_text(&sysfs::cpu_list("0-2,1023-1025,4095\n")), "0-2,1023-1025,4095");
    let own = os::allowed_cpus()[0];
    std::thread::spawn(move || assert!(os::confine(0, &[own, 4095]) && !os::confine(0, &[60_000])))
        .join()
        .unwrap();
}

#[test]
fn every_byte_is_placed_under_either_policy() {
    let node = |number, workers| Node { number, cpus: os::allowed_cpus(), workers };
    let nodes = [node(0, 3), node(2, 1)];
    assert!(pages::ends(&nodes, 100).eq([75, 100]));
    for (policy, length) in [(Policy::Local, 1), (Policy::Local, 9_000_001), (Policy::Interleaved, 300_001)] {
        let mut memory = vec![MaybeUninit::new(7); length];
        pages::place(&mut memory, &nodes, policy);
        // SAFETY: every byte was initialised, before and after.
        assert!(memory.iter().all(|byte| unsafe { byte.assume_init() } == 0));
    }
}
