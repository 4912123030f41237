//! Asks cargo which features each package would be built with. It builds nothing.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::build::{Content, Features, Profile, Recipe};
use crate::runner::Testbed;
use crate::sys;

/// The features of each package, by its name, version and source.
pub type Resolved = BTreeMap<String, BTreeSet<String>>;

/// For the packages that are linked into the tests, with these further flags for cargo. Returns None if cargo cannot say.
pub fn resolved(testbed: &Testbed, features: &Features, flags: &[String]) -> Result<Option<Resolved>> {
    let as_a_build = testbed.builder.cargo.command("tree", Profile::Plain, features);
    let mut command = sys::keyless("cargo");
    command.current_dir(as_a_build.get_current_dir().unwrap_or(testbed.builder.scratch.root()));
    command.envs(as_a_build.get_envs().filter_map(|(name, value)| Some((name, value?))));
    // `cargo tree` refuses the flags that only a build needs.
    let mut args = as_a_build.get_args();
    while let Some(arg) = args.next() {
        let is_one = |start: &&str| arg.to_string_lossy().starts_with(start);
        if arg == "--target-dir" {
            args.next();
        } else if !["--message-format=", "--jobs=", "--profile="].iter().any(is_one) {
            command.arg(arg);
        }
    }
    command.args(flags).args(["--edges=no-build,no-proc-macro", "--prefix=none", "--format={p}|{f}|"]);
    let done = testbed
        .builder
        .build_by(&mut command, Recipe::new(Content::Original, [], Profile::Plain))?
        .output
        .done;
    Ok(done.success().then(|| parse(&done.stdout)))
}

fn parse(tree: &str) -> Resolved {
    let mut resolved = Resolved::new();
    for (package, features) in tree.lines().filter_map(|line| line.rsplit_once('|')?.0.rsplit_once('|')) {
        // `default` only stands for others.
        let features = features.split(',').filter(|name| !["", "default"].contains(name));
        resolved.entry(package.to_owned()).or_default().extend(features.map(str::to_owned));
    }
    resolved
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_features_tell_two_trees_apart() {
        let plain = parse("app v1.0.0 (/a b)||\njson v1.0.0|std|\n");
        assert_eq!(
            parse("json v1.0.0|default,std|\n\napp v1.0.0 (/a b)||\njson v1.0.0|default,std| (*)\n"),
            plain
        );
        assert_ne!(parse("app v1.0.0 (/a b)||\njson v1.0.0|order,std|\n"), plain);
    }
}
