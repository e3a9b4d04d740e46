//! Messages on a local socket: two lengths, a JSON head, and a body of bytes.

use std::io::{self, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::unix::net::UnixStream;

use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use serde::Serialize;
use serde::de::DeserializeOwned;

const LENGTHS_BYTES: usize = size_of::<u32>() + size_of::<u64>();
/// A body up to this size is copied, to go in one write with its head.
const SMALL_BODY: usize = 16 << 10;

pub struct Frame<H> {
    pub head: H,
    pub body: Vec<u8>,
    /// A further socket, if the sender passed one.
    pub link: Option<UnixStream>,
}

pub fn send(mut to: &UnixStream, head: &impl Serialize, body: &[u8]) -> io::Result<()> {
    let head = serde_json::to_vec(head)?;
    let (joined, rest) = body.split_at(if body.len() <= SMALL_BODY { body.len() } else { 0 });
    let lengths = ((head.len() as u32).to_le_bytes(), (body.len() as u64).to_le_bytes());
    to.write_all(&[&lengths.0[..], &lengths.1, &head, joined].concat())?;
    to.write_all(rest)
}

/// The next frame. The end of the stream is an error.
pub fn receive<H: DeserializeOwned>(mut from: &UnixStream) -> io::Result<Frame<H>> {
    let mut lengths = [0; LENGTHS_BYTES];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut passed = RecvAncillaryBuffer::new(&mut space);
    let first = rustix::io::retry_on_intr(|| {
        net::recvmsg(from, &mut [IoSliceMut::new(&mut lengths)], &mut passed, RecvFlags::empty())
    })?;
    from.read_exact(&mut lengths[first.bytes..])?;
    let link = passed.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut sockets) => sockets.next(),
        _ => None,
    });
    // Unlike the original, a copy is closed in the programs that this one starts.
    let link = link.map(|socket| socket.try_clone().map(UnixStream::from)).transpose()?;

    let [a, b, c, d, body_bytes @ ..] = lengths;
    let head = read(from, u32::from_le_bytes([a, b, c, d]).into())?;
    let body = read(from, u64::from_le_bytes(body_bytes))?;
    Ok(Frame { head: serde_json::from_slice(&head)?, body, link })
}

fn read(from: &UnixStream, count: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(count as usize)?;
    from.take(count).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == count { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
