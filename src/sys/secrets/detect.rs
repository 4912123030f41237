//! What looks like a secret. Each rule leans to "no" where a "yes" would garble ordinary text.

use std::cell::LazyCell;
use std::sync::LazyLock;

use proc_macro2::{TokenStream, TokenTree};
use regex::bytes::{Regex, RegexBuilder};

use crate::text::{self, Span};

const NAMES: &str = "key keys apikey token secret password passwd pass passphrase pw pwd credential credentials auth \
    authorization bearer cookie dsn pat jwt webhook";
/// What stands for a password on a developer's machine, and is an ordinary word in the code too.
const PLACEHOLDERS: &str =
    "password postgres postgresql changeme database rabbitmq minioadmin development localhost required";
/// This many characters of a random value give it away.
const PART: usize = 10;
/// Concealing a shorter value would garble ordinary text.
const SHORTEST: usize = 6;
/// How far before a value its name may stand.
const NAME_WITHIN: usize = 80;

/// On bytes, which compiles several times faster.
fn regex(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the pattern is valid")
}

/// `part` must be a slice of `whole`.
fn place_of(part: &str, whole: &str) -> Span {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

pub fn holds_a_secret_name(code: &str) -> bool {
    let words = text::snake_case(code);
    words
        .split(|c: char| !c.is_ascii_alphabetic())
        .any(|word| text::is_one_of(word, NAMES) || word.ends_with("password"))
}

/// Each stretch of [`PART`] letters and digits that no word or name would have.
pub fn random_parts(value: &str) -> impl Iterator<Item = &str> {
    let runs = value.split(|c: char| !c.is_ascii_alphanumeric());
    let parts = runs.flat_map(|run| (PART..=run.len()).map(move |end| &run[end - PART..end]));
    parts.filter(|part| {
        let is_break = |pair: &&[u8]| {
            pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
        };
        part.as_bytes().windows(2).filter(is_break).count() >= 3
    })
}

fn is_random(value: &str) -> bool {
    let is_uuid = value.len() == 36 && value.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    is_uuid || random_parts(value).next().is_some()
}

/// Whether it is long or odd enough not to be a word, a number or a path.
fn stands_out(value: &str) -> bool {
    let is_word = value.chars().all(|c| c.is_alphabetic() || c == '_' || c == '-');
    let is_path = value.starts_with("~/")
        || value.starts_with("./")
        || (value.starts_with('/') && std::path::Path::new(value).exists());
    value.contains(char::is_alphabetic)
        && !is_path
        && value.len() >= if is_word && !value.starts_with("sk-") { 12 } else { SHORTEST }
}

/// In a URL's login or query, or in a connection string such as `host=db password=…`.
fn password_of(address: &str) -> Option<&str> {
    static SETTING: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"(?i)(?:^|[ ;&?,])(?:password|passwd|pwd)=['"]?([^ ;&'"]+)"#));
    let of_login = || {
        let rest = address.split_once("://")?.1;
        let authority = rest.split('/').next()?;
        // A password in base 64 may hold a slash. What follows the colon is then no port.
        let is_cut = !authority.contains(['@', '['])
            && authority.split_once(':').is_some_and(|(_, port)| port.contains(char::is_alphabetic));
        Some(if is_cut { rest } else { authority }.rsplit_once('@')?.0.split_once(':')?.1)
    };
    let of_setting = || {
        let found = address.contains('=').then(|| SETTING.captures(address.as_bytes()))??;
        Some(&address[found.get(1)?.range()])
    };
    of_login().or_else(of_setting)
}

/// The random values of a URL's secret parameters. All its random parts count if `name` says that the URL itself is the secret.
fn in_url<'u>(name: &str, url: &'u str) -> Vec<&'u str> {
    let name = name.to_lowercase();
    let mut parts: Vec<_> = match ["webhook", "dsn", "secret"].iter().any(|word| name.contains(word)) {
        true => url.split(['/', '@', '?', '&', '=', ':']).collect(),
        false => (url.split(['?', '&']).skip(1).filter_map(|parameter| parameter.split_once('=')))
            .filter_map(|(key, value)| holds_a_secret_name(key).then_some(value))
            .collect(),
    };
    parts.retain(|part| is_random(part));
    parts
}

/// The secret in a variable of the environment, if it holds one.
pub fn in_variable<'v>(name: &str, value: &'v str) -> Option<&'v str> {
    let value = value.trim();
    // The shell's own `PWD` is a path.
    let by_name = || (holds_a_secret_name(name) && name != "PWD").then_some(value);
    let is_password = password_of(value).is_some()
        || ["PASSWORD", "PASSWD", "SECRET"].iter().any(|end| name.to_uppercase().ends_with(end));
    let is_chosen = |secret: &str| {
        let is_filler = "1234567890".starts_with(secret) || secret.bytes().all(|c| c == secret.as_bytes()[0]);
        is_password
            && secret.len() >= 8
            && secret.chars().all(char::is_alphanumeric)
            && !is_filler
            && !text::is_one_of(&secret.to_lowercase(), PLACEHOLDERS)
    };
    password_of(value).or_else(by_name).filter(|secret| stands_out(secret) || is_chosen(secret))
}

