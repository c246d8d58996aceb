//! Folds. The lambda is run once for each position, on all the lists that are that long.

use std::cmp::Reverse;

use super::{List, over_list, over_list_or};
use crate::Result;
use crate::columns::{Column, Lists, NO_ROW};
use crate::functions::{Call, Function, builtins, convert, expected, scalar, unify};
use crate::plan::{Expr, Input, Lambda, Variable};
use crate::types::Type;

pub const FUNCTIONS: &[Function] = builtins! {
    /// Starts with a state and replaces it with `update(item, state)` for each item in turn.
    "ListFold" = scalar("list, initial, update", list_fold);
    example "ListFold([1, 2, 3], 10, ($item, $state) -> ($state + $item))" => "16";

    /// Like ListFold, but the first state is `init(first item)`. An empty list gives NULL.
    "ListFold1" = scalar("list, init, update", list_fold1);
    example "ListFold1([1, 2, 3], ($x) -> (-$x), ($item, $state) -> ($state + $item))" => "4";

    /// Maps a list while carrying a state: `update(item, state)` gives (new item, new state).
    "ListFoldMap" = scalar("list, initial, update", list_fold_map);
    example "ListFoldMap([1, 2, 3], 0, ($x, $sum) -> (($sum + $x, $sum + $x)))" => "[1, 3, 6]";

    /// Like ListFoldMap, but `init(first item)` gives the first (new item, state).
    "ListFold1Map" = scalar("list, init, update", list_fold1_map);
    example "ListFold1Map([1, 4, 9], ($x) -> ((0, $x)), ($x, $last) -> (($x - $last, $x)))"
        => "[0, 3, 5]";
};

fn list_fold(call: &mut Call<'_>) -> Result<Expr> {
    let is_optional = call.value(0)?.ty().is_optional();
    // An Optional state stays apart from the NULL that a NULL list gives.
    let wrap = |state: Expr| if is_optional { state.just() } else { state };
    let initial = call.value(1)?;
    over_list_or(call, wrap(initial.clone()), |call, list| {
        let (initial, update) = settle(call, &list, initial, Yields::State)?;
        let (ty, parts) = (initial.ty().clone(), (vec![initial], vec![update]));
        Ok(wrap(list.kernel(call, parts, ty, |lists, input| {
            let lanes = Lanes::new(lists, input, Yields::State);
            lanes.with_states(&input.args[1]).last_states()
        })))
    })
}

fn list_fold1(call: &mut Call<'_>) -> Result<Expr> {
    over_list_or(call, Expr::null(), |call, list| {
        let init = list.lambda_argument(call, 1)?;
        let (body, update) = settle(call, &list, init.body, Yields::State)?;
        Ok(list.fold1(call, Lambda { body, ..init }, update))
    })
}

fn list_fold_map(call: &mut Call<'_>) -> Result<Expr> {
    let initial = call.value(1)?;
    over_list(call, |call, list| {
        let (initial, update) = settle(call, &list, initial, Yields::ItemAndState)?;
        let item = update.body.field(0).ty().clone();
        let (ty, parts) = (Type::list(item.clone()), (vec![initial], vec![update]));
        Ok(list.kernel(call, parts, ty, move |lists, input| {
            let lanes = Lanes::new(lists, input, Yields::ItemAndState);
            lanes.with_states(&input.args[1]).new_items(&item)
        }))
    })
}

fn list_fold1_map(call: &mut Call<'_>) -> Result<Expr> {
    over_list(call, |call, list| {
        let mut init = list.lambda_argument(call, 1)?;
        let state = Yields::ItemAndState.state_of(&init.body)?;
        let (state, mut update) = settle(call, &list, state, Yields::ItemAndState)?;
        let items = unify(&[init.body.field(0), update.body.field(0)])?;
        init.body = Expr::tuple(vec![items[0].clone(), state]);
        update.body = Expr::tuple(vec![items[1].clone(), update.body.field(1)]);
        let item = items[0].ty().clone();
        let (ty, parts) = (Type::list(item.clone()), (vec![], vec![update, init]));
        Ok(list.kernel(call, parts, ty, move |lists, input| {
            let lanes = Lanes::new(lists, input, Yields::ItemAndState);
            lanes.started_by_lambda()?.new_items(&item)
        }))
    })
}

impl List {
    /// The last state, or NULL for an empty list. `update` takes the item, then the state.
    pub(super) fn fold1(&self, call: &mut Call<'_>, init: Lambda, update: Lambda) -> Expr {
        let state = init.body.ty().clone();
        let (ty, parts) = (state.clone().optional(), (vec![], vec![update, init]));
        self.kernel(call, parts, ty, move |lists, input| {
            let lanes = Lanes::new(lists, input, Yields::State).started_by_lambda()?;
            let has_items = lists.ranges().map(|range| !range.is_empty()).collect();
            Ok(lanes.last_states()?.just(&state).masked(Some(&has_items)))
        })
    }
}

/// What a fold's lambdas return.
#[derive(Clone, Copy)]
enum Yields {
    State,
    ItemAndState,
}

