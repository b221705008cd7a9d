//! `--floors`: what a launch and a transfer cost by themselves.

use crate::host_array::HostArray;
use crate::problem::Complex;
use anyhow::Result;
use common::check::array::{Access, Array};
use common::check::generic::scramble;
use common::check::verify::{Comparison, Verdict, Worst};
use common::cl::admission::Demand;
use common::cl::{Buffer, Context, Grid, Launch, Queue, Timeline, transfer};
use common::measure::harness::{Count, Schedule};
use common::measure::instance::Instance;
use common::measure::job::Job;
use common::measure::workload::{Dataflow, Probe, Shortcuts, Workload};
use common::results::record::Work;
use common::results::role::{Group, QUEUED_LAUNCH, Quantity, Role};
use common::results::sensors::Resource;
use common::{args, fields};

/// 64 MiB, against which the start of a transfer is under 1%.
const ELEMENTS: usize = 1 << 23;
const BYTES: u64 = (ELEMENTS * size_of::<Complex>()) as u64;
pub const DEMAND: Demand =
    Demand { largest_buffer: BYTES as u128, device: 2 * BYTES as u128, host: 2 * BYTES as u128 };

struct Launches<'a> {
    context: &'a Context,
    waits: bool,
    counter: Buffer<u32>,
    launch: Launch,
    made: u32,
}

impl Workload for Launches<'_> {
    fn load(&mut self) -> Result<()> {
        self.made = 0;
        self.counter.write(&[0])
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        self.made += 1;
        timeline.launch(&self.launch, &self.context.queue)?;
        if self.waits { self.context.queue.finish() } else { Ok(()) }
    }

    fn dataflow(&mut self) -> Dataflow<'_> {
        Dataflow::Running(Vec::new())
    }

    fn probe(&mut self) -> Result<Probe> {
        Ok(Probe::Exempt("the kernel has no input"))
    }

    fn shortcuts(&mut self) -> Shortcuts<'_> {
        Shortcuts::Exempt("every launch is counted")
    }

    fn compare(&mut self) -> Result<Verdict> {
        let counted = self.counter.to_vec()?[0].into();
        Ok(Worst::from_iter([Comparison::exact("launches", 0, counted, self.made.into())])
            .verdict(1.0, counted))
    }
}

fn launches<'a>((variant, figure, waits): (&'static str, &str, bool)) -> Job<'a> {
    let role = Role::new(Group::Launch, Quantity::Time).figure(figure).titled(if waits {
        "Start a kernel and wait"
    } else {
        "Start a queued kernel"
    });
    let instance = Instance::new("launch", variant, fields! {}, Work::default(), role);
    Job::new(vec![instance], Schedule::Batches(Count::Iterations(4000)), move |target, config| {
        let counter = target.context.buffer(1)?;
        let launch =
            target.build(&["count.cl"], config)?.launch("count", Grid::groups(1, 1), args![&counter])?;
        Ok(Box::new(Launches { context: &target.context, waits, counter, launch, made: 0 }))
    })
}

/// A transfer in one direction.
struct Leg {
    on_host: HostArray,
    on_device: Buffer<Complex>,
}

struct Transfers<'a> {
    context: &'a Context,
    queues: [Queue; 2],
    up: Option<Leg>,
    down: Option<Leg>,
}

fn value(index: usize) -> Complex {
    let bits = scramble(index as u64);
    [bits >> 40, bits >> 16 & 0xff_ffff].map(|part| part as f32)
}

impl Leg {
    fn new(context: &Context, pinned: bool) -> Result<Self> {
        let mut on_host = HostArray::new(context, ELEMENTS, pinned)?;
        on_host.values_mut().iter_mut().enumerate().for_each(|(index, element)| *element = value(index));
        Ok(Self { on_device: context.buffer_from(on_host.values())?, on_host })
    }
}

fn compare(first: usize, arrived: &[Complex]) -> Worst {
    Worst::over(2 * arrived.len(), |i| {
        Comparison::exact(
            "the copy",
            first + i / 2,
            arrived[i / 2][i % 2].into(),
            value(first + i / 2)[i % 2].into(),
        )
    })
}

