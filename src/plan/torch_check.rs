//! The edge that writes a module's check of PyTorch. As an output, the file goes when the module no longer has one.

use super::planner::Planner;
use crate::base::paths::NinjaPath;
use crate::base::recipe::Recipe;
use crate::configure::project::{GeneratorRun, TorchCheck};

pub fn add(planner: &mut Planner, check: &TorchCheck) {
    let path = format!("{}/torch_check.py.in", planner.layout.state_dir());
    planner.graph.files.insert(path.clone(), include_str!("torch_check.py").to_owned());

    let run = GeneratorRun {
        inputs: vec![NinjaPath::new(&path)],
        outputs: vec![check.file.clone()],
        recipe: Recipe::Template { path, vars: check.values.clone(), is_executable: false },
        upstream: None,
    };
    super::add_generator_run(planner, &run);
}
