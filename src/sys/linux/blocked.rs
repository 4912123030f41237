//! Tells whether some processes wait only for each other, so that nothing can ever wake them.
//!
//! Whatever cannot be seen or is not understood counts as something that may wake them.

use std::collections::BTreeSet;
use std::fs;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use rustix::net::sockopt::{self, Timeout};
use rustix::net::{self, AddressFamily};
use rustix::process::{self, Pid, PidfdFlags, PidfdGetfdFlags};

use crate::sys::limits::Activity;

/// What a thread is doing, from its `/proc/PID/task/TID/syscall`: the call's number and its arguments.
pub fn activity(syscall: &str) -> Activity {
    let words: Vec<_> = syscall.split(' ').collect();
    let Ok(call) = words[0].parse() else { return Activity::Running };
    let is_null = |argument: usize| words.get(argument + 1) == Some(&"0x0");
    let is_minus_one =
        |argument: usize| words.get(argument + 1).is_some_and(|word| word.ends_with("ffffffff"));
    match call {
        libc::SYS_futex if is_null(3) => Activity::WaitingForEachOther,
        libc::SYS_wait4 | libc::SYS_waitid => Activity::WaitingForEachOther,
        libc::SYS_read | libc::SYS_readv | libc::SYS_recvfrom | libc::SYS_recvmsg => {
            Activity::WaitingForFiles
        }
        libc::SYS_write | libc::SYS_writev | libc::SYS_sendto | libc::SYS_sendmsg => {
            Activity::WaitingForFiles
        }
        libc::SYS_accept | libc::SYS_accept4 => Activity::WaitingForFiles,
        libc::SYS_epoll_pwait if is_minus_one(3) => Activity::WaitingForFiles,
        libc::SYS_ppoll if is_null(2) => Activity::WaitingForFiles,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_epoll_wait if is_minus_one(3) => Activity::WaitingForFiles,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_poll if is_minus_one(2) => Activity::WaitingForFiles,
        _ => Activity::Sleeping,
    }
}

/// Whether these processes hold the other end of each pipe and socket that they have open, and no timer.
pub fn are_cut_off(processes: &[Pid]) -> bool {
    let mut open = OpenFiles::default();
    processes.iter().all(|pid| open.add_process(*pid, processes).is_some()) && open.is_closed_circuit()
}

#[derive(Default)]
struct OpenFiles {
    /// The inodes of pipes.
    read_ends: BTreeSet<u64>,
    write_ends: BTreeSet<u64>,
    listening_ports: BTreeSet<u16>,
    /// The local and the remote address of each connected socket.
    connections: Vec<(SocketAddr, SocketAddr)>,
}

impl OpenFiles {
    /// Returns None if the process has a file through which it may be woken from outside.
    fn add_process(&mut self, pid: Pid, all: &[Pid]) -> Option<()> {
        let handle = process::pidfd_open(pid, PidfdFlags::empty()).ok()?;
        for entry in fs::read_dir(format!("/proc/{}/fd", pid.as_raw_nonzero())).ok()? {
            let link = entry.ok()?.path();
            let name = fs::read_link(&link).ok()?;
            let file = fs::metadata(&link).ok()?;
            if is_stray(&link, &name) {
                continue;
            } else if file.file_type().is_socket() {
                let number = link.file_name()?.to_str()?.parse().ok()?;
                self.add_socket(&process::pidfd_getfd(&handle, number, PidfdGetfdFlags::empty()).ok()?, all)?;
            } else if file.file_type().is_fifo() && name.is_relative() {
                let is_readable = link.symlink_metadata().ok()?.mode() & 0o400 != 0;
                if is_readable { &mut self.read_ends } else { &mut self.write_ends }.insert(file.ino());
            } else if !is_passive(&name, &file) {
                return None;
            }
        }
        Some(())
    }