/// The name and the place of each secret in a `.env` file.
pub fn in_dotenv(file: &str) -> Vec<(&str, Span)> {
    in_entries(file, |name, value| {
        in_variable(name, value).or(Some(value.trim()).filter(|value| is_random(value) && stands_out(value)))
    })
}

/// The words in the string literals of Rust code that look random.
pub fn random_literals(code: &str) -> impl Iterator<Item = &str> {
    let literals = code.lines().flat_map(|line| line.split('"').skip(1).step_by(2));
    literals.flat_map(str::split_whitespace).filter(|word| is_random(word))
}

/// The name and the place of each secret in a file of settings in any format. Only a name makes a secret
/// there, which may be the file's own.
pub fn in_settings<'f>(file_name: &'f str, file: &'f str) -> Vec<(&'f str, Span)> {
    let word = file.trim_start_matches('\u{feff}').trim();
    match file.find(word).filter(|_| !word.contains(char::is_whitespace) && holds_a_secret_name(file_name)) {
        Some(start) if is_random(word) && !word.starts_with('{') => {
            vec![(file_name, start..start + word.len())]
        }
        _ => in_entries(file, in_variable),
    }
}

/// The place of each password, also of one that is too short or plain to be concealed.
pub fn passwords(file: &str) -> impl Iterator<Item = Span> {
    in_entries(file, any_password).into_iter().map(|(_, place)| place)
}

fn any_password<'v>(name: &str, value: &'v str) -> Option<&'v str> {
    let ends = ["PASSWORD", "PASSWD", "SECRET", "TOKEN", "_PASS", "_PW", "_PWD", "_PIN", "_PSK", "API_KEY"];
    let name = format!("_{}", name.to_uppercase());
    // The shell's own `PWD` is a path.
    let is_password = name != "_PWD" && ends.iter().any(|end| name.ends_with(end));
    let password = password_of(value).or(is_password.then(|| value.trim()));
    password.filter(|password| !["", "true", "false", "null"].contains(password))
}

/// A password that Rust code gives to a constant, a variable or a field.
pub struct Assignment {
    pub password: Span,
    /// What to conceal: the password, or the whole assigned value if the password is too short to stand alone.
    pub telling: Span,
}

/// Each password in a string literal, however short or plain.
pub fn assignments(code: &str) -> impl Iterator<Item = Assignment> {
    static ASSIGNMENT: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"(\w+)\s*(?::[^=":,()]*)?([=:]\s*b?r?#*"((?:[^"\\]|\\.)*)")"#));
    ASSIGNMENT.captures_iter(code.as_bytes()).filter_map(|found| {
        let [name, value, text] = [1, 2, 3].map(|group| found.get(group).map_or(0..0, |part| part.range()));
        let password = any_password(&code[name], &code[text])?;
        let place = place_of(password, code);
        let is_ordinary = password.len() < SHORTEST || text::is_one_of(password, PLACEHOLDERS);
        Some(Assignment { telling: if is_ordinary { value } else { place.clone() }, password: place })
    })
}

/// `secret_in` takes the name and the value of a line such as `name = value` or `"name": "value"`.
fn in_entries<'f>(
    file: &'f str,
    secret_in: impl Fn(&str, &'f str) -> Option<&'f str>,
) -> Vec<(&'f str, Span)> {
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r#"(?m)([A-Za-z_][\w.]*)(?:":[ \t]*[^" \t]|"?[ \t]*[=:][ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\r\n]*?)(?:[ \t]+#.*)?\r?$))"#,
        )
    });
    let secret = |entry: regex::bytes::Captures| {
        let (name, value) = (&file[entry.get(1)?.range()], entry.iter().skip(2).flatten().next()?.range());
        Some((name, place_of(secret_in(name, &file[value])?, file)))
    };
    ENTRY.captures_iter(file.as_bytes()).filter_map(secret).collect()
}

