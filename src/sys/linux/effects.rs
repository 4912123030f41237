//! The source of a library that, preloaded into a test program, refuses and reports what a call does outside its process.

use libc::*;

/// As the sixth argument, which none of the watched calls has, this marks a call that the library has checked.
pub const CHECKED: u64 = 0x7c5c_1b1e;

/// What the library does with a system call. The numbers say which of its arguments are paths.
const CALLS: &[(c_long, &str)] = &[
    (SYS_openat, "Open(1)"),
    (SYS_newfstatat, "Read(1)"),
    (SYS_statx, "Read(1)"),
    (SYS_faccessat, "Read(1)"),
    (SYS_faccessat2, "Read(1)"),
    (SYS_readlinkat, "Read(1)"),
    (SYS_statfs, "Read(0)"),
    (SYS_mkdirat, "Write(&[1])"),
    (SYS_mknodat, "Write(&[1])"),
    (SYS_unlinkat, "Write(&[1])"),
    (SYS_fchmodat, "Write(&[1])"),
    (SYS_fchownat, "Write(&[1])"),
    (SYS_utimensat, "Write(&[1])"),
    (SYS_truncate, "Write(&[0])"),
    (SYS_setxattr, "Write(&[0])"),
    (SYS_renameat2, "Write(&[1, 3])"),
    (SYS_linkat, "Write(&[1, 3])"),
    (SYS_symlinkat, "Write(&[0, 2])"),
    (SYS_openat2, "Refuse(FILES)"),
    (SYS_io_uring_setup, "Refuse(FILES)"),
    (SYS_chdir, "Refuse(FILES)"),
    (SYS_fchdir, "Refuse(FILES)"),
    (SYS_getcwd, "Folder"),
    (SYS_getdents64, "Listing"),
    (SYS_execve, "Refuse(PROGRAM)"),
    (SYS_execveat, "Refuse(PROGRAM)"),
    (SYS_kill, "Refuse(PROGRAM)"),
    (SYS_socket, "Socket"),
    (SYS_bind, "Bind"),
    (SYS_connect, "Connect"),
    (SYS_nanosleep, "Sleep"),
    (SYS_clock_nanosleep, "Sleep"),
];

/// The system calls that newer architectures do without.
#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[(c_long, &str)] = &[
    (SYS_open, "Open(0)"),
    (SYS_stat, "Read(0)"),
    (SYS_lstat, "Read(0)"),
    (SYS_access, "Read(0)"),
    (SYS_readlink, "Read(0)"),
    (SYS_creat, "Write(&[0])"),
    (SYS_mkdir, "Write(&[0])"),
    (SYS_mknod, "Write(&[0])"),
    (SYS_rmdir, "Write(&[0])"),
    (SYS_unlink, "Write(&[0])"),
    (SYS_chmod, "Write(&[0])"),
    (SYS_chown, "Write(&[0])"),
    (SYS_lchown, "Write(&[0])"),
    (SYS_rename, "Write(&[0, 1])"),
    (SYS_renameat, "Write(&[1, 3])"),
    (SYS_link, "Write(&[0, 1])"),
    (SYS_symlink, "Write(&[0, 1])"),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[(c_long, &str)] = &[];

/// None on an architecture whose registers the library does not know.
pub fn effects_library() -> Option<String> {
    let calls = CALLS.iter().chain(OLDER_CALLS).map(|(number, rule)| format!("({number}, Rule::{rule}), "));
    let numbers = format!(
        "const READ: i64 = {SYS_read};\nconst IOCTL: i64 = {SYS_ioctl};\nconst GETTID: i64 = {SYS_gettid};\n\
         const STATX: i64 = {SYS_statx};\nconst PASS: i64 = {CHECKED};\n"
    );
    cfg!(target_arch = "x86_64")
        .then(|| include_str!("effects.rs.in").replace("@CALLS@", &String::from_iter(calls)) + &numbers)
}
