//! Operators, and what a comparison says about locks and about the caller.

use super::{
    Machine, Marks, Measurement, SlotId,
    value::{Implied, ORIGIN, SENDER, THIS, Value},
};
use crate::syntax::{Expr, OPAQUE, Span, Type, hash, opaque};

impl Value<'_> {
    pub(super) fn negated(self) -> Self {
        Self {
            constant: self.truth().map(|truth| u128::from(!truth)),
            implies: Some([true, false].map(|outcome| self.implied(outcome)).into()),
            ..Self::from_all(&Type::Bool, [&self])
        }
    }
}

impl<'p> Machine<'_, 'p> {
    /// `&&`, or else `||`.
    pub(super) fn logical(&mut self, and: bool, [left, right]: &'p [Expr; 2]) -> Value<'p> {
        let (left, mut second) = (self.evaluate(left), Value::default());
        self.branch(&left, |this, outcome| {
            if outcome == and {
                second = this.evaluate(right);
            }
        });
        let mut value = Value::from_all(&Type::Bool, [&left, &second]);
        value.constant = match (left.truth(), second.truth()) {
            (Some(truth), _) | (_, Some(truth)) if truth != and => Some(u128::from(truth)),
            (Some(_), Some(truth)) => Some(u128::from(truth)),
            _ => None,
        };
        let implied = |outcome| match outcome == and {
            true => left.implied(outcome).and(second.implied(outcome)),
            false => left.implied(outcome).or(second.implied(outcome)),
        };
        Value { implies: Some([false, true].map(implied).into()), ..value }
    }

    pub(super) fn conditional(&mut self, [condition, sides @ ..]: &'p [Expr; 3]) -> Value<'p> {
        let (condition, mut result) = (self.evaluate(condition), None);
        self.branch(&condition, |this, outcome| {
            let mut value = this.evaluate(&sides[usize::from(!outcome)]);
            result.iter().for_each(|other| value.join(other));
            result = Some(value);
        });
        let mut value = result.unwrap_or_default();
        value.reads.add_influence(&condition.reads);
        value
    }

    pub(super) fn binary(
        &mut self,
        operator: &str,
        left: &Value<'p>,
        right: &Value<'p>,
        span: Span,
    ) -> Value<'p> {
        self.measure(left, right, span);
        let constants = left.constant.zip(right.constant);
        let mut value = Value::from_all(&Type::Number, [left, right]);
        match operator {
            "==" => return self.equality(left, right),
            "!=" => return self.equality(left, right).negated(),
            "<" | ">" | "<=" | ">=" => {
                // A hash stands for a value that is not zero, but says no more of its size.
                let ordered = constants.filter(|&(a, b)| a.max(b) < OPAQUE || a.min(b) == 0);
                let holds = |(a, b): (u128, u128)| match a.cmp(&b) {
                    std::cmp::Ordering::Less => operator.starts_with('<'),
                    std::cmp::Ordering::Equal => operator.ends_with('='),
                    std::cmp::Ordering::Greater => operator.starts_with('>'),
                };
                value.constant = ordered.map(|pair| u128::from(holds(pair)));
                return Value { ty: &Type::Bool, ..value };
            }
            "-" => value.marks = value.marks | Marks::LESSENED,
            "*" | "/" => value.marks = value.marks | Marks::RATIO,
            _ => {}
        }
        value.constant = constants.and_then(|(a, b)| match operator {
            _ if a.max(b) >= OPAQUE => (a.min(b) > 0).then(|| opaque((operator, a, b))),
            "+" => a.checked_add(b),
            "-" => a.checked_sub(b),
            "*" => a.checked_mul(b),
            "/" => a.checked_div(b),
            "&" => Some(a & b),
            "|" => Some(a | b),
            _ => None,
        });
        let [a, b] = [left, right].map(|side| side.constant.map(hash).or(side.identity));
        Value { identity: a.zip(b).map(|sides| hash((operator, sides))), ..value }
    }

    /// Notes a balance that is set against itself from before a call.
    pub(super) fn measure(&mut self, left: &Value<'p>, right: &Value<'p>, span: Span) {
        for slot in [SlotId::ETHER, SlotId::TOKENS, SlotId::HELD] {
            if let Some((a, b)) = left.reads.time_of(slot).zip(right.reads.time_of(slot))
                && a != b
            {
                let site = self.site(span);
                self.run.measurements.push(Measurement { site, slot, calls: a.min(b)..a.max(b) });
            }
        }
    }

    fn equality(&mut self, left: &Value<'p>, right: &Value<'p>) -> Value<'p> {
        let mut value = Value::from_all(&Type::Bool, [left, right]);
        value.constant = left.constant.zip(right.constant).map(|(a, b)| u128::from(a == b));
        let [mut unequal, mut equal] = <[Implied; 2]>::default();
        for (one, other) in [(left, right), (right, left)] {
            if one.is(SENDER) && other.is(ORIGIN) {
                let reentered = Value { ty: &Type::Number, ..Value::default() };
                value.constant = self.at(SlotId::REENTERED.into(), reentered).constant.map(|_| 0);
            } else if one.is(SENDER)
                && (other.truth() == Some(true) || other.reads.len() > 0 || other.is(THIS))
                && !other.marks.has(Marks::CHOSEN)
                // The party to a record that the caller picks is one of many users.
                && !other.place.is_some_and(|place| place.picked)
            {
                equal.gate = Some(other.place.map(|place| place.cell).into_iter().collect());
            }
            match (one.place, other.constant) {
                (_, Some(truth @ (0 | 1))) if one.ty == &Type::Bool => {
                    (equal, unequal) = (one.implied(truth == 1), one.implied(truth == 0));
                }
                (Some(place), Some(constant)) if one.is(hash(place.cell)) => {
                    equal.facts.push((place.cell, constant));
                    let listed = if constant == 0 { &mut unequal } else { &mut equal };
                    listed.gate = place.keyed_by_sender.then(|| vec![place.cell]);
                }
                (Some(place), None) if one.identity == other.identity => {
                    let slot = place.cell.slot;
                    equal.unchanged =
                        (one.reads.time_of(slot) != other.reads.time_of(slot)).then_some(slot);
                }
                _ => {}
            }
        }
        Value { implies: Some([unequal, equal].into()), ..value }
    }
}
