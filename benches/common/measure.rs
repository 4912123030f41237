//! Times a command, and samples its memory.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};

const SAMPLE_EVERY: Duration = Duration::from_millis(100);

#[derive(Serialize, Deserialize)]
pub struct Measured {
    pub time: Duration,
    /// None if it was ended at the limit.
    pub code: Option<i32>,
    /// Resident megabytes of the command's own process, and of that with its descendants. Linux only.
    pub own_mb: u64,
    pub all_mb: u64,
    pub stdout: String,
    pub stderr: String,
}

pub fn succeed(command: &mut Command) -> Result<Measured> {
    let done = measure(command, Duration::MAX)?;
    ensure!(done.code == Some(0), "{command:?} failed:\n{}", done.stderr);
    Ok(done)
}

pub fn measure(command: &mut Command, limit: Duration) -> Result<Measured> {
    let outputs = [tempfile::tempfile()?, tempfile::tempfile()?];
    command.stdin(Stdio::null()).stdout(outputs[0].try_clone()?).stderr(outputs[1].try_clone()?);
    let started = Instant::now();
    let mut child = command.spawn().with_context(|| format!("cannot start {command:?}"))?;
    let (pid, (ended, end)) = (Pid::from_child(&child), mpsc::channel());
    std::thread::spawn(move || ended.send((child.wait(), started.elapsed())));

    let (mut own_mb, mut all_mb, mut was_ended) = (0, 0, false);
    let (status, time) = loop {
        if let Ok(done) = end.recv_timeout(SAMPLE_EVERY) {
            break done;
        }
        let root = pid.as_raw_nonzero().to_string();
        (own_mb, all_mb) = (own_mb.max(kibibytes(&root, "VmHWM:") / 977), all_mb.max(in_tree(&root) / 977));
        if started.elapsed() > limit && !std::mem::replace(&mut was_ended, true) {
            // As Ctrl-C, so that it ends its own children.
            rustix::process::kill_process(pid, Signal::INT)?;
        }
    };
    let [stdout, stderr] = outputs.map(|mut file| {
        let mut bytes = Vec::new();
        file.rewind()
            .and_then(|()| file.read_to_end(&mut bytes))
            .map(|_| String::from_utf8_lossy(&bytes).into_owned())
    });
    Ok(Measured {
        time,
        code: status?.code().filter(|_| !was_ended),
        own_mb,
        all_mb,
        stdout: stdout?,
        stderr: stderr?,
    })
}

fn kibibytes(pid: &str, label: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    status
        .lines()
        .find_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse().ok())
        .unwrap_or(0)
}

fn in_tree(pid: &str) -> u64 {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok()).collect();
    kibibytes(pid, "VmRSS:") + children.split_whitespace().map(in_tree).sum::<u64>()
}
