//! The Unicode module: functions of Utf8 text that count in code points.

pub mod classes;
pub mod folding;
pub mod forms;
pub mod numbers;
pub mod parts;
