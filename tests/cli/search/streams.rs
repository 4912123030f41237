//! Futures and streams, as arguments and as the crate's own types.

use super::{added, assert_kills, search};
use crate::support::{MANIFEST, Project};

#[test]
#[ignore = "slow"]
fn a_stream_is_made_collected_and_never_polled_after_its_end() {
    let project = Project::with_module(
        "use std::{future::Future, pin::Pin, task::{Context, Poll}};
        use futures::{Stream, StreamExt};
        pub struct Doubled<S> { inner: S, has_ended: bool }
        pub fn doubled<S: Stream<Item = u8>>(inner: S) -> Doubled<S> { Doubled { inner, has_ended: false } }
        impl<S: Stream<Item = u8> + Unpin> Stream for Doubled<S> {
            type Item = u16;
            fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<u16>> {
                assert!(!self.has_ended);
                let item = futures::ready!(self.inner.poll_next_unpin(context));
                self.has_ended = item.is_none();
                Poll::Ready(item.map(|item| u16::from(item) * 2))
            }
        }
        pub async fn twice<F: Future<Output = u8>>(fetch: impl Fn() -> F) -> u16 {
            u16::from(fetch().await) + u16::from(fetch().await) + 30
        }",
    );
    project.write("Cargo.toml", format!("{MANIFEST}[dependencies]\nfutures = \"0.3\"\n"));
    let ran = search(&project, "--apply");
    assert_kills(&ran, &["replace 2 with 3", "replace 30 with 31"]);
    let patch = added(&ran);
    assert!(patch.contains("doubled(stream::iter(") && patch.contains("|| future::ready("), "{patch}");
    assert!(ran.list("suspected_bugs").is_empty(), "{}", ran.json["suspected_bugs"]);
    project.assert_cargo_test_is_clean();
}
