//! Names for files.

use common::base::digest;

const LONGEST_SLUG: usize = 80;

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
    if text.is_ascii() && slug.len() <= LONGEST_SLUG {
        return slug;
    }
    let kept: String = slug
        .char_indices()
        .take_while(|&(at, _)| at < LONGEST_SLUG)
        .map(|(_, character)| character)
        .collect();
    format!("{}-{:.8}", kept.trim_end_matches('-'), digest::hex(text.as_bytes()))
}
