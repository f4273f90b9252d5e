//! Finds a graph's edges by what they make and by what they compile.

use std::collections::{HashMap, HashSet};

use super::graph::{Edge, Graph, Headers, Rule};

pub struct Index {
    pub graph: Graph,
    makers: HashMap<String, usize>,
}

impl Index {
    pub fn new(graph: Graph) -> Self {
        let mut makers = HashMap::new();
        for (number, edge) in graph.edges.iter().enumerate() {
            makers.extend(edge.every_output().map(|output| (output.clone(), number)));
        }
        Self { graph, makers }
    }

    pub fn maker(&self, file: &str) -> Option<&Edge> {
        self.makers.get(file).map(|number| &self.graph.edges[*number])
    }

    pub fn rule(&self, edge: &Edge) -> &Rule {
        &self.graph.rules[edge.rule.0]
    }

    /// The file that the edge's front end reads, if it has one.
    pub fn compiled_by<'a>(&self, edge: &'a Edge) -> Option<&'a str> {
        if self.rule(edge).headers == Headers::None {
            return None;
        }
        edge.inputs.first().map(String::as_str)
    }

    /// The source that an object, or a file on the way to one, is made from.
    pub fn source_of(&self, file: &str) -> Option<&str> {
        let edge = self.maker(file)?;
        self.compiled_by(edge).or_else(|| {
            let joins_sources =
                ["link", "archive", "generate"].iter().any(|it| self.rule(edge).label.starts_with(it));
            if joins_sources { None } else { self.source_of(edge.inputs.first()?) }
        })
    }

    /// The files that a target's output is made of, each with its source. A code object is its own.
    pub fn objects<'a>(&'a self, output: &'a str) -> Vec<(&'a str, &'a str)> {
        if let Some(source) = self.source_of(output) {
            return vec![(output, source)];
        }
        let inputs = self.maker(output).into_iter().flat_map(|edge| &edge.inputs);
        inputs.filter_map(|file| Some((file.as_str(), self.source_of(file)?))).collect()
    }

    /// Every edge that ninja looks at for these files and names, in the graph's order.
    pub fn needed_by(&self, goals: &[impl AsRef<str>]) -> Vec<&Edge> {
        let mut pending: Vec<&str> = goals.iter().map(AsRef::as_ref).collect();
        let (mut seen, mut numbers) = (HashSet::new(), Vec::new());
        while let Some(name) = pending.pop() {
            if !seen.insert(name) {
                continue;
            }
            pending.extend(self.graph.aliases.get(name).into_iter().flatten().map(String::as_str));

            let Some(number) = self.makers.get(name) else { continue };
            let edge = &self.graph.edges[*number];
            let further = edge.more.iter().flat_map(|more| more.implicit.iter().chain(&more.order_only));
            pending.extend(edge.inputs.iter().chain(further).map(String::as_str));
            numbers.push(*number);
        }

        numbers.sort_unstable();
        numbers.dedup();
        numbers.into_iter().map(|number| &self.graph.edges[number]).collect()
    }
}
