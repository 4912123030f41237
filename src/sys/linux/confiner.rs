//! Starts confined children: in namespaces where the system allows them, and else under stricter filters.

use std::fs::File;
use std::process::Command;
use std::sync::OnceLock;

use anyhow::Result;

use super::namespace::Namespaces;
use super::rules::{Paths, Rules, Sockets};
use crate::sys::Confinement;
use crate::sys::process::{OwnChild, Process};

pub struct Confiner {
    paths: Paths,
    /// Each is set up when it is first needed.
    online: OnceLock<Option<Namespaces>>,
    offline: OnceLock<Option<Namespaces>>,
    /// For where there are no namespaces.
    with_sockets: Rules,
    without_sockets: Rules,
}

impl Confiner {
    pub fn is_available() -> bool {
        Rules::are_available()
    }

    pub fn new(paths: Paths) -> Result<Self> {
        Ok(Self {
            with_sockets: Rules::new(&paths, Sockets::Any)?,
            without_sockets: Rules::new(&paths, Sockets::None)?,
            online: OnceLock::new(),
            offline: OnceLock::new(),
            paths,
        })
    }

    pub fn has_namespaces(&self) -> bool {
        self.namespaces(false).is_some()
    }

    fn namespaces(&self, is_online: bool) -> Option<&Namespaces> {
        let cell = if is_online { &self.online } else { &self.offline };
        cell.get_or_init(|| Namespaces::open(&self.paths, is_online)).as_ref()
    }

    pub fn start(
        &self,
        command: &mut Command,
        output: [&File; 2],
        confinement: Confinement,
        is_test_program: bool,
    ) -> Result<Box<dyn Process + '_>> {
        let (is_online, is_strict) = (confinement == Confinement::Online, confinement == Confinement::Strict);
        if let Some(namespaces) = self.namespaces(is_online) {
            return Ok(Box::new(namespaces.start(command, output, is_strict)?));
        }
        let rules = if is_online { &self.with_sockets } else { &self.without_sockets };
        Ok(Box::new(OwnChild::start(command, output, |command| {
            rules.spawn(command, is_strict, is_test_program)
        })?))
    }
}
