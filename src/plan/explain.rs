//! Draws an optimised plan as the lines that EXPLAIN shows.

use super::{
    Expr, FingerprintMap, Lambda, Op, Operator, Optimized, Plan, Scan, ScanColumn, SortKey,
    Variable,
};
use crate::columns::{Column, Direction};
use crate::formats::display;
use crate::with_stack;

/// An expression is cut short beyond this many nodes, since a shared one can be vast as text.
const MAX_NODES: usize = 200;

impl Optimized {
    /// One line for each operator, with its inputs indented below it and its `notes` after it.
    pub fn explain(&self, notes: &FingerprintMap<Vec<String>>) -> Vec<String> {
        let mut drawing = Drawing {
            optimized: self,
            notes,
            labels: FingerprintMap::new(),
            parts: Vec::new(),
            budget: 0,
        };
        let mut lines = Vec::new();
        for (number, root) in (1..).zip(&self.roots) {
            let own = drawing.plan(root);
            match self.roots.len() {
                1 => lines = own,
                _ => lines.extend(
                    [format!("Query {number}:")]
                        .into_iter()
                        .chain(indented(own)),
                ),
            }
        }
        for (title, part) in drawing.parts {
            lines.push(format!("{title}:"));
            lines.extend(indented(part));
        }
        lines
    }
}

struct Drawing<'a> {
    optimized: &'a Optimized,
    notes: &'a FingerprintMap<Vec<String>>,
    /// The names of columns, shared plans and subqueries.
    labels: FingerprintMap<String>,
    /// The shared plans and subqueries, each drawn once.
    parts: Vec<(String, Vec<String>)>,
    budget: usize,
}

fn indented(lines: Vec<String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("  {line}"))
}

