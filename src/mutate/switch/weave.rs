//! Inserts text around stretches of the source, which may nest, and keeps track of what went where.

use std::cmp::Reverse;

use super::SwitchedFile;
use crate::text::Span;

/// Text to insert, each part with the mutant whose code it is.
pub type Parts = Vec<(String, Option<usize>)>;

pub fn plain(text: impl Into<String>) -> Parts {
    vec![(text.into(), None)]
}

/// What goes before and after a stretch of the source.
pub struct Wrapper {
    pub around: Span,
    pub open: Parts,
    pub close: Parts,
    pub mutants: Vec<usize>,
}

impl Wrapper {
    pub fn insertion(at: usize, text: &str) -> Self {
        Self { around: at..at, open: plain(text), close: Vec::new(), mutants: Vec::new() }
    }
}

pub fn weave(text: &str, wrappers: &[Wrapper], switched: &mut SwitchedFile) {
    // At one offset: what ends there, innermost first; then bare insertions; then what starts there, outermost first.
    let mut events = Vec::new();
    for (index, wrapper) in wrappers.iter().enumerate() {
        let (Span { start, end }, order) = (&wrapper.around, index as isize);
        if start == end {
            events.extend([
                (*start, 1, Reverse(0), order, false, index),
                (*start, 1, Reverse(0), order, true, index),
            ]);
        } else {
            events.extend([
                (*start, 2, Reverse(*end), order, false, index),
                (*end, 0, Reverse(*start), -order, true, index),
            ]);
        }
    }
    events.sort();
    let (mut done, mut starts) = (0, vec![0; wrappers.len()]);
    for (at, _, _, _, closing, index) in events {
        let wrapper = &wrappers[index];
        switched.text += &text[done..at];
        done = at;
        if !closing {
            starts[index] = switched.text.len();
        }
        for (code, mutant) in if closing { &wrapper.close } else { &wrapper.open } {
            let start = switched.text.len();
            switched.text += code;
            switched.variants.extend(mutant.map(|key| (start..switched.text.len(), key)));
        }
        if closing && !wrapper.mutants.is_empty() {
            switched.sites.push((starts[index]..switched.text.len(), wrapper.mutants.clone()));
        }
        switched.growth.push((at, switched.text.len() - at));
    }
    switched.text += &text[done..];
}
