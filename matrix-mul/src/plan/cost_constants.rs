//! The numbers in the cost model of `cost.rs`. They are a fit to 2,700 timings of 170 shapes on an H100, with a median
//! error of 6%. The `refit` example fits them anew.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Costs {
    /// In a lane's cycles: a multiply-add, a read of local memory, and a copy into it.
    pub multiply_add: f64,
    pub read: f64,
    pub copy: f64,
    /// The same, for a row of A's tile that is not aligned, and so reaches into one more sector.
    pub straddling: f64,
    /// With only so many warps on a compute unit, multiplying takes twice as long; and so does writing.
    pub warps_to_multiply: f64,
    pub warps_to_write: f64,
    /// In f64, warps that wait for each other at a barrier leave the multiply-adds idle.
    pub coupling: f64,
    /// The share that is lost when a work-item has twice as many copies under way as it has registers for.
    pub crowding: f64,
    /// Groups end together, so some units get a full last wave while others get none. This share of that counts.
    pub uneven_wave: f64,
    /// The same for the schedulers of one unit, where its warps do not share out evenly.
    pub uneven_warps: f64,
    /// In microseconds: a stage, the more when it waits for the memory, a wave of groups, and adding the splits in
    /// the last group or in a second launch.
    pub stage: f64,
    pub stage_from_memory: f64,
    pub wave: f64,
    pub last_adds: f64,
    pub second_launch: f64,
    /// In microseconds for a megabyte on one compute unit: fetching it from the L2 cache, and writing it.
    pub fetch: f64,
    pub write: f64,
    /// What writing costs more in rows that are not aligned, when those are not staged either, and for each slice.
    pub narrow_write: f64,
    pub scattered_write: f64,
    pub merge: f64,
    /// In microseconds for a megabyte of splits: when all units add them, and when one does.
    pub shared_adding: f64,
    pub lone_adding: f64,
    pub memory_mb_per_us: f64,
    /// Each run that is read from the memory costs as much as so many bytes more.
    pub run_bytes: f64,
    /// Operands of half this size stay in the L2 cache from one product to the next, and larger ones not at all.
    pub uncached_mb: f64,
}

impl Costs {
    pub const FITTED: Self = Self {
        multiply_add: 0.708,
        read: 0.958,
        copy: 3.77,
        straddling: 79.7,
        warps_to_multiply: 1.59,
        warps_to_write: 3.29,
        coupling: 0.45,
        crowding: 0.074,
        uneven_wave: 0.198,
        uneven_warps: 0.6,
        stage: 0.0732,
        stage_from_memory: 0.253,
        wave: 0.465,
        last_adds: 1.1,
        second_launch: 2.75,
        fetch: 22.7,
        write: 14.5,
        narrow_write: 16.1,
        scattered_write: 66.9,
        merge: 8.45,
        shared_adding: 0.134,
        lone_adding: 27.4,
        memory_mb_per_us: 3.46,
        run_bytes: 27.0,
        uncached_mb: 55.2,
    };
}
