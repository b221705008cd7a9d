//! A benchmark's side of `clmark ab` and `clmark soak`: it runs its jobs when told to.

use crate::base::error::BadInput;
use crate::kernel::target::Target;
use crate::measure::instance::Instance;
use crate::measure::job::Job;
use crate::measure::protocol::{FLAG, REPLY_MARK, Reply, Request};
use crate::measure::report::Report;
use crate::measure::sampler::Sampler;
use crate::measure::soak::Loads;
use crate::output::console;
use crate::results::record::Identity;
use crate::system::{affinity, conditions};
use anyhow::{Result, bail};
use std::io::{BufRead, Read};

const LONGEST_REQUEST: u64 = 4096;

fn reply(message: &Reply) -> Result<()> {
    console::to_stdout(format_args!("\n{REPLY_MARK}{}", serde_json::to_string(message)?));
    Ok(())
}

fn out_of_turn() -> BadInput {
    BadInput(format!("{FLAG} got a request that it cannot follow; leave that flag to clmark"))
}

/// `None` once there will be no more.
fn next_request() -> Result<Option<Request>> {
    let line = std::io::stdin().lock().take(LONGEST_REQUEST).lines().next().transpose()?;
    Ok(line.map(|line| serde_json::from_str(&line).map_err(|_| out_of_turn())).transpose()?)
}

fn take_turns(sampler: &mut Sampler, instances: usize) -> Result<()> {
    reply(&Reply::Prepared)?;
    let mut sampled = vec![false; instances];
    loop {
        reply(&match next_request()? {
            Some(Request::WarmUp) => {
                Reply::Warm { pass_s: sampler.warm_up()?, idle: conditions::wait_until_idle() }
            }
            Some(Request::Take(turn)) if turn.instances.end <= instances && turn.iterations > 0 => {
                // Where this thread sits among the workers can double a short call, so both sides use one place.
                let samples_s = affinity::on_one_cpu(|| sampler.take_turn(&turn))?;
                turn.instances.for_each(|instance| sampled[instance] = true);
                Reply::Taken { samples_s, idle: conditions::wait_until_idle() }
            }
            Some(Request::Finish) if !sampled.contains(&false) => return Ok(()),
            _ => bail!(out_of_turn()),
        })?;
    }
}

pub(crate) fn serve<'a>(
    jobs: &[Job<'a>],
    fits_twice: bool,
    target: &'a Target,
    report: &Report,
    admit: &'a dyn Fn() -> Result<()>,
) -> Result<()> {
    let identify = |instance: &Instance| Identity::new(&instance.name, instance.variant, &instance.params);
    let identities = jobs.iter().map(|job| job.instances.iter().map(identify).collect()).collect();
    reply(&Reply::Jobs { jobs: identities, fits_twice })?;
    let (mut outcome, mut loads) = (Ok(()), Loads::new(target, admit));
    while let Some(request) = next_request()? {
        if let Request::Soak { job: index, instance, seconds } = request {
            let job = jobs.get(index).filter(|job| instance < job.instances.len()).ok_or_else(out_of_turn)?;
            reply(&Reply::Soaked(loads.window(index, job, instance, seconds).into()))?;
            continue;
        }
        let Request::Prepare(index) = request else { bail!(out_of_turn()) };
        let job = jobs.get(index).ok_or_else(out_of_turn)?;
        outcome =
            outcome.and(job.run_with(target, report, |sampler| take_turns(sampler, job.instances.len())));
        reply(&Reply::Recorded)?;
    }
    outcome
}
