//! The diagnostic log: `logs/` in the data directory, a file a day. It holds no prompts, commands or variables' values.

use std::sync::Once;

use countersign_paths::{Environment, Places};
use tracing::level_filters::LevelFilter;
use tracing_appender::rolling::{Builder, Rotation};

const DAYS_KEPT: usize = 7;

/// The first conversation of a process decides where the log goes. `COUNTERSIGN_LOG` names the level.
pub fn start(places: &Places, environment: &Environment) {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let named = environment
            .get("COUNTERSIGN_LOG")
            .and_then(|level| level.parse().ok());
        let level = named.unwrap_or(LevelFilter::INFO);
        if level == LevelFilter::OFF || places.create_data().is_err() {
            return;
        }
        let folder = places.data.join("logs");
        let files = Builder::new()
            .rotation(Rotation::DAILY)
            .filename_suffix("log")
            .max_log_files(DAYS_KEPT);
        // Work goes on without a log.
        if let Some(writer) = std::fs::create_dir_all(&folder)
            .ok()
            .and_then(|()| files.build(folder).ok())
        {
            drop(
                tracing_subscriber::fmt()
                    .with_max_level(level)
                    .with_writer(writer)
                    .try_init(),
            );
        }
    });
}
