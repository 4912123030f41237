//! SHA-256, and a record of the hashes that this process has made. Ids and hashes look as random as secrets do,
//! so only this record can tell them apart.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use sha2::{Digest, Sha256};

/// An id is this many digits of a hash. Fewer could be a secret's by chance.
const SHORTEST: usize = 12;

fn known() -> MutexGuard<'static, BTreeSet<String>> {
    static KNOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    let hash: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    known().insert(hash.clone());
    hash
}

/// Records a hash that was made elsewhere, such as a commit. Text that is not hexadecimal is passed over.
pub fn adopt(hash: &str) {
    if hash.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        known().insert(hash.to_owned());
    }
}

/// Whether `digits` are a recorded hash, or an id that is cut from one.
pub fn is_known(digits: &str) -> bool {
    digits.len() >= SHORTEST
        && known().range(digits.to_owned()..).next().is_some_and(|hash| hash.starts_with(digits))
}
