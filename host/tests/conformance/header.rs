//! The numbers behind our public enums, against the toolkit's `cuda.h`.

mod toolkit {
    use olivine::{Attribute, CachePreference, FunctionAttribute, Limit, Scheduling};

    /// `MaxGridDimX` is `MAX_GRID_DIM_X`.
    fn screaming(name: &str) -> String {
        let words = name.chars().map(|c| match c.is_ascii_uppercase() {
            true => format!("_{c}"),
            false => c.to_ascii_uppercase().to_string(),
        });
        words.collect::<String>()[1..].to_owned()
    }

    macro_rules! assertions {
        ($type:ident, $prefix:literal: $($variant:ident $(= $name:ident)?)*) => {
            [$({
                let name = [$(stringify!($name).to_owned(),)? screaming(stringify!($variant))];
                format!("static_assert({}{} == {});\n", $prefix, name[0], $type::$variant as i32)
            }),*].concat()
        };
    }

    #[test]
    #[ignore = "needs the CUDA toolkit"]
    fn enums_match_the_header() {
        let source = [
            "#include <cuda.h>\n".to_owned(),
            assertions!(Attribute, "CU_DEVICE_ATTRIBUTE_":
                MaxThreadsPerBlock MaxBlockDimX MaxBlockDimY MaxBlockDimZ MaxGridDimX MaxGridDimY
                MaxGridDimZ MaxSharedMemoryPerBlock TotalConstantMemory WarpSize
                MaxRegistersPerBlock ClockRate MultiprocessorCount KernelExecTimeout Integrated
                EccEnabled PciBusId PciDeviceId MemoryClockRate GlobalMemoryBusWidth L2CacheSize
                MaxThreadsPerMultiprocessor AsyncEngineCount PciDomainId ComputeCapabilityMajor
                ComputeCapabilityMinor MaxSharedMemoryPerMultiprocessor
                MaxRegistersPerMultiprocessor ManagedMemory ConcurrentManagedAccess
                CooperativeLaunch MaxSharedMemoryPerBlockOptin MaxBlocksPerMultiprocessor
                MemoryPoolsSupported ClusterLaunch),
            assertions!(FunctionAttribute, "CU_FUNC_ATTRIBUTE_":
                MaxThreadsPerBlock SharedBytes = SHARED_SIZE_BYTES ConstantBytes = CONST_SIZE_BYTES
                LocalBytes = LOCAL_SIZE_BYTES Registers = NUM_REGS PtxVersion BinaryVersion
                MaxDynamicSharedBytes = MAX_DYNAMIC_SHARED_SIZE_BYTES
                PreferredSharedCarveout = PREFERRED_SHARED_MEMORY_CARVEOUT
                NonPortableClusterSizeAllowed),
            assertions!(Limit, "CU_LIMIT_":
                StackSize PrintBufferSize = PRINTF_FIFO_SIZE HeapSize = MALLOC_HEAP_SIZE),
            assertions!(CachePreference, "CU_FUNC_CACHE_PREFER_": None Shared L1 Equal),
            assertions!(Scheduling, "CU_CTX_SCHED_": Auto Spin Yield Block = BLOCKING_SYNC),
        ];
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("enums.cpp"), source.concat()).unwrap();
        let mut nvcc = std::process::Command::new("nvcc");
        nvcc.current_dir(folder.path())
            .args(["-std=c++17", "-c", "enums.cpp"]);
        let output = nvcc.output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}
