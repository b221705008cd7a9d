//! The two things under test.

use crate::args::Ab;
use crate::cases::list::CaseLine;
use crate::run::launcher::{self, Launcher};
use crate::store::folder::Folder;
use crate::store::manifest::Manifest;
use anyhow::{Context, Result, bail};
use common::base::error::BadInput;

pub struct Side {
    pub name: &'static str,
    pub launcher: Launcher,
    pub folder: Folder,
    pub manifest: Manifest,
}

/// Also leaves out the cases that a side's variant has no part in.
pub fn sides(args: &Ab, cases: &mut Vec<CaseLine>) -> Result<[Side; 2]> {
    let [a, b] = [
        ("a", &args.a_bin, &args.a_args, &args.a_env, &args.a_device),
        ("b", &args.b_bin, &args.b_args, &args.b_env, &args.b_device),
    ]
    .map(|(name, bin, words, environment, device)| {
        let prepare = || {
            let mut launcher = Launcher::new(&args.shared, bin.as_deref(), cases)?;
            launcher.arguments.0.extend(words.iter().flat_map(|words| words.0.clone()));
            launcher.environment.clone_from(environment);
            launcher.device = device.clone().unwrap_or(launcher.device);
            if launcher.device.trim().eq_ignore_ascii_case("all") {
                bail!(BadInput("a side is one device, so it cannot be all; name one".into()));
            }
            Ok(launcher)
        };
        prepare().with_context(|| format!("side {name}"))
    });
    let mut launchers = [a?, b?];
    launcher::survey(&mut launchers, &["side a", "side b"], cases)?;
    let [a, b] = launchers;
    let side = |name, launcher| {
        let manifest = Manifest::new(&launcher, cases, None)?;
        anyhow::Ok(Side { name, launcher, folder: Folder(args.out.join(name)), manifest })
    };
    Ok([side("a", a)?, side("b", b)?])
}
