//! Reading and writing state.

use super::{
    Fact, Machine, Marks, Party, RECORD, Write,
    slots::{Cell, Slot},
    value::{Implied, Place, Read, SENDER, Value},
};
use crate::{
    program::Item,
    syntax::{Definition, Span, Type, Variable, hash},
};

impl<'p> Machine<'_, 'p> {
    pub(super) fn meaning(&self, ty: &'p Type) -> Option<Item<'p>> {
        let Type::Named(name) = ty else { return None };
        self.program.type_named(self.scope(), name)
    }

    pub(super) fn fields(&self, ty: &'p Type) -> Option<&'p [Variable]> {
        let Item::Definition(Definition::Struct(fields)) = self.meaning(ty)? else { return None };
        Some(fields)
    }

    fn is_aggregate(&self, ty: &'p Type) -> bool {
        matches!(ty, Type::Collection(_)) || self.fields(ty).is_some()
    }

    /// Whether a value of this type can be or hold an address.
    fn holds_addresses(&self, mut ty: &'p Type) -> bool {
        while let Type::Collection(element) = ty {
            ty = element;
        }
        !matches!(ty, Type::Number | Type::Bool)
            && !matches!(self.meaning(ty), Some(Item::Definition(Definition::Enum(_))))
    }

    /// The value at a place. An aggregate is not read until a part of it is.
    pub(super) fn at(&mut self, place: Place, mut value: Value<'p>) -> Value<'p> {
        value.place = Some(place);
        if self.is_aggregate(value.ty) {
            return value;
        }
        self.read(place, &mut value);
        let Place { cell, copied, keyed_by_sender, .. } = place;
        value.identity = Some(hash(cell));
        if copied.is_none() {
            value.constant = self.state.facts.get(&cell).map(|fact| fact.value);
        }
        if matches!(value.ty, Type::Bool | Type::Unknown) {
            let fact = |value| Implied { facts: vec![(cell, value)], ..Implied::default() };
            let mut implies =
                [fact(0), if value.ty == &Type::Bool { fact(1) } else { Implied::default() }];
            implies[1].gate = keyed_by_sender.then(|| vec![cell]);
            value.implies = Some(implies.into());
        }
        value
    }

    pub(super) fn read(&mut self, place: Place, value: &mut Value<'p>) {
        let (slot, time) = (place.cell.slot, place.copied.unwrap_or(self.run.calls.len()));
        value.reads.insert(Read {
            slot,
            time,
            latest: time,
            address: self.holds_addresses(value.ty),
        });
        self.run.loaded.insert(slot);
        self.touches += 1;
    }

    /// Reads all of an aggregate, for a use that cannot be followed part by part.
    pub(super) fn whole(&mut self, mut value: Value<'p>) -> Value<'p> {
        if let Some(place) = value.place.filter(|_| self.is_aggregate(value.ty)) {
            self.read(place, &mut value);
        }
        value
    }

    pub(super) fn copy(&self, mut value: Value<'p>) -> Value<'p> {
        if let Some(place) = &mut value.place {
            place.copied.get_or_insert(self.run.calls.len());
        }
        value
    }

    /// A part of `base`, which may be in storage or not.
    pub(super) fn field(&mut self, base: &Value<'p>, name: &'p str, ty: &'p Type) -> Value<'p> {
        let mut value = Value::from_all(ty, [base]);
        let Some(mut place) = base.place else {
            value.identity = base.identity.map(|identity| hash((identity, name)));
            return value;
        };
        place.cell.slot = self.slots.id(Slot::Field(place.cell.slot, name));
        self.at(place, value)
    }

    pub(super) fn element(&mut self, base: &Value<'p>, key: &Value<'p>, span: Span) -> Value<'p> {
        let ty = match base.ty {
            Type::Collection(element) => element,
            Type::Bytes | Type::Number => &Type::Number,
            _ => &Type::Unknown,
        };
        let mut value = Value::from_all(ty, [base]);
        value.reads.add_influence(&key.reads);
        let identity = key.constant.map(hash).or(key.identity).unwrap_or_else(|| hash(span));
        let Some(mut place) = base.place else {
            value.identity = base.identity.map(|base| hash((base, identity)));
            return value;
        };
        place.cell.key = hash((place.cell.key, identity)) | 1;
        place.keyed_by_sender |= key.is(SENDER);
        place.picked |= key.marks.has(Marks::CHOSEN) && !key.is(SENDER);
        self.at(place, value)
    }

    pub(super) fn write(&mut self, place: Place, value: Value<'p>, span: Span) {
        let (Cell { slot, .. }, value) = (place.cell, self.whole(value));
        if !self.state.live || !self.spend(RECORD + self.state.size()) {
            return;
        }
        let slots = &self.slots;
        // Other keys are taken to be other cells, but a struct covers its fields.
        self.state.facts.retain(|cell, _| {
            *cell != place.cell && !slots.path(cell.slot).skip(1).any(|whole| whole == slot)
        });
        self.state
            .facts
            .extend(value.constant.map(|value| (place.cell, Fact { value, set: true })));
        self.state.writes.grow_and_insert(self.run.writes.len());
        self.touches += 1;
        let write = Write {
            site: self.site(span),
            cell: place.cell,
            keyed_by_sender: place.keyed_by_sender,
            constant: value.constant,
            restores: value.is(hash(place.cell)),
            value: self.party([&value]),
            marks: value.marks,
            inputs: value.reads,
            checked: self.state.checked.clone(),
            gate: self.state.gate.clone(),
            on_result: self.frames[self.current].conditions.marks.has(Marks::RESULT),
            earlier_calls: self.state.calls.clone(),
        };
        self.run.writes.push(write);
    }

    /// Several values as one block of data, in which a number of the caller's is no address.
    pub(super) fn encode(&mut self, ty: &'p Type, values: Vec<Value<'p>>) -> Value<'p> {
        let mut data = Value { ty, ..Value::default() };
        for value in values {
            let mut value = self.whole(value);
            if !self.holds_addresses(value.ty) {
                value.marks = value.marks.without(Marks::CHOSEN | Marks::SENDER | Marks::THIS);
                data.reads.add_influence(&std::mem::take(&mut value.reads));
            }
            data.absorb(&value);
        }
        data
    }

    /// Where the addresses among `values` came from.
    pub(super) fn party<'v>(&self, values: impl IntoIterator<Item = &'v Value<'p>>) -> Party
    where
        'p: 'v,
    {
        let all = Value::from_all(
            &Type::Unknown,
            values.into_iter().filter(|value| self.holds_addresses(value.ty)),
        );
        let stored = all.reads.iter().filter(|read| read.address).map(|read| read.slot).collect();
        Party { marks: all.marks, stored }
    }
}
