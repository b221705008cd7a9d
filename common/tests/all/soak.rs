//! A soak's course, on made-up windows.

use common::results::soak::{MOST_SPANS, Soak, Span};

fn soak(windows: u64, iteration_s: impl Fn(u64) -> f64) -> Soak {
    let mut soak = Soak::default();
    for number in 1..=windows {
        let (start_s, busy_s, wrong) =
            (3.0 * (number - 1) as f64, 100.0 * iteration_s(number), u64::from(number % 50 == 0));
        let window = Span {
            number,
            start_s,
            end_s: start_s + 3.0,
            windows: 1,
            wrong,
            iterations: 100,
            busy_s,
            ..Span::default()
        };
        soak.add(window, 0.5, (wrong > 0).then(|| "wrong".into()));
    }
    soak
}

#[test]
fn a_day_takes_no_more_room_than_an_hour_and_keeps_its_worst_window_and_its_counts() {
    let day = soak(28_800, |number| if number == 20_001 { 9.0 } else { 1.0 });
    let whole = Span::joined(&day.spans);
    assert!((MOST_SPANS / 2..=MOST_SPANS).contains(&day.spans.len()) && day.faults.len() == 100);
    assert_eq!((day.worst.number, day.burst_s, day.drop()), (20_001, 0.5, Some(0.0)));
    assert_eq!((whole.windows, whole.wrong, whole.end_s, day.faults[1].window), (28_800, 576, 86_400.0, 100));
    assert!(day.spans.windows(2).all(|pair| pair[0].end_s == pair[1].start_s));
}

#[test]
fn a_fall_from_midway_is_a_drop_however_long_the_soak() {
    for windows in [2, 4, 9, 200, 5000] {
        assert_eq!(
            soak(windows, |number| if 2 * number > windows { 2.0 } else { 1.0 }).drop(),
            Some(0.5),
            "{windows}"
        );
    }
    assert_eq!(soak(1, |_| 1.0).drop(), None);
}
