//! Names for files.

use common::base::digest;

const LONGEST_SLUG: usize = 80;

/// Whether Windows takes the name for a device's, or drops its end. Folders travel, so no system gets such a name.
fn is_forbidden(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).to_uppercase();
    let is_port =
        ["COM", "LPT"].iter().any(|port| stem.strip_prefix(port).is_some_and(|number| number.len() == 1));
    is_port || ["CON", "PRN", "AUX", "NUL"].contains(&&*stem) || name.ends_with('.')
}

/// A file name for any text. Where it cannot keep the text's letters as they are, a digest tells texts apart.
pub fn slug(text: &str) -> String {
    let mut slug = String::new();
    for character in text.replace("--", "").replace('^', "p").chars() {
        if character.is_alphanumeric() || "._".contains(character) {
            slug.push(character);
        } else if !slug.ends_with('-') {
            slug.push('-');
        }
    }
    if is_forbidden(&slug) {
        slug = slug.replace('.', "_");
    } else if text.is_ascii() && slug.len() <= LONGEST_SLUG {
        return slug;
    }
    let kept: String = slug
        .char_indices()
        .take_while(|&(at, _)| at < LONGEST_SLUG)
        .map(|(_, character)| character)
        .collect();
    format!("{}-{:.8}", kept.trim_end_matches('-'), digest::hex(text.as_bytes()))
}

#[test]
fn no_name_is_one_that_windows_forbids() {
    for text in ["aux", "COM1", "nul.example.org", "node.", "..", "a:b*c?<d>|\"e\\f"] {
        assert!(
            !is_forbidden(&slug(text)) && !slug(text).contains([':', '*', '?', '<', '>', '|', '"', '\\']),
            "{text}"
        );
    }
    assert_eq!(["console", "node7.example.org"].map(slug), ["console", "node7.example.org"]);
}
