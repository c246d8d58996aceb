//! Gives every column of a file a name of its own.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// Names an unnamed column by its position, and numbers a repeated name. A name that the file
/// itself uses is never given to another column.
pub fn distinct_names(written: Vec<Arc<str>>) -> Vec<Arc<str>> {
    let mut taken: HashSet<Arc<str>> = written.iter().cloned().collect();
    let (mut seen, mut last_numbers) = (HashSet::new(), HashMap::new());
    let distinct = |(position, name): (usize, Arc<str>)| {
        let stem = match &*name {
            "" => format!("column{position}").into(),
            _ if seen.insert(name.clone()) => return name,
            _ => name,
        };
        let number: &mut usize = last_numbers.entry(stem.clone()).or_default();
        let mut candidate = stem.clone();
        while !taken.insert(candidate.clone()) {
            *number += 1;
            candidate = format!("{stem}_{number}").into();
        }
        candidate
    };
    written.into_iter().enumerate().map(distinct).collect()
}
