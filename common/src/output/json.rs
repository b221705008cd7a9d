//! JSON laid out for people and for diffs.

use serde::Serialize;

/// Indented, with each array of numbers on one line.
pub fn pretty(value: &impl Serialize) -> serde_json::Result<String> {
    let mut text = String::new();
    let mut after_number = false;
    for line in serde_json::to_string_pretty(value)?.lines() {
        // A key or a string starts with a quote, so only an array's number starts like this.
        let item = line.trim_start();
        let is_number = item.starts_with(|first: char| first == '-' || first.is_ascii_digit());
        if is_number || (after_number && item.starts_with(']')) {
            text.pop();
            text.extend([if is_number && after_number { " " } else { "" }, item, "\n"]);
        } else {
            text.extend([line, "\n"]);
        }
        after_number = is_number;
    }
    Ok(text)
}
