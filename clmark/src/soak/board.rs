//! A live line for each device. Where there is no terminal, a line is printed now and then.

use common::base::text::{printable, significant, stopwatch};
use common::output::console;
use common::results::flag::Flag;
use common::results::record::{DeviceRecord, Record};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use std::cell::Cell;
use std::time::Duration;

/// How many lines a log gets for each device, and how many wrong results are announced.
const LOG_LINES: u32 = 10;

pub struct Board {
    bars: MultiProgress,
    length_s: f64,
}

pub struct LiveLine<'a> {
    board: &'a Board,
    bar: ProgressBar,
    name: String,
    logged: Cell<u32>,
    wrong: Cell<u32>,
}

impl Board {
    pub fn new(length: Duration) -> Self {
        Self { bars: MultiProgress::new(), length_s: length.as_secs_f64() }
    }

    pub fn line(&self, device: &DeviceRecord) -> LiveLine<'_> {
        let style =
            ProgressStyle::with_template("{wide_msg}").unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar =
            self.bars.add(ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear));
        let name = printable(&format!("[{}] {:.16}", device.index, device.name));
        bar.set_message(format!("{name}  preparing"));
        LiveLine { board: self, bar, name, logged: Cell::new(0), wrong: Cell::new(0) }
    }
}

fn describe(record: &Record) -> String {
    let sensors = record.sensors.clone().unwrap_or_default();
    let rate = record.rate().map(|rate| format!("{} {}", significant(rate.value), rate.unit));
    let flags =
        [Flag::Throttled, Flag::Contended].map(|flag| record.has(flag).then(|| flag.name().to_owned()));
    let parts = [
        Some(record.name.clone()),
        rate,
        sensors.clock_mhz.map(|clock| format!("{:.0} MHz", clock.median)),
        sensors.power_w.map(|power| format!("{power:.0} W")),
        sensors.temperature_c.map(|heat| format!("{heat:.0} \u{b0}C")),
    ];
    printable(&parts.into_iter().chain(flags).flatten().collect::<Vec<_>>().join("  "))
}

impl LiveLine<'_> {
    pub fn show(&self, window: &Record, at_s: f64) {
        let wrong =
            if self.wrong.get() > 0 { format!("  {} WRONG", self.wrong.get()) } else { String::new() };
        let [now, end] = [at_s, self.board.length_s].map(stopwatch);
        let text = format!("{}  {now}/{end}{wrong}  {}", self.name, describe(window));
        let due = (f64::from(LOG_LINES) * at_s / self.board.length_s) as u32;
        if self.bar.is_hidden() && self.logged.replace(due) < due {
            console::to_stderr(format_args!("{text}"));
        }
        self.bar.set_message(text);
    }

    pub fn announce(&self, text: &str, at_s: f64) {
        let text = format!("{} at {}: {}", self.name, stopwatch(at_s), printable(text));
        self.board.bars.suspend(|| console::to_stderr(format_args!("{text}")));
    }

    pub fn announce_wrong(&self, text: &str, at_s: f64) {
        if self.wrong.replace(self.wrong.get().saturating_add(1)) < LOG_LINES {
            self.announce(text, at_s);
        }
    }
}
