//! Each variant's kernel and pipeline.

use crate::in_place::InPlace;
use crate::overlap;
use crate::pipeline::{Partition, Pipeline};
use crate::problem::Problem;
use crate::staged::{Staged, Staging};
use anyhow::Result;
use common::kernel::config::Config;
use common::kernel::knob::{GROUP_SIZES, Knob, Setting};
use common::kernel::target::Target;

const WIDTH: Setting<usize> = Setting::number("width", &[2, 4, 8, 16]);
const UNROLL: Setting<usize> = Setting::number("unroll", &[1, 2, 3, 4, 5, 6, 7, 8]);
const ROUND_UNROLL: Setting<usize> = Setting::number("round_unroll", &[1, 2, 4, 16]);
const PAIRED_ROUNDS: Setting<bool> = Setting::switch("paired_rounds");
const WORK_GROUP: Setting<usize> = Setting::number("work_group", GROUP_SIZES).on_host();
const QUEUES: Setting<usize> = Setting::between("queues", 1, 32).on_host();
pub const KNOBS: &[Knob] = &[
    WIDTH.knob,
    UNROLL.knob,
    ROUND_UNROLL.knob,
    PAIRED_ROUNDS.knob,
    WORK_GROUP.knob,
    QUEUES.knob,
    Knob::derived("blocks_per_transfer"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Variant {
    Baseline,
    Tuned,
    Serial,
}

impl common::program::cli::Variant for Variant {
    const ALL: &'static [(Self, &'static str)] =
        &[(Self::Baseline, "baseline"), (Self::Tuned, "tuned"), (Self::Serial, "serial")];
}

impl Variant {
    pub fn pipeline(
        self,
        target: &Target,
        problem: Problem,
        config: &mut Config,
    ) -> Result<Box<dyn Pipeline>> {
        let (context, device) = (&target.context, target.device);
        // Users' edited kernels know it by this name.
        config.define("ROUNDS", problem.iterations);
        if self == Self::Baseline {
            let queues = overlap::most_queues(device);
            config.note("queues", queues);
            config.note("host_memory", "ordinary");
            let program = target.build(&["baseline.cl"], config)?;
            let staging = Staging { queues, blocks_per_transfer: 1, pinned: false };
            return Ok(Box::new(Staged::new(
                context,
                problem,
                &program,
                Partition { per_item: 1, group: None },
                staging,
            )?));
        }

        let for_cpu = target.choose_shape(config);
        let width = config.choose(WIDTH, if for_cpu { device.simd_width() } else { 2 });
        let unroll = config.choose(UNROLL, if for_cpu { 5 } else { 1 });
        config.choose(ROUND_UNROLL, if for_cpu { 4 } else { 16 });
        // AMD's CPUs double on separate adders for free, and a GPU waits for its link either way.
        config.choose(PAIRED_ROUNDS, for_cpu && !device.record.name.contains("AMD"));
        let group = config.choose(WORK_GROUP, if for_cpu { 1 } else { target.group_up_to(128) });
        let useful_queues = if for_cpu { overlap::queues_in_place } else { overlap::queues_staged };
        let queues =
            if self == Self::Serial { 1 } else { config.choose(QUEUES, useful_queues(problem, device)) };
        config.note("queues", queues);
        config.note("host_memory", if for_cpu { "shared" } else { "pinned" });
        target.note_shared_nodes(config);
        let program = target.build_tuned(&["tuned.cl"], config)?;
        let partition = Partition { per_item: width * unroll, group: Some(group) };
        if for_cpu {
            return Ok(Box::new(InPlace::new(context, problem, &program, partition, queues)?));
        }
        let blocks_per_transfer = overlap::blocks_per_transfer(problem, device, queues);
        config.note("blocks_per_transfer", blocks_per_transfer);
        let staging = Staging { queues, blocks_per_transfer, pinned: true };
        Ok(Box::new(Staged::new(context, problem, &program, partition, staging)?))
    }
}
