//! Shows a run of ninja: its progress, each message once, and what failed.

mod held;
mod passes;
mod screen;
mod transcript;

use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use crate::base::env;
use crate::base::error::{Error, IoContext, Result};
use crate::driver::generation::Generation;
use crate::plan::index::Index;
use held::{Held, Release};
use passes::CompileEdge;
use screen::Screen;
use transcript::{Ended, Event, Transcript};

/// After this silence, an edge's output counts as whole.
const PAUSE: Duration = Duration::from_millis(500);

/// How long a message waits for its source's other passes, where someone is watching.
const PATIENCE: Duration = Duration::from_secs(2);

/// What ninja says after a failure that has been shown.
const STOPPED: [&str; 2] = ["ninja: build stopped: subcommand", "ninja: build stopped: cannot make progress"];
const NO_WORK: &str = "ninja: no work to do.";

pub struct BuildReport<'a> {
    generation: &'a Generation,
    goals: &'a [String],
    /// By output, each command to show in place of its description.
    commands: HashMap<String, String>,
    screen: Screen,
    /// Made at the first message, which most builds never have.
    plan: Option<Plan>,
    ended: HashSet<String>,
    held: IndexMap<String, Held>,
    shown: HashSet<String>,
    failed_sources: IndexSet<String>,
    failures: IndexSet<String>,
}

struct Plan {
    index: Index,
    passes: HashMap<String, Vec<CompileEdge>>,
}

impl<'a> BuildReport<'a> {
    pub fn new(generation: &'a Generation, goals: &'a [String], commands: HashMap<String, String>) -> Self {
        Self {
            generation,
            goals,
            commands,
            screen: Screen::new(generation.invocation.verbose),
            plan: None,
            ended: HashSet::new(),
            held: IndexMap::new(),
            shown: HashSet::new(),
            failed_sources: IndexSet::new(),
            failures: IndexSet::new(),
        }
    }

    /// Runs ninja, and says whether it succeeded.
    pub fn follow(&mut self, mut ninja: Command) -> Result<bool> {
        let format =
            env::NINJA_STATUS.raw().map_or("[%f/%t] ".into(), |it| it.to_string_lossy().into_owned());
        ninja.env(env::NINJA_STATUS.to_string(), transcript::status_format(&format));

        let program = PathBuf::from(ninja.get_program());
        let (mut child, lines) = start(ninja).cannot("run", &program)?;

        let mut transcript = Transcript::default();
        loop {
            let line = lines.recv_timeout(PAUSE);
            let events = match &line {
                Ok(line) => transcript.read(&String::from_utf8_lossy(line)),
                Err(_) => Vec::from_iter(transcript.pause()),
            };
            events.into_iter().try_for_each(|event| self.show(event))?;
            self.release_ready();

            // What a generator has left running may hold the pipe.
            let has_gone = line.is_err() && child.try_wait().cannot("run", &program)?.is_some();
            if has_gone || line == Err(RecvTimeoutError::Disconnected) {
                return Ok(child.wait().cannot("run", &program)?.success());
            }
        }
    }

    /// The passes of failed sources that ninja did not get to. They tell which GPUs an error is for.
    pub fn unrun_passes(&self) -> Vec<String> {
        let passes =
            self.plan.iter().flat_map(|plan| self.failed_sources.iter().flat_map(|it| &plan.passes[it]));
        passes.filter(|pass| !self.ended.contains(&pass.output)).map(|pass| pass.output.clone()).collect()
    }

    pub fn finish(mut self) {
        while let Some(source) = self.held.keys().next().cloned() {
            self.release(&source);
        }
        self.screen.finish(self.failures.is_empty());
        self.failures.iter().for_each(|failure| Error::new(failure).print());
    }

