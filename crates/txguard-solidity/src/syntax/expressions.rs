//! Expressions.
//!
//! The grammar lets `.`, `[]` and `{}` bind more loosely than operators, so it reads `a && b.c` as
//! `(a && b).c`. Each chain of operators is therefore laid out flat and put together again.

use std::{iter::Peekable, vec};

use tree_sitter::Node;

use super::{
    Arguments, Expr, ExprKind, MOST_NESTING, OPAQUE, Span, Type, opaque,
    parse::{Lowering, children, field, parts, parts_of, span, tuple_slots},
};

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 12] = [
    &["=", "?", "+=", "-=", "*=", "/=", "%=", "^=", "&=", "|=", ">>=", "<<="],
    &["||"],
    &["&&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
    &["**"],
];

#[derive(Clone, Copy)]
enum Piece<'n> {
    Operand(Node<'n>),
    Prefix(Node<'n>),
    /// The whole node of the member, index, call, options or `++`.
    Postfix(Node<'n>),
    /// The operator, and what stands between `?` and `:`.
    Infix(Node<'n>, Option<Node<'n>>),
}

type Pieces<'n> = Peekable<vec::IntoIter<Piece<'n>>>;

/// The pieces of a chain in the order of the source, or more of them than may nest.
fn flatten(root: Node<'_>) -> Vec<Piece<'_>> {
    let (mut pieces, mut waiting) = (Vec::new(), vec![Piece::Operand(root)]);
    while let Some(piece) = waiting.pop().filter(|_| pieces.len() <= MOST_NESTING) {
        let Piece::Operand(node) = piece else {
            pieces.push(piece);
            continue;
        };
        use Piece::{Infix, Operand, Postfix, Prefix};
        match (node.kind(), &children(node)[..]) {
            ("expression", &[inner]) => waiting.push(Operand(inner)),
            (
                "binary_expression" | "assignment_expression" | "augmented_assignment_expression",
                &[left, operator, right],
            ) => waiting.extend([Operand(right), Infix(operator, None), Operand(left)]),
            ("ternary_expression", &[condition, operator, then, _, otherwise]) => waiting.extend([
                Operand(otherwise),
                Infix(operator, Some(then)),
                Operand(condition),
            ]),
            ("unary_expression" | "update_expression", &[operator, inner]) if inner.is_named() => {
                waiting.extend([Operand(inner), Prefix(operator)])
            }
            (
                "member_expression" | "array_access" | "slice_access" | "call_expression"
                | "struct_expression" | "update_expression",
                &[base, ..],
            ) => waiting.extend([Postfix(node), Operand(base)]),
            _ => pieces.push(piece),
        }
    }
    pieces
}

impl Lowering<'_> {
    pub(super) fn expression(&mut self, node: Option<Node<'_>>) -> Expr {
        let lowered = node.and_then(|node| {
            let pieces = flatten(node);
            self.nested(node, pieces.len(), |this| {
                this.chain(&mut pieces.into_iter().peekable(), 0)
            })
        });
        lowered.unwrap_or_default()
    }

    /// Precedence climbing, over the operators of level `least` and tighter.
    fn chain(&mut self, pieces: &mut Pieces<'_>, least: usize) -> Expr {
        let mut left = self.unary(pieces);
        while let Some(&Piece::Infix(operator, then)) = pieces.peek() {
            let known = |(level, operators): (usize, &&[&'static str])| {
                Some((level, *operators.iter().find(|&&known| known == operator.kind())?))
            };
            let (level, operator) =
                OPERATORS.iter().enumerate().find_map(known).unwrap_or((0, "="));
            if level < least {
                break;
            }
            pieces.next();
            // Assignments and `?:` group from the right.
            let right = self.chain(pieces, if level == 0 { 0 } else { level + 1 });
            let span = left.span.to(right.span);
            let kind = match operator {
                "?" => ExprKind::Conditional([left, self.expression(then), right].into()),
                "=" => ExprKind::Assign(None, [left, right].into()),
                _ if level == 0 => {
                    ExprKind::Assign(operator.strip_suffix('='), [left, right].into())
                }
                _ => ExprKind::Binary(operator, [left, right].into()),
            };
            left = Expr { span, kind };
        }
        left
    }

    fn unary(&mut self, pieces: &mut Pieces<'_>) -> Expr {
        let mut base = match pieces.next() {
            Some(Piece::Prefix(operator)) => {
                let inner = self.unary(pieces);
                let span = span(operator).to(inner.span);
                return Expr { span, kind: apply(operator.kind(), inner) };
            }
            Some(Piece::Operand(node)) => Expr { span: span(node), kind: self.operand(node) },
            _ => Expr::default(),
        };
        while let Some(&Piece::Postfix(node)) = pieces.peek() {
            pieces.next();
            let span = base.span.to(span(node));
            let kind = match node.kind() {
                "member_expression" => {
                    ExprKind::Member(base.into(), self.name(field(node, "property")))
                }
                "array_access" => {
                    ExprKind::Index([base, self.expression(field(node, "index"))].into())
                }
                "call_expression" => ExprKind::Call(base.into(), self.arguments(node)),
                "struct_expression" => {
                    let options = self.named_arguments(parts_of(node, "struct_field_assignment"));
                    ExprKind::Options(base.into(), options)
                }
                "update_expression" => {
                    apply(field(node, "operator").map_or("", |n| n.kind()), base)
                }
                _ => base.kind,
            };
            base = Expr { span, kind };
        }
        base
    }

    fn operand(&mut self, node: Node<'_>) -> ExprKind {
        let text = self.text(node);
        match node.kind() {
            "identifier" => ExprKind::Name(text.into()),
            "user_defined_type" => {
                let (span, mut path) = (span(node), parts(node).into_iter().take(8));
                let first = ExprKind::Name(self.name(path.next()));
                path.fold(first, |kind, member| {
                    ExprKind::Member(Expr { span, kind }.into(), self.text(member).into())
                })
            }
            "number_literal" => ExprKind::Number(number(text)),
            "boolean_literal" => ExprKind::Bool(text == "true"),
            "string_literal" | "hex_string_literal" | "unicode_string_literal" => {
                let text = text.trim_matches(['"', '\'']);
                ExprKind::Text(text[..text.floor_char_boundary(64)].into(), opaque(text))
            }
            "parenthesized_expression" => self.expression(parts(node).pop()).kind,
            "tuple_expression" | "inline_array_expression" => {
                let slots = tuple_slots(node).into_iter();
                let mut values: Vec<_> = slots.map(|slot| self.expression(slot)).collect();
                match values.pop_if(|_| node.child_count() == 3) {
                    Some(only) => only.kind,
                    None => ExprKind::Tuple(values),
                }
            }
            "type_cast_expression" | "payable_conversion_expression" => {
                let ty = match parts_of(node, "primitive_type").pop() {
                    None => Type::Address,
                    ty => self.type_name(ty),
                };
                ExprKind::Cast(ty, self.arguments(node).values.pop().unwrap_or_default().into())
            }
            "new_expression" => {
                let kind = ExprKind::New(self.type_name(field(node, "name")));
                if children(node).iter().all(|child| child.kind() != "(") {
                    return kind;
                }
                ExprKind::Call(Expr { span: span(node), kind }.into(), self.arguments(node))
            }
            "primitive_type" => ExprKind::New(self.type_name(Some(node))),
            "meta_type_expression" => ExprKind::Number(opaque(text)),
            _ => ExprKind::Empty,
        }
    }

    pub(super) fn arguments(&mut self, node: Node<'_>) -> Arguments {
        let arguments: Vec<_> =
            parts_of(node, "call_argument").into_iter().flat_map(parts).collect();
        if arguments.first().is_some_and(|first| first.kind() == "call_struct_argument") {
            return self.named_arguments(arguments);
        }
        let values = arguments.into_iter().map(|value| self.expression(Some(value))).collect();
        Arguments { values, names: Vec::new() }
    }

    fn named_arguments(&mut self, nodes: Vec<Node<'_>>) -> Arguments {
        let pair = |node| (self.name(field(node, "name")), self.expression(field(node, "value")));
        let (names, values) = nodes.into_iter().map(pair).unzip();
        Arguments { values, names }
    }
}

fn apply(operator: &str, inner: Expr) -> ExprKind {
    let with = |inner, number| {
        Box::new([inner, Expr { span: Span::default(), kind: ExprKind::Number(number) }])
    };
    match operator {
        "!" => ExprKind::Not(inner.into()),
        "delete" => ExprKind::Assign(None, with(inner, 0)),
        "++" => ExprKind::Assign(Some("+"), with(inner, 1)),
        "--" => ExprKind::Assign(Some("-"), with(inner, 1)),
        _ => ExprKind::Binary("^", with(inner, opaque(operator))),
    }
}

/// A literal's value, or a hash of it if it is large or has a unit.
pub(super) fn number(text: &str) -> u128 {
    let text = text.replace('_', "").to_lowercase();
    let value = match text.strip_prefix("0x") {
        Some(digits) => u128::from_str_radix(digits, 16),
        None => text.parse(),
    };
    value.ok().filter(|&value| value < OPAQUE).unwrap_or_else(|| opaque(text))
}
