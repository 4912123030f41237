//! What we and a launcher say to each other.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags,
};

/// A command as words with a zero byte between them: whether it is strictly confined, its folder, its program, how
/// many arguments it has, those, and then the name and value of each variable. Its two output files travel beside it.
pub struct Order(Vec<u8>);

impl Order {
    /// It does not see a call of `env_clear`.
    pub fn of(command: &Command, is_strict: bool) -> io::Result<Self> {
        let mut variables: BTreeMap<_, _> = std::env::vars_os().collect();
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => variables.insert(name.to_owned(), value.to_owned()),
                None => variables.remove(name),
            };
        }
        let folder = std::path::absolute(command.get_current_dir().unwrap_or(".".as_ref()))?;
        let [is_strict, count] =
            [is_strict.to_string(), command.get_args().len().to_string()].map(OsString::from);
        let words = [&is_strict, folder.as_os_str(), command.get_program(), &count]
            .into_iter()
            .chain(command.get_args())
            .chain(variables.iter().flat_map(|(name, value)| [name.as_os_str(), value]));
        Ok(Self(Vec::from_iter(words.map(OsStr::as_bytes)).join(&0)))
    }

    pub fn send(&self, mut line: &UnixStream, output: [&File; 2]) -> io::Result<()> {
        let (files, mut space) =
            (output.map(File::as_fd), [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))]);
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&files));
        let length = self.0.len().to_ne_bytes();
        rustix::net::sendmsg(line, &[IoSlice::new(&length)], &mut control, SendFlags::NOSIGNAL)?;
        line.write_all(&self.0)
    }

    /// The command, and whether it is strictly confined. Returns None when the line has closed.
    pub fn receive(mut line: &UnixStream) -> Option<(Command, bool)> {
        let (mut length, mut space) =
            (0usize.to_ne_bytes(), [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))]);
        let mut control = RecvAncillaryBuffer::new(&mut space);
        rustix::net::recvmsg(
            line,
            &mut [IoSliceMut::new(&mut length)],
            &mut control,
            RecvFlags::CMSG_CLOEXEC,
        )
        .ok()?;
        let RecvAncillaryMessage::ScmRights(mut output) = control.drain().next()? else { return None };
        let mut bytes = vec![0; usize::from_ne_bytes(length)];
        line.read_exact(&mut bytes).ok()?;

        let words: Vec<_> = bytes.split(|byte| *byte == 0).map(OsStr::from_bytes).collect();
        let [is_strict, folder, program, count, rest @ ..] = &words[..] else { return None };
        let (arguments, variables) = rest.split_at_checked(count.to_str()?.parse().ok()?)?;
        let mut command = Command::new(program);
        command
            .current_dir(folder)
            .args(arguments)
            .envs(variables.chunks_exact(2).map(|pair| (pair[0], pair[1])));
        command.stdin(Stdio::null()).stdout(output.next()?).stderr(output.next()?);
        Some((command, *is_strict == "true"))
    }
}

/// A launcher sends one when it is ready, and one each when a child has started and has ended.
#[derive(Clone, Copy)]
pub struct Reply {
    /// The child's id or its wait status. An error's number is negated.
    pub number: i32,
    pub sought_network: bool,
    /// The child has left files in a private folder, where the next must not find them.
    pub is_spent: bool,
}

impl Reply {
    pub fn of(outcome: io::Result<i32>) -> Self {
        let number = outcome.unwrap_or_else(|error| -error.raw_os_error().unwrap_or(libc::EIO));
        Self { number, sought_network: false, is_spent: false }
    }

    /// The first reply. It has a bit for each private folder, which tells whether its overlay is mounted.
    pub fn ready(are_mounted: impl Iterator<Item = bool>) -> Self {
        Self::of(Ok(are_mounted.zip(0..).map(|(is_mounted, bit)| i32::from(is_mounted) << bit).sum()))
    }

    pub fn mounted(self, folders: &[PathBuf]) -> Vec<PathBuf> {
        let mounted = folders.iter().zip(0..).filter(|(_, bit)| self.number >> bit & 1 == 1);
        mounted.map(|(folder, _)| folder.clone()).collect()
    }

    pub fn into_result(self) -> io::Result<i32> {
        if self.number < 0 { Err(io::Error::from_raw_os_error(-self.number)) } else { Ok(self.number) }
    }

    pub fn send(self, mut line: &UnixStream) -> io::Result<()> {
        line.write_all(
            &[&self.number.to_ne_bytes()[..], &[self.sought_network.into(), self.is_spent.into()]].concat(),
        )
    }

    pub fn receive(mut line: &UnixStream, within: Option<Duration>) -> io::Result<Self> {
        if let Some(time) = within.and_then(|time| time.try_into().ok()) {
            let mut watched = [PollFd::new(line, PollFlags::IN)];
            if rustix::io::retry_on_intr(|| rustix::event::poll(&mut watched, Some(&time)))? == 0 {
                return Err(io::ErrorKind::TimedOut.into());
            }
        }
        let mut bytes = [0; 6];
        line.read_exact(&mut bytes)?;
        let [number @ .., sought_network, is_spent] = bytes;
        Ok(Self {
            number: i32::from_ne_bytes(number),
            sought_network: sought_network != 0,
            is_spent: is_spent != 0,
        })
    }
}
