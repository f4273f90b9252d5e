//! What works with a project or its results, apart from generating.

pub mod building;
pub mod cuda_tools;
pub mod doctor;
pub mod import;
pub mod install;
pub mod kernels;
pub mod scaffold;
pub mod store_users;
pub mod testing;
pub mod timings;
pub mod wheel;
pub mod wrapper;
