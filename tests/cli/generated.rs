//! The central claim on programs that nobody chose: switched verdicts equal rebuilt ones.

use fastrand::Rng;

use crate::engines::agreed;
use crate::support::{Project, run, seeds};

/// Each `N`, `B` and `S` stands for a number, a condition and a statement of the next level.
const NUMBERS: &[&str] = &[
    "N + N",
    "N - N",
    "N * N",
    "N % 5",
    "(N & N)",
    "(N ^ N)",
    "(N >> 1)",
    "-(N)",
    "i64::min(N, N)",
    "(a - b).abs()",
    "(if B { N } else { N })",
    "(match a { 0 | 2 => N, 3..=5 if B => N, _ => b })",
    "v[(a & 1) as usize]",
    "K",
    "v.iter().skip(1).map(|x| x + N).sum::<i64>()",
    "half(N).unwrap_or(N)",
    "(B) as i64 * b",
    "(0..a).rev().fold(b, |s, i| s - i)",
];
const CONDITIONS: &[&str] = &[
    "(N) < N",
    "N >= N",
    "N == N",
    "B && B",
    "B || B",
    "!(B)",
    "v.iter().any(|x| *x > N)",
    "matches!(b, 1 | 4..=6)",
    "half(N).is_ok()",
];
const STATEMENTS: &[&str] = &[
    "t += N;",
    "t = N;",
    "v.push(a);",
    "{ let n = N; v[0] -= n; }",
    "if B { S } else { S }",
    "if B { return Err(N); }",
    "t += half(N)?;",
    "for i in 0..3 { if i == b { continue; } S }",
    "while t > 40 { t -= 9; }",
    "loop { t += 2; if t > a { break; } }",
    "if let Ok(h) = half(N) { t += h; }",
    "assert!(t < 1000);",
];

fn expand(kind: char, depth: u32, dice: &mut Rng) -> String {
    let forms = match (kind, depth) {
        ('N', 0) => &["a", "b", "t", "3"][..],
        ('B', 0) => &["a < b", "t != 2"],
        ('S', 0) => &["t ^= a;", "v.push(t);"],
        ('N', _) => NUMBERS,
        ('B', _) => CONDITIONS,
        ('S', _) => STATEMENTS,
        _ => return kind.to_string(),
    };
    dice.choice(forms)
        .unwrap()
        .chars()
        .map(|part| expand(part, depth.saturating_sub(1 + dice.u32(..2)), dice))
        .collect()
}

/// A function, and a test that pins what it gives for a few inputs. None if it panics on one.
fn program(dice: &mut Rng) -> Option<String> {
    let body: Vec<_> = (0..2).map(|_| expand('S', 3, dice)).collect();
    let module = format!(
        "#![allow(unused)]\n// crucible: skip the same each time\nconst K: i64 = 4;\n\
         // crucible: skip the same each time\nfn half(n: i64) -> Result<i64, i64> {{ if n % 2 == 0 {{ Ok(n / 2) }} else {{ Err(n) }} }}\n\
         pub fn f(a: i64, b: i64, mut t: i64, mut v: Vec<i64>) -> Result<(i64, Vec<i64>), i64> {{\n{}\nOk((t, v))\n}}\n",
        body.join("\n")
    );
    let calls: Vec<_> = (0..3)
        .map(|_| format!("f({}, {}, {}, vec![1, 6])", dice.i64(0..7), dice.i64(-2..7), dice.i64(0..60)))
        .collect();
    let shown = format!("format!(\"{{:?}}\", [{}])", calls.join(", "));
    let project =
        Project::new(&[("main.rs", &format!("{module}fn main() {{ print!(\"{{}}\", {shown}); }}"))]);
    let built = run(project.command("rustc").args(["--edition=2021", "main.rs"]));
    let pinned = Some(built)
        .filter(|built| built.code == 0)
        .map(|_| run(&mut project.command("./main")))
        .filter(|ran| ran.code == 0)?;
    Some(format!("{module}#[test] fn t() {{ assert_eq!({shown}, {:?}); }}", pinned.stdout))
}

#[test]
#[ignore = "slow"]
fn switched_verdicts_equal_rebuilt_ones() {
    let (mut detected, mut missed) = (0, 0);
    for seed in seeds(2) {
        let mut dice = Rng::with_seed(seed);
        let ran = agreed(&std::iter::repeat_with(|| program(&mut dice)).take(20).flatten().next().unwrap());
        detected += ran.json["counts"]["killed"].as_u64().unwrap();
        missed += ran.json["counts"]["survived"].as_u64().unwrap();
        eprintln!("seed {seed}: {}", ran.json["counts"]);
    }
    assert!(detected > 0 && missed > 0);
}
