//! What the sandbox kept from a child.

use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct Denials {
    pub connections: Connections,
    /// The first file that it was kept from changing, though the user could have.
    pub file: Option<PathBuf>,
}

/// Which kinds of connection a child tried in vain.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Connections {
    /// To a host or a port of the machine, from a network of its own.
    pub network: bool,
    /// To a Unix socket of the machine, or by a socket that it may not open. The C library tries some to look up names.
    pub socket: bool,
}

impl Connections {
    pub const NONE: Self = Self { network: false, socket: false };

    pub fn and(self, other: Self) -> Self {
        Self { network: self.network || other.network, socket: self.socket || other.socket }
    }

    pub fn without(self, other: Self) -> Self {
        Self { network: self.network && !other.network, socket: self.socket && !other.socket }
    }
}
