//! Choosing a kernel, and how to spread a product over the SMs that it has.

use olivine_algorithms_kernels::gemm::{
    FMA, FMA_SKINNY, Geometry, K_GRAIN, MMA, MMA_SKINNY, MMA_SKINNY_ON_HOPPER, WGMMA,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kernel {
    Fma,
    FmaSkinny,
    Mma,
    MmaSkinny,
    MmaSkinnyOnHopper,
    Wgmma,
}

impl Kernel {
    /// The kernels that have a body in PTX for `target`, given the first target whose tensor cores
    /// take the element. Only `f32` has none at all.
    pub fn available(target: &str, tensor_cores_from: Option<u32>) -> &'static [Self] {
        let digits = target.trim_matches(|letter: char| !letter.is_ascii_digit());
        let sm: u32 = digits.parse().unwrap_or(0);
        match tensor_cores_from {
            None => &[Self::Fma, Self::FmaSkinny],
            Some(_) if target == "sm_90a" => &[Self::Wgmma, Self::MmaSkinnyOnHopper],
            Some(_) if sm >= 80 => &[Self::Mma, Self::MmaSkinny],
            Some(first) if sm >= first => &[Self::Mma],
            Some(_) => &[Self::Fma],
        }
    }

    pub fn uses_tensor_cores(self) -> bool {
        !matches!(self, Self::Fma | Self::FmaSkinny)
    }

    pub fn geometry(self) -> Geometry {
        match self {
            Self::Fma => FMA,
            Self::FmaSkinny => FMA_SKINNY,
            Self::Mma => MMA,
            Self::MmaSkinny => MMA_SKINNY,
            Self::MmaSkinnyOnHopper => MMA_SKINNY_ON_HOPPER,
            Self::Wgmma => WGMMA,
        }
    }

    /// How many blocks keep an SM busy, and about how many nanoseconds they take for each k, if C has
    /// `m` rows.
    fn pace(self, m: u32) -> (u64, f64) {
        match self {
            Self::Fma => (2, 160.0),
            Self::FmaSkinny => (3, 100.0),
            Self::Mma => (2, 30.0),
            Self::MmaSkinny => (2, 3.8),
            Self::MmaSkinnyOnHopper => (1, 3.0),
            Self::Wgmma if m <= SHORT => (1, 5.7),
            Self::Wgmma => (1, 10.0),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Plan {
    pub kernel: Kernel,
    /// Blocks in a cluster, one above the other.
    pub cluster: u32,
    pub splits: u32,
    pub split_length: u32,
}

/// The most rows that count as few.
pub(super) const SHORT: u32 = 64;

/// What adding up partial sums costs: a launch, and the bytes of each through an SM and through L2.
const LAUNCH_NS: f64 = 3000.0;
const BYTES_PER_NS_OF_SM: f64 = 40.0;
const BYTES_PER_NS: f64 = 2000.0;
const MEMORY_BYTES_PER_NS: f64 = 3000.0;

impl Plan {
    /// The plan that should be quickest for sides that are all at least 1.
    pub fn choose(kernels: &[Kernel], [m, n, k]: [u32; 3], sms: u32) -> Self {
        let mut best = (f64::INFINITY, Self::new(kernels[0], 1, 1, k));
        for &kernel in kernels {
            // Each row of its tiles reads all of B.
            if matches!(kernel, Kernel::MmaSkinny | Kernel::MmaSkinnyOnHopper) && m > SHORT {
                continue;
            }
            // Of two plans that are as quick, the earlier wins. Pairs fetch a third less.
            let clusters: &[u32] = if kernel == Kernel::Wgmma && sms > 1 {
                &[2, 1]
            } else {
                &[1]
            };
            for &cluster in clusters {
                let whole = Self::new(kernel, cluster, 1, k);
                // Cutting k pays only while SMs would otherwise be idle.
                let most_splits =
                    (whole.places(m, sms) / whole.tiles(m, n)).clamp(1, k.div_ceil(K_GRAIN).into());
                for splits in 1..=most_splits as u32 {
                    let plan = Self::new(kernel, cluster, splits, k);
                    let time = plan.nanoseconds(m, n, sms);
                    if time < best.0 {
                        best = (time, plan);
                    }
                }
            }
        }
        best.1
    }

    fn new(kernel: Kernel, cluster: u32, splits: u32, k: u32) -> Self {
        let split_length = k.div_ceil(splits).next_multiple_of(K_GRAIN);
        Self {
            kernel,
            cluster,
            splits: k.div_ceil(split_length),
            split_length,
        }
    }

    /// The pieces of work, each for one cluster.
    fn tiles(&self, m: u32, n: u32) -> u64 {
        let Geometry { rows, columns, .. } = self.kernel.geometry();
        u64::from(m.div_ceil(rows * self.cluster))
            * u64::from(n.div_ceil(columns))
            * u64::from(self.splits)
    }

    /// The clusters that run at once.
    fn places(&self, m: u32, sms: u32) -> u64 {
        u64::from(sms / self.cluster) * self.kernel.pace(m).0
    }

    /// The blocks to launch. Hopper's kernel loops over tiles, and the others take one each.
    pub fn blocks(&self, m: u32, n: u32, sms: u32) -> u64 {
        let tiles = self.tiles(m, n);
        u64::from(self.cluster)
            * if self.kernel == Kernel::Wgmma {
                tiles.min(self.places(m, sms))
            } else {
                tiles
            }
    }

    fn nanoseconds(&self, m: u32, n: u32, sms: u32) -> f64 {
        let waves = self.tiles(m, n).div_ceil(self.places(m, sms));
        let mut multiplying = waves as f64 * f64::from(self.split_length) * self.kernel.pace(m).1;
        if self.kernel.uses_tensor_cores() {
            // More blocks cannot help once reading B is the limit.
            let k = f64::from(self.split_length) * f64::from(self.splits);
            multiplying = multiplying.max(2.0 * f64::from(n) * k / MEMORY_BYTES_PER_NS);
        }
        let bytes = 8.0 * f64::from(m) * f64::from(n) * f64::from(self.splits);
        let adding = LAUNCH_NS + bytes / BYTES_PER_NS.min(BYTES_PER_NS_OF_SM * f64::from(sms));
        if self.splits > 1 {
            multiplying + adding
        } else {
            multiplying
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_target_gets_the_cores_that_it_has() {
        assert_eq!(Kernel::available("sm_75", Some(80)), [Kernel::Fma]);
        assert_eq!(Kernel::available("sm_75", Some(75)), [Kernel::Mma]);
        assert_eq!(
            Kernel::available("sm_90", Some(80)),
            [Kernel::Mma, Kernel::MmaSkinny]
        );
        assert_eq!(
            Kernel::available("sm_90a", Some(80)),
            [Kernel::Wgmma, Kernel::MmaSkinnyOnHopper]
        );
        assert_eq!(
            Kernel::available("sm_120a", Some(80)),
            [Kernel::Mma, Kernel::MmaSkinny]
        );
        assert_eq!(
            Kernel::available("sm_90a", None),
            [Kernel::Fma, Kernel::FmaSkinny]
        );
    }

    #[test]
    fn a_plan_follows_its_partition() {
        let plan = |sides, sms| Plan::choose(Kernel::available("sm_90a", Some(80)), sides, sms);
        assert_eq!(
            (plan([4096; 3], 132).cluster, plan([4096; 3], 132).splits),
            (2, 1)
        );
        assert_eq!(plan([4096; 3], 16).blocks(4096, 4096, 16), 16);
        assert_eq!(plan([128, 256, 4096], 132).kernel, Kernel::Wgmma);
        assert!(plan([128, 256, 4096], 132).splits > 1);
        for (sms, kernel) in [
            (132, Kernel::MmaSkinnyOnHopper),
            (64, Kernel::MmaSkinnyOnHopper),
            (16, Kernel::Wgmma),
        ] {
            let skinny = plan([16, 4096, 4096], sms);
            assert_eq!((skinny.kernel, skinny.splits), (kernel, 1), "on {sms} SMs");
        }
        assert_eq!(
            Plan::choose(Kernel::available("sm_80", None), [16, 4096, 4096], 132).kernel,
            Kernel::FmaSkinny
        );
    }

    #[test]
    fn the_parts_of_k_cover_it_and_none_is_empty() {
        let sides = [1, 63, 64, 65, 1000, 4097, 1 << 20, (1 << 31) - 1024];
        for kernel in [Kernel::Fma, Kernel::FmaSkinny, Kernel::Mma, Kernel::Wgmma] {
            for (m, k) in sides.into_iter().flat_map(|m| sides.map(|k| (m, k))) {
                for sms in [1, 2, 7, 132] {
                    let plan = Plan::choose(&[kernel], [m, 100, k], sms);
                    let length = u64::from(plan.split_length);
                    assert!(length * u64::from(plan.splits - 1) < k.into(), "{plan:?}");
                    assert!(length * u64::from(plan.splits) >= k.into(), "{plan:?}");
                    let blocks = plan.blocks(m, 100, sms);
                    assert!(
                        blocks > 0 && blocks.is_multiple_of(plan.cluster.into()),
                        "{plan:?}"
                    );
                }
            }
        }
    }
}