/// The credentials that a source or configuration file spells out. In Rust they stand between quotes or in a comment.
pub fn in_text(text: &str, is_rust: bool) -> Vec<&str> {
    let mut found: Vec<_> = tokens(text).map(|span| &text[span]).collect();
    let (mut before, mut is_in_key) = ("", false);
    let literals = LazyCell::new(|| string_literals(text.parse().unwrap_or_default()));
    for line in text.lines().map(str::trim) {
        is_in_key = (is_in_key || line.contains("PRIVATE KEY-----")) && !line.contains("-----END");
        let is_key = is_in_key || line.contains("PRIVATE KEY-----");
        let words =
            line.split(|c: char| c.is_whitespace() || "\"'`,;()\\".contains(c) || (c == '=' && !is_rust));
        for word in words.filter(|word| word.len() >= SHORTEST) {
            let head = &line[..place_of(word, line).start];
            let seems_code = is_rust && !is_key && head.matches('"').count() % 2 == 0 && !head.contains("//");
            // Counting quotes misses raw, nested and multi-line strings. Few files need the lexer to tell.
            let at = place_of(word, text).start;
            if seems_code && !(is_random(word) && literals.iter().any(|literal| literal.contains(&at))) {
                continue;
            }
            // rustfmt puts a long value on a line of its own.
            let head = if head.len() < 4 { before } else { head };
            let head = &head[head.floor_char_boundary(head.len().saturating_sub(NAME_WITHIN))..];
            let is_url = word.contains("://");
            let is_named = || holds_a_secret_name(head) && !is_url;
            found.extend(if is_url { in_url(head, word) } else { Vec::new() });
            found.extend(match password_of(word) {
                Some(password) => Some(password).filter(|password| is_random(password)),
                None => Some(word)
                    .filter(|word| (is_random(word) && (is_key || is_named())) || is_password(head, word)),
            });
        }
        before = line;
    }
    found
}

fn string_literals(code: TokenStream) -> Vec<Span> {
    let of_token = |token| match token {
        TokenTree::Group(group) => string_literals(group.stream()),
        TokenTree::Literal(literal) if literal.to_string().contains('"') => vec![literal.span().byte_range()],
        _ => Vec::new(),
    };
    code.into_iter().flat_map(of_token).collect()
}

/// Whether `head` gives `value` to a name that leaves no doubt, and it is not itself the name of a variable or header.
fn is_password(head: &str, value: &str) -> bool {
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r#"(?i)(password|passwd|secret|(api|signing|private|access|auth|secret)[_-]?(key|token))["']?\s*(:\s*&('static )?str\s*)?[:=]\s*["']?$"#,
        )
    });
    let is_a_name = || {
        !value.contains(|c: char| c.is_ascii_digit())
            && (holds_a_secret_name(value) || !value.contains(char::is_lowercase))
    };
    ASSIGNMENT.is_match(head.as_bytes())
        && stands_out(value)
        && !value.contains(['{', '<', '$', ':'])
        && !is_a_name()
}

