//! Reads the lines on which a Critic explains a survivor, such as `EQUIVALENT <id>: reason`.

use regex::Regex;

use crate::mutate::MutantId;
use crate::text;

/// The line may be an item of a list, name several ids, and have them on either side of the keyword.
/// Other words before the keyword could deny it, so such a line is not read.
pub fn all_in(reply: &str, keyword: &str) -> Vec<(MutantId, String)> {
    let (id, gap) = (r"[0-9a-f]{12}\b", r"[[:^alnum:]]");
    let ids = format!(r"{id}(?:(?:[ ,/&`*<>]|and)+{id})*");
    let lead = format!(r"{gap}*(?:[0-9]{{1,3}}{gap}+)?(?:(?:[Mm]utant|[Dd]efect)s?{gap}+)?");
    let ids_first = format!(r"{ids}{gap}+(?:(?:is|are|line [0-9]+){gap}+)*{keyword}");
    let remark =
        Regex::new(&format!("^{lead}({keyword}{gap}*{ids}|{ids_first})([^?].*)?$")).expect("a valid pattern");
    let mut all = Vec::new();
    for found in reply.lines().filter_map(|line| remark.captures(line)) {
        let reason = found.get(2).map_or("", |reason| reason.as_str());
        let reason = reason.trim_start_matches(['`', '*', '>']).trim_start_matches([':', ' ', '-', '—', ',']);
        let ids = text::words(&found[1]).map(|word| MutantId(word.to_owned())).filter(MutantId::is_ours);
        all.extend(ids.map(|id| (id, text::one_line(reason, 400))));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remark_is_read_in_any_usual_shape_unless_it_is_denied() {
        let (a, b) = ("123456789012", "ffee00112233");
        for (line, ids) in [
            (format!("EQUIVALENT {a}: `n` is 0"), vec![a]),
            (format!("- **EQUIVALENT `{a}`**: `n` is 0"), vec![a]),
            (format!("12. EQUIVALENT <{a}> - `n` is 0"), vec![a]),
            (format!("EQUIVALENT {a}, and `{b}`: `n` is 0"), vec![a, b]),
            (format!("{a}: EQUIVALENT: `n` is 0"), vec![a]),
            (format!("1) Defects {a} and {b} are **EQUIVALENT** — `n` is 0"), vec![a, b]),
            (format!("Not EQUIVALENT {a}: `n` is 0"), vec![]),
            (format!("{a} is not EQUIVALENT: `n` is 0"), vec![]),
            (format!("{a}: EQUIVALENT? No"), vec![]),
        ] {
            let expected =
                Vec::from_iter(ids.iter().map(|id| (MutantId((*id).into()), "`n` is 0".to_owned())));
            assert_eq!(all_in(&line, "EQUIVALENT"), expected, "{line}");
        }
        assert_eq!(all_in(&format!("DECLINED {a}: {b} is the same"), "DECLINED").len(), 1);
    }
}
