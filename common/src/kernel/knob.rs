//! Parameters of the tuned kernels that `--set` may override.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

pub const GROUP_SIZES: &[usize] = &[1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024];

#[derive(Clone, Copy, Debug)]
pub struct Knob {
    pub name: &'static str,
    pub values: Values,
    /// It shares out the work of one problem, and so means nothing for another.
    pub is_per_problem: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Values {
    Listed(&'static [usize]),
    /// With both ends.
    Between(usize, usize),
}

impl Knob {
    /// A number in `config` that follows from the others. `--set` takes it, so that a whole `config` can be
    /// replayed, and the run is refused if it comes out otherwise.
    pub const fn derived(name: &'static str) -> Self {
        Self { name, values: Values::Between(1, u32::MAX as usize), is_per_problem: false }
    }
}

impl Values {
    pub fn contains(self, value: usize) -> bool {
        match self {
            Self::Listed(values) => values.contains(&value),
            Self::Between(least, most) => (least..=most).contains(&value),
        }
    }

    /// In rising order.
    pub fn to_vec(self) -> Vec<usize> {
        match self {
            Self::Listed(values) => values.to_vec(),
            Self::Between(least, most) => (least..=most).collect(),
        }
    }
}

impl fmt::Display for Values {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Listed(values) => write!(formatter, "{values:?}"),
            Self::Between(least, most) => write!(formatter, "{least} to {most}"),
        }
    }
}

/// A knob whose value is a `T`. The kernel sees it as a macro in capitals, unless it is `on_host`.
#[derive(Clone, Copy)]
pub struct Setting<T> {
    pub knob: Knob,
    pub(crate) in_kernel: bool,
    value: PhantomData<T>,
}

impl<T> Setting<T> {
    const fn new(name: &'static str, values: Values) -> Self {
        Self { knob: Knob { name, values, is_per_problem: false }, in_kernel: true, value: PhantomData }
    }

    #[must_use]
    pub const fn per_problem(mut self) -> Self {
        self.knob.is_per_problem = true;
        self
    }

    #[must_use]
    pub const fn on_host(mut self) -> Self {
        self.in_kernel = false;
        self
    }
}

impl<T: Value> Setting<T> {
    /// Its value among some knobs.
    pub fn of(self, knobs: &BTreeMap<String, usize>) -> Option<T> {
        knobs.get(self.knob.name).map(|&number| T::from_number(number))
    }

    /// As `--set` and tuning files have it.
    pub fn at(self, value: T) -> (String, usize) {
        (self.knob.name.to_owned(), value.into())
    }
}

impl Setting<usize> {
    pub const fn number(name: &'static str, values: &'static [usize]) -> Self {
        Self::new(name, Values::Listed(values))
    }

    pub const fn between(name: &'static str, least: usize, most: usize) -> Self {
        Self::new(name, Values::Between(least, most))
    }
}

impl Setting<bool> {
    pub const fn switch(name: &'static str) -> Self {
        Self::new(name, Values::Listed(&[0, 1]))
    }
}

/// What a setting can hold. Command lines, macros and files spell each as a whole number.
pub trait Value: Into<usize> {
    fn from_number(number: usize) -> Self;
}

impl Value for usize {
    fn from_number(number: usize) -> Self {
        number
    }
}

impl Value for bool {
    fn from_number(number: usize) -> Self {
        number != 0
    }
}
