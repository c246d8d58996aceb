//! Functions over lists. Each works on the items of all rows at once, as one flat column.

mod argument;
pub mod build;
pub mod combine;
pub mod fold;
mod kernel;
pub mod order;
pub mod search;
pub mod select;
pub mod summary;
pub mod transform;

pub use argument::{List, empty_list, over_list, over_list_or};
pub use kernel::{apply_to_items, check_size, gather};
pub use order::lowest;
pub use search::is_present;
