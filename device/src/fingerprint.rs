//! A hash that the host build and the device build of one kernel crate compute alike.

/// 64-bit FNV-1a, usable in constants. Its values are stored in PTX headers, so it must not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Fingerprint(u64);

impl Fingerprint {
    /// Starts a fingerprint from a name.
    pub const fn named(name: &str) -> Self {
        Self(0xcbf2_9ce4_8422_2325).text(name)
    }

    /// Starts a fingerprint from a name, and the size and alignment of `T`.
    pub const fn of<T>(name: &str) -> Self {
        Self::named(name)
            .number(size_of::<T>() as u64)
            .number(align_of::<T>() as u64)
    }

    /// Mixes in a string.
    pub const fn text(self, text: &str) -> Self {
        self.number(text.len() as u64).bytes(text.as_bytes())
    }

    /// Mixes in a number.
    pub const fn number(self, number: u64) -> Self {
        self.bytes(&number.to_le_bytes())
    }

    /// Mixes in a discriminant or a constant parameter.
    pub const fn integer(self, integer: i128) -> Self {
        self.bytes(&integer.to_le_bytes())
    }

    /// The hash.
    pub const fn finish(self) -> u64 {
        self.0
    }

    const fn bytes(mut self, mut bytes: &[u8]) -> Self {
        while let [first, rest @ ..] = bytes {
            self.0 = (self.0 ^ *first as u64).wrapping_mul(0x100_0000_01b3);
            bytes = rest;
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::Fingerprint;

    #[test]
    fn matches_the_published_fnv_1a_vectors() {
        let hash = |text: &str| {
            Fingerprint(0xcbf2_9ce4_8422_2325)
                .bytes(text.as_bytes())
                .finish()
        };
        assert_eq!(hash("a"), 0xaf63_dc4c_8601_ec8c);
        assert_eq!(hash("foobar"), 0x8594_4171_f739_67e8);
    }

    #[test]
    fn strings_do_not_run_together() {
        assert_ne!(
            Fingerprint::named("ab").text("c"),
            Fingerprint::named("a").text("bc")
        );
    }
}
