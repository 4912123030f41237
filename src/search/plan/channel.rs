//! The ends of a channel: a receiver with messages waiting, and a sender whose messages a test looks at after the call.

use super::Role;
use super::finder::Finder;
use super::view::{Fixture, Subject, View};
use crate::search::api::Api;
use crate::search::api::calls::Call;
use crate::search::api::data::Shape;
use crate::search::api::ty::Ty;
use crate::search::code::Helper;

pub const FRAME: &str = include_str!("channel.rs.in");
/// The variables in a test: the other end of the sender, and all that it has got.
pub const RECEIVER: &str = "outbox";
const SENT: &str = "sent";
pub const COLLECT: &str = "let sent: Vec<_> = «std::iter»::from_fn(|| outbox.try_recv().ok()).collect();";

const MAX_VIEWS: usize = 4;
/// How far inside an argument's fields a sender is looked for.
const MAX_DEPTH: usize = 2;

/// The paths of each kind of sender, with the code that makes its channel.
const SENDERS: [(&str, &str); 4] = [
    ("std::sync::mpsc::Sender", "«std::sync::mpsc»::channel()"),
    ("std::sync::mpsc::SyncSender", "«std::sync::mpsc»::sync_channel(64)"),
    ("tokio::sync::mpsc::Sender", "«tokio::sync::mpsc»::channel(64)"),
    ("tokio::sync::mpsc::UnboundedSender", "«tokio::sync::mpsc»::unbounded_channel()"),
];

/// The same for each kind of receiver.
pub const RECEIVERS: [(&str, Helper); 3] = [
    (
        "std::sync::mpsc::Receiver",
        Helper {
            call: "std_receiver(",
            definition: "/// A closed channel in which these messages wait.
fn std_receiver<T>(messages: Vec<T>) -> «std::sync::mpsc»::Receiver<T> {
    let (sender, receiver) = «std::sync::mpsc»::channel();
    for message in messages {
        assert!(sender.send(message).is_ok());
    }
    receiver
}

",
        },
    ),
    (
        "tokio::sync::mpsc::Receiver",
        Helper {
            call: "mpsc_receiver(",
            definition: "/// A closed channel in which these messages wait.
fn mpsc_receiver<T>(messages: Vec<T>) -> «tokio::sync::mpsc»::Receiver<T> {
    let (sender, receiver) = «tokio::sync::mpsc»::channel(messages.len() + 1);
    for message in messages {
        assert!(sender.try_send(message).is_ok());
    }
    receiver
}

",
        },
    ),
    (
        "tokio::sync::mpsc::UnboundedReceiver",
        Helper {
            call: "unbounded_receiver(",
            definition: "/// A closed channel in which these messages wait.
fn unbounded_receiver<T>(messages: Vec<T>) -> «tokio::sync::mpsc»::UnboundedReceiver<T> {
    let (sender, receiver) = «tokio::sync::mpsc»::unbounded_channel();
    for message in messages {
        assert!(sender.send(message).is_ok());
    }
    receiver
}

",
        },
    ),
];

/// Its entry in a table, and the type of its messages.
fn find<'a, 't, T>(table: &'a [(&str, T)], ty: &'t Ty) -> Option<(&'a T, &'t Ty)> {
    let Ty::Foreign(foreign, parts) = ty else { return None };
    Some((&table.iter().find(|(path, _)| *path == foreign.path)?.1, parts.first()?))
}

/// The helper that makes a receiver of this type.
pub fn helper_for(ty: &Ty) -> Option<&'static Helper> {
    Some(find(&RECEIVERS, ty)?.0)
}

/// Empty for a type that is no end of a channel.
pub fn makers(ty: &Ty) -> Vec<(Call, Role)> {
    if let Some((helper, message)) = find(&RECEIVERS, ty) {
        let mut call = Call::plain(format!("{}‹0›)", helper.call), [message.clone().in_vec()], ty.clone());
        call.params[0].name = "messages".to_owned();
        return vec![(call, Role::Build)];
    }
    let Some((code, _)) = find(&SENDERS, ty) else { return Vec::new() };
    let call = Call::plain(*code, [], ty.clone());
    vec![(call.clone(), Role::Sending), (call, Role::Half { at: 0, is_alone: true })]
}

/// The type of the messages that a call may send: through an argument, or through a field of one.
pub fn message_of(api: &Api, call: &Call) -> Option<Ty> {
    fn inside(api: &Api, ty: &Ty, depth: usize) -> Option<Ty> {
        match (find(&SENDERS, ty), ty) {
            (Some((_, message)), _) => Some(message.clone()),
            (_, Ty::Own(def, args)) if depth < MAX_DEPTH => {
                let fields = Shape::all_of(&api.index, *def, args).into_iter().flat_map(|shape| shape.fields);
                fields.into_iter().find_map(|field| inside(api, &field.ty, depth + 1))
            }
            _ => ty.parts().iter().find_map(|part| inside(api, part, depth)),
        }
    }
    call.params.iter().find_map(|param| inside(api, &param.ty, 0))
}

/// Of all that was sent by the end of the call.
pub fn views(api: &Api, call: &Call) -> Vec<View> {
    let Some(message) = message_of(api, call).filter(|_| !(call.is_getter() && call.only_asks())) else {
        return Vec::new();
    };
    let subject = Subject::Fixture { fixture: Fixture::Channel, code: SENT, words: "sends" };
    let all = Finder { api, exposure: call.exposure }.views(&message.in_vec(), 0);
    all.into_iter().take(MAX_VIEWS).map(|view| View { subject, ..view }).collect()
}
