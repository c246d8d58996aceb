//! Runs aggregates over the items of lists: of one list, or of all the lists of a group.

use std::sync::Arc;

use super::collect::items_of;
use super::{map_present, settled};
use crate::Result;
use crate::columns::{Column, KeySet, NO_ROW};
use crate::functions::lists::apply_to_items;
use crate::functions::{Aggregates, GroupSize};
use crate::plan::{
    Accumulator, Aggregation, Expr, Fingerprint, Groups, Kernel, Lambda, Lambdas, Substitution,
    Variable,
};
use crate::types::Type;

/// Whatever states a rule asked for over one item, run as a single accumulator of such items.
pub struct Reduction {
    states: Vec<(Variable, Aggregation)>,
    /// For each state, one that gives its arguments from the item, and then its own.
    lambdas: Vec<Lambda>,
    result: Expr,
}

impl Reduction {
    pub fn new(
        item: &Type,
        size: GroupSize,
        rule: impl FnOnce(Expr, &mut Aggregates) -> Result<Expr>,
    ) -> Result<Self> {
        let (item, mut aggregates) = (Variable::new(item.clone()), Aggregates::new(size));
        let result = rule(item.expr(), &mut aggregates)?;
        let mut lambdas = Vec::new();
        for (_, aggregation) in &aggregates.states {
            let (parameters, body) = (vec![item.clone()], Expr::tuple(aggregation.args.clone()));
            lambdas.push(Lambda { parameters, body });
            lambdas.extend(aggregation.lambdas.iter().cloned());
        }
        let states = aggregates.states;
        Ok(Self {
            states,
            lambdas,
            result,
        })
    }

    /// The result over the items of each list. A NULL list counts as an empty one.
    pub fn of_list(&self, list: Expr) -> Expr {
        let kernel = Kernel::new("ListAggregate", [list], self.state_type());
        let kernel = self.lambdas.iter().cloned().fold(kernel, Kernel::lambda);
        let start = self.start();
        let state = kernel.detail(self.detail()).run_lambdas(move |input| {
            let (lists, mut accumulator) = (input.args[0].lists(), start());
            let (count, ids) = (input.rows, &lists.parents());
            accumulator.add(
                Groups { count, ids },
                &[lists.items().clone()],
                input.lambdas,
            )?;
            accumulator.finish(count, input.lambdas)
        });
        self.result(&state)
    }

    /// The result over the items of all the lists of a group.
    pub fn of_all_lists(&self, list: Expr, aggregates: &mut Aggregates) -> Expr {
        let start = self.start();
        let start = move || Box::new(Flattening(start())) as _;
        let state = Aggregation::new(
            "FLATTEN",
            vec![list],
            self.state_type(),
            self.detail(),
            start,
        );
        self.result(&self.ask(state, aggregates))
    }

    /// A list of the results over the first items of a group's lists, over their second items and
    /// so on, as far as the shortest list goes. It is NULL where there is no list.
    pub fn of_each_place(&self, list: Expr, aggregates: &mut Aggregates) -> Result<Expr> {
        let start = self.start();
        let start = move || {
            Box::new(PlaceByPlace {
                inner: start(),
                places: KeySet::default(),
                shortest: Vec::new(),
            }) as _
        };
        let (args, states) = (vec![list.clone()], Type::list(self.state_type()).optional());
        let states = Aggregation::new("MULTI_AGGREGATE", args, states, self.detail(), start);
        let states = settled(self.ask(states, aggregates), &list, aggregates.size);
        map_present(&states, |states| {
            map_items(states, |state| Ok(self.result(state)))
        })
    }

    fn ask(&self, mut state: Aggregation, aggregates: &mut Aggregates) -> Expr {
        state.lambdas.clone_from(&self.lambdas);
        aggregates.state(state)
    }

    /// The rule's result, given a state of this reduction.
    fn result(&self, state: &Expr) -> Expr {
        let parts = self.states.iter().enumerate();
        let parts = parts.map(|(index, (part, _))| (part.expr(), state.field(index)));
        Substitution::new(parts).apply(&self.result)
    }

    fn state_type(&self) -> Type {
        Type::tuple(self.states.iter().map(|(state, _)| state.ty().clone()))
    }

    fn detail(&self) -> Fingerprint {
        let aggregations = self.states.iter().map(|(_, aggregation)| aggregation);
        Fingerprint::of(aggregations.collect::<Vec<_>>())
    }

    fn start(&self) -> Arc<dyn Fn() -> Box<dyn Accumulator> + Send + Sync> {
        let mut first_lambda = 0;
        let part = |(_, aggregation): &(_, Aggregation)| {
            let part = (first_lambda, aggregation.start.clone());
            first_lambda += 1 + aggregation.lambdas.len();
            part
        };
        let parts: Vec<_> = self.states.iter().map(part).collect();
        Arc::new(move || {
            let started = parts.iter().map(|(lambda, start)| (*lambda, start()));
            Box::new(Several(started.collect()))
        })
    }
}

/// The accumulators of a [`Reduction`], each with the index of its first lambda.
struct Several(Vec<(usize, Box<dyn Accumulator>)>);

/// The lambdas from a given index on.
pub struct LambdasFrom<'a>(pub usize, pub &'a dyn Lambdas);

impl Lambdas for LambdasFrom<'_> {
    fn apply(&self, index: usize, arguments: &[Column], parents: &[u32]) -> Result<Column> {
        self.1.apply(self.0 + index, arguments, parents)
    }
}

