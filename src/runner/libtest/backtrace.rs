//! Reads the panics that a test printed.

use std::path::{Path, PathBuf};

use crate::build::within;

#[derive(Clone, Debug, PartialEq)]
pub struct Panic {
    pub message: String,
    /// The project's lines that were running, innermost first.
    pub frames: Vec<Frame>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// From the workspace root.
    pub file: PathBuf,
    pub line: usize,
    pub column: usize,
}

/// Backtraces print paths from the package's folder, and a panic's heading from the workspace's.
pub fn panics(stderr: &str, root: &Path, package: &Path) -> Vec<Panic> {
    let frame = |from: &Path, text: &str| {
        let mut parts = text.trim_end_matches(':').rsplitn(3, ':');
        let (column, line, name) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?, parts.next()?);
        let file = within(root, &from.join(name).to_string_lossy());
        (file.is_relative() && root.join(&file).is_file()).then_some(Frame { file, line, column })
    };
    let parse = |report: &str| {
        let (heading, rest) = report.split_once('\n')?;
        let (message, backtrace) = rest.split_once("stack backtrace:").unwrap_or((rest, ""));
        let mut frames: Vec<_> =
            backtrace.lines().filter_map(|line| frame(package, line.trim().strip_prefix("at ")?)).collect();
        if frames.is_empty() {
            frames.extend(frame(root, heading));
        }
        Some(Panic { message: message.trim().to_owned(), frames })
    };
    stderr.split(" panicked at ").skip(1).filter_map(parse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_inside_std_is_placed_in_the_project() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        std::fs::create_dir_all(root.join("member/src")).unwrap();
        std::fs::write(root.join("member/src/span.rs"), "").unwrap();
        let stderr = "\
thread 't' (7) panicked at /rustc/abc/library/core/src/time.rs:201:18:
overflow in Duration::new
stack backtrace:
   0: core::time::Duration::new
             at /rustc/abc/library/core/src/time.rs:201:18
   1: member::span::add
             at ./src/span.rs:30:12
   2: member::span::tests::t
             at ./src/span.rs:90:9
";
        let frames = [(30, 12), (90, 9)]
            .map(|(line, column)| Frame { file: "member/src/span.rs".into(), line, column })
            .to_vec();
        let expected = Panic { message: "overflow in Duration::new".to_owned(), frames };
        assert_eq!(panics(stderr, &root, &root.join("member")), [expected]);
    }
}
