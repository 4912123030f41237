//! A writer that fails one write, so that a test can see whether the error is passed on.

use crate::search::api::types::ty::{Std, Ty};

pub const NAME: &str = "FailsAtByte";

/// For the tests. The drivers have one that also notes where it failed.
pub const DEFINITION: &str = "/// Fails the write that goes past this many bytes, and no other.
#[derive(Debug)]
struct FailsAtByte(usize);

impl «std::io»::Write for FailsAtByte {
    fn write(&mut self, bytes: &[u8]) -> «std::io»::Result<usize> {
        let left = self.0.checked_sub(bytes.len());
        self.0 = left.unwrap_or(usize::MAX);
        left.map(|_| bytes.len()).ok_or_else(|| «std::io»::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> «std::io»::Result<()> {
        Ok(())
    }
}

";

pub fn is_in(ty: &Ty) -> bool {
    *ty == Ty::FailingWriter || ty.parts().iter().any(is_in)
}

/// With such a writer in the place of each buffer of bytes.
pub fn put_into(ty: &Ty) -> Ty {
    match ty {
        Ty::Std(Std::Vec, item) if item[0] == Ty::BYTE => Ty::FailingWriter,
        Ty::Mut(to) => Ty::Mut(Box::new(put_into(to))),
        Ty::Own(def, args) => Ty::Own(*def, args.iter().map(put_into).collect()),
        other => other.clone(),
    }
}
