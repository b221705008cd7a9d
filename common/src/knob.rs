//! Parameters of the tuned kernels that `--set` may override.

use std::marker::PhantomData;

/// A setting's name, with the values that it can take.
pub type Knob = (&'static str, &'static [usize]);

/// A knob whose value is a `T`. The kernel sees it as a macro in capitals, unless it is `on_host`.
#[derive(Clone, Copy)]
pub struct Setting<T> {
    pub knob: Knob,
    pub(crate) in_kernel: bool,
    value: PhantomData<T>,
}

impl Setting<usize> {
    pub const fn number(name: &'static str, values: &'static [usize]) -> Self {
        Self { knob: (name, values), in_kernel: true, value: PhantomData }
    }
}

impl Setting<bool> {
    pub const fn switch(name: &'static str) -> Self {
        Self { knob: (name, &[0, 1]), in_kernel: true, value: PhantomData }
    }
}

impl<T> Setting<T> {
    #[must_use]
    pub const fn on_host(mut self) -> Self {
        self.in_kernel = false;
        self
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
