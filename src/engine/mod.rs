//! Runs typed plans as Polars lazy frames.

mod captures;
mod evaluate;

pub use evaluate::Frame;
