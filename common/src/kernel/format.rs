//! The formats that numbers are stored in.

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    F32,
    F64,
    Bf16,
    F16,
    /// e4m3
    Fp8,
    Int8,
    Tf32,
    /// Weights in blocks of 32 with an f16 scale, by activations of bf16
    Int4,
    #[value(skip)]
    I32,
}

impl Format {
    /// Its name, its type in OpenCL C, its bytes, and its significant bits.
    fn facts(self) -> (&'static str, &'static str, usize, u32) {
        match self {
            Self::F32 => ("f32", "float", 4, 24),
            Self::F64 => ("f64", "double", 8, 53),
            Self::Bf16 => ("bf16", "ushort", 2, 8),
            Self::F16 => ("f16", "ushort", 2, 11),
            Self::Fp8 => ("fp8", "uchar", 1, 4),
            Self::Int8 => ("int8", "char", 1, 7),
            Self::Tf32 => ("tf32", "float", 4, 11),
            Self::Int4 => ("int4", "uchar", 1, 3),
            Self::I32 => ("i32", "int", 4, 31),
        }
    }

    /// As on the command line and in results.
    pub fn name(self) -> &'static str {
        self.facts().0
    }

    /// The type that holds it in OpenCL C.
    pub fn c_type(self) -> &'static str {
        self.facts().1
    }

    /// Two entries of int4 share one.
    pub fn bytes(self) -> usize {
        self.facts().2
    }

    pub fn significant_bits(self) -> u32 {
        self.facts().3
    }
}
