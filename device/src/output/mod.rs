//! Buffers that a kernel writes without races: each element belongs to one thread.
//!
//! The rule of ownership is part of the parameter's type, so all threads agree on it.
//!
//! | parameter | a thread owns | the host passes |
//! |---|---|---|
//! | [`Output<T>`] | its element, and the rest of its grid-stride walk | `&mut buffer` |
//! | [`Output<T, PerBlock>`], [`Output<T, PerWarp>`] | its group's elements, if it is the group's first | `&mut buffer` |
//! | [`OutputChunks<T, N>`] | runs of `N` elements | `&mut buffer` |
//! | [`OutputRows<T>`] | its columns of its block's rows | a matrix |
//! | [`OutputTiles<T, R, C>`] | an `R` × `C` tile | a matrix |

mod chunks;
mod elements;
mod owner;
mod rows;
mod tiles;

pub use chunks::{Chunks, OutputChunks};
pub use elements::{Elements, Output};
pub use owner::{Owner, PerBlock, PerThread, PerWarp};
pub use rows::{OutputRows, Rows};
pub use tiles::{OutputTiles, TileElements};
