//! Calls with OVER: their windows and frames, and the plan that computes them.

use std::cell::{RefCell, RefMut};
use std::sync::Arc;

use hashbrown::HashMap;

use super::Checker;
use super::call::inputs;
use super::grouping::Grounding;
use super::query::{Order, direction, sort_keys, sortable};
use super::row::{Row, Stage};
use super::select::Output;
use crate::functions::Context;
use crate::functions::registry::Builtin;
use crate::functions::windows::frame::{self, End, Towards};
use crate::functions::windows::sessions::Session;
use crate::functions::windows::{self, Nulls, Over, WindowColumns};
use crate::plan::{Edge, Expr, Operator, Plan, Window, WindowFrame};
use crate::syntax::Name;
use crate::syntax::ast::{self, FrameBound, FrameUnit, NullTreatment};
use crate::{Diagnostic, Result, Span, bail};

pub(super) struct Windows {
    /// The WINDOW clause.
    named: Vec<(Name, ast::Window)>,
    pending: RefCell<Vec<Pending>>,
    /// Where in `pending` each written window is.
    places: RefCell<HashMap<Span, usize>>,
    /// The names that PARTITION BY gives.
    aliases: RefCell<HashMap<Arc<str>, Expr>>,
}

/// One way to partition and order the rows, and the functions that need it.
struct Pending {
    /// Without the session.
    partition: Vec<Expr>,
    session: Option<Session>,
    order: Order,
    functions: WindowColumns,
}

impl Windows {
    pub fn new(named: &[(Name, ast::Window)]) -> Result<Self> {
        let mut seen = hashbrown::HashSet::new();
        if let Some((name, _)) = named.iter().find(|(name, _)| !seen.insert(&name.text)) {
            return Err(
                Diagnostic::invalid(format!("there are two windows named `{name}`")).at(&name.span),
            );
        }
        let (pending, places, aliases) = Default::default();
        Ok(Self {
            named: named.to_vec(),
            pending,
            places,
            aliases,
        })
    }

    pub fn alias(&self, name: &str) -> Option<Expr> {
        self.aliases.borrow().get(name).cloned()
    }

    fn definition<'a>(&'a self, mut window: &'a ast::Window) -> Result<&'a ast::Window> {
        for _ in 0..=self.named.len() {
            let Some(base) = &window.base else {
                return Ok(window);
            };
            let found = self.named.iter().find(|(name, _)| name.text == base.text);
            let unknown = || {
                let names = self.named.iter().map(|(name, _)| &name.text);
                Diagnostic::invalid(format!("there is no window `{base}`"))
                    .suggest(&base.text, names)
                    .at(&base.span)
            };
            window = &found.ok_or_else(unknown)?.1;
        }
        Err(Diagnostic::invalid("the window is defined by itself").at(&window.span))
    }

    /// Adds the columns of all window functions to a plan.
    pub fn compute(&self, mut plan: Plan, grounding: &mut Grounding<'_>) -> Result<Plan> {
        for Pending {
            mut partition,
            session,
            mut order,
            mut functions,
        } in self.pending.take()
        {
            grounding.apply(&plan, &mut partition)?;
            if let Some(mut session) = session {
                grounding.apply(&plan, session.inputs())?;
                plan = session.compute(plan, partition.iter().cloned());
                partition.push(session.start);
            }
            let args = functions
                .values_mut()
                .flat_map(|(_, function)| &mut function.args);
            grounding.apply(&plan, args.chain(order.iter_mut().map(|(key, _)| key)))?;
            // Even a constant key is kept, since a RANGE frame reads it.
            let (keyed, columns) = plan.with_columns(order.iter().map(|(key, _)| key.clone()));
            order
                .iter_mut()
                .zip(columns)
                .for_each(|((key, _), column)| *key = column.expr());
            let (keyed, order) = sort_keys(keyed, &order);
            let (keyed, partition) = keyed.with_columns(partition);
            plan = keyed.then(Operator::Window(Window {
                partition,
                order,
                functions: functions.into_values().collect(),
            }));
        }
        Ok(plan)
    }
}

impl Checker {
    /// Checks the windows of the WINDOW clause that name their keys, so that the names are known.
    pub(super) fn name_partition_keys(&mut self) -> Result<()> {
        let Some(row) = self.current_row() else {
            return Ok(());
        };
        let Some(output) = row.output() else {
            return Ok(());
        };
        let windows = output.windows.named.iter().map(|(_, window)| window);
        for window in
            windows.filter(|window| window.partition_by.iter().any(|key| key.alias.is_some()))
        {
            let inner = Row::new(&row.fields, Stage::Groups(output.clone(), "a window"));
            self.on_row(inner, |checker| checker.window(window, output))?;
        }
        Ok(())
    }

