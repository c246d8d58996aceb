//! Runs typed plans as Polars lazy frames.

mod evaluate;

pub use evaluate::Frame;
