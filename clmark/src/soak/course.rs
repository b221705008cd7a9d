//! From the windows of one load to its result.

use common::measure::protocol::Window;
use common::results::flag::Flag;
use common::results::outcome::{Outcome, Status};
use common::results::record::Record;
use common::results::role::{Quantity, Role, SOAK};
use common::results::soak::Span;
use common::results::stats;

/// The result of a load that has had no window yet. Its rate is no rival of a sweep's.
pub fn begin(mut record: Record) -> Record {
    record.params.insert(SOAK.into(), true.into());
    record.role = record.role.map(|role| Role {
        figure: role.figure.map(|figure| format!("{figure}, sustained")),
        title: role.title.map(|title| format!("{title}, soak")),
        swept: None,
        level: None,
        ceilings: Vec::new(),
        ..role
    });
    (record.device_samples_s, record.conditions, record.sensors) = (Vec::new(), None, None);
    record.flags.retain(|flag| [Flag::InCache, Flag::NarrowVectors].iter().any(|kept| kept.name() == flag));
    record
}

/// Takes in a window that ran at these seconds of the soak.
pub fn add(record: &mut Record, window: &Window, number: u64, [start_s, end_s]: [f64; 2]) {
    let (seen, is_wrong) = (&window.record, window.record.status() == Status::Fail);
    record.outcome.worsen(seen.outcome.clone().prefixed(&format!("in window {number}, ")));
    if window.iterations == 0 {
        return;
    }
    let span = Span {
        number,
        start_s,
        end_s,
        windows: 1,
        wrong: is_wrong.into(),
        throttled: seen.has(Flag::Throttled).into(),
        contended: seen.has(Flag::Contended).into(),
        iterations: window.iterations,
        busy_s: window.busy_s,
        timed_share: window.timed_share,
        sensors: seen.sensors.clone().unwrap_or_default(),
    };
    let soak = record.soak.get_or_insert_default();
    soak.add(
        span,
        stats::quantile(&seen.samples_s, 0.0),
        seen.outcome.reason().filter(|_| is_wrong).map(str::to_owned),
    );
    let (whole, settled) = (Span::joined(&soak.spans), Span::joined(soak.settled()));
    record.samples_s = soak.settled_s();
    let median_s = *record.median_s.insert(stats::median(&record.samples_s));
    let quantity = record.role.as_ref().and_then(|role| role.quantity).unwrap_or(Quantity::Time);
    if let (Outcome::Pass { rate: Some(rate), .. }, Some(speed)) =
        (&mut record.outcome, record.work.rate(quantity, median_s))
    {
        rate.value = quantity.in_unit(speed);
    }
    record.sensors = (whole.sensors.readings > 0).then_some(whole.sensors);
    record.limits = seen.limits.clone().or(record.limits.take());
    for (flag, holds) in
        [(Flag::Throttled, whole.throttled > 0), (Flag::Contended, 2 * settled.contended >= settled.windows)]
    {
        record.flags.retain(|own| own != flag.name());
        record.flags.extend(holds.then(|| flag.name().into()));
    }
}
