//! A line of the scorecard, as a row's role describes it.

use crate::model::cell::Cell;
use crate::model::key::Key;
use common::results::role::{Group, PERCENT, Quantity, Role};

/// From the widest. Any other comes after these.
const FORMATS: [&str; 7] = ["f64", "f32", "tf32", "bf16", "f16", "fp8", "int8"];

/// The sections of the scorecard, in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Compute,
    Memory,
    Latency,
    Link,
    LanguageModel,
    Applications,
}

/// What makes the figures of two machines the same one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Identity<'a> {
    Named(&'a str),
    /// The fastest product in a format, on whichever units.
    BestProduct(Option<&'a str>),
}

#[derive(Clone, Copy)]
pub struct Figure<'a> {
    pub identity: Identity<'a>,
    name: &'a str,
    role: &'a Role,
}

/// How large a problem a rate was measured on.
pub enum Size {
    Product { m: u64, k: u64, n: u64 },
    PercentOfMemory(f64),
    Bytes(u64),
    Tokens(u64),
}

impl PartialEq for Figure<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}

impl<'a> Figure<'a> {
    pub fn of(role: &'a Role) -> Option<Self> {
        role.figure.as_deref().map(|name| Self { identity: Identity::Named(name), name, role })
    }

    #[must_use]
    pub fn on_any_units(self) -> Self {
        Self { identity: Identity::BestProduct(self.role.format.as_deref()), ..self }
    }

    /// As files have it.
    pub fn name(self) -> &'a str {
        self.name
    }

    pub fn role(self) -> &'a Role {
        self.role
    }

    pub fn title(self) -> &'a str {
        self.role.title.as_deref().unwrap_or(self.name)
    }

    pub fn section(self) -> Section {
        match self.role.group {
            Some(Group::Peak | Group::Product) => Section::Compute,
            Some(Group::Stream) => Section::Memory,
            Some(Group::Latency) => Section::Latency,
            Some(Group::Transfer | Group::Launch) => Section::Link,
            Some(Group::LanguageModel) => Section::LanguageModel,
            _ => Section::Applications,
        }
    }

    /// Its place on the scorecard. Arithmetic goes by format with its peaks first, and the memory by level.
    pub fn rank(self) -> impl Ord + use<'a> {
        let (role, section) = (self.role, self.section());
        let format = FORMATS.iter().position(|&name| role.format.as_deref() == Some(name));
        let format = (section == Section::Compute).then(|| format.unwrap_or(FORMATS.len()));
        let comes_later = matches!(role.group, Some(Group::Product | Group::Launch));
        (section, format, comes_later, role.level.is_none(), self.title(), self.name)
    }

    /// The size of one of its rows, where that tells a reader something.
    pub fn size(self, key: &Key, cell: &Cell) -> Option<Size> {
        let percent = key.text(PERCENT).and_then(|text| text.parse().ok());
        let bytes =
            Some(cell.footprint().unwrap_or(cell.work.bytes)).filter(|&bytes| bytes > 0).map(Size::Bytes);
        match self.section() {
            _ if self.role.is_in(Group::Product) => {
                Some(Size::Product { m: key.number("m")?, k: key.number("k")?, n: key.number("n")? })
            }
            Section::Memory => percent.map(Size::PercentOfMemory).or(bytes),
            Section::Latency | Section::Applications => bytes,
            Section::LanguageModel => Some(Size::Tokens(cell.work.tokens)),
            Section::Compute | Section::Link => bytes.filter(|_| self.role.quantity == Some(Quantity::Bytes)),
        }
    }
}

impl Section {
    pub fn title(self) -> &'static str {
        match self {
            Self::Compute => "Compute",
            Self::Memory => "Memory",
            Self::Latency => "Latency",
            Self::Link => "Link and launches",
            Self::LanguageModel => "Language model",
            Self::Applications => "Applications",
        }
    }
}
