//! The guard against SSRF: which addresses a webhook may go to.
//!
//! Whoever can submit a job must not reach the server's own network through it.

use std::net::{IpAddr, Ipv4Addr};

#[derive(Debug, PartialEq)]
enum Reach {
    Public,
    /// This machine or its network.
    Private,
    /// Nothing that takes webhooks. Clouds keep their credentials on link-local addresses.
    Never,
}

pub(super) fn is_allowed(address: IpAddr, allow_private: bool) -> bool {
    let reach = reach(address);
    reach == Reach::Public || (reach == Reach::Private && allow_private)
}

fn reach(address: IpAddr) -> Reach {
    match address {
        IpAddr::V4(address) => match address.octets() {
            [0 | 224.., ..] | [169, 254, ..] | [192, 0, 0, _] | [100, 100, 100, 200] => Reach::Never,
            [10 | 127, ..] | [172, 16..32, ..] | [192, 168, ..] | [100, 64..128, ..] | [198, 18 | 19, ..] => {
                Reach::Private
            }
            _ => Reach::Public,
        },
        IpAddr::V6(address) => match address.segments() {
            [0, 0, 0, 0, 0, 0, 0, 1] => Reach::Private,
            // IPv4 inside IPv6: mapped, translated and tunnelled.
            [0, 0, 0, 0, 0, 0xffff, high, low]
            | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
            | [0x2002, high, low, ..] => reach(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into()),
            [0xfd00, 0xec2, ..] | [0x2001, 0, ..] => Reach::Never,
            [0xfc00..0xfe00, ..] => Reach::Private,
            [0x2000..0x4000, ..] => Reach::Public,
            _ => Reach::Never,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_addresses_need_the_setting_and_link_local_ones_are_never_allowed() {
        for (addresses, allowed) in [
            ("203.0.113.9 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:203.0.113.9", [true, true]),
            ("127.0.0.1 127.9.9.9 10.1.2.3 172.16.0.1 172.31.255.1 192.168.1.1 100.64.0.1", [false, true]),
            ("::1 fd12::1 ::ffff:127.0.0.1 64:ff9b::10.0.0.1 2002:c0a8:101::", [false, true]),
            (
                "0.0.0.0 169.254.1.1 224.0.0.1 255.255.255.255 :: fe80::1 ff02::1 ::ffff:169.254.1.1",
                [false, false],
            ),
        ] {
            for address in addresses.split(' ') {
                assert_eq!(
                    [false, true].map(|it| is_allowed(address.parse().unwrap(), it)),
                    allowed,
                    "{address}"
                );
            }
        }
    }
}