    pub(super) fn window_call(
        &mut self,
        builtin: &'static Builtin,
        call: &ast::Call,
        window: &ast::Window,
        span: &Span,
    ) -> Result<Expr> {
        let refuse =
            |place: &str| Diagnostic::invalid(format!("a window function cannot be used {place}"));
        let row = self
            .current_row()
            .ok_or_else(|| refuse("outside a SELECT, or in a named lambda"))?;
        let output = match &row.stage {
            Stage::Input(clause) | Stage::Groups(_, clause) => {
                return Err(refuse(&format!("in {clause}")).hint("compute it in a subquery"));
            }
            Stage::Windows(output) => output,
        };
        let window = output.windows.definition(window)?;
        self.on_row(
            Row::new(
                &row.fields,
                Stage::Groups(output.clone(), "another window function"),
            ),
            |checker| {
                let place = checker.window(window, output)?;
                let arguments = checker.arguments(call, span)?;
                let pending =
                    || RefMut::map(output.windows.pending.borrow_mut(), |all| &mut all[place]);
                let order: Vec<_> = pending().order.iter().map(|(key, _)| key.clone()).collect();
                let session = pending().session.clone();
                let nulls = call.nulls.map(|nulls| match nulls {
                    NullTreatment::Ignore => Nulls::Ignore,
                    NullTreatment::Respect => Nulls::Respect,
                });
                let frame = checker.frame(window, &order)?;
                // They are taken out, since the rule may check lambdas that look at the windows.
                let mut functions = std::mem::take(&mut pending().functions);
                let earlier = functions.len();
                let over = Over {
                    order: &order,
                    frame,
                    session: session.as_ref(),
                    nulls,
                    functions: &mut functions,
                };
                let result = windows::bind(checker, builtin, arguments, inputs(call), over);
                if result.is_err() {
                    functions.truncate(earlier);
                }
                pending().functions = functions;
                result
            },
        )
    }

    /// The place of a window among the pending ones. Those that differ only in frame share one.
    fn window(&mut self, window: &ast::Window, output: &Output) -> Result<usize> {
        let windows = &output.windows;
        if let Some(place) = windows.places.borrow().get(&window.span) {
            return Ok(*place);
        }
        let (mut partition, mut session) = (Vec::new(), None);
        for ast::Aliased { expr, alias } in &window.partition_by {
            // `PARTITION BY ()` is there for a hint to stand on.
            if matches!(&expr.kind, ast::ExprKind::Tuple(items) if items.is_empty()) {
                continue;
            }
            let key = self.partition_key(expr, &mut session, "PARTITION BY")?;
            windows.aliases.borrow_mut().extend(
                alias
                    .iter()
                    .map(|alias| (alias.text.as_str().into(), key.clone())),
            );
            if session.as_ref().is_none_or(|session| session.start != key) {
                partition.push(sortable(&key, &expr.span)?);
            }
        }
        let key = |key: &ast::SortKey| {
            Ok((
                sortable(&self.expr(&key.expr)?, &key.expr.span)?,
                direction(key),
            ))
        };
        let order = window.order_by.iter().map(key).collect::<Result<Order>>()?;

        let mut pending = windows.pending.borrow_mut();
        let is_same = |known: &Pending| {
            known.session.is_none() && known.partition == partition && known.order == order
        };
        let place = pending
            .iter()
            .position(is_same)
            .filter(|_| session.is_none())
            .unwrap_or_else(|| {
                pending.push(Pending {
                    partition,
                    session,
                    order,
                    functions: WindowColumns::new(),
                });
                pending.len() - 1
            });
        windows
            .places
            .borrow_mut()
            .insert(window.span.clone(), place);
        Ok(place)
    }

    fn frame(&mut self, window: &ast::Window, order: &[Expr]) -> Result<WindowFrame> {
        let Some(frame) = &window.frame else {
            let end = match order {
                [] => Edge::Unbounded,
                _ if self.pragmas().ansi_current_row => Edge::Peers,
                _ => Edge::Rows(0),
            };
            return Ok(WindowFrame {
                start: Edge::Unbounded,
                end,
            });
        };
        let mut edge = |bound, end| {
            self.edge(frame.unit, bound, end, order)
                .map_err(|error| error.at(&frame.span))
        };
        let edges = WindowFrame {
            start: edge(&frame.start, End::First)?,
            end: edge(&frame.end, End::Last)?,
        };
        if rank(&frame.start) > rank(&frame.end) {
            return Err(Diagnostic::invalid("the frame starts after it ends").at(&frame.span));
        }
        Ok(edges)
    }

    fn edge(
        &mut self,
        unit: FrameUnit,
        bound: &FrameBound,
        end: End,
        order: &[Expr],
    ) -> Result<Edge> {
        let (offset, towards) = match (bound, end) {
            (FrameBound::UnboundedPreceding, End::First)
            | (FrameBound::UnboundedFollowing, End::Last) => return Ok(Edge::Unbounded),
            (FrameBound::UnboundedPreceding, End::Last) => {
                bail!("a frame cannot end at UNBOUNDED PRECEDING")
            }
            (FrameBound::UnboundedFollowing, End::First) => {
                bail!("a frame cannot start at UNBOUNDED FOLLOWING")
            }
            (FrameBound::CurrentRow, _) => {
                return Ok(if unit == FrameUnit::Rows {
                    Edge::Rows(0)
                } else {
                    Edge::Peers
                });
            }
            (FrameBound::Preceding(offset), _) => (self.expr(offset)?, Towards::Preceding),
            (FrameBound::Following(offset), _) => (self.expr(offset)?, Towards::Following),
        };
        match (unit, order) {
            (FrameUnit::Rows, _) => frame::rows(self, &offset, towards),
            (FrameUnit::Groups, _) => frame::peer_groups(self, &offset, towards),
            (FrameUnit::Range, [key]) => frame::range(self, &offset, key.ty(), (towards, end)),
            (FrameUnit::Range, _) => {
                bail!("a RANGE frame with an offset needs exactly one key in ORDER BY")
            }
        }
    }
}

fn rank(bound: &FrameBound) -> i8 {
    match bound {
        FrameBound::UnboundedPreceding | FrameBound::Preceding(_) => -1,
        FrameBound::CurrentRow => 0,
        FrameBound::Following(_) | FrameBound::UnboundedFollowing => 1,
    }
}
