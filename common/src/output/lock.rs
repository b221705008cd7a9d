//! Keeping two processes from changing the same files.

use fs4::{FileExt, TryLockError};
use std::fs::{self, File};
use std::io;
use std::path::Path;

/// A lock on a folder, which ends when it is dropped or the process does.
pub struct Lock(File);

impl Lock {
    /// Makes the folder if need be, and does not take the lock yet.
    pub fn on(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        // Windows cannot lock a file that is open only to be appended to.
        File::options().create(true).read(true).append(true).open(folder.join(".lock")).map(Self)
    }

    /// False while another process has it.
    pub fn try_take(&self) -> bool {
        match FileExt::try_lock(&self.0) {
            Ok(()) => true,
            Err(TryLockError::WouldBlock) => false,
            Err(TryLockError::Error(_)) => {
                crate::warn!("this file system has no locks; going on without one");
                true
            }
        }
    }
}
