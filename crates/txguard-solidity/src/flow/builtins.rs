//! The functions and opcodes that the language provides.

use super::{
    CallKind, Machine, Marks, SlotId,
    external::Options,
    value::{ORIGIN, THIS, Value},
};
use crate::syntax::{Expr, Span, Type, hash, opaque};

impl<'p> Machine<'_, 'p> {
    /// Also stands for events, and for whatever a missing import declares.
    pub(super) fn builtin(&mut self, name: &str, values: Vec<Value<'p>>) -> Value<'p> {
        let ty = match name {
            "require" | "assert" => {
                let condition = values.into_iter().next().unwrap_or_default();
                self.assume(&condition, true);
                return condition;
            }
            "revert" | "invalid" => {
                self.state.live = false;
                return Value::default();
            }
            "selfdestruct" | "suicide" | "stop" | "return" => {
                self.halted.join(std::mem::take(&mut self.state));
                return Value::default();
            }
            "keccak256" | "sha3" | "sha256" | "blockhash" | "gasleft" | "addmod" | "mulmod" => {
                &Type::Number
            }
            "ecrecover" => {
                return Value { marks: Marks::CHOSEN, ..self.encode(&Type::Address, values) };
            }
            _ if name.starts_with("encode") => &Type::Bytes,
            _ => &Type::Unknown,
        };
        let pure =
            !values.is_empty() && matches!(ty, Type::Number | Type::Bytes) && name != "blockhash";
        let constants: Option<Vec<_>> = values.iter().map(|value| value.constant).collect();
        let identities: Option<Vec<_>> =
            values.iter().map(|value| value.constant.map(hash).or(value.identity)).collect();
        let constant = constants.filter(|_| pure).map(opaque);
        Value {
            constant,
            identity: identities.filter(|_| pure).map(hash),
            ..self.encode(ty, values)
        }
    }

    /// A method that no library or base declares: an address's, an array's, or another contract's.
    pub(super) fn builtin_method(
        &mut self,
        receiver: Value<'p>,
        name: &'p str,
        mut values: Vec<Value<'p>>,
        mut options: Options<'p>,
        span: Span,
    ) -> Value<'p> {
        let declared = self.declares(&receiver, name, &values);
        match (name, receiver.ty) {
            ("push" | "pop", Type::Collection(_) | Type::Bytes) => {
                let pushed = Value { constant: None, ..values.pop().unwrap_or_default() };
                if let Some(place) = receiver.place.filter(|place| place.copied.is_none()) {
                    self.write(place, pushed, span);
                }
                self.element(&receiver, &Value::default(), span)
            }
            (_, Type::Number | Type::Bool | Type::Bytes | Type::Collection(_)) => {
                values.push(receiver);
                self.encode(&Type::Number, values)
            }
            _ if declared => self.external(receiver, name, values, options, span),
            ("transfer" | "send", _) if values.len() == 1 => {
                options.ether = values.pop();
                self.hand_over(CallKind::Stipend, receiver, values, options, span)
            }
            ("call", _) => self.hand_over(CallKind::Raw, receiver, values, options, span),
            ("delegatecall" | "callcode", _) => {
                self.hand_over(CallKind::Delegate, receiver, values, options, span)
            }
            ("staticcall", _) => self.encode(&Type::Unknown, values),
            _ if self
                .fields(receiver.ty)
                .is_some_and(|all| all.iter().all(|field| &*field.name != name)) =>
            {
                self.encode(&Type::Unknown, values)
            }
            _ => self.external(receiver, name, values, options, span),
        }
    }

    pub(super) fn opcode(&mut self, name: &str, arguments: &'p [Expr], span: Span) -> Value<'p> {
        let values = self.evaluate_all(arguments);
        let word = Value { ty: &Type::Number, ..Value::default() };
        match (name, &values[..]) {
            ("caller", _) => self.sender(),
            ("origin", _) => Value::address(ORIGIN, Marks::default()),
            ("address", _) => Value::address(THIS, Marks::THIS),
            ("selfbalance", _) => self.at(SlotId::ETHER.into(), word),
            ("calldataload", _) => Value { marks: Marks::CHOSEN, ..Value::default() },
            ("sload" | "tload", [slot]) => {
                let place = self.numbered(slot, span);
                self.at(place, Value::default())
            }
            ("sstore" | "tstore", [slot, value]) => {
                let place = self.numbered(slot, span);
                self.write(place, value.clone(), span);
                word
            }
            ("mstore", [_, value]) => {
                let stored = self.encode(&Type::Bytes, vec![value.clone()]);
                self.frame().memory.absorb(&stored);
                word
            }
            ("call" | "callcode" | "delegatecall", [gas, target, rest @ ..]) => {
                let kind = if name == "call" { CallKind::Raw } else { CallKind::Delegate };
                let ether = rest.first().filter(|_| name != "delegatecall").cloned();
                let mut data = self.frame().memory.clone();
                rest.iter().skip(usize::from(ether.is_some())).for_each(|part| data.absorb(part));
                let options = Options { ether, gas: gas.constant };
                self.hand_over(kind, target.clone(), vec![data], options, span)
            }
            ("revert" | "invalid" | "selfdestruct" | "stop" | "return", _) => {
                self.builtin(name, values)
            }
            ("and" | "or" | "shl" | "shr", _) => Value::from_all(&Type::Unknown, &values),
            _ => Value::from_all(&Type::Number, &values),
        }
    }
}
