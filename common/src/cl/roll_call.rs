//! Finding a CPU runtime's workers by having each of them run a function of ours.

use crate::cl::queue::Queue;
use crate::system::os;
use anyhow::{Context as _, Result};
use opencl3::error_codes::CL_SUCCESS;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Only a runtime that runs one command at a time makes us wait this long.
const PATIENCE: Duration = Duration::from_secs(2);

struct Call {
    expected: usize,
    deadline: Instant,
    present: Vec<i32>,
}

static CALL: Mutex<Option<Call>> = Mutex::new(None);
static ARRIVAL: Condvar = Condvar::new();

/// Holds its worker until all have come, so that none answers twice.
extern "C" fn answer(_: *mut c_void) {
    let mut call = CALL.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(Call { present, expected, deadline }) = &mut *call else { return };
    present.extend(os::this_thread().filter(|thread| !present.contains(thread)));
    if present.len() >= *expected {
        return ARRIVAL.notify_all();
    }
    let left = deadline.saturating_duration_since(Instant::now());
    drop(ARRIVAL.wait_timeout_while(call, left, |call| {
        call.as_ref().is_some_and(|call| call.present.len() < call.expected)
    }));
}

/// Takes a queue for each worker. A runtime that works in the caller's thread has none.
pub(super) fn workers(queues: &[Queue]) -> Result<Vec<i32>> {
    let lock = || CALL.lock().unwrap_or_else(PoisonError::into_inner);
    let loader = cl3::load_library().as_ref().ok().context("the OpenCL loader is gone")?;
    *lock() = Some(Call { expected: queues.len(), deadline: Instant::now() + PATIENCE, present: Vec::new() });
    for queue in queues {
        // The function takes no arguments and no buffers, and waits for no event.
        let status = loader.clEnqueueNativeKernel(
            queue.raw.get(),
            Some(answer),
            null_mut(),
            0,
            0,
            null(),
            null(),
            0,
            null(),
            null_mut(),
        );
        if status != Some(CL_SUCCESS) {
            *lock() = None;
            ARRIVAL.notify_all();
            break;
        }
        queue.flush()?;
    }
    queues.iter().try_for_each(Queue::finish)?;
    let mut present = lock().take().map(|call| call.present).unwrap_or_default();
    present.retain(|&thread| Some(thread) != os::this_thread());
    present.sort_unstable();
    Ok(present)
}
