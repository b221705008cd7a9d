//! The built-in lists of cases.

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Profile {
    Quick,
    Standard,
    Full,
}

impl Profile {
    pub fn text(self) -> &'static str {
        match self {
            Self::Quick => include_str!("../../profiles/quick.txt"),
            Self::Standard => include_str!("../../profiles/standard.txt"),
            Self::Full => include_str!("../../profiles/full.txt"),
        }
    }

    pub fn rounds(self) -> u64 {
        match self {
            Self::Quick => 1,
            Self::Standard => 3,
            Self::Full => 5,
        }
    }

    pub fn timeout_s(self) -> u64 {
        if self == Self::Full { 1800 } else { 300 }
    }
}