    fn show(&mut self, event: Event) -> Result<()> {
        let is_quiet = self.generation.invocation.quiet;
        match event {
            Event::Status(..) if is_quiet => {}
            Event::Status(progress, description) => {
                let command = self.commands.get(&output_of(&description));
                self.screen.status(progress + command.unwrap_or(&description));
            }
            Event::Line(line) if line == NO_WORK && (is_quiet || !self.failures.is_empty()) => {}
            Event::Line(line)
                if STOPPED.iter().any(|it| line.starts_with(it)) && !self.failures.is_empty() => {}
            Event::Line(line) => self.screen.message(&format!("{line}\n")),
            Event::Ended(ended) => self.end(ended)?,
        }
        Ok(())
    }

    fn end(&mut self, Ended { description, has_failed, output: text }: Ended) -> Result<()> {
        let output = output_of(&description);
        self.ended.insert(output.clone());
        if text.is_empty() && !has_failed {
            return Ok(());
        }

        if self.plan.is_none() {
            let index = Index::new(self.generation.graph()?);
            self.plan = Some(Plan { passes: passes::of_goals(self.generation, &index, self.goals), index });
        }
        let Plan { index, passes } = self.plan.as_ref().expect("it was just made");
        let edge = index.maker(&output);
        let source = edge.and_then(|edge| index.compiled_by(edge));
        let pass =
            source.and_then(|source| passes.get(source)?.iter().find_position(|pass| pass.output == output));

        if let Some((source, (position, pass))) = source.zip(pass) {
            self.held
                .entry(source.to_owned())
                .or_insert_with(Held::new)
                .add(position, pass, &text, has_failed);
            self.failed_sources.extend(has_failed.then(|| source.to_owned()));
        } else {
            let is_a_tools = edge.is_some_and(|edge| !index.rule(edge).keeps_environment);
            if !is_a_tools || self.shown.insert(text.clone()) {
                self.screen.message(&text);
            }
        }

        if has_failed && edge.is_some() {
            self.failures.insert(match index.source_of(&output) {
                Some(source) => format!("could not compile `{source}`"),
                None => format!("could not make `{output}`"),
            });
        }
        Ok(())
    }

    fn release_ready(&mut self) {
        let Some(plan) = &self.plan else { return };
        let is_ready =
            |source: &&String| plan.passes[*source].iter().all(|pass| self.ended.contains(&pass.output));
        let ready: Vec<String> = self.held.keys().filter(is_ready).cloned().collect();
        ready.iter().for_each(|source| self.release(source));

        if self.screen.is_live() {
            let overdue = self.held.values_mut().filter(|held| held.since.elapsed() > PATIENCE);
            let releases: Vec<Release> = overdue.flat_map(Held::release_early).collect();
            releases.into_iter().for_each(|release| self.print(release));
        }
    }

    fn release(&mut self, source: &str) {
        let Some((held, plan)) = self.held.shift_remove(source).zip(self.plan.as_ref()) else { return };
        held.release(&plan.passes[source], &self.ended).into_iter().for_each(|release| self.print(release));
    }

    /// A header's message comes from every source that includes it.
    fn print(&mut self, release: Release) {
        let (context, text) = match release {
            Release::Whole(message, sides) => {
                let sides = sides.map(|sides| format!(" [for {sides}]")).unwrap_or_default();
                (message.context, format!("{}{sides}\n{}", message.head, message.body))
            }
            Release::SidesAlone(message, sides) => {
                (String::new(), format!("note: the message from {} is for {sides}\n", message.place()))
            }
        };

        let own_lines = text.lines().filter(|line| !line.starts_with("In file included from "));
        if self.shown.insert(own_lines.collect()) {
            self.screen.message(&(context + &text));
        }
    }
}

/// Gives the lines of both of its streams.
fn start(mut command: Command) -> io::Result<(Child, Receiver<Vec<u8>>)> {
    let (output, writer) = io::pipe()?;
    let child = command.stdout(writer.try_clone()?).stderr(writer).spawn()?;

    let (sender, receiver) = mpsc::channel();
    let mut lines = BufReader::new(output).split(b'\n').map_while(io::Result::ok);
    thread::spawn(move || lines.try_for_each(|line| sender.send(line)));
    Ok((child, receiver))
}

/// A description ends in the edge's output, quoted for a shell.
fn output_of(description: &str) -> String {
    shlex::split(description).and_then(|mut words| words.pop()).unwrap_or_default()
}
