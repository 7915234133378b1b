//! The tools of `claude` that the core treats in a way of their own.

use std::fmt;

use serde::Deserialize;

macro_rules! tools {
    ($($name:ident),*) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
        #[serde(from = "String")]
        pub enum Tool {
            $($name,)*
            /// Any other, such as an MCP server's.
            Other(String),
        }

        impl Tool {
            pub fn name(&self) -> &str {
                match self {
                    $(Self::$name => stringify!($name),)*
                    Self::Other(name) => name,
                }
            }
        }

        impl From<&str> for Tool {
            fn from(name: &str) -> Self {
                match name {
                    $(stringify!($name) => Self::$name,)*
                    _ => Self::Other(name.to_owned()),
                }
            }
        }
    };
}

tools!(
    Agent,
    AskUserQuestion,
    Bash,
    CronCreate,
    Edit,
    EnterPlanMode,
    ExitPlanMode,
    Monitor,
    NotebookEdit,
    PowerShell,
    Read,
    ScheduleWakeup,
    Skill,
    Task,
    TaskCreate,
    WebFetch,
    WebSearch,
    Workflow,
    Write
);

impl Tool {
    /// It runs a command, and returns its output.
    pub fn is_shell(&self) -> bool {
        matches!(self, Self::Bash | Self::PowerShell)
    }

    /// Its `command` goes to the launcher.
    pub fn is_launched(&self) -> bool {
        matches!(self, Self::Bash | Self::Monitor)
    }

    pub fn edits_a_file(&self) -> bool {
        matches!(self, Self::Write | Self::Edit | Self::NotebookEdit)
    }

    /// It puts a question to the user, whose answer becomes its input.
    pub fn is_dialogue(&self) -> bool {
        matches!(self, Self::AskUserQuestion | Self::ExitPlanMode)
    }

    pub fn may_take_long(&self) -> bool {
        self.is_shell() || matches!(self, Self::Agent | Self::Task)
    }

    /// The MCP server that it belongs to.
    pub fn server(&self) -> Option<&str> {
        self.name().strip_prefix("mcp__")?.split("__").next()
    }
}

impl Default for Tool {
    fn default() -> Self {
        Self::Other(String::new())
    }
}

impl From<String> for Tool {
    fn from(name: String) -> Self {
        name.as_str().into()
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
