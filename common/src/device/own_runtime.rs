//! An OpenCL runtime that a user has installed without root, which the system's loader knows nothing of.

use crate::system::host;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

/// Within the prefix that pip or conda installs to.
const LIBRARIES: &str = if cfg!(windows) { "Library/bin" } else { "lib" };
const LOADER: &str = if cfg!(windows) { "OpenCL.dll" } else { "libOpenCL.so.1" };
const INTELS_DRIVER: &str = if cfg!(windows) { "intelocl64.dll" } else { "libintelocl.so" };
/// With any of these, the user has chosen the drivers.
const CHOICES: [&str; 3] = ["OPENCL_DYLIB_PATH", "OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"];

pub fn folder() -> Option<PathBuf> {
    Some(host::cache_folder()?.join("clmark").join("opencl"))
}

/// That of the Python environment that holds these executables, if it has Intel's runtime too, or else the usual one.
fn libraries() -> Option<PathBuf> {
    let beside = env::current_exe().ok().and_then(|own| Some(own.parent()?.parent()?.join(LIBRARIES)));
    let beside = beside.filter(|folder| folder.join(INTELS_DRIVER).exists());
    let usual = folder().map(|folder| folder.join(LIBRARIES));
    std::path::absolute(beside.into_iter().chain(usual).find(|folder| folder.join(LOADER).exists())?).ok()
}

/// What makes its loader the one that is used. That still lists the system's drivers.
pub(super) fn variables() -> Vec<(&'static str, OsString)> {
    let Some(libraries) = libraries().filter(|_| CHOICES.iter().all(|name| env::var_os(name).is_none()))
    else {
        return Vec::new();
    };
    let mut variables = vec![(CHOICES[0], libraries.join(LOADER).into())];
    variables.extend(
        Some(libraries.join(INTELS_DRIVER))
            .filter(|driver| driver.exists())
            .map(|driver| (CHOICES[2], driver.into())),
    );
    let mut folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    if cfg!(windows) {
        // Windows looks there for the libraries that the driver needs.
        folders.insert(0, libraries);
    } else {
        // PoCL links each kernel with `ld`, which the system may lack.
        folders.push(libraries.with_file_name("bin"));
    }
    variables.extend(env::join_paths(folders).map(|path| ("PATH", path)));
    variables
}

/// Intel's loader needs its compiler's libraries, and does not look for them beside itself. Those that are loaded already serve it.
#[cfg(target_os = "linux")]
pub(super) fn load_intels_libraries() {
    use std::os::unix::ffi::OsStringExt;
    let loader = env::var_os(CHOICES[0]).map(PathBuf::from);
    let Some(loader) = loader.filter(|loader| loader.with_file_name(INTELS_DRIVER).exists()) else { return };
    for name in ["libintlc.so.5", "libimf.so", "libsvml.so", "libirng.so"] {
        if let Ok(path) = std::ffi::CString::new(loader.with_file_name(name).into_os_string().into_vec()) {
            // SAFETY: the path ends in a NUL, and the library belongs to the loader that is about to be loaded anyway.
            unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY) };
        }
    }
}
