//! Numbers and foreign text, made readable.

/// A value to four significant digits.
pub fn significant(value: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return format!("{value}");
    }
    match value.abs().log10().floor() as i32 {
        magnitude @ -4..9 => format!("{value:.*}", (3 - magnitude).max(0) as usize),
        _ => format!("{value:.3e}"),
    }
}

pub fn seconds(value: f64) -> String {
    let (scale, unit) = match value {
        1.0.. => (1.0, "s"),
        1e-3.. => (1e3, "ms"),
        ..1e-6 => (1e9, "ns"),
        _ => (1e6, "us"),
    };
    format!("{} {unit}", significant(value * scale))
}

pub fn bytes(count: u128) -> String {
    const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let step = (count.max(1).ilog2() / 10).min(6);
    format!("{} {}", significant(count as f64 / 1024f64.powi(step as i32)), UNITS[step as usize])
}

/// Replaces the characters that could move the cursor, recolour a terminal or reorder a line.
pub fn printable(text: &str) -> String {
    let steers = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|c| if steers(c) { '\u{fffd}' } else { c }).collect()
}

/// Cuts the middle out of text that would flood a terminal. A message's cure is at its end.
pub fn abridged(text: &str) -> String {
    const END: usize = 2000;
    let head = text.char_indices().nth(END).map(|(at, _)| at);
    let tail = text.char_indices().nth_back(END / 4).map(|(at, _)| at);
    match head.zip(tail).filter(|(head, tail)| head < tail) {
        Some((head, tail)) => format!("{} [\u{2026}] {}", &text[..head], &text[tail..]),
        None => text.to_owned(),
    }
}

/// A number with its noun, in the plural where need be.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A time since some start, as in 0:07 or 3:05:09.
pub fn stopwatch(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    match whole / 3600 {
        0 => format!("{}:{:02}", whole / 60, whole % 60),
        hours => format!("{hours}:{:02}:{:02}", whole / 60 % 60, whole % 60),
    }
}

/// "a, b and c", or with a count of those past `most`.
pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.len() > most + 1 {
        let rest = items.drain(most..).count();
        items.push(format!("{rest} more"));
    }
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// Words as this system's shell takes them.
pub fn command_line(words: &[impl AsRef<str>]) -> String {
    let is_plain =
        |mark: char| mark.is_alphanumeric() || "-_.,/^=:+".contains(mark) || (cfg!(windows) && mark == '\\');
    let quoted = |word: &str| match word {
        _ if !word.is_empty() && word.chars().all(is_plain) => word.to_owned(),
        _ if cfg!(windows) && !word.contains('"') => format!("\"{word}\""),
        _ => shlex::try_quote(word).unwrap_or_default().into(),
    };
    words.iter().map(|word| quoted(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// The values that share each key, in the order in which the keys first come.
pub fn grouped<K: Ord + Clone, V>(pairs: impl IntoIterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let (mut positions, mut groups) = (std::collections::BTreeMap::new(), Vec::<(K, Vec<V>)>::new());
    for (key, value) in pairs {
        let position = *positions.entry(key.clone()).or_insert(groups.len());
        groups.extend((position == groups.len()).then(|| (key, Vec::new())));
        groups[position].1.push(value);
    }
    groups
}

pub fn is_or_are(number: usize) -> &'static str {
    if number == 1 { "is" } else { "are" }
}
