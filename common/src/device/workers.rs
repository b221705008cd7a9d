//! How many threads a CPU runtime starts, and where they run.

use crate::device::description::Device;
use crate::results::record::POCL;
use crate::system::host;
use crate::system::os;
use crate::system::pages::Node;
use crate::system::topology::{self, Seat};
use crate::warn;
use std::collections::BTreeMap;
use std::env;
use std::sync::OnceLock;

/// PoCL 3.1 reads the first, and later releases the second.
const POCL_COUNTS: [&str; 2] = ["POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"];
const INTEL_COUNT: &str = "DPCPP_CPU_NUM_CUS";

/// Unset where the user has taken charge of PoCL's workers.
static SHOULD_PIN: OnceLock<()> = OnceLock::new();

/// The variables that limit a runtime to `threads`, or else PoCL to the CPUs that the process may use. It
/// would start a worker for every CPU of the machine.
pub(super) fn variables(threads: Option<usize>) -> Vec<(&'static str, String)> {
    let is_set = |name: &&str| env::var_os(name).is_some();
    if threads.is_none() && POCL_COUNTS.iter().chain(&["POCL_MAX_COMPUTE_UNITS"]).any(is_set) {
        return Vec::new();
    }
    if !is_set(&"POCL_AFFINITY") {
        SHOULD_PIN.get_or_init(|| ());
    }
    let names = POCL_COUNTS.into_iter().chain(threads.map(|_| INTEL_COUNT));
    names.map(|name| (name, threads.unwrap_or_else(host::usable_cpus).to_string())).collect()
}

/// Intel's runtime reports all its compute units however few it was told to use.
pub(super) fn intel_limit() -> Option<u32> {
    env::var(INTEL_COUNT).ok()?.parse().ok().filter(|&count| count > 0)
}

/// The threads of a CPU's runtime. Any other device has none.
#[derive(Clone, Default)]
pub struct Workers {
    /// Known for PoCL alone. Each is in the seat of the same index, if `are_seated`.
    pub threads: Vec<i32>,
    seats: Vec<Seat>,
    are_seated: bool,
    /// The NUMA nodes that they run on; empty where the machine has but one.
    pub nodes: Vec<Node>,
}

/// While this lives, every worker runs on one CPU.
pub struct Gathering<'a>(&'a Workers);

fn warn_of_count(device: &Device, threads: Option<usize>) {
    let (units, name) = (device.compute_units(), &device.record.name);
    if let Some(threads) = threads.filter(|&threads| threads != units || !device.is_cpu()) {
        warn!("{name} cannot be limited to --threads {threads}, and uses its {units} compute units");
    } else if device.is_cpu() && units > host::usable_cpus() {
        warn!(
            "{name} runs {units} threads on {} usable CPUs; limit it by its own settings",
            host::usable_cpus()
        );
    }
}

fn nodes_of(seats: &[Seat]) -> Vec<Node> {
    let mut nodes = BTreeMap::new();
    for seat in seats {
        let node = nodes.entry(seat.node).or_insert(Node { number: seat.node, cpus: Vec::new(), workers: 0 });
        node.cpus.extend(&seat.cpus);
        node.workers += 1;
    }
    nodes.into_values().collect()
}

impl Workers {
    /// Unpinned, two of PoCL's workers often wake on one core and a short kernel takes twice as long. Its own
    /// pinning puts worker i on CPU i, and aborts if that one is not allowed. `find` lists its threads.
    pub(crate) fn settle(device: &Device, limit: Option<usize>, find: impl FnOnce() -> Vec<i32>) -> Self {
        warn_of_count(device, limit);
        if !device.is_cpu() {
            return Self::default();
        }
        let (units, cpus) = (device.compute_units(), topology::allowed());
        let should_pin = device.record.platform == POCL && SHOULD_PIN.get().is_some() && !cpus.is_empty();
        let mut workers = Self { seats: topology::seats(&cpus, units), ..Self::default() };
        if should_pin {
            workers.threads = find();
            workers.are_seated =
                workers.threads.len() == units && workers.seats.len() == units && workers.seat();
        }
        if !workers.are_seated {
            workers.seats = topology::seats(&cpus, cpus.len());
            if should_pin {
                warn!(
                    "the workers of {} could not be pinned, so short kernels may be slow",
                    device.record.name
                );
            }
        }
        if os::nodes().len() > 1 {
            workers.nodes = nodes_of(&workers.seats);
        }
        workers
    }

    fn seat(&self) -> bool {
        self.threads.iter().zip(&self.seats).all(|(&thread, seat)| os::confine(thread, &seat.cpus))
    }

    /// Whether each is kept apart from the others, by us or by the runtime.
    pub(crate) fn are_pinned(&self) -> bool {
        self.are_seated || env::var("POCL_AFFINITY").is_ok_and(|value| value == "1")
    }

    /// Whether each stays on a node that we know, and there are several.
    pub fn span_nodes(&self) -> bool {
        self.are_seated && self.nodes.len() > 1
    }

    /// Those that they may run on.
    pub(crate) fn cpus(&self) -> Vec<usize> {
        self.seats.iter().flat_map(|seat| seat.cpus.clone()).collect()
    }

    /// For a kernel of one work-item, which any worker may get, and which must find its caches as it left them.
    pub fn gather(&self) -> Gathering<'_> {
        if let Some(seat) = self.seats.first().filter(|_| self.are_seated) {
            self.threads.iter().for_each(|&thread| _ = os::confine(thread, &seat.cpus[..1]));
        }
        Gathering(self)
    }

    /// The node of a gathering.
    pub fn first_node(&self) -> &[Node] {
        let first = self.nodes.iter().position(|node| node.number == self.seats[0].node);
        first.map_or(&[], |first| &self.nodes[first..=first])
    }
}

impl Drop for Gathering<'_> {
    fn drop(&mut self) {
        _ = self.0.are_seated && self.0.seat();
    }
}
