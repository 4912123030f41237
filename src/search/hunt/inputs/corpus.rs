//! The inputs that took a new way through the code, from which further ones are bred.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::rc::Rc;

use super::rng::Rng;
use crate::search::hunt::sample::{Outcome, Sample};
use crate::search::plan::value::Value;
use crate::search::plan::{Form, Plan};

/// How many inputs are kept for each feature, values for each kind, and printed texts.
const PER_FEATURE: usize = 24;
const PER_KIND: usize = 300;
const OUTPUTS: usize = 300;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Novelty {
    /// It reached a site, or hit one a number of times, as none before.
    Feature,
    /// Only its combination of those is new.
    Path,
    None,
}

/// An input's weight, and the input.
type Kept = (usize, Rc<Sample>);

pub struct Corpus {
    /// By site, and by the rough number of its hits.
    by_feature: BTreeMap<(usize, u32), Vec<Kept>>,
    /// Digests of the paths and values seen.
    seen: HashSet<u64>,
    pub accepted: Vec<Vec<Value>>,
    pub outputs: Vec<Vec<u8>>,
}

impl Corpus {
    pub fn new(plan: &Plan) -> Self {
        Self {
            by_feature: BTreeMap::new(),
            seen: HashSet::new(),
            accepted: vec![Vec::new(); plan.kinds.len()],
            outputs: Vec::new(),
        }
    }

    pub fn add(&mut self, sample: &Rc<Sample>, plan: &Plan, rng: &mut Rng) -> Novelty {
        let views = match &sample.outcome {
            Outcome::Seen(views) => views.as_slice(),
            Outcome::Panicked => &[],
            _ => return Novelty::None,
        };
        let rough = |count: usize| if count < 4 { count as u32 } else { count.ilog2() + 2 };
        let features: Vec<_> = sample.sites.iter().map(|(site, count)| (*site, rough(*count))).collect();
        let is_primer = plan.probes[sample.case.probe].views.is_empty();
        let is_new = self.seen.insert(digest(&(
            sample.case.probe,
            &features,
            views.iter().map(|(view, _)| *view).collect::<Vec<_>>(),
        )));
        if is_new || is_primer || rng.percent(5) {
            for (_, kind, value) in sample
                .case
                .nodes(plan)
                .into_iter()
                .filter(|(_, kind, _)| plan.kinds[*kind].form == Form::Made)
            {
                if (is_primer || self.accepted[kind].len() < 30 || rng.percent(10))
                    && self.seen.insert(digest(value))
                {
                    keep(&mut self.accepted[kind], value.clone(), PER_KIND, rng);
                }
            }
            let texts = views.iter().filter(|(_, text)| text.starts_with('"') && text.len() < 200);
            for text in
                texts.filter_map(|(_, text)| text.get(1..text.len() - 1)).filter(|text| !text.contains('\\'))
            {
                if self.seen.insert(digest(&text)) {
                    keep(&mut self.outputs, text.into(), OUTPUTS, rng);
                }
            }
        }
        if is_primer || !(is_new || rng.percent(3)) {
            return Novelty::None;
        }
        let has_new_feature = features.iter().any(|feature| !self.by_feature.contains_key(feature));
        let size = sample.case.size(plan) + sample.work() / 20;
        for feature in features {
            let kept = self.by_feature.entry(feature).or_default();
            let at = rng.below(kept.len());
            // Small and cheap inputs mostly win, so that they do not swell over the generations.
            if kept.len() < PER_FEATURE {
                kept.push((size, Rc::clone(sample)));
            } else if rng.percent(30) && (rng.percent(15) || size <= kept[at].0) {
                kept[at] = (size, Rc::clone(sample));
            }
        }
        match (has_new_feature, is_new) {
            (true, _) => Novelty::Feature,
            (_, true) => Novelty::Path,
            _ => Novelty::None,
        }
    }

    pub fn has_reached(&self, site: usize) -> bool {
        self.by_feature.range((site, 0)..(site + 1, 0)).next().is_some()
    }

    /// An input that reaches this site, or else one that stands near it in the source.
    pub fn near(&self, site: usize, rng: &mut Rng) -> Option<&Rc<Sample>> {
        let here: Vec<_> = self.by_feature.range((site, 0)..(site + 1, 0)).collect();
        let around = || {
            self.by_feature
                .range(..(site, 0))
                .rev()
                .take(4)
                .chain(self.by_feature.range((site, 0)..).take(3))
                .collect()
        };
        let features: Vec<_> = if here.is_empty() { around() } else { here };
        let count = rng.one_of([1, 2, 6]);
        let mut any = || {
            let (_, kept) = *rng.pick(&features)?;
            rng.pick(kept)
        };
        // One that gets far is mostly one that the code accepts, and those are the hard ones to come by.
        let drawn: Vec<_> = (0..count).filter_map(|_| any()).collect();
        let best =
            drawn.into_iter().max_by_key(|(weight, sample)| sample.sites.len() * 1000 / (weight + 200));
        best.map(|(_, sample)| sample)
    }

    /// Every kept input, once.
    pub fn all(&self) -> Vec<Rc<Sample>> {
        let mut seen = HashSet::new();
        self.by_feature
            .values()
            .flatten()
            .map(|(_, sample)| sample)
            .filter(|sample| seen.insert(Rc::as_ptr(sample)))
            .cloned()
            .collect()
    }
}

/// A hash of the value that is the same in every run.
pub fn digest(value: &impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

/// Adds to a list of limited length, in place of any one item once it is full.
pub fn keep<T>(kept: &mut Vec<T>, item: T, limit: usize, rng: &mut Rng) {
    if kept.len() >= limit {
        kept.swap_remove(rng.below(limit));
    }
    kept.push(item);
}
