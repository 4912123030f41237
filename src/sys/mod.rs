//! What the operating system does for us: starting children under limits, confining them, and telling
//! when files change. What needs Linux is in `linux/`, and `portable.rs` takes its place elsewhere.

mod child;
mod cores;
mod denials;
mod environment;
mod git;
mod limits;
mod process;
mod program;
pub mod reaper;
mod sandbox;
pub mod secrets;
mod stamp;
#[cfg_attr(
    all(
        target_os = "linux",
        target_pointer_width = "64",
        target_endian = "little",
        not(feature = "portable")
    ),
    path = "linux/mod.rs"
)]
#[cfg_attr(
    not(all(
        target_os = "linux",
        target_pointer_width = "64",
        target_endian = "little",
        not(feature = "portable")
    )),
    path = "portable.rs"
)]
mod system;

pub use child::{
    Exit, Finished, TICK, catch_interrupts, check_interrupt, run, run_confined, run_test, run_with_input,
    withhold_inherited_files,
};
pub use cores::{Core, Cores};
pub use denials::{Connections, Denials};
pub use environment::{CLAUDE_LOGIN, keyless};
pub use git::{git, git_bytes};
pub use limits::{Laps, Limit, Limits, forbid_core_files};
pub use program::{keep_program, own_program, shared_libraries};
pub use sandbox::{Confinement, ENTRIES, Protection, Purpose, Sandbox, SandboxOptions, cargo_home};
pub use stamp::{Stamp, fingerprint, identity};
pub use system::{Watcher, effects_library, guard_metadata, installed_memory, launcher};
