//! The six kernels, as the host understands them.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Copy,
    Mul,
    Add,
    Triad,
    Dot,
    Nstream,
}

/// One element of each of a, b and c.
pub type Elements = [f64; 3];

pub const ARRAY_NAMES: [&str; 3] = ["a", "b", "c"];
pub const START: Elements = [0.1, 0.2, 0.0];
pub const SCALAR: f64 = 0.4;

impl Operation {
    pub const ALL: [Self; 6] = [Self::Copy, Self::Mul, Self::Add, Self::Triad, Self::Dot, Self::Nstream];

    /// The name in the original's table.
    pub fn label(self) -> String {
        format!("{self:?}")
    }

    pub fn name(self) -> String {
        self.label().to_lowercase()
    }

    /// The arrays moved and the operations done for each element.
    pub fn cost(self) -> (u64, u64) {
        match self {
            Self::Copy => (2, 0),
            Self::Mul => (2, 1),
            Self::Add => (3, 1),
            Self::Triad => (3, 2),
            Self::Dot => (2, 2),
            Self::Nstream => (4, 3),
        }
    }

    /// The index of the array that it writes.
    pub fn output(self) -> Option<usize> {
        match self {
            Self::Triad | Self::Nstream => Some(0),
            Self::Mul => Some(1),
            Self::Copy | Self::Add => Some(2),
            Self::Dot => None,
        }
    }

    pub fn reads(self, array: usize) -> bool {
        match self {
            Self::Copy => array == 0,
            Self::Mul => array == 2,
            Self::Add | Self::Dot => array < 2,
            Self::Triad => array > 0,
            Self::Nstream => true,
        }
    }

    #[inline]
    pub fn apply(self, [a, b, c]: Elements, scalar: f64) -> Elements {
        match self {
            Self::Copy => [a, b, a],
            Self::Mul => [a, scalar * c, c],
            Self::Add => [a, b, a + b],
            Self::Triad => [b + scalar * c, b, c],
            Self::Dot => [a, b, c],
            Self::Nstream => [a + b + scalar * c, b, c],
        }
    }
}
