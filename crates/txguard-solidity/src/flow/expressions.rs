//! Names, members and assignments.

use super::{
    Frame, Machine, Marks, SlotId,
    slots::Slot,
    value::{ORIGIN, Place, SENDER, THIS, Value},
};
use crate::{
    program::{ContractId, Item},
    syntax::{Definition, Expr, ExprKind, Span, StateVariable, Type, hash, opaque},
};

impl<'p> Machine<'_, 'p> {
    pub(super) fn evaluate(&mut self, expression: &'p Expr) -> Value<'p> {
        let span = expression.span;
        let value = self.descend(|this| match &expression.kind {
            ExprKind::Empty => Value::default(),
            ExprKind::Name(name) => this.name(name),
            ExprKind::Number(number) => Value::constant(&Type::Number, *number),
            ExprKind::Bool(truth) => Value::constant(&Type::Bool, u128::from(*truth)),
            ExprKind::Text(text, hash) => {
                Value { marks: Marks::of_function(text), ..Value::constant(&Type::Bytes, *hash) }
            }
            ExprKind::Member(base, name) => this.member(base, name),
            ExprKind::Index(sides) => {
                let [base, key] = sides.each_ref().map(|side| this.evaluate(side));
                this.element(&base, &key, span)
            }
            ExprKind::Call(callee, arguments) => this.call(callee, arguments, span),
            ExprKind::Options(base, _) => this.evaluate(base),
            ExprKind::Not(inner) => this.evaluate(inner).negated(),
            ExprKind::Binary(operator @ ("&&" | "||"), sides) => {
                this.logical(*operator == "&&", sides)
            }
            ExprKind::Binary(operator, sides) => {
                let [left, right] = sides.each_ref().map(|side| this.evaluate(side));
                this.binary(operator, &left, &right, span)
            }
            ExprKind::Assign(operator, sides) => this.assignment(*operator, sides, span),
            ExprKind::Conditional(parts) => this.conditional(parts),
            ExprKind::Tuple(parts) => Value::tuple(this.evaluate_all(parts)),
            ExprKind::Cast(ty, inner) => Value { ty, ..this.evaluate(inner) },
            ExprKind::New(ty) => Value { ty, ..Value::default() },
            ExprKind::Opcode(name, arguments) => this.opcode(name, arguments, span),
        });
        self.spend(value.reads.len() / 4);
        value
    }

    pub(super) fn evaluate_all(&mut self, expressions: &'p [Expr]) -> Vec<Value<'p>> {
        expressions.iter().map(|expression| self.evaluate(expression)).collect()
    }

    pub(super) fn sender(&self) -> Value<'p> {
        match self.self_calls {
            0 => Value::address(SENDER, Marks::CHOSEN | Marks::SENDER),
            _ => Value::address(THIS, Marks::THIS),
        }
    }

    fn name(&mut self, name: &'p str) -> Value<'p> {
        let loops = self.loops;
        if let Some(local) = self.frame().locals.get(name) {
            // An earlier round may have changed it.
            let constant = local.value.constant.filter(|_| local.loops == loops);
            return Value { constant, ..local.value.clone() };
        }
        match (name, self.program.visible(self.scope(), name).first()) {
            (_, Some(&item)) => self.item(item),
            ("this", _) => Value::address(THIS, Marks::THIS),
            ("now", _) => Value { ty: &Type::Number, ..Value::default() },
            _ => Value::default(),
        }
    }

    pub(super) fn item(&mut self, item: Item<'p>) -> Value<'p> {
        match item {
            Item::Variable(owner, state) if state.constant => self.constant(owner, state),
            Item::Variable(owner, StateVariable { variable, .. }) => {
                let slot = self.slots.id(Slot::Variable(owner, &variable.name));
                self.at(slot.into(), Value { ty: &variable.ty, ..Value::default() })
            }
            Item::Function(function) => {
                Value { ty: &Type::Function, function: Some(function), ..Value::default() }
            }
            Item::Contract(_) | Item::Definition(_) => Value::default(),
        }
    }

    fn constant(&mut self, owner: ContractId, state: &'p StateVariable) -> Value<'p> {
        let key = (owner, &*state.variable.name);
        if let Some(value) = self.constants.get(&key) {
            return value.clone();
        }
        // Entered first, so that a constant defined by itself ends.
        self.constants.insert(key, Value::default());
        let frame = Frame { scope: owner, activation: self.frame().activation, ..Frame::default() };
        let value =
            self.within(frame, |this| state.value.as_ref().map(|value| this.evaluate(value)));
        let Value { constant, marks, .. } = value.unwrap_or_default();
        let constant = constant.unwrap_or_else(|| opaque(key));
        let value = Value { marks, ..Value::constant(&state.variable.ty, constant) };
        self.constants.insert(key, value.clone());
        value
    }

    /// The contract, library or type that an expression names, if it is no value.
    pub(super) fn namespace(&self, expression: &'p Expr) -> Option<Item<'p>> {
        let found = match &expression.kind {
            ExprKind::Name(name) if self.frames[self.current].locals.contains_key(&**name) => {
                return None;
            }
            ExprKind::Name(name) => self.program.visible(self.scope(), name),
            ExprKind::Member(base, name) => match (&base.kind, self.is_module(base)) {
                (_, true) => self.program.global(self.scope().file, name),
                (ExprKind::Name(_), _) => match self.namespace(base)? {
                    Item::Contract(contract) => self.program.member(contract, name),
                    _ => return None,
                },
                _ => return None,
            },
            _ => return None,
        };
        found
            .first()
            .copied()
            .filter(|item| matches!(item, Item::Contract(_) | Item::Definition(_)))
    }

    /// Whether this is a name that nothing declares, as that of `import "…" as Name` is.
    pub(super) fn is_module(&self, expression: &'p Expr) -> bool {
        let ExprKind::Name(name) = &expression.kind else { return false };
        !matches!(&**name, "msg" | "tx" | "block" | "abi" | "this" | "super")
            && !self.frames[self.current].locals.contains_key(&**name)
            && self.program.visible(self.scope(), name).is_empty()
    }

    fn member(&mut self, base: &'p Expr, name: &'p str) -> Value<'p> {
        let number = Value { ty: &Type::Number, ..Value::default() };
        match (&base.kind, name) {
            (ExprKind::Name(global), _) if matches!(&**global, "msg" | "tx" | "block") => {
                return match name {
                    "sender" => self.sender(),
                    "origin" => Value::address(ORIGIN, Marks::default()),
                    "data" => Value { ty: &Type::Bytes, marks: Marks::CHOSEN, ..number },
                    "value" => {
                        Value { identity: Some(hash(name)), marks: Marks::PAYMENT, ..number }
                    }
                    "coinbase" => Value { ty: &Type::Address, ..number },
                    _ => Value { identity: Some(hash(name)), ..number },
                };
            }
            (ExprKind::Member(_, function), "selector") => {
                return Value { marks: Marks::of_function(function), ..number };
            }
            _ => {}
        }
        match self.namespace(base) {
            Some(Item::Contract(contract)) => {
                let found = self.program.member(contract, name);
                return found.first().map(|&item| self.item(item)).unwrap_or_default();
            }
            Some(Item::Definition(Definition::Enum(values))) => {
                self.spend(values.len() / 16);
                let index = values.iter().position(|value| &**value == name);
                return Value { constant: index.map(|index| index as u128), ..number };
            }
            _ => {}
        }
        let base = self.evaluate(base);
        let fields = self.fields(base.ty).unwrap_or_default();
        self.spend(fields.len() / 16);
        match (name, fields.iter().find(|field| &*field.name == name)) {
            (_, Some(field)) => self.field(&base, name, &field.ty),
            ("length", _) if matches!(base.ty, Type::Collection(_)) => {
                self.field(&base, name, &Type::Number)
            }
            ("slot", _) => base,
            ("balance", _) if base.is(THIS) => self.at(SlotId::ETHER.into(), number),
            ("balance" | "length" | "codehash", _) => Value::from_all(&Type::Number, [&base]),
            _ => {
                let mut value = Value::from_all(&Type::Unknown, [&base]);
                value.marks = value.marks | Marks::of_function(name);
                value
            }
        }
    }

    fn assignment(
        &mut self,
        operator: Option<&str>,
        [target, value]: &'p [Expr; 2],
        span: Span,
    ) -> Value<'p> {
        let Some(operator) = operator else {
            let value = self.evaluate(value);
            self.assign(target, None, value.clone(), span);
            return value;
        };
        let (change, old) = (self.evaluate(value), self.evaluate(target));
        let mut value = self.binary(operator, &old, &change, span);
        value.constant = value.constant.filter(|_| self.loops == 0);
        let place = old.place.filter(|place| place.copied.is_none());
        self.assign(target, Some(old), value.clone(), span);
        // `x++` and `++x` are not told apart.
        Value { constant: None, identity: place.map(|place| hash(place.cell)), place, ..value }
    }

    /// Assigns to `target`, whose value is `old` if it has been evaluated already.
    fn assign(
        &mut self,
        target: &'p Expr,
        old: Option<Value<'p>>,
        mut value: Value<'p>,
        span: Span,
    ) {
        let mut root = target;
        while let ExprKind::Member(base, _) = &root.kind {
            root = base;
        }
        match &target.kind {
            ExprKind::Tuple(targets) => {
                for (index, target) in targets.iter().enumerate() {
                    self.descend(|this| this.assign(target, None, value.part(index), span));
                }
                return;
            }
            ExprKind::Name(name) if self.frame().locals.contains_key(&**name) => {
                return self.set_local(name, value, true);
            }
            // Assembly aims a storage pointer.
            ExprKind::Member(_, member) if &**member == "slot" && self.is_loose_pointer(root) => {
                if let ExprKind::Name(name) = &root.kind {
                    let place = Some(self.numbered(&value, span));
                    self.set_local(name, Value { place, ..Value::default() }, true);
                }
                return;
            }
            _ => {}
        }
        let old = old.unwrap_or_else(|| self.evaluate(target));
        if let Some(place) = old.place.filter(|place| place.copied.is_none()) {
            if old.ty != &Type::Unknown {
                value.ty = old.ty;
            }
            return self.write(place, value, span);
        }
        loop {
            root = match &root.kind {
                ExprKind::Member(base, _) => base,
                ExprKind::Index(sides) => &sides[0],
                ExprKind::Name(name) => {
                    let part = self.encode(&Type::Unknown, vec![value]);
                    return self.set_local(name, part, false);
                }
                _ => return,
            };
        }
    }

    fn is_loose_pointer(&mut self, expression: &Expr) -> bool {
        let ExprKind::Name(name) = &expression.kind else { return false };
        let local = self.frame().locals.get(&**name);
        local.is_some_and(|local| local.points_to_storage && local.value.place.is_none())
    }

    /// The place that assembly gives by a number, or as `x.slot`.
    pub(super) fn numbered(&mut self, slot: &Value<'p>, span: Span) -> Place {
        match (slot.place, slot.constant) {
            (Some(place), _) if place.copied.is_none() => place,
            (_, Some(number)) => self.slots.id(Slot::Numbered(number)).into(),
            _ => {
                let mut place = Place::from(self.slots.id(Slot::Numbered(opaque("computed"))));
                place.cell.key = slot.identity.unwrap_or_else(|| hash(span));
                place
            }
        }
    }

    /// Locals are shared by all paths, so a branch only adds to what an outer one may hold.
    fn set_local(&mut self, name: &str, value: Value<'p>, whole: bool) {
        let (branches, copy) = (self.branches, self.copy(value.clone()));
        let Frame { locals, conditions, .. } = self.frame();
        let Some(local) = locals.get_mut(name) else { return };
        let mut value = if local.points_to_storage { value } else { copy };
        if local.value.ty != &Type::Unknown {
            value.ty = local.value.ty;
        }
        if !whole {
            return local.value.absorb(&value);
        }
        if local.branches < branches {
            value.join(&local.value);
            value.reads.add_influence(&conditions.reads);
        }
        local.value = value;
    }
}
