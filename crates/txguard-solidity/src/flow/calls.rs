//! Finding what a call means, and inlining it if its code is at hand.

use std::mem::{replace, take};

use super::{
    Activation, Frame, Machine, Marks, Site,
    external::Options,
    value::{THIS, Value},
};
use crate::{
    program::{Callable, Item},
    syntax::{Arguments, Expr, ExprKind, FunctionKind, Mutability, Name, Span, Type},
};

impl<'p> Machine<'_, 'p> {
    pub(super) fn call(
        &mut self,
        callee: &'p Expr,
        arguments: &'p Arguments,
        span: Span,
    ) -> Value<'p> {
        let (callee, options) = self.options(callee);
        let names = &arguments.names;
        if let ExprKind::Member(base, name) = &callee.kind
            && self.namespace(callee).is_none()
        {
            return self.method(base, name, arguments, options, span);
        }
        let mut values = self.evaluate_all(&arguments.values);
        match (&callee.kind, self.namespace(callee)) {
            (_, Some(Item::Contract(contract))) => {
                let ty = &self.program.contract(contract).ty;
                Value { ty, ..values.pop().unwrap_or_default() }
            }
            (_, Some(Item::Definition(_))) if values.len() == 1 && values[0].constant.is_some() => {
                values.remove(0)
            }
            (_, Some(_)) => self.encode(&Type::Unknown, values),
            (ExprKind::New(ty @ Type::Named(_)), _) => {
                Value { ty, marks: Marks::CREATED, ..Value::default() }
            }
            (ExprKind::New(ty), _) => self.encode(ty, values),
            (ExprKind::Name(name), _) if !self.frame().locals.contains_key(&**name) => {
                let visible = self.program.visible(self.scope(), name);
                let Some(function) = self.choose(&visible, &values) else {
                    return match visible.first() {
                        Some(Item::Variable(..)) => self.pointer(callee, values, options, span),
                        _ => self.builtin(name, values),
                    };
                };
                self.invoke(self.overriding(function), values, names, span)
            }
            _ => self.pointer(callee, values, options, span),
        }
    }

    /// Calls a value of a function type.
    fn pointer(
        &mut self,
        callee: &'p Expr,
        values: Vec<Value<'p>>,
        options: Options<'p>,
        span: Span,
    ) -> Value<'p> {
        let pointer = self.evaluate(callee);
        match pointer.function {
            Some(function) => self.invoke(self.overriding(function), values, &[], span),
            None => self.external(pointer, "", values, options, span),
        }
    }

    fn method(
        &mut self,
        base: &'p Expr,
        name: &'p str,
        arguments: &'p Arguments,
        options: Options<'p>,
        span: Span,
    ) -> Value<'p> {
        let (program, names) = (self.program, &arguments.names);
        let candidates = match (&base.kind, self.namespace(base)) {
            (ExprKind::Name(word), _) if &**word == "super" => {
                let (lineage, scope) = (program.lineage(self.contract), self.scope());
                let rank = |owner| lineage.iter().position(|&base| base == owner);
                let members = program.member(self.contract, name);
                self.spend(members.len() * lineage.len() / 16);
                let later = |item: &Item<'_>| matches!(item, Item::Function(f) if rank(f.owner) > rank(scope) && f.function.body.is_some());
                Some(members.iter().copied().filter(later).collect())
            }
            (ExprKind::Name(word), _) if &**word == "abi" => Some(Default::default()),
            (_, Some(Item::Contract(contract))) => Some(program.member(contract, name)),
            (_, Some(_)) => return self.evaluate_all(&arguments.values).pop().unwrap_or_default(),
            _ if self.is_module(base) => Some(program.global(self.scope().file, name)),
            _ => None,
        };
        if let Some(candidates) = candidates {
            let values = self.evaluate_all(&arguments.values);
            return match self.choose(&candidates, &values) {
                Some(function) => self.invoke(function, values, names, span),
                None => self.builtin(name, values),
            };
        }

        let mut values = vec![self.evaluate(base)];
        values.extend(self.evaluate_all(&arguments.values));
        if values[0].is(THIS)
            && let Some(function) = self.choose(&program.member(self.contract, name), &values[1..])
            && function.function.public
            && matches!(base.kind, ExprKind::Name(_))
        {
            self.self_calls += 1;
            let result = self.invoke(function, values.split_off(1), names, span);
            self.self_calls -= 1;
            return result;
        }
        if let Some(function) = self.attached(name, &values) {
            return self.invoke(function, values, &[], span);
        }
        let receiver = values.remove(0);
        self.builtin_method(receiver, name, values, options, span)
    }

    /// The function that `using` attaches to the first of `values`, unless that has its own.
    fn attached(&mut self, name: &'p str, values: &[Value<'p>]) -> Option<Callable<'p>> {
        let (program, scope, receiver) = (self.program, self.scope(), values[0].ty);
        match self.meaning(receiver) {
            Some(Item::Contract(contract))
                if self.choose(&program.member(contract, name), &values[1..]).is_some() =>
            {
                return None;
            }
            _ if receiver == &Type::Address
                && matches!(name, "transfer" | "send")
                && values.len() == 2 =>
            {
                return None;
            }
            _ => {}
        }
        let mut candidates = Vec::new();
        for (file, library) in program.attachments(scope) {
            self.spend(1);
            match program.global(file, library).first() {
                Some(&Item::Contract(library)) => {
                    candidates.extend(&*program.member(library, name))
                }
                Some(&function) if library == name => candidates.push(function),
                _ => {}
            }
        }
        let function = self.choose(&candidates, values)?;
        let first = &function.function.parameters.first()?.ty;
        // `using L for *` attaches to everything, but only what takes the type can be meant.
        let fits = std::mem::discriminant(first) == std::mem::discriminant(receiver)
            || receiver == &Type::Unknown
            || (first == &Type::Address && matches!(receiver, Type::Named(_)));
        fits.then_some(function)
    }

    /// The overload that fits best; of equals, the first.
    pub(super) fn choose(
        &mut self,
        candidates: &[Item<'p>],
        values: &[Value<'p>],
    ) -> Option<Callable<'p>> {
        self.spend(candidates.len() * (1 + values.len() / 8));
        let functions = candidates.iter().rev().filter_map(|item| match item {
            Item::Function(callable) => Some(*callable),
            _ => None,
        });
        functions.filter(|f| f.function.parameters.len() == values.len()).max_by_key(|f| {
            f.function.parameters.iter().zip(values).filter(|(to, from)| &to.ty == from.ty).count()
        })
    }

    /// The version of a function that the contract being run has.
    fn overriding(&self, original: Callable<'p>) -> Callable<'p> {
        let members = self.program.member(self.contract, &original.function.name);
        self.spend(members.len() / 4);
        let versions = || {
            members.iter().filter_map(|item| match item {
                Item::Function(f) if f.function.signature == original.function.signature => {
                    Some(*f)
                }
                _ => None,
            })
        };
        let inherited = versions().any(|version| version.owner == original.owner);
        versions().find(|version| inherited && version.function.body.is_some()).unwrap_or(original)
    }

    fn invoke(
        &mut self,
        callable: Callable<'p>,
        mut values: Vec<Value<'p>>,
        names: &[Name],
        span: Span,
    ) -> Value<'p> {
        let function = callable.function;
        if !names.is_empty() && self.spend(names.len() * names.len() / 16) {
            let given = |name| values.get(names.iter().position(|given| given == name)?).cloned();
            values =
                function.parameters.iter().map(|p| given(&p.name).unwrap_or_default()).collect();
        }
        let ty = function.returns.first().map_or(&Type::Unknown, |result| &result.ty);
        // Arithmetic is treated as an operator is: its overflow checks guard nothing.
        let arithmetic = function.mutability == Mutability::Pure
            && ty == &Type::Number
            && values.iter().all(|value| matches!(value.ty, Type::Number | Type::Bytes))
            && values.iter().any(|value| value.constant.is_none() && value.ty == &Type::Number);
        if let [left, right, ..] = &values[..] {
            self.measure(left, right, span);
        }
        self.spend(self.frames.len() / 8);
        let running = |frame: &Frame<'_>| {
            std::ptr::eq(self.run.activations[frame.activation].callable.function, function)
        };
        if function.body.is_none() {
            return self.unimplemented(function, ty, values, span);
        }
        if self.frames.iter().any(running) {
            return self.encode(ty, values);
        }
        if arithmetic {
            let mut value = Value::from_all(ty, &values);
            if function.scales {
                value.marks = value.marks | Marks::RATIO;
            }
            return value;
        }
        let (checked, touches, steps) =
            (self.state.checked.clone(), self.touches, self.run.steps.len());
        let result = self.inline(callable, values, Some(self.site(span)));
        if self.touches == touches && !function.returns.is_empty() {
            self.state.checked = checked;
            self.run.steps.truncate(steps);
        }
        result
    }

    pub(super) fn within<T>(&mut self, frame: Frame<'p>, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = replace(&mut self.current, self.frames.len());
        self.frames.push(frame);
        let result = work(self);
        self.frames.pop();
        self.current = outer;
        result
    }

    pub(super) fn inline(
        &mut self,
        callable: Callable<'p>,
        values: Vec<Value<'p>>,
        caller: Option<Site>,
    ) -> Value<'p> {
        self.activate(callable, values, caller, None)
    }

    fn activate(
        &mut self,
        callable: Callable<'p>,
        values: Vec<Value<'p>>,
        caller: Option<Site>,
        placeholder: Option<(usize, usize)>,
    ) -> Value<'p> {
        let (activation, start, function) =
            (self.run.activations.len(), self.run.steps.len(), callable.function);
        self.run.activations.push(Activation { callable, caller, steps: start..start });
        self.run.steps.push(callable.position());
        self.spend(8 + function.parameters.len() + function.returns.len());
        let frame = Frame { scope: callable.owner, activation, placeholder, ..Frame::default() };
        let result = self.within(frame, |this| {
            for (parameter, value) in function.parameters.iter().zip(values) {
                this.declare(parameter, value, parameter.storage == Some(true));
            }
            for result in &function.returns {
                this.declare(result, this.zero(&result.ty), result.storage == Some(true));
            }
            this.proceed(0);
            this.frame().result.take().unwrap_or_default()
        });
        self.run.activations[activation].steps.end = self.run.steps.len();
        match &function.returns[..] {
            [only] if only.storage == Some(true) => Value { ty: &only.ty, ..result },
            [only] => self.copy(Value { ty: &only.ty, ..result }),
            _ => result,
        }
    }

    /// Runs the current function from its modifier number `next` on.
    fn proceed(&mut self, next: usize) {
        let activation = self.frame().activation;
        let function = self.run.activations[activation].callable.function;
        for (index, invocation) in function.modifiers.iter().enumerate().skip(next) {
            let values = self.evaluate_all(&invocation.arguments);
            let found = self.choose(&self.program.member(self.scope(), &invocation.name), &values);
            let modifier = found.map(|found| self.overriding(found));
            if let Some(modifier) = modifier
                .filter(|m| m.function.kind == FunctionKind::Modifier && m.function.body.is_some())
            {
                let (caller, rest) = (self.site(invocation.span), (self.current, index + 1));
                self.descend(|this| this.activate(modifier, values, Some(caller), Some(rest)));
                return;
            }
        }
        function.body.iter().for_each(|body| self.execute(body));
        self.leave(None);
        self.state = take(&mut self.frame().returned);
    }

    /// A modifier's `_`.
    pub(super) fn resume(&mut self) {
        if let Some((function, next)) = self.frame().placeholder {
            let modifier = replace(&mut self.current, function);
            self.proceed(next);
            self.current = modifier;
        }
    }
}