impl Workload for Transfers<'_> {
    fn dataflow(&mut self) -> Dataflow<'_> {
        let legs = [
            (&mut self.up, [Access::Input, Access::Output]),
            (&mut self.down, [Access::Output, Access::Input]),
        ];
        let ends = legs.into_iter().filter_map(|(leg, [on_host, on_device])| {
            let leg = leg.as_mut()?;
            Some([
                Array::host("the host's array", on_host, leg.on_host.values_mut().as_flattened_mut()),
                Array::device("the device's array", on_device, self.context, &leg.on_device).of_numbers(4),
            ])
        });
        Dataflow::Repeating(ends.flatten().collect())
    }

    /// Each leg was filled when it was made.
    fn load(&mut self) -> Result<()> {
        Ok(())
    }

    fn probe(&mut self) -> Result<Probe> {
        Ok(Probe::Exempt("the timed values are generic, and their check is exact"))
    }

    fn shortcuts(&mut self) -> Shortcuts<'_> {
        Shortcuts::Exempt("the driver does the copying")
    }

    /// Taking the digest left the host's array in every core's cache, which would slow this transfer.
    fn before_sample(&mut self) -> Result<()> {
        self.enqueue(&mut Timeline::default())
    }

    fn enqueue(&mut self, timeline: &mut Timeline) -> Result<()> {
        transfer(&self.queues, |transfers| {
            // A call that does not block leaves pageable memory to a thread of the driver's, which is slower.
            let block_for = |leg: &Leg| match leg.on_host {
                HostArray::Ordinary { .. } => transfers.block_from_now(),
                HostArray::Pinned(_) => Ok(()),
            };
            if let Some(leg) = &self.up {
                if self.down.is_none() {
                    block_for(leg)?;
                }
                timeline.kernel(transfers.upload(0, leg.on_host.values(), &leg.on_device)?)?;
            }
            let Some(leg) = &mut self.down else { return Ok(()) };
            block_for(leg)?;
            timeline.kernel(transfers.download(1, &leg.on_device, leg.on_host.values_mut())?)
        })
    }

    fn compare(&mut self) -> Result<Verdict> {
        let mut worst = self.down.as_ref().map(|leg| compare(0, leg.on_host.values())).unwrap_or_default();
        if let Some(leg) = &self.up {
            leg.on_device
                .inspect(self.context, ELEMENTS, |first, piece| worst = worst.merge(compare(first, piece)))?;
        }
        Ok(worst.verdict(1.0, f64::NAN))
    }
}

fn transfers<'a>((name, figure, up, down): (&str, &str, bool, bool), variant: &'static str) -> Job<'a> {
    let work = Work::new(BYTES * (u64::from(up) + u64::from(down)), 0);
    let way = match (up, down) {
        (true, true) => "Two-way copy",
        (true, false) => "Copy to device",
        _ => "Copy from device",
    };
    let role = Role::new(Group::Transfer, Quantity::Bytes)
        .bound_by(if up && down { Resource::LinkBothWays } else { Resource::LinkOneWay })
        .figure(&format!("{figure}, {variant}"))
        .titled(&format!("{way}, {} RAM", if variant == "pinned" { variant } else { "ordinary" }));
    let instance = Instance::new(name, variant, fields! { "bytes" => BYTES }, work, role);
    Job::new(vec![instance], Schedule::Batches(Count::Samples(5)), move |target, _| {
        let context = &target.context;
        let leg = |wanted: bool| wanted.then(|| Leg::new(context, variant == "pinned")).transpose();
        let queues = [context.new_queue()?, context.new_queue()?];
        Ok(Box::new(Transfers { context, queues, up: leg(up)?, down: leg(down)? }))
    })
}

pub fn jobs<'a>() -> Vec<Job<'a>> {
    let directions = [
        ("to-device", "To the device", true, false),
        ("from-device", "From the device", false, true),
        ("both-ways", "Both ways", true, true),
    ];
    let copies = directions
        .into_iter()
        .flat_map(|direction| ["pageable", "pinned"].map(|variant| transfers(direction, variant)));
    [("waited", "Launch and wait", true), ("queued", QUEUED_LAUNCH, false)]
        .map(launches)
        .into_iter()
        .chain(copies)
        .collect()
}