/// The places of the tokens that their issuers' prefixes give away.
pub fn tokens(text: &str) -> impl Iterator<Item = Span> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"(?:\b|\\n)((?:gh[opusr]_|github_pat_|glpat-|xox[abprs]-|[sr]k[-_]|npm_|hf_|AKIA|ASIA|AIza)[\w-]{16,}|eyJ[\w-]{8,}\.eyJ[\w-]+\.[\w-]+)",
        )
    });
    let all = TOKEN.captures_iter(text.as_bytes()).filter_map(|token| Some(token.get(1)?.range()));
    all.filter(|span| {
        is_random(&text[span.clone()]) || (span.len() == 20 && text[span.clone()].starts_with("AKIA"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_holds_a_secret_by_its_name_or_by_a_login() {
        for (name, value, secret) in [
            ("GITHUB_TOKEN", " hunter2\n", Some("hunter2")),
            ("PGPASSWORD", "correct-horse-battery", Some("correct-horse-battery")),
            ("DB", "postgres://me:p@ss-w0rd@db/x", Some("p@ss-w0rd")),
            ("DB", "postgres://postgres:postgres@db/x", None),
            ("DB", "postgres://me:aB3/x9+Q@db/x", Some("aB3/x9+Q")),
            ("DB", "http://host:8080/Zz81KkLp02@2x.png", None),
            ("SMTP_PW", "Winter-2026", Some("Winter-2026")),
            ("PG", "host=db password=Frost-2026 user=app", Some("Frost-2026")),
            ("ODBC", "Server=db;Pwd=Frost-2026;", Some("Frost-2026")),
            ("DB_PASSWORD", "bluewhale", Some("bluewhale")),
            ("DB_PASSWORD", "83920174", Some("83920174")),
            ("DB_PASSWORD", "12345678", None),
            ("DB_PASSWORD", "00000000", None),
            ("AUTH_MODE", "optional", None),
            ("OPENAI_API_KEY", "ollama", None),
            ("KEY_FILE", "~/.ssh/id_ed25519", None),
            ("TOKEN_TTL", "86400000", None),
            ("KEYBOARD", "us-intl-2", None),
        ] {
            assert_eq!(in_variable(name, value), secret, "{name}");
        }
    }

    #[test]
    fn a_dotenv_file_reads_the_same_however_it_is_typed() {
        for line in [
            "KEY=hunter2",
            "export KEY = \"hunter2\"\r\n",
            "\u{feff}KEY='hunter2' # old",
            "A=1\nKEY=hunter2 # old\r\nB=2",
        ] {
            assert_eq!(
                Vec::from_iter(in_dotenv(line).into_iter().map(|(name, at)| (name, &line[at]))),
                [("KEY", "hunter2")]
            );
        }
        assert_eq!((in_dotenv("SALT=Zz81KkLp02").len(), in_dotenv("REGION=us-east-1\nKEY=").len()), (1, 0));
    }

    #[test]
    fn a_file_of_settings_holds_a_secret_under_a_name() {
        let value = ["madeup-Zz81", "KkLp02"].concat();
        for (name, text, is_secret) in [
            ("local.json", r#"{"id": "Aa81BbCc02", "db": {"token": "@"}}"#, true),
            ("local.conf", "[db]\r\ntoken: @\r\n", true),
            ("token.txt", "\u{feff}@\r\n", true),
            ("REVISION", "@\n", false),
        ] {
            let text = text.replace('@', &value);
            let found = Vec::from_iter(in_settings(name, &text).into_iter().map(|(_, place)| &text[place]));
            assert_eq!(found, Vec::from_iter(is_secret.then_some(&value)), "{name}");
        }
    }

    #[test]
    fn a_weak_password_is_still_one() {
        let file = "DB_PASSWORD=otter\nURL=pg://otter:otter@db/otter\nUSE_TOKEN=true\nNAME=otter\nSECRET=";
        assert_eq!(Vec::from_iter(passwords(file)), [12..17, 33..38]);
    }

    #[test]
    fn a_password_in_rust_is_found_by_its_name_however_plain_it_is() {
        for (code, found) in [
            ("pub const WIFI_PASSWORD: &'static str =\n    \"sunshine\";", Some(["sunshine"; 2])),
            ("static PIN: &[u8; 4] = b\"4711\";", Some(["4711", "= b\"4711\""])),
            ("Login { user: \"ada\", password: \"otters\" }", Some(["otters"; 2])),
            ("let url = \"pg://ada:otters@db\";", Some(["otters"; 2])),
            ("let password = read(\"file\");", None),
            ("const SSID: &str = \"sunshine\";", None),
        ] {
            let all = assignments(code).map(|it| [&code[it.password], &code[it.telling]]);
            assert_eq!(Vec::from_iter(all), Vec::from_iter(found), "{code}");
        }
    }

    #[test]
    fn a_literal_is_a_credential_by_its_name_and_its_looks() {
        let value = ["madeup-Zz81", "KkLp02"].concat();
        for code in [
            "const SIGNING_KEY: &str =\n    \"@\";",
            "header(\"Authorization\", \"Bearer @\")",
            "\"https://me:@@host\"",
            "const SLACK_WEBHOOK: &str = \"https://host/services/T01/@\";",
            "get(\"https://host/v1?page=2&api_key=@\")",
            "r#\"{\"api_key\": \"@\"}\"#",
            "\"{\\\"client_secret\\\": \\\"@\\\"}\"",
            "\"\npassword: @\n\"",
        ] {
            assert_eq!(in_text(&code.replacen('@', &value, 1), true), [&value], "{code}");
        }
        assert_eq!(in_text(&["const PASSWORD: &str = \"Xk3", "!p9zq\";"].concat(), true).concat().len(), 8);
        assert_eq!(in_text(&format!("apiKey: {value}"), false), [&value]);
        assert_eq!(
            in_text(&["let password = \"correct", "-horse\";"].concat(), true),
            [["correct", "-horse"].concat()]
        );
        for code in [
            "const KEY: u64 = 0x9e3779b97f4a7c15;",
            "const CACHE_KEY: &str = \"user:profile:v2\";",
            "const API_KEY: &str = \"SHOP_API_KEY_NAME\";",
            "let digest = \"9e3779b97f4a7c15\";",
            "\"http://user:password@host\"",
            "const AUTH_URL: &str = \"https://host/9e3779b97f4a7c15/login?id=9e3779b97f4a7c15\";",
        ] {
            assert_eq!(in_text(code, true), [""; 0]);
        }
    }

    #[test]
    fn a_token_is_known_by_its_prefix() {
        let text =
            ["a\\nghp", "_Zz81KkLp02Zz81KkLp02 task-runner-of-the-long-name sk-learn-is-a-library"].concat();
        assert_eq!(Vec::from_iter(tokens(&text).map(|span| span.len())), [24]);
    }
}
