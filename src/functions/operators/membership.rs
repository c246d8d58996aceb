//! IN, with YQL's own rules for NULL or, under a pragma, the standard ones.

use std::sync::OnceLock;

use indexmap::IndexMap;

use super::compare::result_type;
use super::keys::{compared_with_itself, key_column};
use super::outcomes::{Operand, Outcome, outcomes};
use super::{compare, list, unknown};
use crate::Result;
use crate::columns::{Bitmap, Column, KeySet, NO_ROW, set_rows};
use crate::config::Pragmas;
use crate::functions::elementwise::{pass_nulls, test};
use crate::functions::expected;
use crate::plan::{Comparison, Expr, Input, Kernel};
use crate::types::Type;
use crate::types::conversion::{Relation, key_type};

/// Up to this many items are compared one by one, which beats hashing the value.
const FEW_ITEMS: usize = 6;

/// How many comparisons of a value with an item are made at once.
const PAIRS_AT_ONCE: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum NullRule {
    /// The result is NULL just where the value holds a NULL. NULL items match nothing.
    Yql,
    /// The result is that of comparing with each item, joined by OR.
    Ansi,
}

/// `value IN collection`, over a list, a tuple, or the keys of a dictionary.
pub fn contains(value: &Expr, collection: &Expr, pragmas: &Pragmas) -> Result<Expr> {
    let rule = if pragmas.ansi_in {
        NullRule::Ansi
    } else {
        NullRule::Yql
    };
    let literals = collection
        .as_constant()
        .map_or(&[][..], |list| list.items());
    match collection.ty().required() {
        Type::Null => Ok(unknown()),
        Type::Tuple(types) => Expr::lift(std::slice::from_ref(collection), |tuple| {
            let item = |(index, ty): (usize, &Type)| tuple[0].form_field(index, ty.clone());
            among(value, types.iter().enumerate().map(item).collect(), rule)
        }),
        Type::EmptyList | Type::EmptyDict => Expr::lift(std::slice::from_ref(collection), |_| {
            among(value, Vec::new(), rule)
        }),
        Type::List(item)
            if !collection.ty().is_optional() && (1..=FEW_ITEMS).contains(&literals.len()) =>
        {
            let item =
                |literal: &crate::types::Value| Expr::constant((**item).clone(), literal.clone());
            among(value, literals.iter().map(item).collect(), rule)
        }
        Type::List(item) | Type::Stream(item) | Type::Dict(item, _) => {
            search(value, collection, item, rule)
        }
        _ => Err(expected(
            "a list, a tuple, a dictionary or a subquery after IN",
            collection.ty(),
        )),
    }
}

/// IN over separate items, whose types may differ.
fn among(value: &Expr, items: Vec<Expr>, rule: NullRule) -> Result<Expr> {
    let (mut tests, mut closed) = (Vec::new(), IndexMap::<Type, Vec<Expr>>::new());
    let plain = !items.is_empty() && items.iter().all(|item| item.ty().is_data());
    for item in items {
        match item.is_closed() {
            true => closed.entry(item.ty().clone()).or_default().push(item),
            false => tests.push(compare(Comparison::Equal, value, &item)?),
        }
    }
    for (ty, items) in closed {
        if items.len() > FEW_ITEMS {
            tests.push(search(value, &list(&items)?, &ty, rule)?);
            continue;
        }
        for item in items {
            tests.push(compare(Comparison::Equal, value, &item)?);
        }
    }
    let (any, ty) = (Expr::or(tests), value.ty().clone());
    Ok(match rule {
        NullRule::Ansi if may_hold_null(&ty) => any.or_null(),
        NullRule::Ansi => any,
        NullRule::Yql if plain => any,
        NullRule::Yql => {
            let result = if may_hold_null(&ty) {
                Type::Bool.optional()
            } else {
                Type::Bool
            };
            Kernel::new("IN", [any, value.clone()], result)
                .detail(())
                .run(move |input| {
                    let known = without_null(&input.args[1], &ty);
                    Column::from_bits(input.args[0].true_rows()).with_validity(Some(known))
                })
        }
    })
}

fn may_hold_null(ty: &Type) -> bool {
    ty.contains(&mut |part| part.is_nullable())
}

/// The rows that hold no NULL at any depth.
fn without_null(column: &Column, ty: &Type) -> Bitmap {
    match ty.required() {
        inner if may_hold_null(inner) => !&compared_with_itself(column, ty, Outcome::Unknown),
        _ => column.valid_rows(),
    }
}

