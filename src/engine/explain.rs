//! Adds to the drawing of an epoch which scans share a pass, and what the cache would supply.

use super::reading::Reading;
use super::{Execution, states};
use crate::plan::{FingerprintMap, Operator, Plan, Scan, ScanColumn};

impl Execution {
    pub fn explain(&self) -> Vec<String> {
        let mut notes = FingerprintMap::<Vec<String>>::new();
        let mut add = |plan: &Plan, note| {
            let own = notes.entry(plan.id()).or_default();
            if !own.contains(&note) {
                own.push(note);
            }
        };
        for (number, stages) in (1..).zip(self.plans.passes()) {
            let note = format!("shared pass {number}, one of {} scans", stages.len());
            stages
                .iter()
                .for_each(|stage| add(&stage.scan, note.clone()));
        }
        for plan in self.plans.operators() {
            let cached = match plan.operator() {
                Operator::Scan(scan) => self.cached_columns(scan),
                Operator::Aggregate { .. } => self.cached_states(plan),
                _ => None,
            };
            cached.into_iter().for_each(|note| add(plan, note));
        }
        self.plans.explain(&notes)
    }

    fn cached_columns(&self, scan: &Scan) -> Option<String> {
        let names = scan.columns.iter().filter_map(|(_, column)| match column {
            ScanColumn::Stored(name) => Some(&**name),
            _ => None,
        });
        let (names, cache): (Vec<_>, _) = (names.collect(), &self.engine.cache);
        let hits = scan
            .tables
            .iter()
            .filter(|own| cache.has_columns(&own.table, &names));
        let (hits, all) = (hits.count(), scan.tables.len());
        (hits > 0).then(|| format!("cache hit: the columns of {hits} of {all} tables"))
    }

    fn cached_states(&self, aggregate: &Plan) -> Option<String> {
        let mut below = std::iter::successors(Some(aggregate), |plan| plan.inputs().first());
        let scan = below.find_map(|plan| match plan.operator() {
            Operator::Scan(scan) => Some(scan),
            _ => None,
        })?;
        let cache = &self.engine.cache;
        let keys = states::keys(cache, aggregate, &Reading::new(scan).ok()?);
        let hits = keys.iter().flatten().filter(|&&key| cache.contains(key));
        let (hits, all) = (hits.count(), keys.len());
        (hits > 0).then(|| format!("cache hit: the states of {hits} of {all} chunks"))
    }
}
