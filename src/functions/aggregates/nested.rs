//! Runs aggregates over the items of lists: of one list, or of all the lists of a group.

use std::sync::Arc;

use crate::Result;
use crate::columns::Column;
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

    /// The rule's result, given a state of this reduction.
    pub fn result(&self, state: &Expr) -> Expr {
        let parts = self.states.iter().enumerate();
        let parts = parts.map(|(index, (part, _))| (part.expr(), state.field(index)));
        Substitution::new(parts).apply(&self.result)
    }

    pub fn state_type(&self) -> Type {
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

/// The lambdas that follow a given one.
struct After<'a>(usize, &'a dyn Lambdas);

impl Lambdas for After<'_> {
    fn apply(&self, index: usize, arguments: &[Column], parents: &[u32]) -> Result<Column> {
        self.1.apply(self.0 + 1 + index, arguments, parents)
    }
}

impl Accumulator for Several {
    fn add(&mut self, groups: Groups<'_>, items: &[Column], lambdas: &dyn Lambdas) -> Result<()> {
        for (first, part) in &mut self.0 {
            let args = lambdas.apply(*first, items, groups.ids)?.fields();
            part.add(groups, &args, &After(*first, lambdas))?;
        }
        Ok(())
    }

    fn merge(&mut self, groups: Groups<'_>, states: &Column, lambdas: &dyn Lambdas) -> Result<()> {
        for ((first, part), states) in self.0.iter_mut().zip(states.fields()) {
            part.merge(groups, &states, &After(*first, lambdas))?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>, count: usize, lambdas: &dyn Lambdas) -> Result<Column> {
        let parts = self.0.into_iter();
        let states = parts.map(|(first, part)| part.finish(count, &After(first, lambdas)));
        Ok(Column::from_fields(count, states.collect::<Result<_>>()?))
    }
}
