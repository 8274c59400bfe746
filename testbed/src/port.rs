//! Loopback ports that stay ours while a server is down.

use std::{
    net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket},
    ops::Range,
    sync::atomic::{AtomicU32, Ordering},
};

/// Below the range from which the kernel gives ports to outgoing connections.
const RANGE: Range<u32> = 12_000..32_000;

/// A TCP port, reserved against every other testbed on the machine by holding the UDP port of the same number.
pub(crate) struct Port {
    pub address: SocketAddr,
    _reservation: UdpSocket,
}

impl Port {
    pub fn reserve() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let start = std::process::id().wrapping_mul(499);
        RANGE
            .into_iter()
            .find_map(|_| {
                let offset = start.wrapping_add(NEXT.fetch_add(1, Ordering::Relaxed)) % (RANGE.end - RANGE.start);
                let address = SocketAddr::from((Ipv4Addr::LOCALHOST, u16::try_from(RANGE.start + offset).ok()?));
                let reservation = UdpSocket::bind(address).ok()?;
                TcpListener::bind(address).ok()?;
                Some(Self { address, _reservation: reservation })
            })
            .expect("no free port on 127.0.0.1")
    }
}
