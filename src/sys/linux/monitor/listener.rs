//! Seccomp's user notifications (`seccomp_unotify(2)`): the kernel holds a child's system call until we answer.
#![expect(unsafe_code, reason = "the only safe binding needs the C library libseccomp")]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, poll};
use seccompiler::BpfProgram;

use super::call::Call;

pub struct Listener(OwnedFd);

#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    /// The kernel runs the call, under the sandbox's other rules.
    Continue,
    /// The call fails with "permission denied".
    Refuse,
}

impl Listener {
    /// Puts this thread, and all that it starts, under the filter.
    pub fn install(filter: &BpfProgram) -> io::Result<Self> {
        rustix::thread::set_no_new_privs(true)?;
        let program =
            libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut().cast() };
        // With the second flag, a signal does not interrupt a call that we are looking at.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: `program` points to `len` instructions of the kernel's layout, which it only copies.
        match unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
        } {
            -1 => Err(io::Error::last_os_error()),
            // SAFETY: the result is a new descriptor, which nothing else owns.
            descriptor => Ok(Self(unsafe { OwnedFd::from_raw_fd(descriptor as i32) })),
        }
    }

    /// Answers each call, until no thread is left under the filter or the other end of `stop` is closed.
    pub fn serve(&self, stop: &io::PipeReader, mut decide: impl FnMut(&Call) -> Answer) {
        let mut watched = [PollFd::new(&self.0, PollFlags::IN), PollFd::new(stop, PollFlags::IN)];
        while rustix::io::retry_on_intr(|| poll(&mut watched, None)).is_ok()
            && watched[0].revents().contains(PollFlags::IN)
            && watched[1].revents().is_empty()
        {
            let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
            let mut held = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
            // SAFETY: this request fills a `seccomp_notif`. It fails if the caller has been killed since.
            if unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut held) } == -1
            {
                continue;
            }
            let call = Call { thread: held.pid, number: held.data.nr.into(), args: held.data.args };
            let (error, flags) = match decide(&call) {
                Answer::Continue => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
                Answer::Refuse => (-libc::EACCES, 0),
            };
            let mut answer = libc::seccomp_notif_resp { id: held.id, val: 0, error, flags };
            // SAFETY: this request reads a `seccomp_notif_resp`. It too fails only if nobody waits any more.
            unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut answer) };
        }
    }
}