/// IN over a list or dictionary.
fn search(value: &Expr, collection: &Expr, item: &Type, rule: NullRule) -> Result<Expr> {
    let compared = result_type(value.ty(), item, Relation::Equality)?;
    let optional = collection.ty().is_optional()
        || may_hold_null(value.ty())
        || (rule == NullRule::Ansi && compared.is_optional());
    let search = Search {
        value: value.ty().clone(),
        item: item.clone(),
        key: key_type(value.ty(), item),
        in_keys: matches!(collection.ty().required(), Type::Dict(..)),
        rule,
        shared: collection.is_closed().then(OnceLock::new),
    };
    let ty = if optional {
        Type::Bool.optional()
    } else {
        Type::Bool
    };
    let kernel = Kernel::new("IN", [value.clone(), collection.clone()], ty);
    Ok(kernel
        .broadcasting()
        .detail(rule)
        .run(move |input| search.run(input)))
}

struct Search {
    value: Type,
    item: Type,
    /// `None` where no value can equal an item.
    key: Option<Type>,
    in_keys: bool,
    rule: NullRule,
    /// Present where every row has the same collection, which is then indexed once.
    shared: Option<OnceLock<Index>>,
}

struct Index {
    items: Column,
    keys: KeySet,
    items_with_null: Vec<u32>,
}

/// For each row, whether some item equals its value, and whether a NULL leaves one open.
struct Matches {
    found: Bitmap,
    open: Bitmap,
}

impl Search {
    fn run(&self, input: &Input<'_>) -> Column {
        let (values, collections) = (input.args[0].expand(input.rows), &input.args[1]);
        let Matches { found, open } = match &self.shared {
            Some(shared) => self.probe(&values, shared.get_or_init(|| self.index(collections))),
            None => {
                let lists = collections.lists();
                let pairs = |row| lists.range(row).map(move |item| (row as u32, item as u32));
                self.scan(
                    &values,
                    &self.items(lists.items()),
                    (0..input.rows).flat_map(pairs),
                )
            }
        };
        let known = match self.rule {
            NullRule::Yql => without_null(&values, &self.value),
            NullRule::Ansi => &found | &!&open,
        };
        pass_nulls(
            Column::from_bits(found).with_validity(Some(known)),
            &input.args[1..],
        )
    }

    fn items(&self, entries: &Column) -> Column {
        if self.in_keys {
            entries.field(0)
        } else {
            entries.clone()
        }
    }

    fn index(&self, collection: &Column) -> Index {
        let (items, mut keys) = (self.items(collection.lists().items()), KeySet::default());
        if let Some(key) = &self.key {
            let column = key_column(&items, &self.item, key);
            keys.insert(&[column.filter(&column.valid_rows())]);
        }
        let items_with_null = set_rows(&!&without_null(&items, &self.item));
        Index {
            items,
            keys,
            items_with_null,
        }
    }

    fn probe(&self, values: &Column, index: &Index) -> Matches {
        let none = Bitmap::new_zeroed(values.len());
        let found = self.key.as_ref().map_or_else(
            || none.clone(),
            |key| {
                test(
                    &index.keys.find(&[key_column(values, &self.value, key)]),
                    |id| id != NO_ROW,
                )
            },
        );
        if self.rule == NullRule::Yql || index.items.is_empty() {
            return Matches { found, open: none };
        }
        let complete = without_null(values, &self.value);
        if self.key.as_ref().is_some_and(Type::is_data) {
            let open = if index.items_with_null.is_empty() {
                !&complete
            } else {
                !&none
            };
            return Matches { found, open };
        }
        // A NULL inside a container leaves a comparison open only if the other parts agree.
        let all_items: Vec<_> = (0..index.items.len() as u32).collect();
        let pairs = set_rows(&!&found).into_iter().flat_map(|row| {
            let hashed = self.key.is_some() && complete.get_bit(row as usize);
            let items = if hashed {
                &index.items_with_null
            } else {
                &all_items
            };
            items.iter().map(move |&item| (row, item))
        });
        Matches {
            open: self.scan(values, &index.items, pairs).open,
            found,
        }
    }

    /// Compares the given pairs of a row and an item.
    fn scan(
        &self,
        values: &Column,
        items: &Column,
        mut pairs: impl Iterator<Item = (u32, u32)>,
    ) -> Matches {
        let (mut found, mut open) = (vec![false; values.len()], vec![false; values.len()]);
        loop {
            let (rows, item_rows): (Vec<_>, Vec<_>) = pairs.by_ref().take(PAIRS_AT_ONCE).unzip();
            if rows.is_empty() {
                return Matches {
                    found: found.into(),
                    open: open.into(),
                };
            }
            let left = Operand {
                column: values.clone(),
                ty: &self.value,
                rows: rows.into(),
            };
            let right = Operand {
                column: items.clone(),
                ty: &self.item,
                rows: item_rows.into(),
            };
            for (&row, outcome) in left
                .rows
                .iter()
                .zip(outcomes(Relation::Equality, &left, &right))
            {
                found[row as usize] |= outcome == Outcome::Equal;
                open[row as usize] |= outcome == Outcome::Unknown;
            }
        }
    }
}
