//! A file with all that it imports: what each name means, and who inherits from whom.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    rc::Rc,
    sync::Arc,
};

use foldhash::{HashMap, HashSet};

use crate::syntax::{Contract, Definition, Function, Span, StateVariable, Unit};

/// More bases than this, counting those of bases, are refused.
pub(crate) const MOST_BASES: usize = 256;

/// A parsed file, and the files that its imports were found to be.
#[derive(Debug)]
pub(crate) struct File {
    pub(crate) unit: Arc<Unit>,
    pub(crate) imports: Vec<FileId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FileId(pub(crate) usize);

impl FileId {
    /// The file that is being audited.
    pub(crate) const ROOT: Self = Self(0);

    /// What it declares outside any contract.
    fn outside(self) -> ContractId {
        ContractId { file: self, index: 0 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ContractId {
    pub(crate) file: FileId,
    pub(crate) index: usize,
}

/// A stretch of source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Position {
    pub(crate) file: FileId,
    pub(crate) span: Span,
}

/// A function or modifier, with the contract that declares it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Callable<'p> {
    pub(crate) owner: ContractId,
    pub(crate) function: &'p Function,
}

impl Callable<'_> {
    pub(crate) fn position(self) -> Position {
        Position { file: self.owner.file, span: self.function.header }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Item<'p> {
    Contract(ContractId),
    Function(Callable<'p>),
    Variable(ContractId, &'p StateVariable),
    Definition(&'p Definition),
}

type Found<'p> = Rc<[Item<'p>]>;

pub(crate) struct Program<'p> {
    files: &'p [File],
    /// The work that may still be done. At zero the results are incomplete.
    fuel: Cell<usize>,
    declared: HashMap<(ContractId, &'p str), Vec<Item<'p>>>,
    /// Types by their bare name, for when a value has left the scope of its type.
    types: HashMap<&'p str, Item<'p>>,
    aliases: HashMap<(FileId, &'p str), &'p str>,
    lineages: RefCell<HashMap<ContractId, Rc<[ContractId]>>>,
    members: RefCell<HashMap<(ContractId, &'p str), Found<'p>>>,
    globals: RefCell<HashMap<(FileId, &'p str), Found<'p>>>,
    /// The bases that could not be found or followed.
    pub(crate) lost_bases: RefCell<Vec<(Position, &'p str, Lost)>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lost {
    Missing,
    Tangled,
}

impl<'p> Program<'p> {
    pub(crate) fn new(files: &'p [File], fuel: usize) -> Self {
        let mut program = Self {
            files,
            fuel: fuel.into(),
            declared: HashMap::default(),
            types: HashMap::default(),
            aliases: HashMap::default(),
            lineages: RefCell::default(),
            members: RefCell::default(),
            globals: RefCell::default(),
            lost_bases: RefCell::default(),
        };
        for (file, File { unit, .. }) in (0..).map(FileId).zip(files) {
            let aliases = unit.imports.iter().flat_map(|import| &import.aliases);
            program.aliases.extend(aliases.map(|(new, old)| ((file, &**new), &**old)));
            for (index, contract) in unit.contracts.iter().enumerate() {
                let owner = ContractId { file, index };
                program.declare(file.outside(), &contract.name, Item::Contract(owner));
                for function in &contract.functions {
                    program.declare(
                        owner,
                        &function.name,
                        Item::Function(Callable { owner, function }),
                    );
                }
                for state in &contract.variables {
                    program.declare(owner, &state.variable.name, Item::Variable(owner, state));
                }
                for (name, definition) in &contract.definitions {
                    program.declare(owner, name, Item::Definition(definition));
                }
            }
        }
        program
    }

    fn declare(&mut self, scope: ContractId, name: &'p str, item: Item<'p>) {
        self.declared.entry((scope, name)).or_insert_with(|| Vec::with_capacity(1)).push(item);
        if matches!(item, Item::Contract(_) | Item::Definition(_)) {
            self.types.entry(name).or_insert(item);
        }
    }

    /// Spends fuel, and says whether any is left.
    pub(crate) fn spend(&self, amount: usize) -> bool {
        self.fuel.update(|fuel| fuel.saturating_sub(amount));
        self.fuel.get() > 0
    }

    pub(crate) fn unit(&self, file: FileId) -> &'p Unit {
        &self.files[file.0].unit
    }

    pub(crate) fn contract(&self, id: ContractId) -> &'p Contract {
        &self.unit(id.file).contracts[id.index]
    }

    pub(crate) fn source(&self, position: Position) -> &'p str {
        self.unit(position.file).source(position.span)
    }

    /// What a name means at the top of a file: in it, or else in the nearest import.
    pub(crate) fn global(&self, file: FileId, name: &'p str) -> Found<'p> {
        let search = || {
            let (mut waiting, mut seen) = (VecDeque::from([(file, name)]), HashSet::default());
            while let Some((file, name)) = waiting.pop_front() {
                if let Some(items) = self.declared.get(&(file.outside(), name)) {
                    return items[..].into();
                }
                if !self.spend(2 * self.files[file.0].imports.len()) {
                    break;
                }
                let name = self.aliases.get(&(file, name)).copied().unwrap_or(name);
                let imports = self.files[file.0].imports.iter().map(|&import| (import, name));
                waiting.extend(imports.filter(|&next| seen.insert(next)));
            }
            Found::default()
        };
        self.spend(1 + name.len() / 32);
        self.globals.borrow_mut().entry((file, name)).or_insert_with(search).clone()
    }

    /// A contract's members of that name, inherited ones last.
    pub(crate) fn member(&self, contract: ContractId, name: &'p str) -> Found<'p> {
        let search = || {
            let lineage = self.lineage(contract);
            let declared = lineage.iter().filter_map(|&base| self.declared.get(&(base, name)));
            let found: Found<'p> = declared.flatten().copied().collect();
            self.spend(8 + lineage.len() + 2 * found.len());
            found
        };
        self.spend(1 + name.len() / 32);
        self.members.borrow_mut().entry((contract, name)).or_insert_with(search).clone()
    }

    /// What a name means in the code of a contract.
    pub(crate) fn visible(&self, scope: ContractId, name: &'p str) -> Found<'p> {
        let members = self.member(scope, name);
        // A constructor of before 0.4.22 does not hide its contract.
        let hides = |item: &Item<'_>| !matches!(item, Item::Function(f) if f.function.name == self.contract(f.owner).name);
        if members.iter().take(2).any(hides) { members } else { self.global(scope.file, name) }
    }

    pub(crate) fn type_named(&self, scope: ContractId, name: &'p str) -> Option<Item<'p>> {
        let near = self.visible(scope, name).first().copied();
        let near = near.filter(|item| matches!(item, Item::Contract(_) | Item::Definition(_)));
        near.or_else(|| self.types.get(name).copied())
    }

    /// The names that `using` attaches for the code of a contract, each with its file. Those at
    /// the top of an imported file count, since they may be `global`.
    pub(crate) fn attachments(&self, scope: ContractId) -> Vec<(FileId, &'p str)> {
        let files = std::iter::once(&scope.file).chain(&self.files[scope.file.0].imports);
        let lineage = self.lineage(scope);
        self.spend((lineage.len() + self.files[scope.file.0].imports.len()) / 4);
        let scopes = lineage.iter().copied().chain(files.map(|file| file.outside()));
        scopes
            .flat_map(|id| self.contract(id).attached.iter().map(move |name| (id.file, &**name)))
            .collect()
    }

    /// A contract and its bases, the most derived first.
    pub(crate) fn lineage(&self, contract: ContractId) -> Rc<[ContractId]> {
        self.linearise(contract, &mut Vec::new())
    }

    /// Keeps the last mention of each base, which is C3's order for all but contrived hierarchies.
    fn linearise(&self, contract: ContractId, heirs: &mut Vec<ContractId>) -> Rc<[ContractId]> {
        if let Some(known) = self.lineages.borrow().get(&contract) {
            return known.clone();
        }
        heirs.push(contract);
        let (mut order, mut seen) = (Vec::new(), HashSet::default());
        for (name, span) in self.contract(contract).bases.iter().take_while(|_| self.spend(4)) {
            let lost = match self.global(contract.file, name).first() {
                Some(&Item::Contract(base))
                    if heirs.len() < MOST_BASES && !heirs.contains(&base) =>
                {
                    let inherited = self.linearise(base, heirs);
                    self.spend(2 * inherited.len());
                    order.extend(inherited.iter().rev().filter(|&&base| seen.insert(base)));
                    if order.len() < MOST_BASES {
                        continue;
                    }
                    order.truncate(MOST_BASES);
                    Lost::Tangled
                }
                Some(Item::Contract(_)) => Lost::Tangled,
                _ => Lost::Missing,
            };
            self.lost_bases.borrow_mut().push((
                Position { file: contract.file, span: *span },
                name,
                lost,
            ));
        }
        heirs.pop();
        let order: Rc<[_]> = std::iter::once(contract).chain(order.into_iter().rev()).collect();
        self.lineages.borrow_mut().insert(contract, order.clone());
        order
    }

    /// The functions that can be called from outside, without those that are overridden.
    pub(crate) fn entries(&self, contract: ContractId) -> Vec<Callable<'p>> {
        let (mut entries, mut seen) = (Vec::new(), HashSet::default());
        for &owner in &*self.lineage(contract) {
            let Contract { functions, variables, .. } = self.contract(owner);
            if !self.spend(1 + functions.len() + variables.len()) {
                break;
            }
            let getters = variables.iter().filter_map(|state| state.getter.as_deref());
            let functions = functions.iter().chain(getters);
            let open = functions.filter(|function| function.public && function.body.is_some());
            let last = open.filter(|function| seen.insert((&function.name, &function.signature)));
            entries.extend(last.map(|function| Callable { owner, function }));
        }
        entries
    }
}