impl Drawing<'_> {
    fn plan(&mut self, plan: &Plan) -> Vec<String> {
        let below: Vec<_> = plan
            .inputs()
            .iter()
            .flat_map(|input| with_stack(|| self.plan(input)))
            .collect();
        match self.operator(plan.operator()) {
            Some(line) => {
                let notes = self.notes.get(&plan.id()).into_iter().flatten();
                let line = notes.fold(line, |line, note| format!("{line} [{note}]"));
                [line].into_iter().chain(indented(below)).collect()
            }
            None => below,
        }
    }

    /// Nothing for a projection that only renames.
    fn operator(&mut self, operator: &Operator) -> Option<String> {
        Some(match operator {
            Operator::Scan(scan) => self.scan(scan),
            Operator::Single => "One row".into(),
            Operator::Project(columns) => {
                let computed = columns
                    .iter()
                    .filter_map(|(column, value)| self.definition(column, value));
                let computed: Vec<_> = computed.collect();
                if computed.is_empty() {
                    return None;
                }
                format!("Compute {}", computed.join(", "))
            }
            Operator::Filter(conditions) => format!("Filter {}", self.list(conditions, " AND ")),
            Operator::Flatten { list, item, .. } => {
                format!("Flatten {} as {}", self.list([list], ""), self.label(item))
            }
            Operator::Aggregate { keys, states } => {
                let states = states.iter().map(|(state, aggregation)| {
                    let args = self.list(&aggregation.args, ", ");
                    format!(" {} = {}({args})", self.label(state), aggregation.name)
                });
                let states = states.collect::<Vec<_>>().join(",");
                let by = if keys.is_empty() { "" } else { " by " };
                format!("Aggregate{states}{by}{}", self.labels(keys))
            }
            Operator::Join(join) if join.keys.is_empty() => "Cross join".into(),
            Operator::Join(join) => {
                let keys = join
                    .keys
                    .iter()
                    .map(|(a, b)| format!("{} = {}", self.label(a), self.label(b)));
                format!(
                    "{:?} join on {}",
                    join.kind,
                    keys.collect::<Vec<_>>().join(" AND ")
                )
            }
            Operator::Sort { keys, limit } => {
                let top = limit
                    .map(|rows| format!(", keeping {rows}"))
                    .unwrap_or_default();
                format!("Sort by {}{top}", self.order(keys))
            }
            Operator::Window(window) => {
                let functions = window.functions.iter().map(|(column, function)| {
                    let args = self.list(&function.args, ", ");
                    format!("{} = {}({args})", self.label(column), function.name)
                });
                let functions = functions.collect::<Vec<_>>().join(", ");
                let (partition, order) =
                    (self.labels(&window.partition), self.order(&window.order));
                format!("Window {functions} by ({partition}) in order of ({order})")
            }
            Operator::Limit { offset, count } => format!("Limit {count} offset {offset}"),
            Operator::Union(columns) => format!("Union as {}", self.labels(columns)),
            Operator::Shared { plan, .. } => self.part("Shared", &self.optimized.shared[plan]),
        })
    }

    fn order(&mut self, keys: &[SortKey]) -> String {
        let keys = keys.iter().map(|key| match key.direction {
            Direction::Ascending => self.label(&key.column),
            Direction::Descending => self.label(&key.column) + " DESC",
        });
        keys.collect::<Vec<_>>().join(", ")
    }

    fn scan(&mut self, scan: &Scan) -> String {
        for (column, source) in &scan.columns {
            let name = match source {
                ScanColumn::Stored(name) => name,
                ScanColumn::Path => "TablePath()",
                ScanColumn::RecordIndex => "TableRecordIndex()",
            };
            self.labels.insert(column.id(), name.into());
        }
        let tables = match &*scan.tables {
            [only] => format!("`{}`", only.path),
            many => format!("{} tables", many.len()),
        };
        let columns = self.labels(scan.columns.iter().map(|(column, _)| column));
        let keyword = if scan.filters.is_empty() {
            ""
        } else {
            " where "
        };
        format!(
            "Scan {tables} ({columns}){keyword}{}",
            self.list(&scan.filters, " AND ")
        )
    }

    fn definition(&mut self, column: &Variable, value: &Expr) -> Option<String> {
        if let Some(source) = value.underlying_variable() {
            let label = self.label(&source);
            self.labels.insert(column.id(), label);
            return None;
        }
        let value = self.list([value], "");
        Some(format!("{} = {value}", self.label(column)))
    }

    fn part(&mut self, kind: &str, plan: &Plan) -> String {
        if !self.labels.contains_key(&plan.id()) {
            let lines = self.plan(plan);
            let title = format!("{kind} {}", self.parts.len() + 1);
            self.labels.insert(plan.id(), title.clone());
            self.parts.push((title, lines));
        }
        self.labels[&plan.id()].clone()
    }

    fn label(&mut self, variable: &Variable) -> String {
        let fresh = format!("#{}", self.labels.len() + 1);
        self.labels.entry(variable.id()).or_insert(fresh).clone()
    }

    fn labels<'v>(&mut self, variables: impl IntoIterator<Item = &'v Variable>) -> String {
        let labels: Vec<_> = variables
            .into_iter()
            .map(|variable| self.label(variable))
            .collect();
        labels.join(", ")
    }

    fn list<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>, separator: &str) -> String {
        let texts = exprs.into_iter().map(|expr| {
            self.budget = MAX_NODES;
            self.expr(expr)
        });
        texts.collect::<Vec<_>>().join(separator)
    }

    fn expr(&mut self, expr: &Expr) -> String {
        let Some(left) = self.budget.checked_sub(1) else {
            return "...".into();
        };
        self.budget = left;
        let shown = match expr.op() {
            Op::Present => &expr.args()[expr.args().len() - 1..],
            _ => expr.args(),
        };
        let mut args: Vec<_> = shown.iter().map(|arg| self.expr(arg)).collect();
        args.extend(expr.lambdas().iter().map(|lambda| self.lambda(lambda)));
        match expr.op() {
            Op::Constant(value) if value.items().len() > 10 => {
                format!("[{} items]", value.items().len())
            }
            Op::Constant(value) => {
                let text = display::cell(&Column::from_values(expr.ty(), [value]), expr.ty(), 0);
                if value.as_bytes().is_some() {
                    format!("{text:?}")
                } else {
                    text
                }
            }
            Op::Variable(_) => self.labels(&expr.as_variable()),
            Op::Record => format!("({})", args.join(", ")),
            Op::Field(index) => match expr.args()[0].ty().untagged() {
                crate::types::Type::Struct(members) => {
                    format!("{}.{}", args[0], members[*index].name)
                }
                _ => format!("{}.{index}", args[0]),
            },
            Op::Relabel | Op::Present => args.remove(0),
            Op::And => format!("({})", args.join(" AND ")),
            Op::Or => format!("({})", args.join(" OR ")),
            Op::Case => format!("IF({})", args.join(", ")),
            Op::Coalesce => format!("COALESCE({})", args.join(", ")),
            Op::Call(routine)
                if args.len() == 2 && !routine.name.starts_with(char::is_alphabetic) =>
            {
                format!("({} {} {})", args[0], routine.name, args[1])
            }
            Op::Call(routine) => format!("{}({})", routine.name, args.join(", ")),
            Op::Subquery(_, plan) => match self.optimized.subqueries.get(&plan.id()) {
                Some(plan) => format!("({})", self.part("Subquery", plan)),
                None => "(a subquery's result)".into(),
            },
        }
    }

    fn lambda(&mut self, lambda: &Lambda) -> String {
        format!(
            "({}) -> {}",
            self.labels(&lambda.parameters),
            self.expr(&lambda.body)
        )
    }
}
