//! Calls that leave the contract.

use super::{
    Call, CallKind, Machine, Marks, RECORD, SlotId,
    slots::Slot,
    value::{Implied, SENDER, THIS, Value},
};
use crate::{
    program::{Callable, FileId, Item},
    syntax::{Expr, ExprKind, Function, Mutability, Span, Type},
};

/// Re-entering to any effect takes a call and a write to storage, which this cannot pay for.
const TOO_LITTLE_GAS: u128 = 5000;

#[derive(Default)]
pub(super) struct Options<'p> {
    pub(super) ether: Option<Value<'p>>,
    pub(super) gas: Option<u128>,
}

impl<'p> Machine<'_, 'p> {
    /// Takes `{value: …, gas: …}`, or the older `.value(…).gas(…)`, off a callee.
    pub(super) fn options(&mut self, mut callee: &'p Expr) -> (&'p Expr, Options<'p>) {
        let mut options = Options::default();
        loop {
            let (inner, names, values) = match &callee.kind {
                ExprKind::Options(inner, given) => (inner, &given.names[..], &given.values),
                ExprKind::Call(setter, given) => match &setter.kind {
                    ExprKind::Member(inner, name) if matches!(&**name, "value" | "gas") => {
                        (inner, std::slice::from_ref(name), &given.values)
                    }
                    _ => return (callee, options),
                },
                _ => return (callee, options),
            };
            for (name, value) in names.iter().zip(self.evaluate_all(values)) {
                match &**name {
                    "value" => options.ether = Some(value),
                    "gas" => options.gas = value.constant,
                    _ => {}
                }
            }
            callee = inner;
        }
    }

    pub(super) fn declares(
        &mut self,
        receiver: &Value<'p>,
        name: &'p str,
        values: &[Value<'p>],
    ) -> bool {
        let Some(Item::Contract(contract)) = self.meaning(receiver.ty) else { return false };
        self.choose(&self.program.member(contract, name), values).is_some()
    }

    /// Calls another contract's function by its name.
    pub(super) fn external(
        &mut self,
        mut target: Value<'p>,
        name: &'p str,
        mut values: Vec<Value<'p>>,
        options: Options<'p>,
        span: Span,
    ) -> Value<'p> {
        let members = match self.meaning(target.ty) {
            Some(Item::Contract(contract)) => self.program.member(contract, name),
            _ => Default::default(),
        };
        let declared = self.choose(&members, &values);
        let (mut ty, mut view) = match (declared, members.first()) {
            (Some(found), _) => (
                match &found.function.returns[..] {
                    [only] => &only.ty,
                    _ => &Type::Unknown,
                },
                found.function.mutability != Mutability::Writes,
            ),
            (_, Some(Item::Variable(_, getter))) => (&getter.variable.ty, true),
            _ => (&Type::Unknown, false),
        };
        while let Type::Collection(element) = ty
            && matches!(members.first(), Some(Item::Variable(..)))
        {
            ty = element;
        }
        view &= !(self.program.unit(FileId::ROOT).legacy && target.marks.has(Marks::CHOSEN));
        // The token standards make these views, though old interfaces do not say so.
        view |= matches!(name, "balanceOf" | "allowance" | "totalSupply" | "decimals" | "ownerOf");

        let mut result = Value::from_all(ty, []);
        std::iter::once(&target)
            .chain(&values)
            .for_each(|value| result.reads.add_influence(&value.reads));
        if target.marks.has(Marks::CHOSEN) {
            result.marks = Marks::CHOSEN;
        } else if ty == &Type::Bool && values.iter().any(|value| value.is(SENDER)) && view {
            // A registry of roles is asked about the caller.
            let listed = Implied { gate: Some(Vec::new()), ..Implied::default() };
            result.implies = Some([Implied::default(), listed].into());
        } else if ty == &Type::Address && values.iter().any(|value| value.marks.has(Marks::CHOSEN))
        {
            // The owner of a token that the caller names, say.
            result.marks = Marks::CHOSEN;
        }
        match values.first().filter(|_| name == "balanceOf") {
            Some(holder) if holder.is(THIS) => {
                let balance = Value::from_all(&Type::Number, [&result]);
                return Value { place: None, ..self.at(SlotId::TOKENS.into(), balance) };
            }
            Some(holder) if !holder.marks.has(Marks::CHOSEN) => {
                self.read(SlotId::HELD.into(), &mut result)
            }
            _ => {}
        }
        // Another contract may keep this one's books: a view reads them, and a function that is
        // told of the caller settles them.
        if let Some(keeper) = target.place {
            let slot = self.slots.id(Slot::Foreign(keeper.cell.slot));
            if view {
                let mut state = Value { ty: &Type::Number, ..Value::default() };
                self.read(slot.into(), &mut state);
                result.absorb(&state);
            } else if self.run.loaded.contains(&slot) && values.iter().any(|value| value.is(SENDER))
            {
                self.write(slot.into(), Value::default(), span);
            }
        }
        self.touches += 1;
        let getter = || match members.first()? {
            &Item::Variable(owner, state) => {
                Some(Callable { owner, function: state.getter.as_deref()? })
            }
            _ => None,
        };
        self.run.callees.extend(declared.or_else(getter).filter(|_| self.state.gate.is_none()));
        // ERC-721 and ERC-1155 always call the recipient, who is thus as good as the callee.
        if let ("safeTransferFrom" | "safeBatchTransferFrom", [_, recipient, _, ..]) =
            (name, &values[..])
            && declared.is_some()
            && !recipient.is(THIS)
        {
            target.absorb(recipient);
        }
        if !view {
            values.push(Value {
                ty: &Type::Bytes,
                marks: Marks::of_function(name),
                ..Value::default()
            });
            result.absorb(&self.hand_over(CallKind::Function, target, values, options, span));
        }
        result
    }

    /// Calls a function that is left to an heir. One that takes an account and an amount is taken
    /// to move funds, as a token's `transfer` would.
    pub(super) fn unimplemented(
        &mut self,
        function: &'p Function,
        ty: &'p Type,
        mut values: Vec<Value<'p>>,
        span: Span,
    ) -> Value<'p> {
        let result = self.encode(ty, values.clone());
        if let [account, amount] = &function.parameters[..]
            && (&account.ty, &amount.ty) == (&Type::Address, &Type::Number)
            && function.mutability == Mutability::Writes
            && !function.public
        {
            values.push(Value { ty: &Type::Bytes, marks: Marks::TRANSFER, ..Value::default() });
            self.hand_over(CallKind::Function, Value::default(), values, Options::default(), span);
        }
        result
    }

    /// Records a call that may change state.
    pub(super) fn hand_over(
        &mut self,
        kind: CallKind,
        target: Value<'p>,
        values: Vec<Value<'p>>,
        options: Options<'p>,
        span: Span,
    ) -> Value<'p> {
        let result = Value { marks: Marks::RESULT, ..Value::default() };
        if !self.state.live || !self.spend(RECORD + 4 * self.state.size()) {
            return result;
        }
        let data = self.encode(&Type::Bytes, values);
        let mut inputs = data.reads.clone();
        options.ether.iter().chain([&target]).for_each(|value| inputs.add(&value.reads));
        let starved = options.gas.is_some_and(|gas| gas <= TOO_LITTLE_GAS);
        let call = Call {
            site: self.site(span),
            step: self.run.steps.len().saturating_sub(1),
            kind: if starved { CallKind::Stipend } else { kind },
            target: self.party([&Value { ty: &Type::Address, ..target }]),
            passed: self.party([&data]),
            sends_ether: options.ether.is_some_and(|ether| ether.constant != Some(0)),
            inputs,
            checked: self.state.checked.clone(),
            facts: self.state.facts.clone(),
            gate: self.state.gate.clone(),
            earlier_calls: self.state.calls.clone(),
            earlier_writes: self.state.writes.clone(),
        };
        self.state.calls.grow_and_insert(self.run.calls.len());
        self.run.calls.push(call);
        self.touches += 1;
        result
    }
}
