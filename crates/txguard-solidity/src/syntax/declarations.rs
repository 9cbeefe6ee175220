//! Imports, contracts and their members.

use tree_sitter::Node;

use super::{
    Contract, ContractKind, Definition, Expr, ExprKind, Function, FunctionKind, Import, Invocation,
    Mutability, Name, Span, StateVariable, Stmt, Type, Variable, lex,
    parse::{Lowering, children, field, parts, parts_of, span},
};

impl Lowering<'_> {
    pub(super) fn file(&mut self, root: Node<'_>) {
        let mut outside = Contract::default();
        for node in parts(root) {
            match node.kind() {
                "pragma_directive" => {
                    let text = self.text(node);
                    self.unit.legacy |= text.contains("0.4.") && !text.contains('>');
                }
                "import_directive" => self.import(node),
                "contract_declaration" if node.child(0).is_some_and(|n| n.kind() == "abstract") => {
                    self.contract(node, ContractKind::Abstract)
                }
                "contract_declaration" => self.contract(node, ContractKind::Concrete),
                "interface_declaration" => self.contract(node, ContractKind::Interface),
                "library_declaration" => self.contract(node, ContractKind::Library),
                _ => self.member(node, &mut outside),
            }
        }
        self.unit.contracts.insert(0, outside);
    }

    fn import(&mut self, node: Node<'_>) {
        let Some(source) = field(node, "source") else { return };
        let renames = |[old, word, new]: &[Node<'_>; 3]| {
            (word.kind() == "as" && old.kind() == "identifier")
                .then(|| (self.text(*new).into(), self.text(*old).into()))
        };
        let aliases = children(node).array_windows().filter_map(renames).collect();
        let path = self.text(source).trim_matches(['"', '\'']).into();
        self.unit.imports.push(Import { path, span: span(source), aliases });
    }

    fn contract(&mut self, node: Node<'_>, kind: ContractKind) {
        let base = |base| (self.name(field(base, "ancestor")), span(base));
        let mut contract = Contract {
            name: self.name(field(node, "name")),
            span: span(field(node, "name").unwrap_or(node)),
            kind,
            ty: Type::Named(self.name(field(node, "name"))),
            bases: parts_of(node, "inheritance_specifier").into_iter().map(base).collect(),
            ..Contract::default()
        };
        for member in field(node, "body").map(parts).unwrap_or_default() {
            self.member(member, &mut contract);
        }
        contract.variables.shrink_to_fit();
        contract.functions.shrink_to_fit();
        self.unit.contracts.push(contract);
    }

    fn member(&mut self, node: Node<'_>, contract: &mut Contract) {
        let name = self.name(field(node, "name"));
        let body = || field(node, "body").map(parts).unwrap_or_default().into_iter();
        let kind = match node.kind() {
            // Before 0.4.22 a constructor had its contract's name.
            "function_definition" if name == contract.name => FunctionKind::Constructor,
            "function_definition" => FunctionKind::Function,
            "constructor_definition" => FunctionKind::Constructor,
            "fallback_receive_definition" => FunctionKind::Fallback,
            "modifier_definition" => FunctionKind::Modifier,
            "state_variable_declaration" | "constant_variable_declaration" => {
                let public =
                    field(node, "visibility").is_some_and(|word| self.text(word) == "public");
                return contract.variables.push(StateVariable {
                    getter: public.then(|| getter(name, span(node)).into()),
                    variable: self.variable(node),
                    constant: children(node).iter().any(|word| word.kind() == "constant"),
                    value: field(node, "value").map(|value| self.expression(Some(value)).into()),
                });
            }
            "struct_declaration" => {
                let fields = body().map(|member| self.variable(member)).collect();
                return contract.definitions.push((name, Definition::Struct(fields)));
            }
            "enum_declaration" => {
                let values = body().map(|value| self.text(value).into()).collect();
                return contract.definitions.push((name, Definition::Enum(values)));
            }
            "user_defined_type_definition" => {
                return contract.definitions.push((name, Definition::ValueType));
            }
            "using_directive" => {
                let names = parts(node).into_iter().filter_map(|part| match part.kind() {
                    "type_alias" => Some(self.name(Some(part))),
                    // Of `Library.function`, the library.
                    "using_alias" => self.text(part).split(['.', ' ']).next().map(Into::into),
                    _ => None,
                });
                return contract.attached.extend(names);
            }
            _ => return,
        };
        contract.functions.push(self.function(node, kind));
    }

    fn function(&mut self, node: Node<'_>, kind: FunctionKind) -> Function {
        let body = field(node, "body");
        let header = span(node);
        let mut function = Function {
            name: match kind {
                FunctionKind::Fallback if self.text(node).starts_with("receive") => {
                    "receive".into()
                }
                FunctionKind::Fallback => "fallback".into(),
                _ => self.name(field(node, "name")),
            },
            signature: "".into(),
            header: Span { end: body.map_or(header.end, |body| span(body).start), ..header },
            kind,
            // Before 0.5 a function was public unless it said otherwise.
            public: matches!(kind, FunctionKind::Function | FunctionKind::Fallback),
            mutability: Mutability::Writes,
            scales: body.is_some_and(|body| {
                lex::tokens(self.text(body))
                    .any(|(.., token)| matches!(token, "*" | "/" | "mul" | "div"))
            }),
            parameters: Vec::new(),
            returns: Vec::new(),
            modifiers: Vec::new(),
            body: body.map(|body| self.statement(Some(body))),
        };
        let mut signature = String::from("(");
        for part in parts(node) {
            match (part.kind(), self.text(part)) {
                ("parameter", _) => {
                    function.parameters.push(self.variable(part));
                    let ty = self.name(field(part, "type")).replace(char::is_whitespace, "");
                    signature += &(ty.replace("int256", "int").replace("payable", "") + ",");
                }
                ("return_type_definition", _) => {
                    function.returns = parts(part).into_iter().map(|v| self.variable(v)).collect();
                }
                ("visibility", "internal" | "private") => function.public = false,
                ("state_mutability", "pure") => function.mutability = Mutability::Pure,
                ("state_mutability", "view") | ("modifier_invocation", "constant") => {
                    function.mutability = Mutability::View;
                }
                ("modifier_invocation", _) => function.modifiers.push(Invocation {
                    name: self.name(parts_of(part, "identifier").pop()),
                    span: span(part),
                    arguments: self.arguments(part).values,
                }),
                _ => {}
            }
        }
        Function { signature: signature.into(), ..function }
    }

    pub(super) fn variable(&mut self, node: Node<'_>) -> Variable {
        if node.kind() == "identifier" {
            return Variable { name: self.text(node).into(), ..Variable::default() };
        }
        Variable {
            name: self.name(field(node, "name")),
            ty: self.type_name(field(node, "type")),
            storage: field(node, "location").map(|location| self.text(location) == "storage"),
        }
    }

    pub(super) fn type_name(&mut self, node: Option<Node<'_>>) -> Type {
        let Some(node) = node else { return Type::Unknown };
        let mut within = |inner| self.nested(node, 1, |this| this.type_name(inner));
        let first = node.child(0);
        match (node.kind(), first.map_or("", |first| first.kind())) {
            ("user_defined_type", _) => Type::Named(self.name(Some(node))),
            ("primitive_type", "address") => Type::Address,
            ("primitive_type", "bool") => Type::Bool,
            ("primitive_type", "bytes" | "string") => Type::Bytes,
            ("primitive_type", "var") => Type::Unknown,
            ("primitive_type", _) => Type::Number,
            (_, "function") => Type::Function,
            (_, "mapping") => {
                Type::Collection(within(field(node, "value_type")).unwrap_or_default().into())
            }
            (_, "type_name") => Type::Collection(within(first).unwrap_or_default().into()),
            _ => within(first).unwrap_or_default(),
        }
    }
}

/// It returns the whole variable, whatever the keys.
fn getter(name: Name, span: Span) -> Function {
    let value = Expr { span, kind: ExprKind::Name(name.clone()) };
    Function {
        name,
        signature: "(".into(),
        header: span,
        kind: FunctionKind::Function,
        public: true,
        mutability: Mutability::View,
        scales: false,
        parameters: Vec::new(),
        returns: Vec::new(),
        modifiers: Vec::new(),
        body: Some(Stmt::Return(span, Some(value))),
    }
}
