//! The environment that PoCL needs to work, and to time steadily.

use crate::device::{own_runtime, workers};
use crate::system::host;
use crate::warn;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

static USERS_ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> = LazyLock::new(|| env::vars_os().collect());

/// As it was before [`prepare_runtimes`] and the OpenCL loader changed it.
pub fn users_environment() -> Vec<(OsString, OsString)> {
    USERS_ENVIRONMENT.clone()
}

fn is_writable(folder: &Path) -> bool {
    fs::create_dir_all(folder).is_ok() && tempfile::tempfile_in(folder).is_ok()
}

/// A folder in the temporary directory that no other user can plant compiled kernels in.
#[cfg(unix)]
fn private_folder() -> Option<PathBuf> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};
    let user = tempfile::tempfile().ok()?.metadata().ok()?.uid();
    let folder = env::temp_dir().join(format!("clmark-pocl-{user}"));
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
    let found = fs::symlink_metadata(&folder).ok()?;
    (found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0).then_some(folder)
}

#[cfg(not(unix))]
fn private_folder() -> Option<PathBuf> {
    None
}

/// Another place for the kernel cache if the usual one is not writable, since PoCL then hides its device
/// or fails every build.
fn substitute_cache() -> Option<PathBuf> {
    // Other systems seldom have PoCL, and should get no folder for it.
    let chosen = host::path_from_env("POCL_CACHE_DIR");
    let usual = chosen.clone().or_else(|| host::cache_folder().map(|cache| cache.join("pocl/kcache")));
    if !cfg!(target_os = "linux") || usual.is_some_and(|folder| is_writable(&folder)) {
        return None;
    }
    let substitute = private_folder();
    match (&substitute, chosen) {
        (None, _) => warn!("PoCL has nowhere to keep its kernels; set POCL_CACHE_DIR to a writable folder"),
        (Some(folder), Some(chosen)) => {
            warn!("POCL_CACHE_DIR ({}) is not writable; using {}", chosen.display(), folder.display());
        }
        _ => {}
    }
    substitute
}

/// Sets the variables that runtimes read when they load.
///
/// # Safety
/// It may change the environment, so the process must have no other thread.
pub unsafe fn prepare_runtimes(threads: Option<usize>) {
    LazyLock::force(&USERS_ENVIRONMENT);
    let cache = substitute_cache().map(|folder| ("POCL_CACHE_DIR", folder.into_os_string()));
    for (name, value) in workers::variables(threads)
        .into_iter()
        .map(|(name, value)| (name, value.into()))
        .chain(cache)
        .chain(own_runtime::variables())
    {
        // SAFETY: the caller promises that no other thread can be reading the environment.
        unsafe { env::set_var(name, value) };
    }
    #[cfg(target_os = "linux")]
    own_runtime::load_intels_libraries();
}