impl Accumulator for Several {
    fn add(&mut self, groups: Groups<'_>, items: &[Column], lambdas: &dyn Lambdas) -> Result<()> {
        for (first, part) in &mut self.0 {
            let args = lambdas.apply(*first, items, groups.ids)?.fields();
            part.add(groups, &args, &LambdasFrom(*first + 1, lambdas))?;
        }
        Ok(())
    }

    fn merge(&mut self, groups: Groups<'_>, states: &Column, lambdas: &dyn Lambdas) -> Result<()> {
        for ((first, part), states) in self.0.iter_mut().zip(states.fields()) {
            part.merge(groups, &states, &LambdasFrom(*first + 1, lambdas))?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>, count: usize, lambdas: &dyn Lambdas) -> Result<Column> {
        let parts = self.0.into_iter();
        let states =
            parts.map(|(first, part)| part.finish(count, &LambdasFrom(first + 1, lambdas)));
        Ok(Column::from_fields(count, states.collect::<Result<_>>()?))
    }
}

/// Feeds the items of lists to an accumulator of items.
struct Flattening(Box<dyn Accumulator>);

impl Accumulator for Flattening {
    fn add(&mut self, groups: Groups<'_>, args: &[Column], lambdas: &dyn Lambdas) -> Result<()> {
        let (ids, items) = items_of(groups, &args[0]);
        let ids = &ids;
        self.0.add(Groups { ids, ..groups }, &[items], lambdas)
    }

    fn merge(&mut self, groups: Groups<'_>, states: &Column, lambdas: &dyn Lambdas) -> Result<()> {
        self.0.merge(groups, states, lambdas)
    }

    fn finish(self: Box<Self>, count: usize, lambdas: &dyn Lambdas) -> Result<Column> {
        self.0.finish(count, lambdas)
    }
}

/// Makes each place in the lists of a group a group of its own, for an accumulator of items.
struct PlaceByPlace {
    inner: Box<dyn Accumulator>,
    places: KeySet,
    /// The length of each group's shortest list, or [`NO_ROW`] where it has none.
    shortest: Vec<u32>,
}

/// A group and a place for each item of lists of these lengths.
fn place_keys(lengths: impl Iterator<Item = (u32, u32)>) -> [Column; 2] {
    let places = lengths.flat_map(|(group, length)| (0..length).map(move |place| (group, place)));
    <[Vec<u32>; 2]>::from(places.unzip()).map(Column::from_vec)
}

impl PlaceByPlace {
    /// The items of the lists, and the inner group of each.
    fn spread(&mut self, groups: Groups<'_>, column: &Column) -> (Vec<u32>, Column) {
        let lists = column.lists();
        self.shortest.resize(groups.count, NO_ROW);
        for row in column.valid_rows().true_idx_iter() {
            let shortest = &mut self.shortest[groups.ids[row] as usize];
            *shortest = (lists.range(row).len() as u32).min(*shortest);
        }
        let lengths = lists.ranges().map(|range| range.len() as u32);
        let keys = place_keys(groups.ids.iter().copied().zip(lengths));
        (self.places.insert(&keys), lists.items().clone())
    }
}

impl Accumulator for PlaceByPlace {
    fn add(&mut self, groups: Groups<'_>, args: &[Column], lambdas: &dyn Lambdas) -> Result<()> {
        let (ids, items) = self.spread(groups, &args[0]);
        let (count, ids) = (self.places.len(), &ids);
        self.inner.add(Groups { count, ids }, &[items], lambdas)
    }

    fn merge(&mut self, groups: Groups<'_>, states: &Column, lambdas: &dyn Lambdas) -> Result<()> {
        let (ids, states) = &self.spread(groups, states);
        let count = self.places.len();
        self.inner.merge(Groups { count, ids }, states, lambdas)
    }

    fn finish(mut self: Box<Self>, count: usize, lambdas: &dyn Lambdas) -> Result<Column> {
        self.shortest.resize(count, NO_ROW);
        let length = |&shortest: &u32| if shortest == NO_ROW { 0 } else { shortest };
        let lengths = self.shortest.iter().map(length);
        let places = self.places.find(&place_keys((0..).zip(lengths.clone())));
        let states = self.inner.finish(self.places.len(), lambdas)?.take(&places);
        let validity = self
            .shortest
            .iter()
            .map(|&shortest| shortest != NO_ROW)
            .collect();
        let lists = Column::from_lists(lengths.map(|length| length as usize), states);
        Ok(lists.with_validity(Some(validity)))
    }
}

/// Replaces each item of a list.
pub fn map_items(list: &Expr, change: impl FnOnce(&Expr) -> Result<Expr>) -> Result<Expr> {
    let Some(item) = list.ty().item() else {
        return Ok(list.clone());
    };
    let item = Variable::new(item.clone());
    let (body, parameters) = (change(&item.expr())?, vec![item]);
    let kernel = Kernel::new("ListMap", [list.clone()], Type::list(body.ty().clone()));
    Ok(kernel
        .lambda(Lambda { parameters, body })
        .run_lambdas(|input| {
            let lists = input.args[0].lists();
            Ok(lists.with_items(apply_to_items(&lists, input)?))
        }))
}

/// Replaces each field of a tuple or struct. Where the whole is NULL, so is each field.
pub fn map_fields(record: &Expr, mut change: impl FnMut(&Expr) -> Result<Expr>) -> Result<Expr> {
    let ty = record.ty().required();
    let field = |index| change(&map_present(record, |record| Ok(record.field(index)))?);
    let fields = (0..ty.parts().len())
        .map(field)
        .collect::<Result<Vec<_>>>()?;
    Ok(match ty {
        Type::Struct(members) => {
            Expr::structure(members.iter().map(|member| member.name.clone()).zip(fields))
        }
        _ => Expr::tuple(fields),
    })
}
