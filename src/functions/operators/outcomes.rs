//! Compares values of any two comparable types, item by item.

use std::cmp::Ordering;
use std::rc::Rc;

use super::compare::{compare_columns, in_comparison_type};
use crate::columns::Column;
use crate::plan::Comparison;
use crate::types::Type;
use crate::types::conversion::{Field, Relation, paired_fields};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Less,
    Equal,
    Greater,
    /// Not equal, and neither comes first, as with NaN.
    Unordered,
    /// A NULL leaves it open.
    Unknown,
}

impl Outcome {
    pub fn satisfies(self, op: Comparison) -> bool {
        match op {
            Comparison::Equal => self == Self::Equal,
            Comparison::NotEqual => self != Self::Equal,
            Comparison::Less => self == Self::Less,
            Comparison::LessOrEqual => matches!(self, Self::Less | Self::Equal),
            Comparison::Greater => self == Self::Greater,
            Comparison::GreaterOrEqual => matches!(self, Self::Greater | Self::Equal),
        }
    }

    /// Adds the outcome for the next item. A later difference settles equality, but not order.
    fn then(self, next: Self, relation: Relation) -> Self {
        match self {
            Self::Equal => next,
            Self::Unknown if relation != Relation::Order && next != Self::Equal => next,
            settled => settled,
        }
    }
}

impl From<Ordering> for Outcome {
    fn from(order: Ordering) -> Self {
        match order {
            Ordering::Less => Self::Less,
            Ordering::Equal => Self::Equal,
            Ordering::Greater => Self::Greater,
        }
    }
}

/// One side of many comparisons. Rows are named, not copied, so a constant list is never repeated.
#[derive(Clone)]
pub(super) struct Operand<'a> {
    pub column: Column,
    pub ty: &'a Type,
    pub rows: Rc<[u32]>,
}

impl<'a> Operand<'a> {
    /// Every row in turn, or the only one `count` times.
    pub fn whole(column: &Column, ty: &'a Type, count: usize) -> Self {
        let rows = (0..count)
            .map(|row| row.min(column.len() - 1) as u32)
            .collect();
        Self {
            column: column.clone(),
            ty,
            rows,
        }
    }

    fn part(&self, column: Column, ty: &'a Type) -> Self {
        Self {
            column,
            ty,
            rows: self.rows.clone(),
        }
    }

    fn field(&self, field: Option<Field<'a>>) -> Self {
        match field {
            Some((index, ty)) => self.part(self.column.field(index), ty),
            None => self.part(Column::nulls(&Type::Null, self.column.len()), &Type::Null),
        }
    }

    fn picked(&self, places: &[usize]) -> Self {
        let rows = places.iter().map(|&place| self.rows[place]).collect();
        Self {
            rows,
            ..self.clone()
        }
    }

    fn unwrapped(&self) -> Self {
        match self.ty {
            Type::Optional(inner) => self.part(self.column.clone().unwrapped(inner), inner),
            _ => self.clone(),
        }
    }

    fn is_null(&self, place: usize) -> bool {
        matches!(self.ty, Type::Optional(_) | Type::Null)
            && !self.column.is_valid(self.rows[place] as usize)
    }
}

/// The outcome for each pair of rows.
pub(super) fn outcomes(
    relation: Relation,
    left: &Operand<'_>,
    right: &Operand<'_>,
) -> Vec<Outcome> {
    use Type::*;
    crate::with_stack(|| match (left.ty, right.ty) {
        _ if left.rows.is_empty() => Vec::new(),
        (Optional(_) | Null, _) | (_, Optional(_) | Null) => optionals(relation, left, right),
        (Void, _) => vec![Outcome::Equal; left.rows.len()],
        (Tagged(a, _), Tagged(b, _)) => outcomes(
            relation,
            &left.part(left.column.clone(), a),
            &right.part(right.column.clone(), b),
        ),
        (List(_) | EmptyList | Dict(..) | EmptyDict, _) => lists(relation, left, right),
        (Tuple(_) | Struct(_), _) => {
            let mut all = vec![Outcome::Equal; left.rows.len()];
            for pair in paired_fields(left.ty, right.ty).unwrap_or_default() {
                let next = outcomes(relation, &left.field(pair.left), &right.field(pair.right));
                append(relation, &mut all, 0.., next);
            }
            all
        }
        (Variant(a), Variant(b)) => variants(relation, (left, a), (right, b)),
        _ => data(relation, left, right),
    })
}

fn append(
    relation: Relation,
    all: &mut [Outcome],
    places: impl IntoIterator<Item = usize>,
    next: Vec<Outcome>,
) {
    for (outcome, place) in next.into_iter().zip(places) {
        all[place] = all[place].then(outcome, relation);
    }
}

