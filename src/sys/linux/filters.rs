//! The system calls that seccomp refuses, which then fail with "permission denied", or holds for the monitor.

use std::collections::BTreeSet;

use anyhow::Result;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};

const REFUSE: SeccompAction = SeccompAction::Errno(libc::EACCES.unsigned_abs());
/// A filter has room for only so many single ids.
const MOST_SPARED: usize = 64;

/// A `socketpair` still works.
pub fn no_sockets() -> Result<BpfProgram> {
    sockets_refused(Vec::new())
}

/// io_uring can open a socket with no system call that a monitor would see.
pub fn no_io_uring() -> Result<BpfProgram> {
    refusing([(libc::SYS_io_uring_setup, Vec::new())])
}

/// Holds these calls for a listener. A program of another architecture is killed unless it `admits_others`.
pub fn notifying(
    calls: impl IntoIterator<Item = (i64, Vec<SeccompRule>)>,
    admits_others: bool,
) -> Result<BpfProgram> {
    // seccompiler has no such action, so another takes its place at first.
    let mut program = filter(calls, SeccompAction::Trap)?;
    for step in program.iter_mut().filter(|step| u32::from(step.code) == libc::BPF_RET | libc::BPF_K) {
        match step.k {
            libc::SECCOMP_RET_TRAP => step.k = libc::SECCOMP_RET_USER_NOTIF,
            libc::SECCOMP_RET_KILL_PROCESS if admits_others => step.k = libc::SECCOMP_RET_ALLOW,
            _ => {}
        }
    }
    Ok(program)
}

/// For a kernel that cannot tell a child's own socket with a path from a database's or a container daemon's.
pub fn no_unix_sockets() -> Result<BpfProgram> {
    let is_unix = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, libc::AF_UNIX as u64)?;
    sockets_refused(vec![SeccompRule::new(vec![is_unix])?])
}

/// For a kernel that cannot keep signals among a child's own processes. Those get higher ids than `first`, so `kill`
/// is refused for each process and group with a lower one, and for all at once. After ids have wrapped around, others
/// have higher ones too, and so it is also refused for those that are `running`.
pub fn no_signals_to_older(first: i32, running: BTreeSet<i32>) -> Result<BpfProgram> {
    let target = |operator, id: i32| {
        SeccompCondition::new(0, SeccompCmpArgLen::Dword, operator, id.cast_unsigned().into())
    };
    let is_real = SeccompCondition::new(1, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, 0)?;
    let mut refused = vec![
        vec![target(SeccompCmpOp::Gt, 0)?, target(SeccompCmpOp::Lt, first)?],
        vec![target(SeccompCmpOp::Gt, -first)?],
    ];
    let mut older = running.range(first + 1..).copied();
    for id in older.by_ref().take(MOST_SPARED) {
        refused.extend([vec![target(SeccompCmpOp::Eq, id)?], vec![target(SeccompCmpOp::Eq, -id)?]]);
    }
    // As unsigned numbers, these are the ids from the next one on, and their groups.
    if let Some(next) = older.next() {
        refused.push(vec![target(SeccompCmpOp::Ge, next)?, target(SeccompCmpOp::Le, -next)?]);
    }
    let rules =
        refused.into_iter().map(|conditions| SeccompRule::new([conditions, vec![is_real.clone()]].concat()));
    refusing([(libc::SYS_kill, rules.collect::<Result<_, _>>()?)])
}

fn refusing(calls: impl IntoIterator<Item = (i64, Vec<SeccompRule>)>) -> Result<BpfProgram> {
    let mut program = filter(calls, REFUSE)?;
    if cfg!(target_arch = "x86_64") {
        admit_32_bit_programs(&mut program);
    }
    Ok(program)
}

fn sockets_refused(when: Vec<SeccompRule>) -> Result<BpfProgram> {
    refusing([(libc::SYS_socket, when), (libc::SYS_io_uring_setup, Vec::new())])
}

