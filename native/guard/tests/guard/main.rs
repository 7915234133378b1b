//! The guard as its callers see it. Commands and addresses here are text to judge; none is run or reached.

#![cfg(test)]

#[cfg(unix)]
mod against_programs;
#[cfg(unix)]
mod against_shells;
mod copies;
mod corpus;
mod facts;
#[cfg(unix)]
mod generator;
mod git_calls;
mod git_loss;
mod grants;
mod layers;
mod limits;
mod loss;
mod offers;
mod own_files;
mod path_rules;
#[cfg(unix)]
mod plain;
#[cfg(unix)]
mod programs;
#[cfg(unix)]
mod properties;
#[cfg(unix)]
mod respelling;
mod routine;
mod rules;
mod sandbox;
mod scene;
#[cfg(unix)]
mod shells;
