//! Builds the search's drivers into a test program, and hands it inputs.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;

use super::cargo::{Profile, Targets};
use super::runner::{Mode, Program, Request, Worker};
use super::scratch::{Content, tree};
use super::switched::Surroundings;
use super::{Addition, Diagnostic, Referee};
use crate::error::Refusal;
use crate::mutant::switch::{self, Runtime, Setting, Slot};
use crate::process::Limits;

pub(super) const FILE: &str = "crucible-drivers.rs";
const TEST: &str = "crucible_drivers";
/// The drivers end themselves when a call hangs; these are for what they cannot see.
const LIMITS: Limits = Limits { time: Duration::from_secs(300), memory: 512 << 20, written: 4 << 30 };

/// A file of generated code, parts of which may not compile.
pub trait Drivers {
    fn text(&self) -> String;
    /// Each error comes with its offset in the text. False if none could be acted on.
    fn drop_broken(&mut self, errors: &[(usize, &Diagnostic)]) -> bool;
}

/// Where the drivers' module is declared: beside the new tests, so that it can name what they can.
pub struct Mount {
    pub path: String,
    pub original: String,
    pub at: usize,
    pub targets: Targets,
}

/// The drivers' program. The next build replaces it.
pub struct Rig {
    program: Program,
    test: String,
    pub slots: BTreeMap<usize, Slot>,
}

impl Rig {
    /// Runs the drivers as any new test is run, and gives all that they wrote before they ended.
    pub fn exchange(&self, worker: &Worker, input: &[u8]) -> Result<String> {
        let [inward, outward] = ["in", "out"].map(|end| worker.log().with_extension(end));
        std::fs::create_dir_all(inward.parent().unwrap_or(&inward))?;
        [&inward, &outward].into_iter().try_for_each(|file| tree::remove(file))?;
        std::fs::write(inward, input)?;
        std::fs::write(&outward, "")?;
        worker.run(Request {
            program: &self.program,
            tests: Some(&[&self.test]),
            setting: Setting::Original,
            limits: LIMITS,
            mode: Mode::InTurn,
        })?;
        Ok(String::from_utf8_lossy(&std::fs::read(outward)?).into_owned())
    }
}

impl Referee<'_> {
    /// The program, or why there is none. The hits of `quiet` mutants are not counted.
    pub fn build_rig(
        &self,
        mount: &Mount,
        drivers: &mut dyn Drivers,
        mutants: BTreeSet<usize>,
        quiet: &BTreeSet<usize>,
    ) -> Result<Result<Rig, String>> {
        self.progress.stage("Building the drivers with the survivors", None);
        let (own, other_files) = self.split_by_file(&self.mounted(mount)?);
        let around = Surroundings {
            additions: &own,
            other_files,
            appendix: "",
            targets: &mount.targets,
            profile: Profile::Lean,
            probe_lints: false,
            content: Content::Generated,
            runtime: Runtime::Search { quiet },
            drivers: Some(RefCell::new(drivers)),
        };
        match self.build_switched(mutants, &around) {
            Ok(build) => self.rig(mount, build.module.slots),
            Err(error) if error.is::<Refusal>() => {
                Ok(Err(error.to_string().lines().nth(1).unwrap_or_default().to_owned()))
            }
            Err(error) => Err(error),
        }
    }

    /// The same drivers around the module with one mutant patched in.
    pub fn build_patched_rig(
        &self,
        mount: &Mount,
        drivers: &str,
        mutant: usize,
    ) -> Result<Result<Rig, String>> {
        let mut files = self.patched(&self.mounted(mount)?, Some(mutant));
        files.last_mut().into_iter().for_each(|(_, module)| *module += &switch::idle_search_runtime());
        files.push((FILE.to_owned(), drivers.to_owned()));
        self.cargo().scratch.show(Content::Generated, files)?;
        self.rig(mount, BTreeMap::new())
    }

    /// Does a job for each item as part of a stage that is under way.
    pub fn in_parallel<T: Sync, R: Send>(
        &self,
        items: &[T],
        job: impl Fn(&Worker, &T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.pool.each_unannounced(items, job, &|| {})
    }

    fn rig(&self, mount: &Mount, slots: BTreeMap<usize, Slot>) -> Result<Result<Rig, String>> {
        Ok(self.find_program(&mount.targets)?.trial.and_then(|trial| {
            let test = trial.full_name(TEST).ok_or("the test harness does not collect them")?.to_owned();
            Ok(Rig { program: trial.program, test, slots })
        }))
    }

    fn mounted(&self, mount: &Mount) -> Result<Vec<Addition>> {
        let file = self.cargo().scratch.root().join(FILE);
        let declaration = format!("\n#[cfg(test)] #[path = {file:?}] mod __crucible_drivers;\n");
        let mut additions = vec![Addition {
            path: mount.path.clone(),
            original: mount.original.clone(),
            inserts: vec![(mount.at, declaration)],
        }];
        // A public type at the root can be named from anywhere, however private the module.
        let root = self.scope.crate_root();
        let switch = "#[doc(hidden)] #[derive(Clone, Copy, Debug)] pub struct _CrucibleSwitch;";
        Addition::append(&mut additions, self.scope, &root, switch)?;
        Ok(additions)
    }
}
