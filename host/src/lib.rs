//! Launch GPU kernels on green-context partitions of an NVIDIA GPU, or on an emulator.

mod device;
mod driver;
mod error;
mod launch;
mod memory;
mod module;
pub mod nvrtc;
mod ordering;
mod panics;
pub mod partition;
mod plan_file;
mod stream;
mod sync;
mod tensor_map;
pub mod typed;

pub use device::{Attribute, CachePreference, Device, Limit, MemoryInfo, Scheduling};
pub use driver::{DeviceShape, EmulatorOptions};
pub use error::{Error, ErrorKind, Result};
pub use half::{bf16, f16};
pub use launch::{ArgList, Dim3, KernelArg, KernelArgs, KernelPtr, LaunchConfig};
pub use memory::{
    AnyBuffer, Buffer, DType, Destination, DynBuffer, Element, HostBuffer, HostRead, HostWrite,
    Slice, Source, View, ViewMut,
};
pub use module::{Function, FunctionAttribute, LoadOptions, Module};
#[doc(hidden)]
pub use olivine_device as __device;
pub use olivine_device::__private::for_host::{AnyBits, DeviceCopy, Zeroable};
pub use panics::KernelPanic;
pub use partition::{Partition, Share};
pub use plan_file::PlanFile;
pub use stream::{Completion, Event, Graph, Lendable, Priority, Rows, Stream};
#[doc(no_inline)]
pub use typed::Kernel;
pub use tensor_map::{Swizzle, TensorLayout, TensorMap};
