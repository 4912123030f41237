//! Resident memory, sampled. An address-space limit would break allocators that reserve huge ranges.

use rustix::process::Pid;

/// The resident bytes of the largest process among `root` and its descendants; 0 without `/proc`.
pub fn largest_in_tree(root: Pid) -> u64 {
    let mut pending = vec![root.as_raw_nonzero().to_string()];
    let mut pages = 0;
    while let Some(pid) = pending.pop() {
        let sizes = std::fs::read_to_string(format!("/proc/{pid}/statm")).unwrap_or_default();
        pages = pages.max(sizes.split(' ').nth(1).and_then(|n| n.parse().ok()).unwrap_or(0));
        for thread in std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
            let children = std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            pending.extend(children.split_whitespace().map(str::to_owned));
        }
    }
    pages * rustix::param::page_size() as u64
}
