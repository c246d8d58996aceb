//! `Yson::Iterate`: a tree as the flat list of what a walk over it meets.

use std::borrow::Cow;

use super::node::{Entry, Node, node_type};
use super::parsing::node_argument;
use crate::columns::Column;
use crate::formats::yson::Token;
use crate::functions::elementwise::test;
use crate::functions::rows::collect;
use crate::functions::{Call, Function, builtins, scalar};
use crate::plan::Expr;
use crate::types::{Member, Type};
use crate::{Result, with_stack};

pub const FUNCTIONS: &[Function] = builtins! {
    /// Walks a tree, giving a variant for each step: `Value` for a scalar; `Item` or `Key` before
    /// each child; `BeginList`, `BeginMap` or `BeginAttributes` and its `End` around the children;
    /// and `PreValue` and `PostValue`, which hold the node, around those.
    "Yson::Iterate" = scalar("node", iterate);
    example "ListNotNull(ListMap(Yson::Iterate('{a = [{b = 1}]}'y), ($step) -> ($step.Key)))"
        => r#"["a", "b"]"#;
};

/// In the order of their names, which is that of the variant's alternatives.
#[derive(Clone, Copy, Debug)]
enum Step {
    BeginAttributes,
    BeginList,
    BeginMap,
    EndAttributes,
    EndList,
    EndMap,
    Item,
    Key,
    PostValue,
    PreValue,
    Value,
}

impl Step {
    #[rustfmt::skip]
    const ALL: [Self; 11] = [
        Self::BeginAttributes, Self::BeginList, Self::BeginMap, Self::EndAttributes, Self::EndList,
        Self::EndMap, Self::Item, Self::Key, Self::PostValue, Self::PreValue, Self::Value,
    ];

    fn payload(self) -> Type {
        match self {
            Self::Key => Type::String,
            Self::PostValue | Self::PreValue | Self::Value => node_type(),
            _ => Type::Void,
        }
    }
}

fn iterate(call: &mut Call<'_>) -> Result<Expr> {
    let alternatives = Step::ALL.map(|step| Member::new(format!("{step:?}"), step.payload()));
    let ty = Type::list(Type::Variant(Type::structure(alternatives).into()));
    Expr::lift(&[node_argument(&call.value(0)?)?], |node| {
        Ok(call.kernel(node.to_vec(), ty).try_run(|input| {
            let (mut walk, mut lengths) = (Walk::default(), Vec::new());
            for node in input.args[0].bytes().values_iter() {
                let before = walk.steps.len();
                walk.node(Node(node))?;
                lengths.push(walk.steps.len() - before);
            }
            Ok(Column::from_lists(lengths, walk.into_variants()?))
        }))
    })
}

#[derive(Default)]
struct Walk<'a> {
    steps: Vec<u32>,
    payloads: Vec<Cow<'a, [u8]>>,
}

impl<'a> Walk<'a> {
    fn node(&mut self, node: Node<'a>) -> Result<()> {
        let ((attributes, bare), token) = (node.split()?, node.token()?);
        if attributes.is_empty() && !matches!(token, Token::List | Token::Map) {
            self.add(Step::Value, node.0);
            return Ok(());
        }
        self.add(Step::PreValue, node.0);
        if !attributes.is_empty() {
            self.entries([Step::BeginAttributes, Step::EndAttributes], attributes)?;
            self.node(bare)?;
        } else if token == Token::Map {
            self.entries([Step::BeginMap, Step::EndMap], node.entries()?)?;
        } else {
            self.mark(Step::BeginList);
            for item in node.items()? {
                self.mark(Step::Item);
                with_stack(|| self.node(item))?;
            }
            self.mark(Step::EndList);
        }
        self.add(Step::PostValue, node.0);
        Ok(())
    }

    fn entries(&mut self, [begin, end]: [Step; 2], entries: Vec<Entry<'a>>) -> Result<()> {
        self.mark(begin);
        for (key, value) in entries {
            self.add(Step::Key, key);
            with_stack(|| self.node(value))?;
        }
        self.mark(end);
        Ok(())
    }

    fn mark(&mut self, step: Step) {
        self.add(step, &[][..]);
    }

    fn add(&mut self, step: Step, payload: impl Into<Cow<'a, [u8]>>) {
        self.steps.push(step as u32);
        self.payloads.push(payload.into());
    }

    fn into_variants(self) -> Result<Column> {
        let count = self.steps.len();
        let payloads = collect(count, |step| &*self.payloads[step])?;
        let alternatives = Step::ALL.map(|step| {
            let chosen = test(&self.steps, |taken| taken == step as u32);
            match step.payload() {
                Type::Void => Column::unit(count).masked(Some(&chosen)),
                _ => payloads.masked(Some(&chosen)),
            }
        });
        let fields = [Column::from_vec(self.steps)]
            .into_iter()
            .chain(alternatives);
        Ok(Column::from_fields(count, fields.collect()))
    }
}
