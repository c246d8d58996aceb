//! Functions that replace each item of a list with none, one or several others.

use super::{List, empty_list, over_list};
use crate::Result;
use crate::columns::{Column, Lists};
use crate::functions::structs::part;
use crate::functions::{Call, Function, builtins, expected, scalar};
use crate::plan::{Expr, Lambda, Variable};
use crate::types::Type;

pub const FUNCTIONS: &[Function] = builtins! {
    /// Applies a lambda to each item.
    "ListMap" = scalar("list, lambda", list_map);
    example "ListMap([1, 2], ($x) -> ($x * 2))" => "[2, 4]";

    /// Applies a lambda that returns a list or an Optional to each item, and joins the results.
    "ListFlatMap" = scalar("list, lambda", list_flat_map);
    example "ListFlatMap([1, 2], ($x) -> ([$x, -$x]))" => "[1, -1, 2, -2]";
    example "ListFlatMap(['1', 'x'], ($x) -> (CAST($x AS Int32)))" => "[1]";

    /// Takes one member from each struct, or one element from each tuple.
    "ListExtract" = scalar("list, name", list_extract);
    example "ListExtract([<|a: 1, b: 2|>, <|a: 3, b: 4|>], 'b')" => "[2, 4]";

    /// Drops the NULL items, and the Optional from the item type.
    "ListNotNull" = scalar("list", |call| over_list(call, |call, list| Ok(list.not_null(call))));
    example "ListNotNull([1, NULL, 3])" => "[1, 3]";

    /// Joins a list of lists into one. A NULL among them counts as empty.
    "ListFlatten" = scalar("list", list_flatten);
    example "ListFlatten([[1], NULL, [2, 3]])" => "[1, 2, 3]";

    /// Pairs each item with its number. Numbers start at 0 and go up by 1, unless told otherwise.
    "ListEnumerate" = scalar("list, start?, step?", list_enumerate);
    example "ListEnumerate(['a', 'b'])" => r#"[(0, "a"), (1, "b")]"#;
    example "ListEnumerate(['a', 'b'], 10, 5)" => r#"[(10, "a"), (15, "b")]"#;

    /// Turns a stream into a list. A list is returned as it is, since no list here is lazy.
    "ListCollect" = scalar("list", |call| over_list(call, |_, list| Ok(list.expr)));
    example "ListCollect([1, 2])" => "[1, 2]";
};

impl List {
    /// A lambda of one item.
    pub fn lambda(&self, body: impl FnOnce(Expr) -> Result<Expr>) -> Result<Lambda> {
        let item = Variable::new(self.item.clone());
        let body = body(item.expr())?;
        let parameters = vec![item];
        Ok(Lambda { parameters, body })
    }

    pub fn map(&self, call: &mut Call<'_>, lambda: Lambda) -> Self {
        let item = lambda.body.ty().clone();
        let expr = self.run_on_results(call, lambda, Type::list(item.clone()), Lists::with_items);
        Self { expr, item }
    }

    pub(super) fn not_null(&self, call: &mut Call<'_>) -> Expr {
        match self.item.clone() {
            Type::Null => empty_list(),
            Type::Optional(item) => self.run(call, Type::List(item.clone()), move |lists| {
                let present = lists.items().valid_rows();
                let unwrapped = lists.with_items(lists.items().clone().unwrapped(&item));
                unwrapped.lists().retain(&present)
            }),
            _ => self.expr.clone(),
        }
    }

    fn flatten(&self, call: &mut Call<'_>) -> Result<Expr> {
        let item = match self.item.required() {
            Type::Null | Type::EmptyList => return Ok(empty_list()),
            inner => inner.item(),
        };
        let item = item.ok_or_else(|| expected("a list of lists", self.expr.ty()))?;
        Ok(self.run(call, Type::list(item.clone()), |outer| {
            let inner = outer.items().lists();
            let mut lengths = inner.ranges().map(|range| range.len());
            let total = |count| lengths.by_ref().take(count).sum();
            let counts = outer.ranges().map(|range| range.len());
            Column::from_lists(counts.map(total), inner.items().clone())
        }))
    }

    /// The argument at `index`, checked as a lambda of one item.
    pub(super) fn lambda_argument(&self, call: &mut Call<'_>, index: usize) -> Result<Lambda> {
        self.lambda(|item| call.apply(index, &[item]))
    }
}

fn list_map(call: &mut Call<'_>) -> Result<Expr> {
    over_list(call, |call, list| {
        let lambda = list.lambda_argument(call, 1)?;
        Ok(list.map(call, lambda).expr)
    })
}

fn list_flat_map(call: &mut Call<'_>) -> Result<Expr> {
    over_list(call, |call, list| {
        let lambda = list.lambda_argument(call, 1)?;
        let mapped = list.map(call, lambda);
        match &mapped.item {
            Type::Optional(_) | Type::Null => Ok(mapped.not_null(call)),
            Type::List(_) | Type::Stream(_) | Type::EmptyList => mapped.flatten(call),
            other => Err(expected("the lambda to give a list or an Optional", other)),
        }
    })
}

fn list_flatten(call: &mut Call<'_>) -> Result<Expr> {
    over_list(call, |call, list| list.flatten(call))
}

fn list_extract(call: &mut Call<'_>) -> Result<Expr> {
    let name = call.label(1)?;
    over_list(call, |call, list| {
        let lambda = list.lambda(|item| part(&item, &name))?;
        Ok(list.map(call, lambda).expr)
    })
}

fn list_enumerate(call: &mut Call<'_>) -> Result<Expr> {
    let mut number = |index, default: u8| match index < call.args.len() {
        true => call.value_as(index, &Type::Uint64),
        false => Ok(Expr::integer(Type::Uint64, default)),
    };
    let numbering = vec![number(1, 0)?, number(2, 1)?];
    over_list(call, |call, list| {
        let ty = Type::list(Type::tuple([Type::Uint64, list.item.clone()]));
        Ok(list.kernel(call, (numbering, vec![]), ty, |lists, input| {
            let (starts, steps) = (input.args[1].values::<u64>(), input.args[2].values());
            let mut numbers = Vec::with_capacity(lists.items().len());
            for ((range, start), &step) in lists.ranges().zip(starts).zip(steps) {
                let number = |index: u64| start.wrapping_add(index.wrapping_mul(step));
                numbers.extend((0..range.len() as u64).map(number));
            }
            let fields = vec![Column::from_vec(numbers), lists.items().clone()];
            Ok(lists.with_items(Column::from_fields(lists.items().len(), fields)))
        }))
    })
}
