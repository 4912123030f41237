//! Moves this process into namespaces of its own, and reads what the kernel says of a network.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::{fs, io};

use rustix::io::Errno;
use rustix::mount::{self, MountFlags, MountPropagationFlags};
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketType};
use rustix::thread::{CapabilitySet, UnshareFlags};

use super::overlay::Overlay;
use crate::sys::system::read;
use crate::sys::system::rules::Paths;

const MAX_PORTS: usize = 256;
/// A remount drops these unless it repeats them, and in a user namespace it may not drop them.
const KEPT_OPTIONS: [(&str, MountFlags); 4] = [
    ("nosuid", MountFlags::NOSUID),
    ("nodev", MountFlags::NODEV),
    ("noexec", MountFlags::NOEXEC),
    ("nosymfollow", MountFlags::NOSYMFOLLOW),
];

/// The process must have only one thread. Returns an overlay for each private folder that could get one.
pub fn enter(paths: &Paths, has_own_network: bool, private: &[PathBuf]) -> io::Result<Vec<Option<Overlay>>> {
    let wanted =
        if has_own_network { UnshareFlags::NEWNS | UnshareFlags::NEWNET } else { UnshareFlags::NEWNS };
    // Root needs no user namespace, in which it would lose its rights over other users' files.
    if unshare(wanted).is_err() {
        let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        unshare(wanted | UnshareFlags::NEWUSER)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    let others = mounts()?;
    let kept = make_read_only_but(&[&paths.writable[..], &paths.surrounding].concat())?;
    // A build may fetch into the toolchain's folders, which an overlay that is mounted would not notice.
    let mut exposed = [kept, outermost(&paths.toolchain)].concat();
    if !has_own_network {
        // Through an overlay, a server's socket takes no connection.
        exposed.extend(socket_files());
        exposed = outermost(&exposed);
    }
    let overlay = |folder: &PathBuf| {
        // An overlay would hide what is mounted inside the folder.
        let holds_a_mount = others.iter().any(|(point, _)| point != folder && point.starts_with(folder));
        if holds_a_mount || exposed.iter().any(|outer| folder.starts_with(outer)) {
            return Ok(None);
        }
        Overlay::mount(folder, &exposed)
    };
    let overlays = private.iter().map(overlay).collect::<io::Result<_>>()?;
    if has_own_network {
        bring_loopback_up()?;
    }
    // Or a child that runs as root could undo all this.
    rustix::thread::remove_capability_from_bounding_set(CapabilitySet::SYS_ADMIN)?;
    Ok(overlays)
}

#[expect(deprecated, reason = "it is unsound only with the flag that unshares file descriptors")]
fn unshare(flags: UnshareFlags) -> rustix::io::Result<()> {
    rustix::thread::unshare(flags)
}

/// A read-only mount also stops changes of mode, owner and times, which Landlock lets through.
/// Returns the mount points that it has made for `folders`.
fn make_read_only_but(folders: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
    mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    let kept = outermost(folders);
    // A file can be renamed only within a mount, so a folder inside another gets none of its own.
    for folder in &kept {
        mount::mount_bind_recursive(folder, folder)?;
    }
    for (point, options) in mounts()? {
        if point.starts_with("/proc") || kept.iter().any(|folder| point.starts_with(folder)) {
            continue;
        }
        let repeated =
            KEPT_OPTIONS.iter().filter(|(name, _)| options.split(',').any(|option| option == *name));
        let flags = repeated.fold(MountFlags::BIND | MountFlags::RDONLY, |flags, (_, flag)| flags | *flag);
        match mount::mount_remount(&point, flags, "") {
            // No path leads there, for us or for a child.
            Err(Errno::ACCESS | Errno::NOENT | Errno::INVAL | Errno::STALE | Errno::NOTCONN) => {}
            other => other?,
        }
    }
    Ok(kept)
}

/// The real paths of those that exist and lie in no other.
pub fn outermost(folders: &[PathBuf]) -> Vec<PathBuf> {
    let real: BTreeSet<_> = folders.iter().flat_map(fs::canonicalize).collect();
    real.iter()
        .filter(|folder| !folder.ancestors().skip(1).any(|outer| real.contains(outer)))
        .cloned()
        .collect()
}

/// Each mount point, with its options.
fn mounts() -> io::Result<Vec<(PathBuf, String)>> {
    let mount = |line: &[u8]| match Vec::from_iter(line.split(|byte| *byte == b' '))[..] {
        [_, _, _, _, point, options, ..] => {
            Some((unescape(point), String::from_utf8_lossy(options).into_owned()))
        }
        _ => None,
    };
    Ok(fs::read("/proc/self/mountinfo")?.split(|byte| *byte == b'\n').filter_map(mount).collect())
}

/// The kernel writes a space in a mount point as `\040`.
fn unescape(field: &[u8]) -> PathBuf {
    let mut parts = field.split(|byte| *byte == b'\\');
    let mut path = parts.next().unwrap_or_default().to_vec();
    for (octal, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        path.extend(u8::from_str_radix(&String::from_utf8_lossy(octal), 8));
        path.extend(rest);
    }
    OsString::from_vec(path).into()
}

/// By netlink, as `ip link set lo up` does.
fn bring_loopback_up() -> io::Result<()> {
    const LOOPBACK_INDEX: u32 = 1;
    let (up, flags) = (libc::IFF_UP as u32, (libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16);
    // An `nlmsghdr`, and then an `ifinfomsg`.
    let request = [
        &32u32.to_ne_bytes()[..],
        &libc::RTM_NEWLINK.to_ne_bytes(),
        &flags.to_ne_bytes(),
        &[0; 8],
        &[0; 4],
        &LOOPBACK_INDEX.to_ne_bytes(),
        &up.to_ne_bytes(),
        &up.to_ne_bytes(),
    ];
    let socket = net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    net::send(&socket, &request.concat(), SendFlags::empty())?;
    let mut answer = [0; 20];
    net::recv(&socket, &mut answer, RecvFlags::empty())?;
    let [.., a, b, c, d] = answer;
    match i32::from_ne_bytes([a, b, c, d]) {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(-error)),
    }
}

/// The TCP ports on which something listens in this process's network.
pub fn listening_ports() -> Vec<u16> {
    const LISTENING: &str = "0A";
    let tables = read("/proc/self/net/tcp") + &read("/proc/self/net/tcp6");
    let port = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, LISTENING, ..] => u16::from_str_radix(local.rsplit(':').next()?, 16).ok(),
        _ => None,
    };
    tables.lines().filter_map(port).collect::<BTreeSet<_>>().into_iter().take(MAX_PORTS).collect()
}

/// The paths to which Unix sockets are bound in this process's network.
fn socket_files() -> Vec<PathBuf> {
    let path = |line: &str| line.find(" /").map(|at| PathBuf::from(&line[at + 1..]));
    read("/proc/self/net/unix").lines().filter_map(path).collect()
}

/// How often something in this process's network has tried an address to which there is no route.
pub fn unrouted() -> u64 {
    let (four, six) = (read("/proc/self/net/snmp"), read("/proc/self/net/snmp6"));
    let mut rows = four.lines().map(str::split_whitespace);
    let columns = rows.next().into_iter().flatten().zip(rows.next().into_iter().flatten());
    let counters = columns.chain(six.lines().filter_map(|line| line.split_once(' ')));
    counters
        .filter(|(name, _)| name.ends_with("OutNoRoutes"))
        .flat_map(|(_, count)| count.trim().parse::<u64>())
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_point_may_hold_spaces_and_backslashes() {
        assert_eq!(unescape(br"/a\040b\134c"), PathBuf::from(r"/a b\c"));
    }
}
