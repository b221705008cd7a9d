//! From the windows of one load to its result.

use common::measure::protocol::Window;
use common::results::flag::Flag;
use common::results::record::{Rate, Record, Status};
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

/// The worst status stands, with its first reason.
pub fn demote(record: &mut Record, status: Status, reason: Option<String>) {
    if status > record.status {
        (record.status, record.reason, record.rate) = (status, reason, None);
    }
}

/// Takes in a window that ran at these seconds of the soak.
pub fn add(record: &mut Record, window: &Window, number: u64, [start_s, end_s]: [f64; 2]) {
    let (seen, is_wrong) = (&window.record, window.record.status == Status::Fail);
    demote(record, seen.status, seen.reason.as_ref().map(|reason| format!("in window {number}, {reason}")));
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
        sensors: seen.sensors.clone().unwrap_or_default(),
    };
    let soak = record.soak.get_or_insert_default();
    soak.add(span, stats::quantile(&seen.samples_s, 0.0), seen.reason.clone().filter(|_| is_wrong));
    let (whole, settled) = (Span::joined(&soak.spans), Span::joined(soak.settled()));
    record.samples_s = soak.settled_s();
    let median_s = *record.median_s.insert(stats::median(&record.samples_s));
    let quantity = record.role.as_ref().and_then(|role| role.quantity).unwrap_or(Quantity::Time);
    if let Some((Rate { value, .. }, rate)) = record.rate.as_mut().zip(record.work.rate(quantity, median_s)) {
        *value = quantity.in_unit(rate);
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
