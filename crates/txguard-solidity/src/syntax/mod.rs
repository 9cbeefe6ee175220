//! Solidity source as a small tree that holds only what the analysis asks about.

mod assembly;
mod declarations;
mod expressions;
pub(crate) mod lex;
mod parse;
mod pieces;
mod statements;

use std::{hash::BuildHasher, ops::Range, path::PathBuf};

pub(crate) use parse::{MOST_NESTING, parse};
pub(crate) use pieces::LONGEST_DECLARATION;

pub(crate) type Name = Box<str>;

/// A range of bytes in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }
}

/// One parsed file.
#[derive(Debug, Default)]
pub(crate) struct Unit {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    pub(crate) tokens: usize,
    line_starts: Vec<u32>,
    /// The bytes that start no character.
    continuations: Vec<u32>,
    /// Whether it is for 0.4, where a call of a view is no static call.
    pub(crate) legacy: bool,
    pub(crate) imports: Vec<Import>,
    /// The first has no name, and holds what is declared outside any contract.
    pub(crate) contracts: Vec<Contract>,
    pub(crate) flaw: Option<(Span, Flaw)>,
}

/// Why a part of a file is missing from its tree.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Flaw {
    Syntax,
    Nesting,
    Length,
}

impl Unit {
    /// Adds the next piece of the file, whose first contract may be the rest of the last one here.
    fn append(&mut self, piece: Self, continues: bool) {
        self.legacy |= piece.legacy;
        self.flaw = self.flaw.or(piece.flaw);
        self.imports.extend(piece.imports);
        let mut contracts = piece.contracts.into_iter();
        if let Some((ours, outside)) = self.contracts.first_mut().zip(contracts.next()) {
            ours.append(outside);
        }
        if continues && let Some((ours, rest)) = self.contracts.last_mut().zip(contracts.next()) {
            ours.append(rest);
        }
        self.contracts.extend(contracts);
    }

    pub(crate) fn source(&self, span: Span) -> &str {
        self.text.get(span.range()).unwrap_or_default()
    }

    /// Counted from 1.
    pub(crate) fn line(&self, offset: u32) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// In characters, counted from 1.
    pub(crate) fn column(&self, offset: u32) -> usize {
        let characters =
            |end: u32| end as usize - self.continuations.partition_point(|&at| at < end);
        characters(offset) - characters(self.line_starts[self.line(offset) - 1]) + 1
    }
}

