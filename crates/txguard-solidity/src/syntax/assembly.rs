//! Inline assembly, as the same statements and expressions.

use tree_sitter::Node;

use super::{
    Expr, ExprKind, Stmt,
    expressions::number,
    parse::{Lowering, children, field, parts, parts_of, span},
};

impl Lowering<'_> {
    pub(super) fn assembly_block(&mut self, nodes: &[Node<'_>]) -> Stmt {
        let lower = |&node: &Node<'_>| self.nested(node, 1, |this| this.assembly_statement(node));
        Stmt::Block(nodes.iter().filter(|node| node.is_named()).filter_map(lower).collect())
    }

    fn assembly_statement(&mut self, node: Node<'_>) -> Stmt {
        let inner = parts(node);
        match (node.kind(), &inner[..]) {
            ("yul_block", _) => self.assembly_block(&inner),
            ("yul_function_call", _) => Stmt::Expr(self.assembly_value(node)),
            ("yul_variable_declaration", _) => {
                let names = parts_of(node, "yul_identifier").into_iter().flat_map(parts);
                let variables = names.map(|name| self.variable(name)).collect();
                let value = field(node, "right").map(|value| self.assembly_value(value));
                Stmt::Declare(span(node), variables, value)
            }
            ("yul_assignment", &[target, .., value]) => {
                let sides = [target, value].map(|side| self.assembly_value(side));
                Stmt::Expr(Expr { span: span(node), kind: ExprKind::Assign(None, sides.into()) })
            }
            ("yul_if_statement", &[condition, body]) => {
                let branches = [self.assembly_block(&[body]), Stmt::EMPTY];
                Stmt::If(self.assembly_value(condition), branches.into())
            }
            ("yul_for_statement", &[start, condition, step, body]) => {
                let body = [body, step].map(|block| self.assembly_block(&[block]));
                let repeat = Stmt::Loop(self.assembly_value(condition), body.into());
                Stmt::Block(vec![self.assembly_block(&[start]), repeat])
            }
            ("yul_switch_statement", &[subject, ..]) => {
                let blocks = parts_of(node, "yul_block").into_iter();
                let mut cases: Vec<_> = blocks.map(|case| self.assembly_block(&[case])).collect();
                if !children(node).iter().any(|word| word.kind() == "default") {
                    cases.push(Stmt::EMPTY);
                }
                Stmt::Block(vec![Stmt::Expr(self.assembly_value(subject)), Stmt::Either(cases)])
            }
            // Its calls are not followed, so it counts as code that may run where it stands.
            ("yul_function_definition", &[.., body]) => {
                Stmt::Either(vec![self.assembly_block(&[body]), Stmt::EMPTY])
            }
            ("yul_break" | "yul_continue", _) => Stmt::Jump,
            _ => Stmt::EMPTY,
        }
    }

    fn assembly_value(&mut self, node: Node<'_>) -> Expr {
        let (span, inner) = (span(node), parts(node));
        let named = |name: &str| Expr { span, kind: ExprKind::Name(name.into()) };
        let kind = match (node.kind(), &inner[..]) {
            ("yul_function_call", [function, arguments @ ..]) => {
                let name = self.text(*function);
                let lower =
                    |&node: &Node<'_>| self.nested(node, 1, |this| this.assembly_value(node));
                let arguments: Vec<_> = arguments.iter().filter_map(lower).collect();
                let operator = match name {
                    "eq" => "==",
                    "lt" => "<",
                    "gt" => ">",
                    "add" => "+",
                    "sub" => "-",
                    _ => "",
                };
                match <[Expr; 2]>::try_from(arguments) {
                    Ok(sides) if !operator.is_empty() => ExprKind::Binary(operator, sides.into()),
                    Ok(sides) => ExprKind::Opcode(name.into(), sides.into()),
                    Err(mut one) if name == "iszero" => {
                        ExprKind::Not(one.pop().unwrap_or_default().into())
                    }
                    Err(arguments) => ExprKind::Opcode(name.into(), arguments),
                }
            }
            ("yul_path", &[base, member]) => {
                ExprKind::Member(named(self.text(base)).into(), self.text(member).into())
            }
            // Before 0.7, `x.slot` was spelt `x_slot`.
            ("yul_path", _) => match self.text(node).strip_suffix("_slot") {
                Some(base) if !base.is_empty() => {
                    ExprKind::Member(named(base).into(), "slot".into())
                }
                _ => ExprKind::Name(self.text(node).into()),
            },
            ("yul_decimal_number" | "yul_hex_number", _) => {
                ExprKind::Number(number(self.text(node)))
            }
            ("yul_boolean", _) => ExprKind::Bool(self.text(node) == "true"),
            _ => ExprKind::Empty,
        };
        Expr { span, kind }
    }
}
