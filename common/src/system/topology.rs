//! The CPUs that the process may use, and how workers are spread over them.

use crate::system::os;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cpu {
    pub number: usize,
    /// The number of its core's first CPU.
    pub core: usize,
    pub node: usize,
    pub socket: usize,
}

/// Where one worker may run. It has these CPUs to itself, and all are on one NUMA node.
#[derive(Clone, Debug, PartialEq)]
pub struct Seat {
    pub cpus: Vec<usize>,
    pub node: usize,
}

pub fn allowed() -> Vec<Cpu> {
    let nodes = os::nodes();
    let describe = |number: usize| {
        let (core, socket) = os::core_and_socket(number);
        let node = nodes.iter().find(|(_, cpus)| cpus.contains(&number)).map_or(0, |(&node, _)| node);
        Cpu { number, core: core.unwrap_or(number), node, socket: socket.unwrap_or(0) }
    };
    os::allowed_cpus().into_iter().map(describe).collect()
}

/// Every core comes before any core's second CPU, and the sockets and their nodes take turns.
fn spread(cpus: &[Cpu]) -> Vec<Cpu> {
    let rank = |own: usize, of: &dyn Fn(&Cpu) -> Option<usize>| {
        cpus.iter().filter_map(of).filter(|&other| other < own).collect::<BTreeSet<_>>().len()
    };
    let mut order = cpus.to_vec();
    order.sort_by_cached_key(|cpu| {
        let sibling = rank(cpu.number, &|other| (other.core == cpu.core).then_some(other.number));
        let core = rank(cpu.core, &|other| {
            ((other.socket, other.node) == (cpu.socket, cpu.node)).then_some(other.core)
        });
        let node = rank(cpu.node, &|other| (other.socket == cpu.socket).then_some(other.node));
        (sibling, core, node, cpu.socket)
    });
    order
}

/// A seat for each worker, as far as the CPUs go. The cores that are left over are shared out among the seats, so
/// that the system can move a worker off a busy one, and yet never onto another worker's.
pub fn seats(cpus: &[Cpu], workers: usize) -> Vec<Seat> {
    let (mut seats, mut seat_of_core) = (Vec::<Seat>::new(), BTreeMap::new());
    for cpu in spread(cpus) {
        if seats.len() < workers {
            seat_of_core.entry(cpu.core).or_insert(seats.len());
            seats.push(Seat { cpus: vec![cpu.number], node: cpu.node });
            continue;
        }
        let on_node = (0..seats.len()).filter(|&seat| seats[seat].node == cpu.node);
        let smallest = || on_node.min_by_key(|&seat| seats[seat].cpus.len());
        if let Some(seat) = seat_of_core.get(&cpu.core).copied().or_else(smallest) {
            seat_of_core.insert(cpu.core, seat);
            seats[seat].cpus.push(cpu.number);
        }
    }
    seats
}
