//! A connection on loopback, for code that takes a `TcpStream`. The drivers and the tests know its other end as `peer`.

use super::Role;
use super::view::{Check, Fixture, Subject, View, view};
use crate::search::api::calls::Call;
use crate::search::api::ty::Ty;
use crate::search::code::Helper;

pub const FRAME: &str = include_str!("socket.rs.in");
const TOKIOS: &str = "tokio::net::TcpStream";

pub const CONNECTION: Helper = Helper {
    call: "connection_with(",
    definition: "/// A connection on which these bytes have arrived and no more will, and its other end.
fn connection_with(bytes: &[u8]) -> («std::net»::TcpStream, «std::net»::TcpStream) {
    let listener = «std::net»::TcpListener::bind(\"127.0.0.1:0\").unwrap();
    let mut peer = «std::net»::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    «std::io»::Write::write_all(&mut peer, bytes).unwrap();
    peer.shutdown(«std::net»::Shutdown::Write).unwrap();
    let (socket, _) = listener.accept().unwrap();
    socket.peek(&mut [0]).unwrap();
    (socket, peer)
}

",
};
pub const RECEIVED: Helper = Helper {
    call: "received_by(",
    definition: "/// What was sent before the other end was closed.
fn received_by(mut peer: «std::net»::TcpStream) -> Vec<u8> {
    let mut bytes = Vec::new();
    «std::io»::Read::read_to_end(&mut peer, &mut bytes).unwrap();
    bytes
}

",
};
pub const FOR_TOKIO: Helper = Helper {
    call: "for_tokio(",
    definition: "fn for_tokio(socket: «std::net»::TcpStream) -> «tokio::net::TcpStream» {
    socket.set_nonblocking(true).unwrap();
    «tokio::net::TcpStream»::from_std(socket).unwrap()
}

",
};

pub fn is_tokios(ty: &Ty) -> bool {
    matches!(ty, Ty::Foreign(foreign, _) if foreign.path == TOKIOS)
}

/// The socket that a call only borrows, if it borrows one. That stays open until the test drops it.
pub fn lent_to(call: &Call) -> Option<&Ty> {
    let mut lent =
        call.params.iter().filter(|param| param.ty != *param.ty.bare()).map(|param| param.ty.bare());
    lent.find(|ty| matches!(ty, Ty::Foreign(foreign, _) if foreign.name() == "TcpStream"))
}

pub fn makers(ty: &Ty) -> Vec<(Call, Role)> {
    let of_std = Ty::foreign("std::net::TcpStream");
    if *ty == of_std {
        let mut call = Call::plain(format!("{}‹0›)", CONNECTION.call), [Ty::BYTE.in_slice()], of_std);
        "bytes".clone_into(&mut call.params[0].name);
        vec![(call, Role::Connected)]
    } else if is_tokios(ty) {
        let call = Call::plain(format!("{}‹0›)", FOR_TOKIO.call), [of_std], ty.clone());
        vec![(Call { needs_runtime: true, ..call }, Role::Build)]
    } else {
        Vec::new()
    }
}

/// What a call sent, once its receiver is dropped and the connection with it.
pub fn sent() -> View {
    let subject =
        Subject::Fixture { fixture: Fixture::Peer, code: "received_by(peer)", words: "sends_bytes" };
    // If it cannot be read, the code is not to blame.
    View { subject, announces_panic: true, ..view("‹0›", Check::Equal(Ty::BYTE.in_vec())) }
}
