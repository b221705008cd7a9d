//! Command lines.

use common::base::text::command_line;
use std::fmt;

/// On Windows a backslash parts folders, and escapes nothing. This stands for it while the words are split.
const BACKSLASH: &str = if cfg!(windows) { "\0" } else { "\\" };

/// Text split as a shell would split it, with nothing expanded.
#[derive(Clone, Default, PartialEq)]
pub struct Words(pub Vec<String>);

impl Words {
    /// Every value of a flag.
    pub fn values<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        let apart = self.0.windows(2).filter(move |pair| pair[0] == flag).map(|pair| pair[1].as_str());
        apart.chain(self.0.iter().filter_map(move |word| word.strip_prefix(flag)?.strip_prefix('=')))
    }

    /// These words less a flag and its values.
    pub fn without(&self, flag: &str) -> Vec<String> {
        let is_own =
            |at: usize| self.0[at].split('=').next() == Some(flag) || (at > 0 && self.0[at - 1] == flag);
        (0..self.0.len()).filter(|&at| !is_own(at)).map(|at| self.0[at].clone()).collect()
    }
}

impl std::str::FromStr for Words {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // Text pasted from a page often has no-break spaces.
        let words = shlex::split(&text.replace('\u{a0}', " ").replace('\\', BACKSLASH))
            .filter(|_| !text.contains('\0'));
        words
            .map(|words| Self(words.iter().map(|word| word.replace(BACKSLASH, "\\")).collect()))
            .ok_or("it has an unclosed quote, a backslash at its end or a NUL; write it as for a shell")
    }
}

impl fmt::Display for Words {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&command_line(&self.0))
    }
}
