//! Statements, and the locals that they declare.

use std::mem::{replace, take};

use super::{Local, Machine, state::State, value::Value};
use crate::syntax::{Expr, Span, Stmt, Type, Variable};

impl<'p> Machine<'_, 'p> {
    pub(super) fn execute(&mut self, statement: &'p Stmt) {
        self.descend(|this| match statement {
            Stmt::Block(statements) => statements.iter().for_each(|inner| this.execute(inner)),
            Stmt::Expr(expression) => drop(this.step(expression.span, expression)),
            Stmt::Declare(span, variables, value) => {
                this.declaration(*span, variables, value.as_ref())
            }
            Stmt::If(condition, branches) => {
                let condition = this.step(condition.span, condition);
                this.branch(&condition, |this, outcome| {
                    this.execute(&branches[usize::from(!outcome)])
                });
            }
            Stmt::Loop(condition, body) => this.repeat(condition, body),
            Stmt::Either(clauses) => {
                let (start, mut end) = (take(&mut this.state), State::default());
                this.branches += 1;
                for clause in clauses {
                    this.spend(start.size());
                    this.state = start.clone();
                    this.execute(clause);
                    end.join(take(&mut this.state));
                }
                this.branches -= 1;
                this.state = end;
            }
            Stmt::Return(span, value) => {
                let value = value.as_ref().map(|value| this.step(*span, value));
                // What leaves the contract is read whole.
                let outermost = this.current == 0;
                let value = value.map(|value| if outermost { this.whole(value) } else { value });
                this.leave(value);
            }
            Stmt::Revert(span) => {
                if this.frame().conditions.reads.len() > 0 {
                    this.run.steps.push(this.site(*span).position);
                }
                this.state.live = false;
            }
            Stmt::Jump => {
                let state = take(&mut this.state);
                this.frame().jumped.join(state);
            }
            Stmt::Placeholder => this.resume(),
        });
    }

    /// Evaluates, and keeps the source for snippets if it has to do with state or calls.
    fn step(&mut self, span: Span, expression: &'p Expr) -> Value<'p> {
        let (touches, steps) = (self.touches, self.run.steps.len());
        self.run.steps.push(self.site(span).position);
        let value = self.evaluate(expression);
        if self.touches == touches && value.reads.len() == 0 {
            self.run.steps.truncate(steps);
        }
        value
    }

    fn declaration(&mut self, span: Span, variables: &'p [Variable], value: Option<&'p Expr>) {
        let value = value.map(|value| self.step(span, value));
        for (index, variable) in variables.iter().enumerate() {
            let value = match &value {
                None => self.zero(&variable.ty),
                Some(value) if variables.len() == 1 => value.clone(),
                Some(value) => value.part(index),
            };
            // Before 0.5 a local pointed to storage unless it said otherwise.
            self.declare(variable, value, variable.storage.unwrap_or(true));
        }
    }

    pub(super) fn zero(&self, ty: &'p Type) -> Value<'p> {
        let constant = matches!(ty, Type::Number | Type::Bool).then_some(0);
        Value { ty, constant, ..Value::default() }
    }

    pub(super) fn declare(
        &mut self,
        variable: &'p Variable,
        mut value: Value<'p>,
        points_to_storage: bool,
    ) {
        if variable.ty != Type::Unknown {
            value.ty = &variable.ty;
        }
        let value = if points_to_storage { value } else { self.copy(value) };
        let local = Local { value, branches: self.branches, loops: self.loops, points_to_storage };
        self.frame().locals.insert(&variable.name, local);
    }

    /// Ends the paths that reach here by returning `value`, or else the named results.
    pub(super) fn leave(&mut self, value: Option<Value<'p>>) {
        if !self.state.live {
            return;
        }
        let frame = &mut self.frames[self.current];
        let results = &self.run.activations[frame.activation].callable.function.returns;
        let named = |result: &Variable| {
            frame.locals.get(&*result.name).map(|local| local.value.clone()).unwrap_or_default()
        };
        let mut value = value.unwrap_or_else(|| match &results[..] {
            [] => Value::default(),
            [only] => named(only),
            _ => Value::tuple(results.iter().map(named).collect()),
        });
        value.reads.add_influence(&frame.conditions.reads);
        // `if (msg.sender == owner) return true;` tests the caller as much as the comparison does.
        if value.ty == &Type::Bool && self.state.gate.is_some() {
            let mut implies = [false, true].map(|outcome| value.implied(outcome));
            implies.iter_mut().for_each(|implied| implied.gate.clone_from(&self.state.gate));
            value.implies = Some(implies.into());
        }
        match &mut frame.result {
            Some(result) => result.join(&value),
            none => *none = Some(value),
        }
        frame.returned.join(take(&mut self.state));
        self.spend(results.len());
    }

    /// Runs `side` for each outcome that `condition` can have.
    pub(super) fn branch(&mut self, condition: &Value<'p>, mut side: impl FnMut(&mut Self, bool)) {
        if let Some(outcome) = condition.truth() {
            self.assume(condition, outcome);
            return side(self, outcome);
        }
        let (other, before) = (self.fork(), self.state.checked.clone());
        let outer = self.frame().conditions.clone();
        self.frame().conditions.absorb(condition);
        self.branches += 1;
        self.state.assume(condition, true);
        side(self, true);
        let first = replace(&mut self.state, other);
        self.state.assume(condition, false);
        side(self, false);
        self.branches -= 1;
        self.frame().conditions = outer;
        match (first.live, self.state.live) {
            (true, true) => {
                self.state.join(first);
                // What follows runs either way, so it does not rest on the condition.
                self.state.checked.retain(|read| {
                    before.time_of(read.slot).is_some()
                        || condition.reads.time_of(read.slot).is_none()
                });
            }
            (outcome, _) => {
                self.state.join(first);
                self.run.unchanged.extend(condition.implied(outcome).unchanged);
            }
        }
    }

    pub(super) fn assume(&mut self, condition: &Value<'p>, outcome: bool) {
        self.state.assume(condition, outcome);
        self.run.unchanged.extend(condition.implied(outcome).unchanged);
    }

    fn repeat(&mut self, condition: &'p Expr, [body, step]: &'p [Stmt; 2]) {
        let (calls, writes) = (self.run.calls.len(), self.run.writes.len());
        let (mut checked, outer) = (self.state.checked.clone(), take(&mut self.frame().jumped));
        self.loops += 1;
        let mut condition = self.step(condition.span, condition);
        condition.constant = None;
        // A cursor that is copied to a local is not read afresh.
        let locals = &self.frames[self.current].locals;
        self.spend(locals.len() * (1 + condition.reads.len()) / 4);
        let copied = |slot| locals.values().any(|local| local.value.reads.time_of(slot).is_some());
        condition
            .reads
            .iter()
            .filter(|read| copied(read.slot))
            .for_each(|read| checked.insert(read));
        self.branch(&condition, |this, entered| {
            if entered {
                this.execute(body);
                let jumped = take(&mut this.frame().jumped);
                this.state.join(jumped);
                this.execute(step);
            }
        });
        self.loops -= 1;
        self.frame().jumped = outer;

        // The next round's writes come after this round's calls. That matters only for what was
        // checked once, before the loop: a round that checks for itself sees fresh state.
        let calls = calls..self.run.calls.len();
        if calls.is_empty() || !self.spend((self.run.writes.len() - writes) * (1 + calls.end / 256))
        {
            return;
        }
        for write in &mut self.run.writes[writes..] {
            if write.constant.is_none() && checked.time_of(write.cell.slot).is_some() {
                write.earlier_calls.grow(calls.end);
                write.earlier_calls.insert_range(calls.clone());
            }
        }
    }
}