    fn add_socket(&mut self, socket: &OwnedFd, all: &[Pid]) -> Option<()> {
        for direction in [Timeout::Recv, Timeout::Send] {
            sockopt::socket_timeout(socket, direction).ok()?.is_none().then_some(())?;
        }
        let local = net::getsockname(socket).ok()?;
        if local.address_family() == AddressFamily::UNIX {
            return all.contains(&sockopt::socket_peercred(socket).ok()?.pid).then_some(());
        }
        let local = SocketAddr::try_from(local).ok()?;
        match net::getpeername(socket) {
            Ok(remote) => self.connections.push((local, remote?.try_into().ok()?)),
            Err(_) if local.ip().is_loopback() || sockopt::socket_acceptconn(socket).ok()? => {
                self.listening_ports.insert(local.port());
            }
            Err(_) => return None,
        }
        Some(())
    }

    fn is_closed_circuit(&self) -> bool {
        let is_own = |(local, remote): &(SocketAddr, SocketAddr)| {
            let has_both_ends = self.connections.contains(&(*remote, *local));
            // The other end is yet to be accepted.
            has_both_ends || (remote.ip().is_loopback() && self.listening_ports.contains(&remote.port()))
        };
        self.read_ends == self.write_ends && self.connections.iter().all(is_own)
    }
}

/// Whether a file was left open by whatever started us, as shells and CI runners do. No test knows of it, unless
/// it belongs to the job server that `make` announces.
fn is_stray(link: &Path, name: &Path) -> bool {
    let ours =
        link.file_name().and_then(|number| fs::read_link(Path::new("/proc/self/fd").join(number)).ok());
    let has_identity =
        name.to_string_lossy().starts_with("pipe:") || name.to_string_lossy().starts_with("socket:");
    has_identity && !has_job_server() && ours.is_some_and(|ours| ours == name)
}

fn has_job_server() -> bool {
    let names_one = |flags: String| flags.contains("--jobserver");
    ["MAKEFLAGS", "CARGO_MAKEFLAGS"].iter().any(|name| std::env::var(name).is_ok_and(names_one))
}

/// Whether a file can wake nobody by itself, as a timer, a terminal or a watched folder can.
fn is_passive(name: &Path, file: &fs::Metadata) -> bool {
    let known = ["anon_inode:[eventpoll]", "anon_inode:[eventfd]", "/dev/null", "/dev/urandom"];
    known.map(Path::new).contains(&name) || (name.is_absolute() && (file.is_file() || file.is_dir()))
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_process_is_cut_off_only_if_it_holds_both_ends_of_what_it_reads() {
        // `dup` makes a descriptor that children inherit.
        let _stray = rustix::io::dup(std::io::pipe().unwrap().0).unwrap();
        let is_cut_off = |holds_both: bool| {
            let (from, to) = std::io::pipe().unwrap();
            let output = if holds_both { to.try_clone().unwrap().into() } else { Stdio::null() };
            let mut child =
                Command::new("head").stdin(from).stdout(output).stderr(Stdio::null()).spawn().unwrap();
            let call = || fs::read_to_string(format!("/proc/{}/syscall", child.id())).unwrap();
            while activity(&call()) != Activity::WaitingForFiles {
                std::thread::yield_now();
            }
            let answer = are_cut_off(&[Pid::from_child(&child)]);
            child.kill().and_then(|()| child.wait()).unwrap();
            answer
        };
        assert_eq!([true, false].map(is_cut_off), [!has_job_server(), false]);
    }

    #[test]
    fn only_a_wait_with_no_deadline_is_endless() {
        let call =
            |number: i64, arguments: &str| activity(&format!("{number} {arguments} 0x0 0x0 0x7ffc 0x7f"));
        assert_eq!(call(libc::SYS_futex, "0x1 0x89 0x2 0x0"), Activity::WaitingForEachOther);
        assert_eq!(call(libc::SYS_futex, "0x1 0x89 0x2 0x7ffd"), Activity::Sleeping);
        assert_eq!(call(libc::SYS_epoll_pwait, "0x3 0x1 0x400 0xffffffff"), Activity::WaitingForFiles);
        assert_eq!(call(libc::SYS_epoll_pwait, "0x3 0x1 0x400 0x64"), Activity::Sleeping);
        assert_eq!(["running\n", ""].map(activity), [Activity::Running; 2]);
    }
}
