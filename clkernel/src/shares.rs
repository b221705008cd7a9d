//! Each stage's share of a pipeline's time.

use crate::manifest::pipeline::Pipeline;
use crate::manifest::steps::Steps;
use anyhow::Result;
use common::base::text::seconds;
use common::cl::{Launch, Queue, Timeline};
use common::output::layout;
use common::results::stats;
use std::cell::OnceCell;
use std::rc::Rc;

/// An event for every launch slows a pipeline down, so the shares come from runs of their own.
const RUNS: usize = 5;
/// Where the stages add up to so many times the whole, a reader needs to be told why.
const NOTABLE_EXCESS: f64 = 1.2;

pub struct Shares {
    names: Vec<String>,
    /// Which of those each launch is of.
    stages: Vec<usize>,
    /// It is printed after the results, when the workload is gone.
    pub table: Rc<OnceCell<String>>,
}

impl Shares {
    /// `None` for a single kernel.
    pub fn new(pipeline: &Pipeline, steps: &Steps) -> Option<Self> {
        let is_repeated =
            |name: &str| pipeline.kernels.iter().filter(|kernel| kernel.name == name).count() > 1;
        let names = pipeline.kernels.iter().map(|kernel| match is_repeated(&kernel.name) {
            true => format!("{} (line {})", kernel.name, kernel.place.line),
            false => kernel.name.clone(),
        });
        let stages = steps.all.iter().map(|step| step.kernel).collect();
        (steps.all.len() > 1).then(|| Self { names: names.collect(), stages, table: Rc::default() })
    }

    /// `reload` restores what a run changes, if that is anything. `whole_s` is the time of the pipeline.
    pub fn measure(
        &self,
        launches: &[Launch],
        queue: &Queue,
        whole_s: f64,
        reload: impl Fn() -> Result<()>,
    ) -> Result<()> {
        let mut times = vec![Vec::new(); self.names.len()];
        for _ in 0..RUNS {
            reload()?;
            let mut timelines: Vec<Timeline> = self.names.iter().map(|_| Timeline::default()).collect();
            self.stages
                .iter()
                .zip(launches)
                .try_for_each(|(&stage, launch)| timelines[stage].launch(launch, queue))?;
            for (own, timeline) in times.iter_mut().zip(timelines) {
                own.push(timeline.close()?.unwrap_or_default().kernels_s);
            }
        }
        let medians: Vec<_> = times.iter().map(|own| stats::median(own)).collect();
        let total: f64 = medians.iter().sum();
        let row = |(stage, &time): (usize, &f64)| {
            let launches = self.stages.iter().filter(|&&own| own == stage).count();
            vec![
                self.names[stage].clone(),
                launches.to_string(),
                seconds(time),
                format!("{:.0}%", 100.0 * time / total),
            ]
        };
        let rows: Vec<_> = medians.iter().enumerate().map(row).collect();
        // Some devices have no timer.
        if total > 0.0 {
            let mut table =
                layout::table(layout::COLUMNS, &["stage", "launches", "device time", "share"], &rows);
            if total > NOTABLE_EXCESS * whole_s {
                table += "\nThese add up to more than the whole, since a launch takes longer when it is timed alone.";
            }
            self.table.get_or_init(|| table);
        }
        Ok(())
    }
}
