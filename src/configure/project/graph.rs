//! Follows every name in `deps`, and puts each target after what it depends on.

use std::collections::HashSet;
use std::collections::hash_map::{Entry, HashMap};

use indexmap::IndexSet;
use itertools::Itertools;
use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Reversed, Walker};

use super::declare::{Body, Declarations, Declared};
use super::{Context, places};
use crate::base::error::{Error, Place, Result};
use crate::catalog::{libraries, real_names};
use crate::configure::deps;
use crate::configure::workspace::Found;
use crate::manifest::{Shape, Table};

/// The sections whose bare names `deps` takes.
const USABLE: [&str; 3] = ["lib", "generate", "code-object"];

#[derive(Clone, PartialEq, Eq, Hash)]
enum NodeKey {
    Declared(usize, String),
    Dependency(usize, String),
    Builtin(String),
}

pub enum NodeKind<'a> {
    Declared(Declared<'a>),
    /// An entry of this package's `[dependencies]`.
    Dependency(usize, String),
    Builtin(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Private,
    Public,
    /// The program of a test's `run`, or a file that a generator's command names.
    Tool,
    /// What `${gen.NAME}` or `${dep.NAME}` names. It comes first, and nothing else follows.
    Named,
}

pub struct Arrow {
    pub target: usize,
    pub role: Role,
    pub place: Place,
}

pub struct Node<'a> {
    pub label: String,
    pub what: NodeKind<'a>,
    pub arrows: Vec<Arrow>,
}

impl Node<'_> {
    /// Its package and name, if it is an entry of `[dependencies]`.
    pub fn entry(&self) -> Option<(usize, &str)> {
        if let NodeKind::Dependency(package, name) = &self.what { Some((*package, name)) } else { None }
    }
}

struct Walk<'c, 'a> {
    context: &'c Context<'a>,
    declarations: HashMap<usize, Declarations<'a>>,
    keys: IndexSet<NodeKey>,
    /// Every target has the profile's strings.
    profile_references: Vec<(String, Place)>,
}

/// The root's targets and all that they reach. The built-in `hip` and `cuda` are first.
pub fn sorted<'a>(context: &Context<'a>) -> Result<Vec<Node<'a>>> {
    let runtimes = [libraries::HIP, libraries::CUDA].map(|name| NodeKey::Builtin(name.into()));
    let scope = context.scope(0, &[]);
    let profile_references = scope.references(&scope.profile_layers()?);
    let mut walk = Walk { context, declarations: HashMap::new(), keys: runtimes.into(), profile_references };

    let own = walk.declarations(0)?.0.iter().filter(|(_, declared)| declared.is_ok());
    let own = own.map(|(full, _)| NodeKey::Declared(0, full.clone())).collect_vec();
    walk.keys.extend(own);
    if let Some(package) = context.workspace.tested(context.build) {
        let declared =
            walk.declarations(package)?.0.iter().filter(|(full, it)| full.starts_with("test.") && it.is_ok());
        let tests = declared.map(|(full, _)| NodeKey::Declared(package, full.clone())).collect_vec();
        walk.keys.extend(tests);
    }

    let mut nodes = Vec::new();
    while let Some(key) = walk.keys.get_index(nodes.len()).cloned() {
        nodes.push(walk.visit(key)?);
    }

    let mut graph = DiGraph::<(), ()>::new();
    graph.extend_with_edges((2..nodes.len() as u32).map(|node| (1, node)).chain([(0, 1)]));
    for (user, node) in nodes.iter().enumerate() {
        let firm = node.arrows.iter().filter(|arrow| arrow.role != Role::Named);
        graph.extend_with_edges(firm.map(|arrow| (arrow.target as u32, user as u32)));
    }
    add_named(&mut graph, &mut nodes);

    let order = toposort(&graph, None).map_err(|_| cycle(&graph, &nodes))?;
    let mut rank = vec![0; nodes.len()];
    order.iter().enumerate().for_each(|(position, node)| rank[node.index()] = position);
    nodes.iter_mut().flat_map(|node| &mut node.arrows).for_each(|arrow| arrow.target = rank[arrow.target]);
    Ok(nodes.into_iter().enumerate().sorted_by_key(|(index, _)| rank[*index]).map(|(_, node)| node).collect())
}

/// What a generator is made with cannot wait for it, and may still name its folder, as `[defaults]` can make it do.
fn add_named(graph: &mut DiGraph<(), ()>, nodes: &mut [Node]) {
    let named = nodes.iter().enumerate().flat_map(|(user, node)| {
        node.arrows.iter().filter(|arrow| arrow.role == Role::Named).map(move |arrow| (arrow.target, user))
    });

    for (generator, users) in named.into_group_map().into_iter().sorted() {
        let start = NodeIndex::new(generator);
        let needed: HashSet<_> = Dfs::new(Reversed(&*graph), start).iter(Reversed(&*graph)).collect();
        for user in users.into_iter().dedup() {
            if needed.contains(&NodeIndex::new(user)) {
                nodes[user].arrows.retain(|arrow| arrow.role != Role::Named || arrow.target != generator);
            } else {
                graph.add_edge(start, NodeIndex::new(user), ());
            }
        }
    }
}

