//! Statements.

use tree_sitter::Node;

use super::{
    Expr, ExprKind, Stmt,
    parse::{Lowering, children, field, parts, parts_of, span, tuple_slots},
};

impl Lowering<'_> {
    pub(super) fn statement(&mut self, node: Option<Node<'_>>) -> Stmt {
        let lowered = node.and_then(|node| {
            let inner = if node.kind() == "statement" { parts(node).pop()? } else { node };
            self.nested(node, 1, |this| this.bare_statement(inner))
        });
        lowered.unwrap_or(Stmt::EMPTY)
    }

    fn bare_statement(&mut self, node: Node<'_>) -> Stmt {
        let first = || parts(node).first().copied();
        match node.kind() {
            "block_statement" | "function_body" => {
                let inner = parts_of(node, "statement");
                Stmt::Block(inner.into_iter().map(|each| self.statement(Some(each))).collect())
            }
            "expression_statement" => match self.expression(first()) {
                Expr { kind: ExprKind::Name(name), .. } if &*name == "_" => Stmt::Placeholder,
                Expr { kind: ExprKind::Name(name), span } if &*name == "throw" => {
                    Stmt::Revert(span)
                }
                expression => Stmt::Expr(expression),
            },
            "variable_declaration_statement" => {
                let declared = match first() {
                    Some(tuple) if tuple.kind() == "variable_declaration_tuple" => {
                        tuple_slots(tuple)
                    }
                    single => vec![single],
                };
                let variables = declared
                    .into_iter()
                    .map(|slot| slot.map(|node| self.variable(node)).unwrap_or_default())
                    .collect();
                let value = field(node, "value").map(|value| self.expression(Some(value)));
                Stmt::Declare(span(node), variables, value)
            }
            "if_statement" => {
                let branches = parts_of(node, "statement");
                let branches = [0, 1].map(|index| self.statement(branches.get(index).copied()));
                Stmt::If(self.expression(field(node, "condition")), branches.into())
            }
            "for_statement" => {
                let condition = field(node, "condition").and_then(|node| parts(node).pop());
                let step = Stmt::Expr(self.expression(field(node, "update")));
                let body = [self.statement(field(node, "body")), step];
                let start = self.statement(field(node, "initial"));
                Stmt::Block(vec![start, Stmt::Loop(self.expression(condition), body.into())])
            }
            "while_statement" => {
                let body = [self.statement(field(node, "body")), Stmt::EMPTY];
                Stmt::Loop(self.expression(field(node, "condition")), body.into())
            }
            "do_while_statement" => {
                let test = Stmt::Expr(self.expression(field(node, "condition")));
                Stmt::Loop(Expr::default(), [self.statement(field(node, "body")), test].into())
            }
            "try_statement" => {
                let results = parts_of(node, "parameter");
                let results = results.into_iter().map(|result| self.variable(result)).collect();
                let attempt = self.expression(field(node, "attempt"));
                let clauses = std::iter::once(node).chain(parts_of(node, "catch_clause"));
                let clauses = clauses.map(|clause| self.statement(field(clause, "body"))).collect();
                let attempt = Stmt::Declare(attempt.span, results, Some(attempt));
                Stmt::Block(vec![attempt, Stmt::Either(clauses)])
            }
            "return_statement" => {
                Stmt::Return(span(node), first().map(|value| self.expression(Some(value))))
            }
            "emit_statement" => {
                let kind = ExprKind::Tuple(self.arguments(node).values);
                Stmt::Expr(Expr { span: span(node), kind })
            }
            "revert_statement" => Stmt::Revert(span(node)),
            "break_statement" | "continue_statement" => Stmt::Jump,
            "assembly_statement" => self.assembly_block(&children(node)),
            _ => Stmt::EMPTY,
        }
    }
}
