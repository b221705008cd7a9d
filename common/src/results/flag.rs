//! Doubts about a result's timing.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flag {
    Noisy,
    TooNoisy,
    DeviceTimer,
    Contended,
    InCache,
    Drifting,
    Throttled,
    NarrowVectors,
    /// Part of the work was timed, and the time was scaled to all of it.
    Scaled,
    /// All of it would not fit in the device's memory.
    TooLarge,
}

impl Flag {
    pub const ALL: &[Self] = &[
        Self::Noisy,
        Self::TooNoisy,
        Self::DeviceTimer,
        Self::Contended,
        Self::InCache,
        Self::Drifting,
        Self::Throttled,
        Self::NarrowVectors,
        Self::Scaled,
        Self::TooLarge,
    ];

    /// The name in a result's `flags`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Noisy => "noisy",
            Self::TooNoisy => "too-noisy",
            Self::DeviceTimer => "device-timer",
            Self::Contended => "contended",
            Self::InCache => "in-cache",
            Self::Drifting => "drifting",
            Self::Throttled => "throttled",
            Self::NarrowVectors => "narrow-vectors",
            Self::Scaled => "scaled",
            Self::TooLarge => "too-large",
        }
    }

    /// The warning that ends a run with this flag.
    pub fn advice(self) -> Option<&'static str> {
        Some(match self {
            Self::Noisy | Self::Scaled => return None,
            Self::TooLarge => {
                "the whole model and its cache would not fit, so this device cannot reach the scaled rate alone"
            }
            Self::TooNoisy => {
                "some samples vary too much for a rate; stop other work on this machine or take more samples"
            }
            Self::DeviceTimer => {
                "the device's timer reads zero or disagrees with the wall clock, so its times are left out"
            }
            Self::Contended => {
                "other work took a share of the CPUs, so some rates are low; stop it and run again"
            }
            Self::InCache => {
                "the arrays fit in the device's cache, or nearly; to measure its memory, make them larger or use a cold cache"
            }
            Self::Drifting => {
                "some rates changed during their run; look for heat, a power limit or other work, and run again"
            }
            Self::Throttled => {
                "the device lowered its clock for power or heat; clmark soak shows the rate that lasts"
            }
            Self::NarrowVectors => {
                "the runtime builds for narrower vectors than this CPU has, so rates are low; install a newer one"
            }
        })
    }
}