fn cycle(graph: &DiGraph<(), ()>, nodes: &[Node]) -> Error {
    let is_cycle = |group: &Vec<NodeIndex>| group.len() > 1 || graph.contains_edge(group[0], group[0]);
    let group = kosaraju_scc(graph).into_iter().find(is_cycle).expect("sorting found a cycle");
    let group: IndexSet<usize> = group.into_iter().map(NodeIndex::index).sorted().collect();

    let next = |node: usize| nodes[node].arrows.iter().find(|arrow| group.contains(&arrow.target));
    let (mut path, mut node) = (IndexSet::new(), group[0]);
    while path.insert(node) {
        node = next(node).map_or(node, |arrow| arrow.target);
    }
    let ring = path.iter().skip_while(|step| **step != node).take(20).chain([&node]);

    let name = nodes[node].label.rsplit('.').next().unwrap_or_default();
    Error::new(format!("`{}` depends on itself", nodes[node].label))
        .at(next(node).map(|arrow| &arrow.place))
        .note(ring.map(|step| &nodes[*step].label).join(" -> "))
        .help(if libraries::exists(name) {
            format!("for the built-in dependency, write `builtin.{name}`")
        } else {
            "remove one of these from `deps`, or move what they share into a library of its own".to_owned()
        })
}

impl<'a> Walk<'_, 'a> {
    fn declarations(&mut self, package: usize) -> Result<&Declarations<'a>> {
        Ok(match self.declarations.entry(package) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(Declarations::of(self.context, package)?),
        })
    }

    fn visit(&mut self, key: NodeKey) -> Result<Node<'a>> {
        let qualified = |package: usize, name: &str| match package {
            0 => name.to_owned(),
            _ => format!("{}/{name}", self.context.workspace.packages[package].manifest.about.name),
        };
        let (label, what) = match &key {
            NodeKey::Builtin(name) => (format!("builtin.{name}"), NodeKind::Builtin(name.clone())),
            NodeKey::Dependency(package, name) => {
                (qualified(*package, name), NodeKind::Dependency(*package, name.clone()))
            }
            NodeKey::Declared(package, full) => {
                let declared =
                    self.declarations[package].0[full].clone().expect("only what exists is reached");
                (qualified(*package, full), NodeKind::Declared(declared))
            }
        };

        let mut arrows = Vec::new();
        if let NodeKind::Declared(declared) = &what {
            for (name, role, place, from_defaults) in self.names(declared)? {
                let target = self.follow(declared.package, &name, role).map_err(|error| error.at(&place))?;
                // A library that `[defaults]` gives to every target is not given to itself.
                if !(from_defaults && target == key) {
                    arrows.push(Arrow { target: self.keys.insert_full(target).0, role, place });
                }
            }
        }
        if let NodeKind::Dependency(package, name) = &what {
            for (name, place) in deps::of_entry(&self.context.scope(*package, &[]), name)? {
                let target = self.follow(*package, &name, Role::Public).map_err(|error| error.at(&place))?;
                arrows.push(Arrow { target: self.keys.insert_full(target).0, role: Role::Public, place });
            }
        }
        for (named, place) in self.named(&what)? {
            arrows.push(Arrow { target: self.keys.insert_full(named).0, role: Role::Named, place });
        }
        Ok(Node { label, what, arrows })
    }

    /// The generator of each `${gen.NAME}`, and the entry of each `${dep.NAME}` whose folder CMake decides.
    fn named(&mut self, what: &NodeKind) -> Result<Vec<(NodeKey, Place)>> {
        let context = self.context;
        let (package, references) = match what {
            NodeKind::Builtin(_) => return Ok(Vec::new()),
            NodeKind::Dependency(package, name) => {
                let scope = context.scope(*package, &[]);
                let Shape::Table(entry) = &scope.manifest.dependencies[name.as_str()].value else {
                    return Ok(Vec::new());
                };
                (*package, scope.references(&scope.layers(entry)?))
            }
            NodeKind::Declared(Declared { package, body: Body::Generator(generator), .. }) => {
                let scope = context.scope(*package, &[]);
                (*package, scope.references(&scope.layers_for_some_row(*generator)?))
            }
            NodeKind::Declared(Declared { package, body: Body::Table(table), locals, .. }) => {
                let scope = context.scope(*package, locals);
                let layers = scope.layers_with_defaults(table)?;
                (*package, scope.references(&layers))
            }
        };

        let mut references = references.into_iter().map(|it| (package, it)).collect_vec();
        if matches!(what, NodeKind::Declared(Declared { body: Body::Table(_), .. })) {
            references.extend(self.profile_references.iter().map(|it| (0, it.clone())));
        }

        let mut named = Vec::new();
        for (package, (reference, place)) in references {
            let manifest = &context.workspace.packages[package].manifest;
            if let Some(name) = reference.strip_prefix("dep.")
                && let Some(Shape::Table(entry)) = manifest.dependencies.get(name).map(|entry| &entry.value)
                && entry.uses_cmake()
            {
                named.push((
                    self.follow(package, name, Role::Named).map_err(|error| error.at(&place))?,
                    place,
                ));
                continue;
            }

            let Some(name) = reference.strip_prefix("gen.") else { continue };
            if !manifest.generate.contains_key(name) {
                return Err(places::no_generator(manifest, name).at(&place));
            }
            let key = existing(self.declarations(package)?, package, format!("generate.{name}"));
            named.push((key.map_err(|error| error.at(&place))?, place));
        }
        Ok(named)
    }

    /// Each name that a target refers to, and whether `[defaults]` gave it.
    fn names(&self, declared: &Declared) -> Result<Vec<(String, Role, Place, bool)>> {
        let scope = self.context.scope(declared.package, &declared.locals);
        let table: &Table = match declared.body {
            Body::Table(table) => table,
            Body::Generator(generator) => {
                let tools = super::generator::tools(&scope, generator)?;
                return Ok(tools.into_iter().map(|(name, place)| (name, Role::Tool, place, false)).collect());
            }
        };

        let mut names = Vec::new();
        for entry in deps::entries(&scope, table)? {
            let role = if entry.is_public { Role::Public } else { Role::Private };
            names.extend(entry.names(&scope)?.map(|(name, at)| (name, role, at, entry.is_from_defaults)));
        }
        if !["lib", "test"].contains(&declared.section) {
            return Ok(names);
        }

        let layers = scope.layers_with_defaults(table)?;
        if declared.section == "lib" {
            let module = layers.iter().find_map(|layer| layer.library.python_module.as_ref());
            let python = format!("builtin.{}", libraries::PYTHON);
            names.extend(module.map(|module| (python, Role::Private, scope.place(module), false)));
        } else if let Some(run) = layers.iter().rev().find_map(|layer| layer.test.run.as_ref()) {
            names.push((scope.text(run)?, Role::Tool, scope.place(run), false));
        }
        Ok(names)
    }

    fn follow(&mut self, package: usize, name: &str, role: Role) -> Result<NodeKey> {
        let sections: &[&str] = if role == Role::Tool { &["bin"] } else { &USABLE };
        let entry = &self.context.workspace.packages[package];
        let is_dependency = role != Role::Tool && entry.manifest.dependencies.contains_key(name);
        let declarations = self.declarations(package)?;
        let builtin = name.strip_prefix("builtin.").unwrap_or(name);

        match declarations.find(name, sections)? {
            Some(full) if is_dependency => {
                Err(Error::new(format!("`{name}` is both a target and a dependency"))
                    .help(format!("write `{full}` for the target, or rename one")))
            }
            Some(full) => existing(declarations, package, full),
            None if is_dependency => match entry.dependencies.get(name).cloned().transpose()? {
                Some(Found::Package(other)) => self.library_of(other, name),
                Some(Found::Folder(_)) | None => Ok(NodeKey::Dependency(package, name.to_owned())),
            },
            None if role == Role::Tool => Err(Error::new(format!("there is no target `{name}`"))
                .suggest(name, declarations.names(sections))),
            None if libraries::exists(builtin) => Ok(NodeKey::Builtin(builtin.to_owned())),
            None => {
                let outside =
                    entry.manifest.dependencies.keys().map(|name| name.as_str()).chain(libraries::names());
                Err(real_names::unknown_dependency(name, declarations.names(sections).chain(outside)))
            }
        }
    }

    fn library_of(&mut self, package: usize, name: &str) -> Result<NodeKey> {
        let file = &self.context.workspace.packages[package].manifest.file.name;
        let declarations = self.declarations(package)?;
        let full = declarations.find(name, &["lib"])?.ok_or_else(|| {
            Error::new(format!("`{file}` has no library `{name}`"))
                .note("a dependency with a `hip.toml` has the name of the library that it stands for")
                .suggest(name, declarations.names(&["lib"]))
        })?;
        existing(declarations, package, full)
    }
}

fn existing(declarations: &Declarations, package: usize, full: String) -> Result<NodeKey> {
    match &declarations.0[&full] {
        Ok(_) => Ok(NodeKey::Declared(package, full)),
        Err(condition) => Err(Error::new(format!("`{full}` does not exist in this build"))
            .note(format!("it exists only if `{condition}`"))
            .help(format!("move this under `when.'{condition}'`, or give this target the same `if`"))),
    }
}
