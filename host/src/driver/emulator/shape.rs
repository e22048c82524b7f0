//! The GPU that the emulator imitates.

/// The size of an emulated GPU, and the rules by which its SMs split.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct DeviceShape {
    pub(super) name: String,
    pub(super) sms: u32,
    pub(super) compute_capability: (u32, u32),
    pub(super) memory_bytes: u64,
    pub(super) min_group: u32,
    pub(super) group_step: u32,
    pub(super) ungrouped_sms: u32,
}

impl DeviceShape {
    /// A GPU with `sms` SMs (1 to 512), which splits by NVIDIA's guideline for its compute
    /// capability: from 2 in steps of 2 up to 7.x, from 4 in steps of 2 on 8.x, then in steps of 8.
    pub fn new(sms: u32, compute_capability: (u32, u32)) -> Self {
        let (major, minor) = compute_capability;
        let (min_group, group_step) = match major {
            ..=7 => (2, 2),
            8 => (4, 2),
            _ => (8, 8),
        };
        Self {
            name: format!("Emulated sm_{major}{minor}"),
            sms,
            compute_capability,
            memory_bytes: 4 << 30,
            min_group,
            group_step,
            ungrouped_sms: 0,
        }
    }

    /// An H100 SXM: 132 SMs of `sm_90`, whose smallest split is 15 groups of 8 with 12 left over.
    pub fn h100() -> Self {
        Self {
            name: "Emulated H100".to_owned(),
            ..Self::new(132, (9, 0)).ungrouped_sms(12)
        }
    }

    /// A workstation Blackwell: 70 SMs of `sm_120`.
    pub fn workstation_blackwell() -> Self {
        Self::new(70, (12, 0))
    }

    /// The device's memory, 4 GiB by default. The host's memory is used only as it is allocated.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.memory_bytes = bytes;
        self
    }

    /// The smallest group of SMs, and the step by which groups grow.
    pub fn groups(mut self, smallest: u32, step: u32) -> Self {
        self.min_group = smallest;
        self.group_step = step;
        self
    }

    /// How many SMs lie so scattered over the chip that they form no smallest group, although
    /// larger groups can take them in.
    pub fn ungrouped_sms(mut self, count: u32) -> Self {
        self.ungrouped_sms = count;
        self
    }
}
