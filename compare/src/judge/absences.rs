//! Rows and machines that a history had, and has lost by its last night.

use crate::judge::decision::Reason;
use crate::model::timeline::Timeline;
use common::results::stats;
use jiff::Timestamp;
use std::collections::BTreeMap;

/// A device is overdue after so many of its usual pauses, if another of its host's has been swept. The second is for
/// another host, whose results may simply have arrived first.
const OVERDUE: [f64; 2] = [0.75, 1.5];

fn usual_gap(times: impl Iterator<Item = f64>) -> Option<f64> {
    let times: Vec<_> = times.collect();
    (times.len() > 1)
        .then(|| stats::median(&times.windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>()))
}

/// A row that runs once a week is not lost in between. Those lost before `first_night` are accepted.
pub fn rows(timeline: &Timeline, first_night: usize) -> Vec<Reason> {
    let (nights, mut passes) = (&timeline.nights, BTreeMap::<&str, Vec<usize>>::new());
    for (night, own) in nights.iter().enumerate() {
        own.passed.iter().for_each(|title| passes.entry(title).or_default().push(night));
    }
    let last_night = nights.len() - 1;
    let loss = |(title, mut own): (&str, Vec<usize>)| {
        own.dedup();
        let latest = *own.last().filter(|&&latest| latest < last_night && latest + 1 >= first_night)?;
        let is_due = match usual_gap(own.iter().map(|&night| night as f64)) {
            Some(gap) => (last_night - latest) as f64 >= gap.floor(),
            // One that ran only once was no part of the routine, if it is not missed at once.
            None => latest + 1 == last_night,
        };
        let set_aside = nights[last_night].set_aside.iter().find(|(own, _)| **own == *title);
        let state =
            set_aside.map_or("has not passed".into(), |(_, state)| format!("is {state}, and has not passed"));
        is_due.then(|| {
            Reason::of_row(
                &timeline.name,
                title.into(),
                format!("{state} from {} on", timeline.date(latest + 1)),
            )
        })
    };
    passes.into_iter().filter_map(loss).collect()
}

/// Says since when a machine has had no results, if others went on. One that stopped before `since` is accepted.
pub fn machine<'a>(
    timeline: &Timeline,
    others: impl Iterator<Item = &'a Timeline>,
    since: Option<Timestamp>,
) -> Option<String> {
    let gap_s = usual_gap(timeline.nights.iter().map(|night| night.started.as_second() as f64))?;
    let last = timeline.nights.last()?.started;
    let first_without = |other: &'a Timeline| {
        let later = other.nights.partition_point(|night| night.started < last);
        let overdue_s = OVERDUE[usize::from(other.label != timeline.label)] * gap_s;
        // A device that is swept before this one proves nothing until its next turn.
        let mut past = other.nights.iter().enumerate().skip(later + usize::from(later > 0));
        let (night, _) =
            past.find(|(_, night)| night.started.duration_since(last).as_secs_f64() > overdue_s)?;
        Some((other.nights[night].started, other.date(night)))
    };
    let (time, date) = others.filter_map(first_without).min()?;
    (Some(time) >= since).then(|| {
        format!(
            "it has no results after {}, and was missing on {date}",
            timeline.date(timeline.nights.len() - 1)
        )
    })
}