impl Yields {
    fn state_of(self, result: &Expr) -> Result<Expr> {
        match (self, result.ty()) {
            (Self::State, _) => Ok(result.clone()),
            (_, Type::Tuple(pair)) if pair.len() == 2 => Ok(result.field(1)),
            (_, other) => Err(expected("the lambda to give (item, state)", other)),
        }
    }
}

/// Checks the update lambda, and brings its state and the first one to one type.
fn settle(
    call: &mut Call<'_>,
    list: &List,
    mut first: Expr,
    yields: Yields,
) -> Result<(Expr, Lambda)> {
    let mut check = |state: &Expr| call.lambda(2, &[list.item.clone(), state.ty().clone()]);
    let in_state = |error: crate::Diagnostic| error.context("the new state");
    let mut update = check(&first)?;
    let both = unify(&[first.clone(), yields.state_of(&update.body)?]).map_err(in_state)?;
    if both[0].ty() != first.ty() {
        first = both[0].clone();
        update = check(&first)?;
    }
    let state = convert(&yields.state_of(&update.body)?, first.ty()).map_err(in_state)?;
    update.body = match yields {
        Yields::State => state,
        Yields::ItemAndState => Expr::tuple(vec![update.body.field(0), state]),
    };
    Ok((first, update))
}

/// A lambda of an item and a state.
pub(super) fn combining(
    item: &Type,
    state: &Type,
    combine: impl FnOnce(&Expr, &Expr) -> Result<Expr>,
) -> Result<Lambda> {
    let parameters = vec![Variable::new(item.clone()), Variable::new(state.clone())];
    let body = combine(&parameters[0].expr(), &parameters[1].expr())?;
    Ok(Lambda { parameters, body })
}

const UPDATE: usize = 0;
const INIT: usize = 1;

/// The rows from the longest list to the shortest, so that those still folding come first.
struct Lanes<'a> {
    lists: &'a Lists,
    input: &'a Input<'a>,
    yields: Yields,
    rows: Vec<u32>,
    /// How many items of each list are folded.
    position: usize,
    /// The states of the first lanes.
    states: Column,
    /// The states of the other lanes, in runs, the last lanes first.
    finished: Vec<Column>,
    /// The new items made at each position.
    made: Vec<Column>,
}

impl<'a> Lanes<'a> {
    fn new(lists: &'a Lists, input: &'a Input<'a>, yields: Yields) -> Self {
        let mut rows: Vec<_> = (0..lists.rows() as u32).collect();
        rows.sort_by_key(|&row| Reverse(lists.range(row as usize).len()));
        Self {
            lists,
            input,
            yields,
            rows,
            position: 0,
            states: Column::unit(0),
            finished: Vec::new(),
            made: Vec::new(),
        }
    }

    fn with_states(mut self, states: &Column) -> Self {
        self.states = states.take(&self.rows);
        self
    }

    /// Takes the first states from the first items. Empty lists get none.
    fn started_by_lambda(mut self) -> Result<Self> {
        let items = self.next_items();
        self.step(INIT, &[items])?;
        Ok(self)
    }

    /// The next item of each list that has one.
    fn next_items(&self) -> Column {
        let next = |&row: &u32| self.lists.range(row as usize).nth(self.position);
        let items = self.rows.iter().map_while(next).map(|item| item as u32);
        self.lists.items().take(&items.collect::<Vec<_>>())
    }

    fn step(&mut self, lambda: usize, arguments: &[Column]) -> Result<()> {
        let rows = &self.rows[..arguments[0].len()];
        let results = self.input.lambdas.apply(lambda, arguments, rows)?;
        self.states = match self.yields {
            Yields::State => results,
            Yields::ItemAndState => {
                self.made.push(results.field(0));
                results.field(1)
            }
        };
        self.position += 1;
        Ok(())
    }

    fn run(&mut self) -> Result<()> {
        loop {
            let items = self.next_items();
            let (open, all) = (items.len(), self.states.len());
            if open < all && matches!(self.yields, Yields::State) {
                // A copy, since a slice would keep the states of all lanes at this step alive.
                let done: Vec<_> = (open as u32..all as u32).collect();
                self.finished.push(self.states.take(&done).compacted());
            }
            self.states = self.states.slice(0, open);
            if open == 0 {
                return Ok(());
            }
            self.step(UPDATE, &[items, self.states.clone()])?;
        }
    }

    fn last_states(mut self) -> Result<Column> {
        self.run()?;
        self.finished.push(self.states);
        self.finished.reverse();
        let states = Column::concat(&self.finished);
        let mut lanes = vec![NO_ROW; self.rows.len()];
        for (lane, &row) in self.rows[..states.len()].iter().enumerate() {
            lanes[row as usize] = lane as u32;
        }
        Ok(states.take(&lanes))
    }

    fn new_items(mut self, item: &Type) -> Result<Column> {
        self.run()?;
        let mut sources = vec![0; self.lists.items().len()];
        let places = self.made.iter().enumerate().flat_map(|(position, made)| {
            let rows = self.rows[..made.len()].iter();
            rows.map(move |&row| self.lists.range(row as usize).start + position)
        });
        for (source, place) in places.enumerate() {
            sources[place] = source as u32;
        }
        self.made.push(Column::empty(item));
        let items = Column::concat(&self.made).take(&sources);
        Ok(self.lists.with_items(items))
    }
}
