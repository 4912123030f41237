//! The search's only source of chance, so that a seed decides everything.

pub struct Rng(fastrand::Rng);

impl Rng {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// 0 if `count` is. The same on 32 and 64 bits.
    pub fn below(&mut self, count: usize) -> usize {
        self.0.u64(..count.max(1) as u64) as usize
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len()))
    }

    pub fn one_of<T: Copy, const N: usize>(&mut self, items: [T; N]) -> T {
        items[self.below(N)]
    }

    /// Mostly small: each further one is this likely.
    pub fn streak(&mut self, chance: usize, most: usize) -> usize {
        (0..most).take_while(|_| self.percent(chance)).count()
    }

    /// A number of at most this many bits.
    pub fn bits(&mut self, count: u32) -> i128 {
        self.0.u128(..).checked_shr(128 - count.min(127)).unwrap_or(0) as i128
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|at| items.swap(at, self.below(at + 1)));
    }
}