#[derive(Debug)]
pub(crate) struct Import {
    pub(crate) path: Name,
    pub(crate) span: Span,
    /// Each new name, with the one that it stands for.
    pub(crate) aliases: Vec<(Name, Name)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ContractKind {
    Concrete,
    Abstract,
    Interface,
    #[default]
    Library,
}

#[derive(Debug, Default)]
pub(crate) struct Contract {
    pub(crate) name: Name,
    pub(crate) span: Span,
    pub(crate) kind: ContractKind,
    /// The type of its instances.
    pub(crate) ty: Type,
    pub(crate) bases: Vec<(Name, Span)>,
    pub(crate) variables: Vec<StateVariable>,
    pub(crate) functions: Vec<Function>,
    pub(crate) definitions: Vec<(Name, Definition)>,
    /// The libraries and functions that `using` attaches.
    pub(crate) attached: Vec<Name>,
}

impl Contract {
    fn append(&mut self, rest: Self) {
        self.variables.extend(rest.variables);
        self.functions.extend(rest.functions);
        self.definitions.extend(rest.definitions);
        self.attached.extend(rest.attached);
    }
}

#[derive(Debug)]
pub(crate) enum Definition {
    Struct(Vec<Variable>),
    Enum(Vec<Name>),
    ValueType,
}

#[derive(Debug)]
pub(crate) struct StateVariable {
    pub(crate) variable: Variable,
    pub(crate) constant: bool,
    pub(crate) value: Option<Box<Expr>>,
    /// The view that a public variable has.
    pub(crate) getter: Option<Box<Function>>,
}

#[derive(Debug, Default)]
pub(crate) struct Variable {
    pub(crate) name: Name,
    pub(crate) ty: Type,
    /// Whether it is declared `storage`, if its location is given.
    pub(crate) storage: Option<bool>,
}

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    /// Integers and fixed-size bytes.
    Number,
    Bool,
    Address,
    Bytes,
    Named(Name),
    /// A mapping or an array of these.
    Collection(Box<Type>),
    Function,
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FunctionKind {
    Function,
    Fallback,
    Constructor,
    Modifier,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mutability {
    Pure,
    View,
    Writes,
}

#[derive(Debug)]
pub(crate) struct Function {
    pub(crate) name: Name,
    /// The parameters' types, spelt one way: what an override shares with its original.
    pub(crate) signature: Name,
    pub(crate) header: Span,
    pub(crate) kind: FunctionKind,
    pub(crate) public: bool,
    pub(crate) mutability: Mutability,
    /// Whether its body multiplies or divides.
    pub(crate) scales: bool,
    pub(crate) parameters: Vec<Variable>,
    pub(crate) returns: Vec<Variable>,
    pub(crate) modifiers: Vec<Invocation>,
    pub(crate) body: Option<Stmt>,
}

#[derive(Debug)]
pub(crate) struct Invocation {
    pub(crate) name: Name,
    pub(crate) span: Span,
    pub(crate) arguments: Vec<Expr>,
}

#[derive(Debug)]
pub(crate) enum Stmt {
    Block(Vec<Stmt>),
    Expr(Expr),
    Declare(Span, Vec<Variable>, Option<Expr>),
    If(Expr, Box<[Stmt; 2]>),
    /// The condition, then the body and the step.
    Loop(Expr, Box<[Stmt; 2]>),
    /// Any one of these may run: the clauses of `try` and `switch`.
    Either(Vec<Stmt>),
    Return(Span, Option<Expr>),
    Revert(Span),
    /// `break` or `continue`.
    Jump,
    /// A modifier's `_`.
    Placeholder,
}

impl Stmt {
    const EMPTY: Self = Self::Block(Vec::new());
}

#[derive(Debug, Default)]
pub(crate) struct Expr {
    pub(crate) span: Span,
    pub(crate) kind: ExprKind,
}

#[derive(Debug, Default)]
pub(crate) enum ExprKind {
    /// Nothing, or something of which nothing is known.
    #[default]
    Empty,
    Name(Name),
    Number(u128),
    Bool(bool),
    /// A string's start, and a hash of it all.
    Text(Name, u128),
    Member(Box<Expr>, Name),
    Index(Box<[Expr; 2]>),
    Call(Box<Expr>, Arguments),
    /// `callee{value: …, gas: …}`.
    Options(Box<Expr>, Arguments),
    Not(Box<Expr>),
    Binary(&'static str, Box<[Expr; 2]>),
    /// With the operator of `+=` and its like. `delete` and `++` are assignments too.
    Assign(Option<&'static str>, Box<[Expr; 2]>),
    Conditional(Box<[Expr; 3]>),
    Tuple(Vec<Expr>),
    Cast(Type, Box<Expr>),
    New(Type),
    /// A call in inline assembly.
    Opcode(Name, Vec<Expr>),
}

#[derive(Debug, Default)]
pub(crate) struct Arguments {
    pub(crate) values: Vec<Expr>,
    /// Empty unless they are passed by name.
    pub(crate) names: Vec<Name>,
}

/// Constants from here up are hashes that stand for a value: they can only be told apart.
pub(crate) const OPAQUE: u128 = 1 << 127;

pub(crate) fn hash(value: impl std::hash::Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

pub(crate) fn opaque(value: impl std::hash::Hash) -> u128 {
    OPAQUE | u128::from(hash(value))
}
