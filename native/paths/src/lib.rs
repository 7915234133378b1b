//! Where things are: canonical paths, the user's folders, and the project with its gates.

mod canonical;
pub mod copies;
mod fold;
pub mod git;
pub mod git_call;
mod lock;
mod places;
mod project;
pub mod spelling;

pub use canonical::{canonical, canonical_from, normalize};
pub use fold::{fold, may_lie_in};
pub use lock::Lock;
pub use places::{Environment, Places, PlacesError, process_environment, variable};
pub use project::{GateError, Project, ProjectError};