/// A filter's third instruction kills a program of another architecture. In its place, an i686 one gets no sockets.
fn admit_32_bit_programs(program: &mut BpfProgram) {
    const SOCKETCALL: u32 = 102;
    const SOCKET: u32 = 359;
    let step = |code: u32, k, jt| sock_filter { code: code as u16, jt, jf: 0, k };
    let (jump_if_equal, finish) = (libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, libc::BPF_RET | libc::BPF_K);
    let steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(jump_if_equal, SOCKETCALL, 2),
        step(jump_if_equal, SOCKET, 1),
        step(finish, SeccompAction::Allow.into(), 0),
        step(finish, REFUSE.into(), 0),
    ];
    program[1].jt = steps.len() as u8;
    program.splice(2..3, steps);
}

/// Keeps this thread, and all that it starts, from changing the mode, owner, times or attributes of any file.
/// It is for test programs where there is neither a read-only mount nor a monitor; a linker could not work under it.
pub fn guard_metadata() -> Result<()> {
    let calls = super::monitor::metadata_calls().filter(|call| *call != libc::SYS_fchmod);
    seccompiler::apply_filter(&filter(calls.map(|call| (call, Vec::new())), REFUSE)?)?;
    // `fs::copy` sets a mode that its new file already has, so this call is said to succeed, and does nothing.
    Ok(seccompiler::apply_filter(&filter([(libc::SYS_fchmod, Vec::new())], SeccompAction::Errno(0))?)?)
}

fn filter(
    calls: impl IntoIterator<Item = (i64, Vec<SeccompRule>)>,
    action: SeccompAction,
) -> Result<BpfProgram> {
    let architecture = std::env::consts::ARCH.try_into()?;
    Ok(SeccompFilter::new(calls.into_iter().collect(), SeccompAction::Allow, action, architecture)?
        .try_into()?)
}

#[cfg(test)]
mod tests {
    use std::io::ErrorKind::PermissionDenied;
    use std::net::UdpSocket;
    use std::os::unix::net::UnixDatagram;

    use super::*;

    #[test]
    fn a_signal_reaches_only_processes_that_are_started_later() {
        use rustix::process::{Signal, getpid, kill_process};
        // It does nothing to a process that is running.
        let is_refused = |first, running: &[i32]| {
            let filter = no_signals_to_older(first, running.iter().copied().collect()).unwrap();
            let under_it = move || {
                seccompiler::apply_filter(&filter).unwrap();
                kill_process(getpid(), Signal::CONT) == Err(rustix::io::Errno::ACCESS)
            };
            std::thread::spawn(under_it).join().unwrap()
        };
        let own = getpid().as_raw_pid();
        assert_eq!([is_refused(own, &[own + 1]), is_refused(own + 1, &[])], [false, true]);
        assert_eq!([is_refused(own - 1, &[]), is_refused(own - 1, &[own])], [false, true]);
        let crowd = Vec::from_iter(own + 1..own + 1000);
        assert!(!is_refused(own, &crowd));
    }

    #[test]
    fn each_filter_refuses_its_own_kinds_of_socket() {
        let refused = |filter: Result<BpfProgram>| {
            let under_it = move || {
                seccompiler::apply_filter(&filter.unwrap()).unwrap();
                let errors = [
                    UnixDatagram::unbound().err(),
                    UdpSocket::bind("127.0.0.1:0").err(),
                    UnixDatagram::pair().err(),
                ];
                errors.map(|error| error.is_some_and(|error| error.kind() == PermissionDenied))
            };
            std::thread::spawn(under_it).join().unwrap()
        };
        assert_eq!(refused(no_sockets()), [true, true, false]);
        // The tests may themselves run where there are no sockets.
        assert_eq!(refused(no_unix_sockets()), [true, UdpSocket::bind("127.0.0.1:0").is_err(), false]);
    }
}