fn optionals(relation: Relation, left: &Operand<'_>, right: &Operand<'_>) -> Vec<Outcome> {
    let mut present = Vec::new();
    let outcome = |place| match (left.is_null(place), right.is_null(place)) {
        (false, false) => {
            present.push(place);
            Outcome::Equal
        }
        (a, b) if relation == Relation::Identity => b.cmp(&a).into(),
        _ => Outcome::Unknown,
    };
    let mut all: Vec<_> = (0..left.rows.len()).map(outcome).collect();
    let [left, right] = [
        left.unwrapped().picked(&present),
        right.unwrapped().picked(&present),
    ];
    append(
        relation,
        &mut all,
        present,
        outcomes(relation, &left, &right),
    );
    all
}

/// Dictionaries are sorted by key, so they too compare entry by entry.
fn lists(relation: Relation, left: &Operand<'_>, right: &Operand<'_>) -> Vec<Outcome> {
    let (a, b) = (left.column.lists(), right.column.lists());
    let (mut owners, mut a_items, mut b_items, mut lengths) = (vec![], vec![], vec![], vec![]);
    for (place, (&a_row, &b_row)) in left.rows.iter().zip(&*right.rows).enumerate() {
        let (a_range, b_range) = (a.range(a_row as usize), b.range(b_row as usize));
        lengths.push(a_range.len().cmp(&b_range.len()).into());
        for (a_item, b_item) in a_range.zip(b_range) {
            owners.push(place);
            a_items.push(a_item as u32);
            b_items.push(b_item as u32);
        }
    }
    let mut all = vec![Outcome::Equal; left.rows.len()];
    let (a_items, b_items) = (Rc::<[u32]>::from(a_items), Rc::<[u32]>::from(b_items));
    let is_dict = matches!(left.ty, Type::Dict(..));
    for (index, (a_ty, b_ty)) in left
        .ty
        .parts()
        .into_iter()
        .zip(right.ty.parts())
        .enumerate()
    {
        let part = |items: &Column| {
            if is_dict {
                items.field(index)
            } else {
                items.clone()
            }
        };
        let left = Operand {
            column: part(a.items()),
            ty: a_ty,
            rows: a_items.clone(),
        };
        let right = Operand {
            column: part(b.items()),
            ty: b_ty,
            rows: b_items.clone(),
        };
        let of_part = if is_dict && index == 0 {
            Relation::Identity
        } else {
            relation
        };
        append(
            relation,
            &mut all,
            owners.iter().copied(),
            outcomes(of_part, &left, &right),
        );
    }
    append(relation, &mut all, 0.., lengths);
    all
}

fn variants<'a>(
    relation: Relation,
    (left, left_ty): (&Operand<'a>, &'a Type),
    (right, right_ty): (&Operand<'a>, &'a Type),
) -> Vec<Outcome> {
    let pairs = paired_fields(left_ty, right_ty).unwrap_or_default();
    // The place among `pairs` of the alternative that each row holds.
    let chosen = |side: &Operand<'_>, has: &dyn Fn(usize) -> bool| -> Vec<Option<usize>> {
        let places: Vec<_> = (0..pairs.len()).filter(|&place| has(place)).collect();
        let indexes = side.column.field(0).take(&side.rows);
        indexes
            .values()
            .iter()
            .map(|&index: &u32| places.get(index as usize).copied())
            .collect()
    };
    let a = chosen(left, &|place| pairs[place].left.is_some());
    let b = chosen(right, &|place| pairs[place].right.is_some());
    let mut all: Vec<Outcome> = a.iter().zip(&b).map(|(a, b)| a.cmp(b).into()).collect();
    for (place, pair) in pairs.iter().enumerate() {
        let shared: Vec<_> = (0..a.len())
            .filter(|&row| a[row] == Some(place) && a[row] == b[row])
            .collect();
        let item = |side: &Operand<'a>, field: Option<Field<'a>>| {
            side.field(field.map(|(index, ty)| (index + 1, ty)))
                .picked(&shared)
        };
        let next = outcomes(relation, &item(left, pair.left), &item(right, pair.right));
        append(relation, &mut all, shared, next);
    }
    all
}

fn data(relation: Relation, left: &Operand<'_>, right: &Operand<'_>) -> Vec<Outcome> {
    let [a, b] = in_comparison_type(
        (&left.column.take(&left.rows), left.ty),
        (&right.column.take(&right.rows), right.ty),
    );
    let mut equal = compare_columns(Comparison::Equal, &a, &b);
    if relation == Relation::Identity {
        let [a_is_nan, b_is_nan] =
            [&a, &b].map(|side| compare_columns(Comparison::NotEqual, side, side));
        equal = &equal | &(&a_is_nan & &b_is_nan);
    }
    let mut all = vec![Outcome::Unordered; equal.len()];
    equal
        .true_idx_iter()
        .for_each(|row| all[row] = Outcome::Equal);
    if relation == Relation::Order {
        for (op, outcome) in [
            (Comparison::Less, Outcome::Less),
            (Comparison::Greater, Outcome::Greater),
        ] {
            compare_columns(op, &a, &b)
                .true_idx_iter()
                .for_each(|row| all[row] = outcome);
        }
    }
    all
}
